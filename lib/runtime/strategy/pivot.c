/* A loop whose iterations are independent before one of them, and after it. */
#include "runtime/runtime.h"

#include <stddef.h>
#include <string.h>

/* Beyond that, the rows are not in the threads' caches anyway. */
enum { LONGEST_ROW = 32 << 10 };

typedef struct {
  ld_body *body;
  void *context;
  uint64_t start, pivot;
} part;

static void run_part(void *context, uint64_t first, uint64_t end, void *partial,
                     ld_worker *worker) {
  const part *p = context;
  first += p->start;
  end += p->start;
  if (first < p->pivot)
    p->body(p->context, first, smaller(end, p->pivot), partial, worker);
  if (end > p->pivot + 1)
    p->body(p->context, larger(first, p->pivot + 1), end, partial, worker);
}

static void run_here(const ld_call *call, uint64_t first, uint64_t end) {
  void *partial = LD_NEW_PARTIAL(call);
  call->body(call->context, first, end, partial, NULL);
  if (call->merge)
    call->merge(call->result, partial);
}

/* Leaves out the pivot. */
static void share(const ld_call *call, uint64_t first, uint64_t end) {
  part p = {call->body, call->context, first, call->pivot};
  ld_call own = *call;
  own.body = run_part;
  own.context = &p;
  own.trips = end - first;
  own.work = (uint64_t)scale((int64_t)call->work, own.trips, call->trips);
  own.flags |= LD_RUN_COMMITTED;
  if (own.trips && !ld_runtime_run(&own))
    run_here(&own, 0, own.trips);
}

/* The pivot goes first. Mostly it leaves its row as it is, and then one fork takes all the others,
 * with each thread on the rows that it had in the call before. */
static bool try_pivot_first(const ld_call *call) {
  ld_region copies;
  uint64_t bytes = call->written;
  if (call->merge || !bytes || bytes > LONGEST_ROW || !ld_take_memory(&copies, 2 * bytes))
    return false;
  char *row = (char *)call->produced, *before = copies.start, *after = before + bytes;
  memcpy(before, row, bytes);
  run_here(call, call->pivot, call->pivot + 1);
  if (memcmp(before, row, bytes) == 0) {
    share(call, 0, call->trips);
  } else {
    memcpy(after, row, bytes);
    memcpy(row, before, bytes);
    share(call, 0, call->pivot);
    memcpy(row, after, bytes);
    share(call, call->pivot + 1, call->trips);
  }
  ld_return_memory(&copies);
  return true;
}

static void run_three_parts(void *argument) {
  const ld_call *call = argument;
  if (try_pivot_first(call))
    return;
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
