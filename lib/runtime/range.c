/* The least and the greatest of some integers, which the body reads. */
#include "runtime/memo.h"
#include "runtime/runtime.h"

#include <stddef.h>

static void widen(void *result, const void *partial) {
  int64_t *all = result;
  const int64_t *more = partial;
  all[0] = more[0] < all[0] ? more[0] : all[0];
  all[1] = more[1] > all[1] ? more[1] : all[1];
}

uint64_t ld_runtime_find_range(const ld_call *call) {
  int64_t *range = call->result;
  range[0] = range[1] = 0;
  const uint64_t question[LD_RANGE_QUESTION_WORDS] = {call->produced, call->trips,
                                                      (uint64_t)call->stride, call->work};
  /* Nothing then keeps the loop from what was read before. */
  if ((int64_t)call->trips < 1 && call->memo)
    *call->memo = 0;
  if ((int64_t)call->trips < 1 || ld_look_up(call->memo, question, LD_RANGE_QUESTION_WORDS, range))
    return 1;
  uintptr_t page = call->produced / LD_PAGE * LD_PAGE;
  if (call->written &&
      !(ld_find_pool() && ld_can_read(page, call->produced + call->written - page)))
    return 0;
  call->body(call->context, 0, 1, range, NULL);
  ld_call own = *call;
  own.merge = widen;
  own.result_bytes = 2 * sizeof *range;

  own.flags = LD_RUN_COMMITTED | LD_RUN_EVEN;
  if (!ld_runtime_run(&own))
    call->body(call->context, 0, call->trips, range, NULL);
  ld_forget_outcome();
  ld_memorize(call->memo, question, LD_RANGE_QUESTION_WORDS, range);
  return 1;
}
