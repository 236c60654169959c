/* Nests whose dependences have known distances in the outermost loop and one inside it. */
#include "plan/strategy.h"

enum {
  LEAST_ROW_WORK = 4000,
  LONGEST_LAG = 1024,
  /* Code before the inner loop may use what that many of its iterations wrote in earlier rows. */
  LEAD_IN = 16,
};

/* Each row reads what another thread has just written, and waits for a part of it. */
static const ld_demand ROWS_IN_TURN = {.total = 1.1, .serial = 0.15};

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
static int64_t lag_before(ld_plan *plan, const ld_loop *inner, const ld_edge *conflict) {
  ld_algebra *algebra = plan->nest->algebra;
  ld_access *later = LD_NEW(algebra->arena, ld_access);
  *later = *conflict->source;
  const ld_poly *is_late = ld_below(algebra, ld_constant(algebra, LEAD_IN), inner->counter->poly);
  later->domain = ld_and(algebra, later->domain, is_late);
  later->facts = ld_and(algebra, later->facts, is_late);
  ld_answer answer = ld_test_pair(&plan->graph->tester,
                                  (ld_question){later, conflict->sink, .direction = LD_LESS});
  bool is_free =
      !answer.vectors.count &&
      ld_try_assuming(plan, (ld_assumption){LD_ASSUME_BOUNDS, answer.assumes, {later->name}});
  return is_free ? LEAD_IN : -1;
}

/* -1 before the inner loop, 0 in it, and 1 after it. */
static int side_of(const ld_plan *plan, const ld_loop *inner, const ld_access *access) {
  if (second_level(access) == inner)
    return 0;
  LD_EACH (earlier, plan->nest->accesses)
    if (earlier < access && second_level(earlier) == inner)
      return 1;
  return -1;
}

static int64_t lag_of(ld_plan *plan, const ld_loop *inner, const ld_edge *conflict) {
  int source = side_of(plan, inner, conflict->source), sink = side_of(plan, inner, conflict->sink);
  if (!conflict->answer || source > 0)
    return -1;
  if (source < 0)
    return 0;
  if (sink)
    return sink < 0 ? lag_before(plan, inner, conflict) : -1;
  return lag_within(conflict->answer);
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)settings;
  ld_algebra *algebra = plan->nest->algebra;
  const ld_loop *inner = NULL;
  LD_EACH (conflict, plan->conflicts)
    inner = inner ? inner : second_level(conflict->source);
  if (!inner || !inner->exact || ld_contains(inner->counter->last, LD_UNKNOWN) ||
      !ld_tests_at_end(inner->origin))
    return false;
  ld_doacross *doacross = LD_NEW(algebra->arena, ld_doacross);
  doacross->inner = inner;
  LD_EACH (conflict, plan->conflicts) {
    int64_t lag = lag_of(plan, inner, conflict);
    if (lag < 0)
      return false;
    doacross->lag = lag > doacross->lag ? lag : doacross->lag;
  }
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = inner->assumes});
  const ld_poly *rows = ld_plus(algebra, plan->nest->loops.items[0]->counter->last, 1);
  if (!plan->cost.is_guess)
    plan->pays = ld_at_most(algebra, ld_times(algebra, rows, LEAST_ROW_WORK), plan->cost.work);
  plan->details = doacross;
  plan->techniques |= LD_DOACROSS;
  *demand = ROWS_IN_TURN;
  return true;
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)arena, (void)plan, (void)technique;
  return "a pipeline of its inner loops";
}

const ld_strategy ld_doacross_strategy = {propose, .describe = describe};
