/* Plans to run the outermost loop's iterations on different threads: tries the ways of doing that,
 * cheapest first. */
#include "model/hints.h"
#include "plan/plan.h"
#include "runtime/abi.h"

enum {
  /* Past this, looking at all pairs of accesses for a way out takes too long. */
  MAX_CARRIED_ACCESSES = 128,
  /* Stages with less than this share in order are as good as independent chains. */
  SMALL_ORDERED_PERCENT = 25,
  CHEAP_SEARCH = 20,
  COST_OF_CHECK = 8,
};

bool ld_is_carried(const ld_scalar *scalar) {
  return scalar->kind > LD_REDUCTION || (scalar->kind == LD_REDUCTION && scalar->ordered);
}

static bool has_carried_scalars(const ld_nest *nest) {
  LD_EACH (scalar, nest->scalars)
    if (ld_is_carried(scalar))
      return true;
  return false;
}

static void check_trips(ld_plan *plan) {
  const ld_loop *root = plan->nest->loops.items[0];
  if (plan->nest->exits_early ? !root->counter->last : !root->exact) {
    plan->refusal =
        (ld_refusal){.reason = LD_UNCOUNTED,
                     .obstacle = "the number of its iterations is not known when it starts"};
    return;
  }
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = root->assumes});
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = plan->nest->assumes});
  plan->cost = ld_cost_of(plan->nest);
}

static ld_plan *new_plan(ld_nest *nest, const ld_settings *settings, ld_refusal refusal) {
  ld_plan *plan = LD_NEW(nest->algebra->arena, ld_plan);
  *plan = (ld_plan){.nest = nest,
                    .refusal = refusal,
                    .forced = settings->force,
                    .trusts = nest->has_trusted_calls,
                    .regroups = nest->is_inexact,
                    .guard = nest->algebra->one,
                    .pays = nest->algebra->one};
  ld_group_arrays(plan);
  if (!plan->refusal.reason)
    check_trips(plan);
  return plan;
}

static void check_scalars(ld_plan *plan) {
  LD_EACH (scalar, plan->nest->scalars) {
    if (plan->refusal.reason)
      return;
    if (ld_is_carried(scalar) && !plan->collects)
      ld_refuse_scalar(plan, scalar);
    ld_assume(plan, (ld_assumption){LD_ASSUME_BOUNDS, scalar->assumes, {scalar->name}});
    /* Each block repeats the loads of the iteration before it. */
    LD_EACH (access, plan->nest->accesses)
      LD_EACH (link, scalar->chain)
        if (scalar->kind == LD_FORWARDED && *link == access->instruction && !access->hoisted)
          access->hoisted = access->replayed = true;
  }
}

/* Programs keep a count in 16 bits where it stays far below what those hold. */
static bool pays_only_at_limit(const ld_plan *plan) {
  enum { HEADROOM = 16 };
  const ld_symbol *counter = plan->nest->loops.items[0]->counter;
  ld_wide most = counter->range.high;
  bool is_short = ld_wide_abs(most - INT16_MAX) <= 2 || ld_wide_abs(most - UINT16_MAX) <= 2;
  return is_short && !ld_is_constant(counter->last) &&
         ld_range_of(plan->cost.work).high < (ld_wide)HEADROOM * LD_LEAST_WORK;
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
  if (plan->pays == algebra->zero)
    plan->refusal = (ld_refusal){.reason = LD_TOO_SMALL,
                                 .obstacle = "it does too little work to pay for starting threads"};
  else if (pays_only_at_limit(plan))
    plan->refusal =
        (ld_refusal){.reason = LD_TOO_SMALL,
                     .obstacle = "its iterations are cheap, and their number fits into 16 bits"};
}

static ld_plan *finish(ld_plan *plan, const ld_settings *settings) {
  LD_EACH (scalar, plan->nest->scalars)
    if (scalar->kind == LD_REDUCTION && !scalar->ordered && scalar->operation != LD_OP_LAST) {
      plan->strategies |= LD_REDUCE;
      plan->regroups |= scalar->is_float && scalar->operation < LD_OP_MIN;
    }
  if (!plan->strategies || plan->execution == LD_AS_SEARCH)
    plan->strategies |= LD_DOALL;
  ld_protect_errno(plan);
  ld_check_guard_size(plan);
  if (!plan->refusal.reason)
    check_size(plan);
  if (!plan->refusal.reason)
    plan->refusal = ld_check_hinted_sums(plan->nest, settings->link_follows);
  if (!plan->refusal.reason)
    plan->conditionals = ld_find_conditionals(plan->nest, plan->execution == LD_IN_STAGES);
  if (!plan->refusal.reason && !plan->nest->is_rigid) {
    ld_plan_vectorization(plan, settings);
    ld_plan_collapse(plan);
  }
  return plan;
}

ld_plan *ld_plan_doall(ld_tester *tester, const ld_settings *settings) {
  ld_plan *plan = new_plan(tester->nest, settings, tester->nest->hazard);
  check_scalars(plan);
  ld_check_dependences(plan, tester);
  ld_protect_hoisted(plan, tester);
  ld_separate_arrays(plan, true);
  return finish(plan, settings);
}

/* The emitter makes everything else harmless, or has the block give up there. */
static bool can_run_ahead(const ld_nest *nest) {
  return !nest->cost_varies && !nest->has_alien_callee && !nest->has_any_depth &&
         ld_is_constant(nest->stack);
}

/* A search checks each read whose addresses it cannot foresee. That takes more than threads could
 * gain on a plain comparison, on one of strings, or on the walk of a list. */
static bool only_compares(const ld_nest *nest) {
  LD_EACH (each, nest->loops) {
    const ld_loop *loop = *each;
    int checks = 0;
    LD_EACH (access, nest->accesses)
      checks +=
          access->loop == loop && (!loop->counter->last || access->base->depth >= loop->depth ||
                                   ld_contains(access->offset, LD_UNKNOWN));
    if ((loop->parent && !checks) || loop->cost >= CHEAP_SEARCH + COST_OF_CHECK * checks)
      return false;
  }
  return true;
}

static bool plan_search(ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  plan->execution = LD_AS_SEARCH;
  if (!plan->forced && only_compares(nest))
    return false;
  LD_EACH (access, nest->accesses)
    if (access->writes || !access->size)
      return false;
  return can_run_ahead(nest) && !has_carried_scalars(nest);
}

/* Where the loop overwrites what a forwarded value came from, it cannot be computed again. */
static void stop_forwarding(ld_nest *nest) {
  bool is_written = false;
  LD_EACH (read, nest->accesses)
    LD_EACH (write, nest->accesses)
      is_written |=
          read->replayed && write->writes &&
          (write->base == read->base || (!ld_extent(nest, write) && ld_may_conflict(write, read)));
  LD_EACH (access, nest->accesses)
    if (is_written && access->replayed)
      access->hoisted = access->replayed = false;
  LD_EACH (scalar, nest->scalars)
    if (is_written && scalar->kind == LD_FORWARDED) {
      scalar->kind = LD_RECURRENT;
      scalar->chain.count = 0;
    }
}

static bool choose_execution(ld_plan *plan, ld_tester *tester, const ld_settings *settings) {
  bool has_scalars = has_carried_scalars(plan->nest);
  if (!has_scalars && !(settings->disabled & LD_ADDRESS_CHECKS))
    ld_privatize_unbounded(plan);
  if (!has_scalars && !plan->conflicts.count)
    return true;
  /* These leave the body whole, and so cannot pass variables on. */
  bool is_whole = !has_scalars && !plan->privates.count;
  ld_plan chains = ld_draft_of(plan), pipeline = ld_draft_of(plan), watched = ld_draft_of(plan),
          inspected = ld_draft_of(plan);
  bool has_chains = is_whole && ld_plan_chains(&chains);
  const ld_plan *found = NULL;
  if (is_whole && !has_chains && ld_plan_pipeline(&pipeline, tester))
    found = &pipeline;
  else if (is_whole && !(settings->disabled & LD_ADDRESS_CHECKS) && ld_plan_watches(&watched))
    found = &watched;
  else if (is_whole && !(settings->disabled & LD_INSPECTING) && ld_plan_inspector(&inspected))
    found = &inspected;
  if (found) {
    *plan = *found;
    return true;
  }
  int scalars = plan->nest->scalars.count;
  if (ld_plan_stages(plan, settings) &&
      (!has_chains || plan->stages.ordered_percent <= SMALL_ORDERED_PERCENT))
    return true;
  plan->nest->scalars.count = scalars;
  *plan = chains;
  return has_chains;
}

static bool may_yield(ld_reason obstacle) {
  return obstacle >= LD_DEPENDENCE && obstacle <= LD_STRICT_FLOAT;
}

/* The conflicts that remain once the cells that are only stored to are sunk; NULL if there is no
 * use in looking. */
static ld_plan *collect_conflicts(ld_tester *tester, const ld_settings *settings) {
  ld_plan *plan = new_plan(tester->nest, settings, (ld_refusal){0});
  plan->collects = true;
  check_scalars(plan);
  stop_forwarding(tester->nest);
  if (plan->refusal.reason ||
      (!plan->forced && !plan->cost.is_guess && ld_range_of(plan->cost.work).high < LD_LEAST_WORK))
    return NULL;
  ld_check_dependences(plan, tester);
  ld_protect_hoisted(plan, tester);
  ld_separate_arrays(plan, false);
  if (!plan->refusal.reason && !(settings->disabled & LD_PRIVATIZED))
    ld_privatize(plan, tester, true);
  return plan->refusal.reason ? NULL : plan;
}

/* Iterations that are run again must give the same bits, which inexact arithmetic does not promise.
 */
static ld_plan *plan_speculation(const ld_plan *base, const ld_settings *settings,
                                 ld_advice *advice) {
  const ld_nest *nest = base->nest;
  if ((!settings->instruments && !settings->always_speculates && !settings->profile) ||
      nest->exits_early || nest->is_inexact || has_carried_scalars(nest) || !can_run_ahead(nest))
    return NULL;
  ld_plan *plan = LD_NEW(nest->algebra->arena, ld_plan);
  *plan = ld_draft_of(base);
  if (!ld_plan_speculation(plan, settings) || finish(plan, settings)->refusal.reason)
    return NULL;
  *advice = plan->advice = ld_advise(plan, settings);
  /* The profile knows the work better than a guess at the inner loops does. */
  if (plan->cost.is_guess && advice->used)
    plan->pays = nest->algebra->one;
  return advice->judgement.pays ? plan : NULL;
}

static ld_plan *plan_without_speculation(ld_plan *plan, ld_tester *tester,
                                         const ld_settings *settings) {
  const ld_nest *nest = plan->nest;
  if (!(settings->disabled & LD_PRIVATIZED))
    ld_privatize(plan, tester, false);
  if (plan->refusal.reason ||
      !(nest->exits_early ? plan_search(plan) : choose_execution(plan, tester, settings)) ||
      (plan->doubtful.count && !can_run_ahead(nest)) || plan->transformations & settings->disabled)
    return NULL;
  return finish(plan, settings)->refusal.reason ? NULL : plan;
}

ld_plan *ld_plan_carried(ld_tester *tester, const ld_settings *settings, ld_reason obstacle,
                         ld_advice *advice) {
  ld_nest *nest = tester->nest;
  bool has_hope =
      nest->exits_early || (may_yield(obstacle) && nest->accesses.count <= MAX_CARRIED_ACCESSES);
  ld_plan *base = has_hope && !nest->is_rigid ? collect_conflicts(tester, settings) : NULL;
  ld_plan *speculative = base ? plan_speculation(base, settings, advice) : NULL;
  if (!base || (speculative && (settings->force || !advice->used)))
    return speculative;
  int scalars = nest->scalars.count;
  ld_plan *plan = plan_without_speculation(base, tester, settings);
  if (!speculative || (plan && plan->stages.ordered_percent <= SMALL_ORDERED_PERCENT / 2))
    return plan;
  nest->scalars.count = scalars;
  return speculative;
}
