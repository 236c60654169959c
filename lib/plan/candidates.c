/* Has each strategy propose a plan for a loop, and ranks them. */
#include "model/hints.h"
#include "model/lift.h"
#include "plan/strategy.h"
#include "runtime/abi.h"

static const ld_strategy *const STRATEGIES[] = {
    &ld_profiling_strategy, &ld_speculation_strategy, &ld_doall_strategy,    &ld_pivot_strategy,
    &ld_search_strategy,    &ld_chains_strategy,      &ld_doacross_strategy, &ld_checked_strategy,
    &ld_inspector_strategy, &ld_stages_strategy,      &ld_tentative_strategy};

static const ld_demand UNCHANGED = {.total = 1};

bool ld_can_run_ahead(const ld_nest *nest) {
  return !nest->cost_varies && !nest->has_alien_callee && !nest->has_any_depth &&
         ld_is_constant(nest->stack);
}

static void check_trips(ld_plan *plan) {
  const ld_loop *root = plan->nest->loops.items[0];
  if (ld_firm_effect(plan->nest) ? !root->counter->last : !root->exact) {
    plan->refusal = (ld_refusal){.reason = LD_UNCOUNTED, .obstacle = LD_NOT_COUNTED};
    return;
  }
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = root->assumes});
  ld_assume_model(plan);
}

static void check_scalars(ld_plan *plan) {
  LD_EACH (scalar, plan->data.scalars) {
    if (plan->refusal.reason)
      return;
    if (ld_is_carried(scalar) && !plan->collects)
      ld_refuse_scalar(plan, scalar);
    ld_assume(plan, (ld_assumption){LD_ASSUME_BOUNDS, scalar->assumes, {scalar->name}});
  }
}

/* Where the loop overwrites what a forwarded value came from, it cannot be computed again. */
static void stop_forwarding(ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  LD_EACH (read, nest->accesses)
    LD_EACH (write, nest->accesses)
      if (read->replayed && write->writes &&
          (write->base == read->base ||
           (!ld_is_bounded(nest, write) && ld_may_conflict(write, read))))
        plan->data.replays = false;
  LD_EACH (scalar, plan->data.scalars)
    if (!plan->data.replays && scalar->kind == LD_FORWARDED) {
      scalar->kind = LD_RECURRENT;
      scalar->chain.count = 0;
    }
}

enum { COLLECTS = 1, IN_PLACE = 2, KEEPS_PIVOT = 4 };

/* Goes through the graph's edges, and rules out those that a guard can. */
static ld_plan *start_plan(ld_graph *graph, const ld_settings *settings, unsigned manner) {
  bool collects = manner & COLLECTS;
  ld_plan *plan = ld_new_plan(graph, settings);
  const ld_effect *effect = ld_first_effect(graph, collects ? 1U << LD_EARLY_EXIT : 0);
  plan->collects = collects;
  plan->keeps_pivot = manner & KEEPS_PIVOT;
  plan->trusts = graph->nest->has_trusted_calls;
  plan->regroups = graph->nest->is_inexact;
  plan->data.replays = true;
  if (effect) {
    plan->refusal = effect->refusal;
    return plan;
  }
  check_trips(plan);
  check_scalars(plan);
  if (collects && !plan->refusal.reason)
    stop_forwarding(plan);
  ld_check_dependences(plan);
  ld_protect_hoisted(plan);
  ld_separate_arrays(plan, manner & IN_PLACE);
  return plan;
}

ld_plan *ld_plan_with_conflicts(ld_graph *graph, const ld_settings *settings) {
  return start_plan(graph, settings, COLLECTS);
}

static void check_size(ld_plan *plan) {
  ld_algebra *algebra = plan->nest->algebra;
  /* Such a loop cannot be measured to decide whether it is tried, so it is tried sooner. */
  int64_t least = plan->regroups && plan->cost.is_guess ? LD_LEAST_WORK / 16 : LD_LEAST_WORK;
  plan->pays = ld_and(
      algebra, plan->pays,
      ld_at_most(algebra, ld_constant(algebra, least + ld_cost_of_guard(plan)), plan->cost.work));
  if (plan->forced || !plan->pays)
    plan->pays = algebra->one;
  if (plan->forced || plan->cost.is_guess)
    return;
  /* As in a window from max(x - 1, 0) to min(x + 1, n). */
  if (plan->pays == algebra->zero ||
      (ld_contains(plan->pays, LD_MIN) &&
       ld_proves(algebra, ld_not(algebra, plan->pays), plan->nest->context)))
    plan->refusal = (ld_refusal){.reason = LD_TOO_SMALL,
                                 .obstacle = "it does too little work to pay for starting threads"};
  else if (!ld_if_plausible(plan->graph, plan->guard.condition, plan->nest->context))
    plan->refusal =
        (ld_refusal){.reason = LD_UNKNOWN_SUBSCRIPT,
                     .obstacle = "its iterations are known to be independent only if they are few"};
}

/* A few iterations keep only a few threads busy. */
static void estimate_time(ld_plan *plan, ld_demand demand, double share_left) {
  double trips = (double)(plan->nest->loops.items[0]->counter->range.high + 1);
  if (!plan->tree->collapsed && (demand.width <= 0 || trips < demand.width))
    demand.width = trips;
  demand.total *= share_left;
  plan->time = ld_estimate_of(demand);
  plan->least_threads = ld_least_threads(plan->time, LD_WORTHWHILE_TIME);
}

static ld_plan *finish(ld_plan *plan, const ld_settings *settings, ld_demand demand) {
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->kind == LD_REDUCTION && !scalar->ordered && scalar->operation != LD_OP_LAST)
      plan->techniques |= LD_REDUCE;
  plan->regroups |= ld_regroups_scalars(plan);
  plan->techniques |= plan->techniques ? 0 : LD_DOALL;
  ld_protect_errno(plan);
  ld_check_guard_size(plan);
  if (!plan->refusal.reason)
    check_size(plan);
  if (!plan->refusal.reason)
    plan->refusal = ld_check_hinted_sums(plan->nest, settings->link_follows);
  if (!plan->refusal.reason && (settings->for_emission || plan->collects))
    plan->refusal = ld_check_form(plan);
  if (plan->refusal.reason)
    return plan;
  plan->conditionals =
      ld_find_conditionals(plan->nest, plan->strategy->splits_body, plan->data.logged);
  plan->tree = ld_new_step(plan->nest->algebra, (ld_step){.kind = LD_OUTLINE});
  if (plan->nest->is_rigid || plan->data.cells.count || plan->grouping.size ||
      ((plan->data.privates.count || plan->nest->locals.count) &&
       plan->strategy != &ld_doall_strategy))
    plan->freedom = LD_NO_LOOP;

  double share_left = ld_plan_vectorization(plan, settings);
  ld_plan_collapse(plan);
  if (plan->strategy == &ld_doall_strategy) {
    ld_plan_interiors(plan);
    ld_plan_parallel_loops(plan);
  }
  if (plan->strategy == &ld_doall_strategy || plan->strategy == &ld_pivot_strategy)
    ld_plan_invariant_reads(plan);
  estimate_time(plan, demand, share_left);
  return plan;
}

ld_plan *ld_plan_independent(ld_graph *graph, const ld_settings *settings) {
  ld_plan *plan = start_plan(graph, settings, IN_PLACE);
  ld_demand demand = UNCHANGED;
  plan->strategy = &ld_doall_strategy;
  if (plan->refusal.reason || !plan->strategy->propose(plan, settings, &demand))
    return plan;
  if (!graph->nest->effects.count)
    return finish(plan, settings, demand);
  check_size(plan);
  if (!plan->refusal.reason)
    plan->refusal = graph->nest->effects.items[0].refusal;
  return plan;
}

/* Within one array, the ranges of such accesses meet, though the accesses may not. It is different
 * where each iteration has a row of its own. */
static bool updates_irregularly(const ld_graph *graph) {
  LD_EACH (array, graph->arrays) {
    bool is_read = false, is_irregular = false;
    LD_EACH (access, array->accesses) {
      is_read |= !(*access)->writes;
      is_irregular |= ld_contains((*access)->offset, LD_UNKNOWN) &&
                      !ld_mentions((*access)->offset, graph->nest->loops.items[0]->counter);
    }
    if (array->is_written && is_read && is_irregular)
      return true;
  }
  return false;
}

static bool has_only_scratch(const ld_plan *plan) {
  LD_EACH (own, plan->data.privates)
    if (own->operation)
      return false;
  return plan->data.privates.count;
}

ld_plan *ld_plan_with_bounded_indices(const ld_graph *graph, const ld_settings *settings,
                                      ld_reason obstacle) {
  const ld_nest *nest = ld_lift_with_bounded_indices(graph->nest);
  ld_graph *bounded = nest ? ld_graph_of(nest, graph->tester.isl) : NULL;
  ld_plan *plan = nest ? ld_plan_independent(bounded, settings) : NULL;
  /* The indices that are read only now and then are left, and so are their checks. */
  if (plan && (plan->refusal.reason || updates_irregularly(bounded))) {
    plan = ld_plan_dependent(bounded, settings,
                             plan->refusal.reason ? plan->refusal.reason : LD_UNKNOWN_SUBSCRIPT,
                             &(ld_advice){0});
    bool is_wanted =
        plan && (plan->strategy == &ld_checked_strategy
                     ? !updates_irregularly(bounded)
                     : plan->strategy->tames ||
                           (plan->strategy == &ld_doall_strategy && has_only_scratch(plan)) ||
                           (plan->strategy == &ld_inspector_strategy && obstacle == LD_UNCOUNTED));
    plan = is_wanted ? plan : NULL;
  }
  if (!plan || plan->refusal.reason)
    return NULL;
  double share = 0;
  bool is_remembered = ld_steadiness_of(nest).loop;
  LD_EACH (scan, nest->scans)
    share += is_remembered ? 0 : ld_share_of_scan(nest, *scan);
  plan->time = ld_add_estimate(plan->time, share, ld_estimate_of(UNCHANGED));
  plan->least_threads = ld_least_threads(plan->time, LD_WORTHWHILE_TIME);
  return plan->forced || plan->least_threads ? plan : NULL;
}

static bool suits(const ld_strategy *strategy, const ld_plan *plan, const ld_settings *settings) {
  return !(settings->disabled & strategy->option) &&
         strategy->resumes == (ld_firm_effect(plan->nest) != NULL) &&
         (strategy->tames || plan->nest->effects.count == strategy->resumes) &&
         (strategy->tames || (!plan->nest->probe && !plan->nest->is_rigid)) &&
         (strategy->tames || strategy == &ld_doall_strategy || !plan->is_coarse) &&
         (strategy->takes_scalars || !ld_has_carried_scalars(plan));
}

/* NULL if it has none that is worthwhile. */
static ld_plan *proposal_of(const ld_strategy *strategy, const ld_plan *base,
                            const ld_settings *settings, ld_advice *advice) {
  ld_plan *plan = ld_copy_plan(base);
  ld_demand demand = UNCHANGED;
  plan->strategy = strategy;
  if (!strategy->propose(plan, settings, &demand) || plan->transformations & settings->disabled ||
      (plan->data.doubtful.count && !ld_can_run_ahead(plan->nest)) ||
      finish(plan, settings, demand)->refusal.reason)
    return NULL;
  if (strategy == &ld_speculation_strategy) {
    *advice = ((const ld_speculation *)plan->details)->advice;
    /* The profile knows the work better than a guess at the inner loops does. */
    if (plan->cost.is_guess && advice->used)
      plan->pays = plan->nest->algebra->one;
    return advice->judgement.pays ? plan : NULL;
  }
  return plan->forced || plan->least_threads ? plan : NULL;
}

ld_plan *ld_plan_around_pivot(const ld_plan *guarded, const ld_settings *settings) {
  if (!guarded->avoids_pivot || guarded->nest->is_rigid || guarded->nest->effects.count)
    return NULL;
  ld_plan *base = start_plan(guarded->graph, settings, COLLECTS | KEEPS_PIVOT);
  return base->refusal.reason || !suits(&ld_pivot_strategy, base, settings)
             ? NULL
             : proposal_of(&ld_pivot_strategy, base, settings, &(ld_advice){0});
}

static bool has_hope(const ld_graph *graph, const ld_settings *settings, ld_reason obstacle) {
  const ld_nest *nest = graph->nest;
  bool may_yield = (obstacle >= LD_DEPENDENCE && obstacle <= LD_STRICT_FLOAT) ||
                   (obstacle == LD_ERRNO && !ld_firm_effect(nest)) ||
                   (nest->effects.count && obstacle == nest->effects.items[0].refusal.reason &&
                    !ld_firm_effect(nest));
  return nest->is_described && (!nest->is_rigid || ld_is_only_large(nest)) &&
         (may_yield || obstacle == LD_EARLY_EXIT) &&
         (settings->force || graph->cost.is_guess ||
          ld_range_of(graph->cost.work).high >= LD_LEAST_WORK);
}

/* Iterations that stay whole, and are never undone, can work in place too. */
static ld_plan *allowing_in_place(ld_plan *plan, const ld_settings *settings) {
  if (plan->strategy != &ld_doall_strategy || !ld_guard_may_fail(plan))
    return plan;
  ld_plan *base = start_plan(plan->graph, settings, COLLECTS | IN_PLACE);
  for (int copies = 0; copies < 2 && !(settings->disabled & LD_PRIVATIZED); copies++)
    ld_privatize(base, !copies);
  base = base->refusal.reason ? NULL : proposal_of(plan->strategy, base, settings, &(ld_advice){0});
  return base ? base : plan;
}

ld_plan *ld_plan_dependent(ld_graph *graph, const ld_settings *settings, ld_reason obstacle,
                           ld_advice *advice) {
  ld_plan *shared =
      has_hope(graph, settings, obstacle) ? start_plan(graph, settings, COLLECTS) : NULL;
  bool privatizes = !(settings->disabled & LD_PRIVATIZED);
  if (shared && privatizes)
    ld_privatize(shared, true);
  if (!shared || shared->refusal.reason)
    return NULL;
  ld_plan *copied = NULL, *best = NULL;
  for (int k = 0; k < LD_COUNT(STRATEGIES); k++) {
    const ld_strategy *strategy = STRATEGIES[k];
    /* An inspector would work out each address that is otherwise just checked. */
    if (!suits(strategy, shared, settings) ||
        (strategy == &ld_inspector_strategy && best && best->strategy == &ld_checked_strategy &&
         ld_scales(best->time)))
      continue;
    if (strategy->takes_copies && !copied) {
      copied = ld_copy_plan(shared);
      if (privatizes)
        ld_privatize(copied, false);
    }
    const ld_plan *base = strategy->takes_copies ? copied : shared;
    ld_plan *plan = base->refusal.reason ? NULL : proposal_of(strategy, base, settings, advice);
    /* An inspector's estimate is for data that leave it something to share. */
    double doubt = best && best->strategy == &ld_inspector_strategy && strategy->tames ? 1.2 : 1;
    if (plan && (!best || ld_expected_time(plan->time) < doubt * ld_expected_time(best->time)))
      best = plan;
    /* No later strategy could do better. */
    if (best && best->strategy != &ld_inspector_strategy &&
        best->time.on[1] <= ld_estimate_of(UNCHANGED).on[1])
      break;
  }
  return best ? allowing_in_place(best, settings) : NULL;
}
