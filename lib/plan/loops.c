#include "plan/loops.h"

#include "ir/pragmas.h"
#include "model/hints.h"
#include "model/lifter.h"

#include "pack/names.h"

/* Why the loop is not even looked at, if it is not. */
static ld_refusal check_loop(const ld_planner *planner, ld_ir_loop *loop) {
  if (planner->refusal.reason)
    return planner->refusal;
  if (ld_is_off_limits(loop))
    return (ld_refusal){.reason = LD_REQUESTED,
                        .obstacle = "a pragma or an annotation asks to leave it alone"};
  /* What unrolling leaves over of a fallback has lost its mark. */
  bool is_done = ld_has_attribute(planner->program->original, LD_CHANGED) &&
                 ld_ir_loop_is_marked(loop, "llvm.loop.unroll.disable");
  for (ld_ir_loop *around = loop; around; around = ld_ir_loop_parent(around))
    is_done |= ld_ir_loop_is_marked(around, LD_DONE);
  if (is_done)
    return (ld_refusal){.reason = LD_ALREADY_DONE,
                        .obstacle = "it is the fallback of a loop that is already transformed"};
  return ld_check_short_sums(planner->program, planner->short_sums, loop);
}

static ld_candidates *entry_for(ld_planner *planner, ld_ir_loop *loop) {
  ld_candidates *found = ld_get(&planner->known, loop);
  if (!found) {
    found = LD_NEW(planner->program->arena, ld_candidates);
    ld_put(planner->program->arena, &planner->known, loop, found);
  }
  return found;
}

static void plan_from(const ld_planner *planner, ld_candidates *found, const ld_nest *nest) {
  found->graph = ld_graph_of(nest, planner->isl);
  found->independent = ld_plan_independent(found->graph, &planner->settings);
}

ld_candidates *ld_candidates_for(ld_planner *planner, ld_ir_loop *loop) {
  ld_program *program = planner->program;
  ld_candidates *found = entry_for(planner, loop);
  if (found->independent)
    return found;
  found->independent = LD_NEW(program->arena, ld_plan);
  found->independent->refusal = check_loop(planner, loop);
  if (found->independent->refusal.reason)
    return found;
  ld_start_task();
  const ld_nest *nest = ld_lift_nest(program, ld_blocks_of(program, loop), LD_STOP_AT_EFFECT);
  nest = ld_with_more_locals(nest, planner->isl);
  plan_from(planner, found, nest);
  nest = found->independent->refusal.reason ? ld_lift_as_contiguous(nest) : NULL;
  if (nest)
    plan_from(planner, found, nest);
  return found;
}

/* Reading an index once costs less than checking each access that it leads to, or inspecting it. */
static void consider_bounded_indices(const ld_planner *planner, ld_candidates *found,
                                     bool has_narrow_counts) {
  const ld_plan *best = has_narrow_counts ? NULL : found->best;
  if (planner->settings.disabled & LD_ADDRESS_CHECKS || planner->settings.instruments ||
      (best && best->least_threads && best->strategy != &ld_checked_strategy &&
       best->strategy != &ld_inspector_strategy && best->strategy != &ld_stages_strategy &&
       !(best->strategy->tames && best->data.checks.count)))
    return;
  ld_start_task();
  ld_plan *plan = ld_plan_with_bounded_indices(found->graph, &planner->settings,
                                               found->independent->refusal.reason);
  if (!plan || (best && best->strategy != &ld_inspector_strategy &&
                ld_expected_time(plan->time) > ld_expected_time(best->time)))
    return;
  /* What the loop does not read may be anything, and then fails the guard. */
  bool may_fail = ld_has_counted_rows(plan->nest) || plan->nest->has_formulas;
  LD_EACH (scan, plan->nest->scans)
    may_fail |= (*scan)->is_loose;
  if (may_fail && best)
    found->second = found->best;
  found->best = plan;
}

/* Is there none, or only one that checks each access to its scratch? */
static bool is_wanting(const ld_plan *plan) { return !plan || plan->data.may_be_stale; }

/* Going through one iteration costs less than what any other strategy does in each. */
static void consider_probe(const ld_planner *planner, ld_candidates *found) {
  if (planner->settings.disabled & (LD_PRIVATIZED | LD_ADDRESS_CHECKS) ||
      planner->settings.instruments || (found->best && found->best->strategy == &ld_doall_strategy))
    return;
  ld_start_task();
  const ld_nest *nest = ld_lift_with_probe(found->graph->nest);
  ld_plan *plan =
      nest ? ld_plan_independent(ld_graph_of(nest, planner->isl), &planner->settings) : NULL;
  if (plan && plan->refusal.reason)
    plan = !is_wanting(found->best) ? NULL
                                    : ld_plan_dependent(plan->graph, &planner->settings,
                                                        plan->refusal.reason, &(ld_advice){0});
  if (!plan)
    return;
  found->second = found->best;
  found->best = plan;
}

/* Checking that each iteration keeps to its own row costs less than finding out where they meet, or
 * than a copy of all rows for each thread. */
static void consider_confining(const ld_planner *planner, ld_candidates *found, bool to_arrays) {
  const double COPYING = 1.1;
  const ld_plan *best = found->best;
  bool sums_copies = false;
  for (int k = 0; best && k < best->data.privates.count; k++)
    sums_copies |= best->data.privates.items[k].operation != LD_OP_NONE;
  if (planner->settings.disabled & LD_ADDRESS_CHECKS || planner->settings.instruments ||
      (best && best->strategy == &ld_doall_strategy && !sums_copies))
    return;
  long budget = ld_set_budget_aside();
  const ld_nest *nest = ld_lift_confined(found->graph->nest, to_arrays);
  ld_plan *plan = nest ? ld_plan_dependent(ld_graph_of(nest, planner->isl), &planner->settings,
                                           LD_UNKNOWN_SUBSCRIPT, &(ld_advice){0})
                       : NULL;
  ld_set_budget(budget);
  if (!plan ||
      (best && best->strategy != &ld_inspector_strategy &&
       ld_expected_time(plan->time) > (sums_copies ? COPYING : 1) * ld_expected_time(best->time)))
    return;
  found->second = found->best;
  found->best = plan;
}

static ld_plan *best_of(const ld_planner *planner, ld_candidates *found, ld_ir_loop *loop) {
  ld_refusal *refusal = &found->independent->refusal;
  ld_start_task();
  if (refusal->reason && found->graph && ld_has_preheader(loop) && ld_ir_loop_latch(loop) &&
      (refusal->reason == LD_EARLY_EXIT || ld_tests_at_end(loop)))
    found->best =
        ld_plan_dependent(found->graph, &planner->settings, refusal->reason, &found->advice);
  bool has_narrow_counts =
      found->graph && (found->best || !refusal->reason) && ld_has_narrow_counts(found->graph->nest);
  if ((refusal->reason >= LD_DEPENDENCE && refusal->reason <= LD_UNKNOWN_SUBSCRIPT) ||
      refusal->reason == LD_UNCOUNTED || refusal->reason == LD_STRICT_FLOAT || has_narrow_counts)
    consider_bounded_indices(planner, found, has_narrow_counts);
  bool is_plain =
      found->graph && ld_has_preheader(loop) && ld_ir_loop_latch(loop) && ld_tests_at_end(loop);
  bool has_conflict = refusal->reason >= LD_DEPENDENCE && refusal->reason <= LD_UNKNOWN_SUBSCRIPT;
  if (is_plain && has_conflict)
    consider_probe(planner, found);
  bool may_stray =
      is_plain && (has_conflict || refusal->reason == LD_UNCOUNTED || refusal->reason == LD_CHECK);
  if (may_stray)
    consider_confining(planner, found, false);
  if ((may_stray ||
       (is_plain && refusal->reason >= LD_DEPENDENCE && refusal->reason <= LD_STRICT_FLOAT)) &&
      found->graph->nest->loops.count > 1 && is_wanting(found->best))
    consider_confining(planner, found, true);
  if (is_plain && !refusal->reason && !found->best && ld_has_short_row_index(found->graph->nest)) {
    consider_confining(planner, found, false);
    found->second = found->best ? found->independent : NULL;
  }
  if (found->advice.used && !found->advice.judgement.pays) {
    refusal->reason = LD_UNPROMISING;
    refusal->obstacle = ld_format(planner->program->arena, "%s; speculation would not pay (%s)",
                                  refusal->obstacle, found->advice.judgement.reasons);
  }
  ld_plan *best = found->best ? found->best : found->independent;
  ld_plan *split = best->refusal.reason || best->tree->vectorized.count
                       ? NULL
                       : ld_plan_around_pivot(best, &planner->settings);
  return split ? split : best;
}

/* Its checks would then fail. */
static bool shows_scratch_to_callees(const ld_plan *plan) {
  LD_EACH (own, plan->data.privates)
    LD_EACH (pointer, plan->nest->lifter->shown)
      if (ld_points_into(plan->nest, *pointer, own->accesses.items[0]->base))
        return true;
  return false;
}

/* The last resort, since callees then look for a copy at each access. Sets `*graph` if it finds a
 * plan. */
static void consider_shared_scratch(const ld_planner *planner, ld_candidates *found,
                                    ld_ir_loop *loop, const ld_graph **graph) {
  if (!found->graph || planner->settings.instruments ||
      !(found->best->refusal.reason ? found->graph->nest->lifter->could_share
                                    : shows_scratch_to_callees(found->best)) ||
      planner->settings.disabled & (LD_PRIVATIZED | LD_ADDRESS_CHECKS))
    return;
  ld_start_task();
  const ld_nest *nest = ld_lift_with_shared_scratch(found->graph->nest);
  if (!nest)
    return;
  ld_candidates other = {0};
  plan_from(planner, &other, nest);
  ld_plan *plan = best_of(planner, &other, loop);
  if (plan->refusal.reason || !plan->strategy->tames)
    return;
  found->best = plan;
  found->second = other.second;
  *graph = other.graph;
}

ld_plan *ld_best_plan(ld_planner *planner, ld_ir_loop *loop) {
  ld_candidates *found = ld_candidates_for(planner, loop);
  if (found->best)
    return found->best;
  found->best = best_of(planner, found, loop);
  const ld_graph *graph = found->graph;
  consider_shared_scratch(planner, found, loop, &graph);
  ld_start_task();
  const ld_nest *nest =
      graph ? ld_lift_otherwise(graph->nest, found->best->refusal.reason, found->best->nest) : NULL;
  if (!nest)
    return found->best;
  ld_candidates other = {0};
  plan_from(planner, &other, nest);
  ld_plan *ragged = best_of(planner, &other, loop);
  if (other.advice.used || other.advice.other)
    found->advice = other.advice;
  if (ragged->refusal.reason)
    return found->best;
  bool replaces = found->best->refusal.reason || ragged == other.independent ||
                  ragged->strategy == &ld_profiling_strategy;
  *(replaces ? &found->best : &found->second) = ragged;
  return found->best;
}

ld_plan *ld_reordering_from(ld_planner *planner, ld_ir_loop *loop) {
  ld_candidates *found = entry_for(planner, loop);
  if (found->has_tried_reordering || check_loop(planner, loop).reason || !ld_has_preheader(loop))
    return found->reordering;
  found->has_tried_reordering = true;
  ld_runs runs = ld_runs_from(planner->program, loop);
  for (int alone = runs.count == 1; alone < 2 && runs.count && !found->reordering; alone++) {
    const ld_run *run = &runs.items[alone ? 0 : runs.count - 1];
    bool can_gain =
        run->loops > 1 || run->depth > 1 ||
        (run->stores > 1 && ld_candidates_for(planner, loop)->independent->refusal.reason);
    if (!can_gain || !run->stores)
      continue;
    ld_start_task();
    ld_nest *nest = ld_lift_nest(planner->program, run->blocks, LD_STOP_AT_EFFECT);
    ld_nest *contiguous = ld_lift_as_contiguous(nest);
    found->reordering =
        ld_plan_reordering(contiguous ? contiguous : nest, run, planner->isl, &planner->settings);
  }
  return found->reordering;
}
