/* Plans to run the outermost loop's iterations on different threads, in their original form. */
#include "plan/plan.h"
#include "runtime/abi.h"

enum { FEWEST_USEFUL_TRIPS = 16 };

static void check_scalars(ld_plan *plan) {
  LD_EACH (scalar, plan->nest->scalars) {
    if (scalar->kind > LD_REDUCTION || (scalar->kind == LD_REDUCTION && scalar->ordered)) {
      ld_refuse_scalar(plan, scalar);
      return;
    }
    ld_assume(plan, (ld_assumption){LD_ASSUME_BOUNDS, scalar->assumes, {scalar->name}});
    if (scalar->kind == LD_REDUCTION && scalar->operation != LD_OP_LAST) {
      plan->strategies = LD_REDUCE;
      plan->regroups |= scalar->is_float;
    }
    /* Each block repeats the loads of the iteration before it. */
    LD_EACH (access, plan->nest->accesses)
      LD_EACH (link, scalar->chain)
        access->hoisted |= scalar->kind == LD_FORWARDED && *link == access->instruction;
  }
}

static void check_trips(ld_plan *plan) {
  const ld_loop *root = plan->nest->loops.items[0];
  if (!root->exact) {
    plan->refusal =
        (ld_refusal){.reason = LD_UNCOUNTED,
                     .obstacle = "the number of its iterations is not known when it starts"};
    return;
  }
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = root->assumes});
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = plan->nest->assumes});
  plan->cost = ld_cost_of(plan->nest);
}

static void check_size(ld_plan *plan) {
  ld_algebra *algebra = plan->nest->algebra;
  /* Such a loop cannot be measured to decide whether it is tried, so it is tried sooner. */
  int64_t least = plan->regroups && plan->cost.is_guess ? LD_LEAST_WORK / 16 : LD_LEAST_WORK;
  plan->pays =
      ld_at_most(algebra, ld_constant(algebra, least + ld_cost_of_guard(plan)), plan->cost.work);
  if (plan->forced || !plan->pays)
    plan->pays = algebra->one;
  if (plan->pays == algebra->zero && !plan->cost.is_guess)
    plan->refusal = (ld_refusal){.reason = LD_TOO_SMALL,
                                 .obstacle = "it does too little work to pay for starting threads"};
}

/* If both move by the same stride, and what they touch in one iteration spans no more than that,
 * different iterations never meet. This needs no subscripts, and allows negative strides. */
static const ld_poly *within_stride(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *counter = nest->loops.items[0]->counter->poly;
  ld_division parts[2] = {ld_divide(algebra, a->offset, counter),
                          ld_divide(algebra, b->offset, counter)};
  const ld_poly *stride = parts[0].quotient, *fits = algebra->one;
  if (!ld_is_invariant(stride) || stride != parts[1].quotient || stride == algebra->zero)
    return NULL;
  const ld_poly *room = ld_max(algebra, stride, ld_times(algebra, stride, -1));
  for (int k = 0; k < 2; k++) {
    const ld_access *upper = k ? a : b, *lower = k ? b : a;
    const ld_poly *end = ld_add(algebra, parts[1 - k].remainder, upper->size);
    const ld_poly *width = ld_sub(algebra, ld_upper(algebra, end, upper->facts),
                                  ld_lower(algebra, parts[k].remainder, lower->facts));
    const ld_poly *known = ld_invariant_part(algebra, ld_and(algebra, a->facts, b->facts));
    fits = ld_and(algebra, fits,
                  ld_nonnegative(algebra, ld_settle(algebra, ld_sub(algebra, room, width), known)));
  }
  return fits;
}

static int64_t useful_trips(const ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  int64_t trips = nest->loops.count == 1 && !plan->cost.is_guess
                      ? LD_LEAST_WORK / (nest->loops.items[0]->cost + 1)
                      : 0;
  return trips > FEWEST_USEFUL_TRIPS ? trips : FEWEST_USEFUL_TRIPS;
}

/* NULL for a condition that no loop worth threads can meet. */
static const ld_poly *if_plausible(const ld_plan *plan, const ld_poly *condition,
                                   const ld_poly *facts) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_symbol *counter = plan->nest->loops.items[0]->counter;
  const ld_poly *least =
      ld_constant(algebra, ld_wide_min(useful_trips(plan) - 1, counter->range.high));
  facts = ld_and(algebra, facts, ld_at_most(algebra, least, counter->last));
  return ld_proves(algebra, ld_not(algebra, condition), facts) ? NULL : condition;
}

/* Rules out that `sink` depends on `source` in an earlier iteration. */
static void check_pair(ld_plan *plan, ld_tester *tester, ld_access *source, ld_access *sink) {
  const ld_nest *nest = plan->nest;
  ld_algebra *algebra = nest->algebra;
  if ((!ld_is_invariant(source->base) || ld_contains(source->offset, LD_UNKNOWN) ||
       ld_contains(sink->offset, LD_UNKNOWN)) &&
      !ld_types_may_alias(source, sink))
    return;
  if (!ld_is_invariant(source->base)) {
    ld_refuse_overlap(plan, source->writes ? source : sink, source->writes ? sink : source);
    return;
  }
  ld_answer answer = ld_test_pair(tester, (ld_question){source, sink, LD_LESS, useful_trips(plan)});
  const ld_poly *safe =
      answer.vectors.count ? ld_and(algebra, answer.assumes, answer.safe) : answer.assumes;
  /* In a[3 * i + j], a few iterations of j are just what is meant. */
  ld_division record = ld_divide(algebra, source->offset, nest->loops.items[0]->counter->poly);
  bool is_record = source->offset == sink->offset &&
                   ld_range_of(record.quotient).low >= 2 * ld_range_of(source->size).high;
  if (safe != algebra->one && (!answer.vectors.count || !answer.affine || is_record)) {
    const ld_poly *facts = ld_and(algebra, source->facts, sink->facts);
    safe = ld_either(algebra, safe, if_plausible(plan, within_stride(nest, source, sink), facts));
    if (!safe && source->offset != sink->offset)
      safe = if_plausible(plan, ld_apart(nest, source, sink), facts);
  }
  ld_assume_independent(plan, source, sink, &answer, safe);
}

/* Flow dependences first: they are the ones worth telling about. */
static void check_dependences(ld_plan *plan, ld_tester *tester) {
  static const bool writes[][2] = {{true, false}, {false, true}, {true, true}};
  for (int kind = 0; kind < LD_COUNT(writes); kind++)
    LD_EACH (array, plan->arrays)
      LD_EACH (source, array->accesses)
        LD_EACH (sink, array->accesses)
          if (!plan->refusal.reason && (*source)->writes == writes[kind][0] &&
              (*sink)->writes == writes[kind][1] && ld_may_alias(*source, *sink))
            check_pair(plan, tester, *source, *sink);
}

ld_plan *ld_plan_doall(ld_nest *nest, isl_ctx *isl, const ld_settings *settings) {
  ld_plan *plan = LD_NEW(nest->algebra->arena, ld_plan);
  *plan = (ld_plan){.nest = nest,
                    .refusal = nest->hazard,
                    .strategies = LD_DOALL,
                    .forced = settings->force,
                    .regroups = nest->is_inexact,
                    .guard = nest->algebra->one};
  ld_tester tester = {.nest = nest, .isl = isl};
  ld_group_arrays(plan);
  if (!plan->refusal.reason)
    check_trips(plan);
  if (!plan->refusal.reason)
    check_scalars(plan);
  check_dependences(plan, &tester);
  ld_protect_hoisted(plan, &tester);
  ld_separate_arrays(plan, true);
  ld_protect_errno(plan);
  ld_check_guard_size(plan);
  if (!plan->refusal.reason)
    check_size(plan);
  return plan;
}
