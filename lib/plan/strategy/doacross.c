/* Two ways of running a loop whose dependences have known distances, with its body left whole. */
#include "plan/plan.h"

enum {
  /* The work that one call of the body must have, and one row of a pipeline. */
  LEAST_LINK_WORK = 100,
  LEAST_ROW_WORK = 4000,
  LONGEST_LAG = 1024,
  /* Code before the inner loop may use what that many of its iterations wrote in earlier rows. */
  LEAD_IN = 16,
};

bool ld_plan_chains(ld_plan *plan) {
  ld_wide period = 0;
  LD_EACH (conflict, plan->conflicts) {
    if (!conflict->answer || !conflict->answer->vectors.count)
      return false;
    LD_EACH (vector, conflict->answer->vectors)
      period = ld_gcd(period, vector->has_distance[0] ? vector->distance[0] : 1);
  }
  const ld_nest *nest = plan->nest;
  bool is_worthwhile = plan->forced || nest->loops.count > 1 ||
                       period / 2 * nest->loops.items[0]->cost >= LEAST_LINK_WORK;
  if (period < 2 || period > INT32_MAX || !is_worthwhile || plan->cells.count ||
      !ld_results_commute(nest))
    return false;
  plan->execution = LD_IN_CHAINS;
  plan->period = (int64_t)period;
  plan->strategies |= LD_DOACROSS;
  return true;
}

static const ld_loop *second_level(const ld_access *access) {
  const ld_loop *loop = access->loop;
  while (loop->depth > 2)
    loop = loop->parent;
  return loop->depth == 2 && !loop->in_callee ? loop : NULL;
}

/* By how many iterations of the inner loop the source can be ahead of the sink; -1 if unbounded. */
static int64_t lag_within(const ld_answer *answer) {
  int64_t lag = answer->vectors.count && answer->levels > 1 ? 0 : -1;
  LD_EACH (vector, answer->vectors) {
    if (lag < 0 || !(vector->direction[1] & LD_GREATER))
      continue;
    if (!vector->has_distance[1] || vector->distance[1] < -LONGEST_LAG)
      return -1;
    lag = -vector->distance[1] > lag ? -vector->distance[1] : lag;
  }
  return lag;
}

/* The same for a sink that comes before the inner loop. */
static int64_t lag_before(ld_plan *plan, ld_tester *tester, const ld_conflict *conflict) {
  ld_algebra *algebra = plan->nest->algebra;
  ld_access *later = LD_NEW(algebra->arena, ld_access);
  *later = *conflict->source;
  const ld_poly *is_late =
      ld_below(algebra, ld_constant(algebra, LEAD_IN), plan->pipelined->counter->poly);
  later->domain = ld_and(algebra, later->domain, is_late);
  later->facts = ld_and(algebra, later->facts, is_late);
  ld_answer answer =
      ld_test_pair(tester, (ld_question){later, conflict->sink, .direction = LD_LESS});
  bool is_free =
      !answer.vectors.count &&
      ld_try_assuming(plan, (ld_assumption){LD_ASSUME_BOUNDS, answer.assumes, {later->name}});
  return is_free ? LEAD_IN : -1;
}

/* -1 before the pipelined loop, 0 in it, and 1 after it. */
static int side_of(const ld_plan *plan, const ld_access *access) {
  if (second_level(access) == plan->pipelined)
    return 0;
  LD_EACH (earlier, plan->nest->accesses)
    if (earlier < access && second_level(earlier) == plan->pipelined)
      return 1;
  return -1;
}

static int64_t lag_of(ld_plan *plan, ld_tester *tester, const ld_conflict *conflict) {
  int source = side_of(plan, conflict->source), sink = side_of(plan, conflict->sink);
  if (!conflict->answer || source > 0)
    return -1;
  if (source < 0)
    return 0;
  if (sink)
    return sink < 0 ? lag_before(plan, tester, conflict) : -1;
  return lag_within(conflict->answer);
}

bool ld_plan_pipeline(ld_plan *plan, ld_tester *tester) {
  ld_algebra *algebra = plan->nest->algebra;
  LD_EACH (conflict, plan->conflicts)
    plan->pipelined = plan->pipelined ? plan->pipelined : second_level(conflict->source);
  const ld_loop *inner = plan->pipelined;
  if (!inner || !inner->exact || ld_contains(inner->counter->last, LD_UNKNOWN))
    return false;

  LD_EACH (conflict, plan->conflicts) {
    int64_t lag = lag_of(plan, tester, conflict);
    if (lag < 0)
      return false;
    plan->lag = lag > plan->lag ? lag : plan->lag;
  }
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = inner->assumes});
  const ld_poly *rows = ld_plus(algebra, plan->nest->loops.items[0]->counter->last, 1);
  if (!plan->cost.is_guess)
    plan->pays = ld_at_most(algebra, ld_times(algebra, rows, LEAST_ROW_WORK), plan->cost.work);
  plan->execution = LD_IN_PIPELINE;
  plan->strategies |= LD_DOACROSS;
  return true;
}
