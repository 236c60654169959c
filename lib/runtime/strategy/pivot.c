/* A loop whose iterations are independent before one of them, and after it. */
#include "runtime/runtime.h"

#include <stddef.h>

typedef struct {
  ld_body *body;
  void *context;
  uint64_t start;
} part;

static void run_part(void *context, uint64_t first, uint64_t end, void *partial,
                     ld_worker *worker) {
  const part *p = context;
  p->body(p->context, p->start + first, p->start + end, partial, worker);
}

static void run_here(const ld_call *call, uint64_t first, uint64_t end) {
  void *partial = LD_NEW_PARTIAL(call);
  call->body(call->context, first, end, partial, NULL);
  if (call->merge)
    call->merge(call->result, partial);
}

static void share(const ld_call *call, uint64_t first, uint64_t end) {
  part p = {call->body, call->context, first};
  ld_call own = *call;
  own.body = run_part;
  own.context = &p;
  own.trips = end - first;
  own.work = (uint64_t)scale((int64_t)call->work, own.trips, call->trips);
  own.flags |= LD_RUN_COMMITTED;
  if (own.trips && !ld_runtime_run(&own))
    run_here(call, first, end);
}

static void run_three_parts(void *argument) {
  const ld_call *call = argument;
  share(call, 0, call->pivot);
  run_here(call, call->pivot, call->pivot + 1);
  share(call, call->pivot + 1, call->trips);
}

uint64_t ld_runtime_around_pivot(const ld_call *call) {
  if (call->pivot >= call->trips)
    return ld_runtime_run(call);
  bool has_run = ld_runtime_with_stack(run_three_parts, (void *)call, call->stack, call->flags);
  return has_run ? call->trips : 0;
}
