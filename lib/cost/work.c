/* Estimates a nest's work from its trip counts. The runtime turns work into time by measuring. */
#include "plan/plan.h"

enum { GUESSED_TRIPS = 8, BYTES_PER_UNIT = 8, BLOCK_WORK = 8192 };

const ld_poly *ld_typical(const ld_nest *nest, const ld_poly *p) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *most = ld_upper(algebra, p, nest->context);
  if (most != p)
    most = ld_div(algebra, ld_plus(algebra, most, 1), ld_constant(algebra, 2));
  return ld_settle(algebra, ld_max(algebra, most, algebra->zero), nest->context);
}

static const ld_poly *work_of(const ld_nest *nest, const ld_loop *loop, ld_cost *cost) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *iteration = ld_constant(algebra, loop->cost + 1);
  LD_EACH (inner, nest->loops)
    if ((*inner)->parent == loop)
      iteration = ld_add(algebra, iteration, work_of(nest, *inner, cost));
  LD_EACH (access, nest->accesses) {
    if (access->loop != loop || !access->writes || ld_range_of(access->size).high <= 64)
      continue;
    const ld_poly *bytes = ld_typical(nest, access->size);
    cost->is_guess |= !bytes;
    if (bytes)
      iteration =
          ld_add(algebra, iteration, ld_div(algebra, bytes, ld_constant(algebra, BYTES_PER_UNIT)));
  }
  const ld_poly *trips = ld_plus(algebra, loop->counter->last, 1);
  if (loop->parent)
    trips =
        loop->exact && trips && !ld_contains(trips, LD_UNKNOWN) ? ld_typical(nest, trips) : NULL;
  const ld_poly *work = ld_mul(algebra, trips, iteration);
  if (work)
    return work;
  cost->is_guess = true;
  work = ld_times(algebra, iteration, GUESSED_TRIPS);
  return work ? work : ld_constant(algebra, (ld_wide)GUESSED_TRIPS * (loop->cost + 1));
}

int64_t ld_cost_with_callees(const ld_nest *nest, const ld_loop *loop) {
  enum { CALLEE_TRIPS = 32 };
  ld_wide cost = loop->cost + 1;
  LD_EACH (inner, nest->loops)
    if ((*inner)->parent == loop && (*inner)->in_callee)
      cost += ld_wide_min((*inner)->counter->range.high + 1, CALLEE_TRIPS) *
              ld_cost_with_callees(nest, *inner);
  return (int64_t)ld_wide_min(cost, INT32_MAX);
}

ld_cost ld_cost_of(const ld_nest *nest) {
  ld_cost cost = {.is_guess = nest->cost_varies, .grain = 1};
  const ld_loop *root = nest->loops.items[0];
  cost.work = nest->algebra->zero;
  LD_EACH (loop, nest->loops) {
    const ld_poly *more =
        (*loop)->parent ? NULL : ld_add(nest->algebra, cost.work, work_of(nest, *loop, &cost));
    cost.work = more ? more : cost.work;
  }
  if (nest->loops.count == 1 && !cost.is_guess)
    cost.grain = 1 + BLOCK_WORK / (root->cost + 1);
  return cost;
}
