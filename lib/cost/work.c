#include "cost/work.h"

#include "cost/vectors.h"

/* LARGE_TRIPS makes even a cheap loop long enough for threads. */
enum { BYTES_PER_UNIT = 8, LARGE_TRIPS = 1 << 16 };

static int own_cost(const ld_nest *nest, const ld_loop *loop) {
  return 1 + loop->cost / ld_vector_gain(nest, loop);
}

const ld_poly *ld_typical(const ld_nest *nest, const ld_poly *p) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *most = ld_upper(algebra, p, nest->context);
  if (most != p)
    most = ld_div(algebra, ld_plus(algebra, most, 1), ld_constant(algebra, 2));
  return ld_settle(algebra, ld_max(algebra, most, algebra->zero), nest->context);
}

static const ld_poly *work_of(const ld_nest *nest, const ld_loop *loop, ld_cost *cost) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *iteration = ld_constant(algebra, own_cost(nest, loop));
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
  /* The estimate comes before the guard, which alone can read such a bound. */
  LD_EACH (peeked, nest->peeked)
    if (trips && (*peeked)->readable == algebra->zero && ld_mentions(trips, *peeked))
      trips = NULL;
  const ld_poly *work = ld_mul(algebra, trips, iteration);
  if (work)
    return work;
  cost->is_guess = true;
  work = ld_times(algebra, iteration, LD_GUESSED_TRIPS);
  return work ? work : ld_constant(algebra, (ld_wide)LD_GUESSED_TRIPS * (loop->cost + 1));
}

/* Of the versions of a loop for several strides or flags, only one runs. */
static const ld_poly *may_run(const ld_nest *nest, const ld_loop *loop) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *runs = algebra->zero;
  LD_EACH (access, nest->accesses)
    if (ld_encloses(loop, access->loop))
      runs = ld_or(algebra, runs, ld_invariant_part(algebra, access->domain));
  return ld_is_within_reach(nest, runs) && runs != algebra->zero ? runs : algebra->one;
}

const ld_poly *ld_work_of_loop(const ld_nest *nest, const ld_loop *loop) {
  return ld_select(nest->algebra, may_run(nest, loop), work_of(nest, loop, &(ld_cost){0}),
                   nest->algebra->zero);
}

int ld_guess_trips(const ld_loop *loop) {
  return (int)ld_wide_min(loop->counter->range.high + 1, LD_GUESSED_TRIPS);
}

static int64_t iteration_cost(const ld_nest *nest, const ld_loop *loop, bool only_callees) {
  ld_wide cost = loop->cost + 1;
  LD_EACH (inner, nest->loops)
    if ((*inner)->parent == loop && ((*inner)->in_callee || !only_callees))
      cost += ld_guess_work(nest, *inner);
  return (int64_t)ld_wide_min(cost, INT32_MAX);
}

int64_t ld_guess_work(const ld_nest *nest, const ld_loop *loop) {
  return ld_guess_trips(loop) * iteration_cost(nest, loop, false);
}

int64_t ld_cost_with_callees(const ld_nest *nest, const ld_loop *loop) {
  return iteration_cost(nest, loop, true);
}

/* A count that only the data give is taken to be small, and one that follows a size to be large. */
static double trips_at_scale(const ld_loop *loop) {
  const ld_poly *last = loop->counter->last;
  bool follows_size = last && (!ld_contains(last, LD_UNKNOWN) || ld_contains(last, LD_PARAMETER));
  return follows_size ? (double)ld_wide_min(loop->counter->range.high + 1,
                                            ld_is_constant(last) ? INT64_MAX : LARGE_TRIPS)
                      : ld_guess_trips(loop);
}

double ld_iteration_at_scale(const ld_nest *nest, const ld_loop *loop) {
  double iteration = loop->cost + 1;
  LD_EACH (inner, nest->loops)
    iteration += (*inner)->parent == loop ? ld_work_at_scale(nest, *inner) : 0;
  return iteration;
}

double ld_work_at_scale(const ld_nest *nest, const ld_loop *loop) {
  return trips_at_scale(loop) * ld_iteration_at_scale(nest, loop);
}

double ld_share_of_operation(const ld_nest *nest, const ld_loop *loop) {
  double runs = 1;
  for (; loop->parent; loop = loop->parent)
    runs *= trips_at_scale(loop);
  return runs / ld_iteration_at_scale(nest, loop);
}

double ld_share_of_scan(const ld_nest *nest, const ld_scan *scan) {
  double share = scan->loads * ld_share_of_operation(nest, scan->load->loop);
  for (const ld_loop *loop = scan->load->loop; loop; loop = loop->parent)
    if (!ld_mentions(scan->load->offset, loop->counter) &&
        !ld_contains(scan->load->offset, LD_UNKNOWN) &&
        !(scan->pointers && ld_mentions(scan->pointers->offset, loop->counter)))
      share /= ld_guess_trips(loop);
  return share;
}

ld_cost ld_cost_of(const ld_nest *nest) {
  ld_cost cost = {.is_guess = nest->cost_varies};
  cost.work = nest->algebra->zero;
  LD_EACH (loop, nest->loops) {
    const ld_poly *more =
        (*loop)->parent ? NULL : ld_add(nest->algebra, cost.work, work_of(nest, *loop, &cost));
    cost.work = more ? more : cost.work;
  }
  return cost;
}
