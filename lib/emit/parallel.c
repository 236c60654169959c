/* The code for a parallel loop: its strategy's bodies, the call of the runtime, and its results. */
#include "emit/outline.h"
#include "model/summary.h"

static ld_strategy_emitter *emitter_for(const ld_strategy *strategy) {
  static const struct {
    const ld_strategy *strategy;
    ld_strategy_emitter *emit;
  } table[] = {
      {&ld_doall_strategy, ld_emit_doall},     {&ld_search_strategy, ld_emit_search},
      {&ld_chains_strategy, ld_emit_chains},   {&ld_doacross_strategy, ld_emit_doacross},
      {&ld_checked_strategy, ld_emit_checked}, {&ld_inspector_strategy, ld_emit_inspector},
      {&ld_pivot_strategy, ld_emit_pivot},     {&ld_tentative_strategy, ld_emit_tentative},
      {&ld_stages_strategy, ld_emit_stages},   {&ld_speculation_strategy, ld_emit_speculation},
  };
  int row = 0;
  while (row < LD_COUNT(table) - 1 && table[row].strategy != strategy)
    row++;
  return table[row].emit;
}

/* Sizes are taken to be positive. */
static bool descends(const ld_nest *nest) {
  int votes = 0;
  LD_EACH (access, nest->accesses) {
    const ld_poly *stride =
        ld_divide(nest->algebra, access->offset, nest->loops.items[0]->counter->poly).quotient;
    if (stride && stride->count)
      votes += stride->terms[0].coefficient < 0 ? 1 : -1;
  }
  return votes > 0;
}

/* Returns the number of iterations that ran. */
static LLVMValueRef emit_run(const ld_parallel_loop *s, LLVMValueRef site, LLVMValueRef work) {
  ld_emitter *e = s->emitter;
  const ld_plan *plan = e->plan;
  const ld_nest *nest = plan->nest;
  ld_launch launch = ld_start_launch(e, s->builder, site);
  launch.flags |=
      (plan->cost.is_guess ? LD_RUN_MEASURED : 0) |
      (plan->tree->vectorized.count || plan->tree->borders.count ? LD_RUN_COMMITTED : 0) |
      (nest->has_stand_ins ? LD_RUN_NESTED : 0);
  bool is_even = !plan->cost.is_guess;
  LD_EACH (loop, nest->loops) {
    launch.flags |= (*loop)->in_callee ? LD_RUN_NESTED : 0;
    is_even &= ld_is_invariant((*loop)->counter->last);
  }
  launch.flags |= (is_even ? LD_RUN_EVEN : 0) | (descends(nest) ? LD_RUN_DESCENDS : 0);
  /* The library sets the generator up at its first call, and takes no lock for that. */
  if (nest->tame_effects & LD_ITERATES_48) {
    LLVMValueRef state = ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(s->builder)),
                                         e->i64, "state");
    LLVMBuildStore(s->builder, ld_i64(e, 0), state);
    ld_call_named(e, s->builder, "nrand48", e->i64, &state, 1);
  }
  ld_emitted emitted = emitter_for(plan->strategy)(s, &launch);
  const ld_poly *stack =
      ld_plus(nest->algebra, nest->stack, emitted.stack + (int64_t)e->packed_bytes);
  /* The last iteration of a search is left to the original loop. */
  const ld_poly *trips =
      ld_plus(nest->algebra, nest->loops.items[0]->counter->last, !plan->strategy->resumes);
  if (plan->grouping.size)
    trips = ld_div(nest->algebra,
                   ld_plus(nest->algebra, ld_add(nest->algebra, trips, plan->grouping.skipped),
                           plan->grouping.size - 1),
                   ld_constant(nest->algebra, plan->grouping.size));
  LD_SET(&launch, trips, ld_evaluate(s->invariants, trips));
  LD_SET(&launch, work, work);
  LD_SET(&launch, least_threads,
         ld_i64(e, plan->strategy == &ld_doall_strategy && !plan->data.privates.count
                       ? 0
                       : plan->least_threads));
  const ld_vector_loop *strips = ld_lanes_around(plan->tree, nest->loops.items[0]);
  LD_SET(&launch, lanes, ld_i64(e, strips ? strips->lanes : plan->tree->vectorized.count > 0));
  LD_SET(&launch, stack, ld_evaluate(s->invariants, stack));
  launch.flags |= nest->has_any_depth ? LD_RUN_ANY_DEPTH : 0;
  LD_SET(&launch, merge, ld_emit_merge(s));
  LD_SET(&launch, result, s->total);
  LD_SET(&launch, result_bytes,
         ld_i64(e, (int64_t)LLVMABISizeOfType(e->program->layout, s->results_type)));
  return ld_emit_launch(&launch, emitted.executor);
}

/* What the original loop goes on with, after that many iterations. */
static LLVMValueRef value_to_resume(const ld_parallel_loop *s, LLVMValueRef phi,
                                    LLVMValueRef count) {
  const ld_scalar *scalar = ld_scalar_for(s->emitter->plan->data.scalars, phi);
  if (scalar->kind == LD_REDUCTION || scalar->is_in_section)
    return ld_final_value(s, scalar->next);
  ld_copier copier = {.emitter = s->emitter};
  return ld_scalar_in(s, &copier, s->builder, scalar, count);
}

LLVMValueRef ld_emit_parallel_loop(ld_parallel_loop *s, LLVMValueRef site, LLVMValueRef work,
                                   LLVMBasicBlockRef decline, ld_values phis,
                                   LLVMValueRef *values) {
  ld_emitter *e = s->emitter;
  ld_start_results(s);
  LLVMValueRef count = emit_run(s, site, work);
  LLVMBasicBlockRef ran = ld_new_block(e, LLVMGetBasicBlockParent(decline), "ran");
  LLVMBuildCondBr(s->builder, LLVMBuildIsNull(s->builder, count, ""), decline, ran);
  LLVMPositionBuilderAtEnd(s->builder, ran);
  ld_store_cells(s);
  for (int k = 0; k < phis.count; k++)
    values[k] = LLVMGetInstructionParent(phis.items[k]) == ld_ir_loop_header(s->loop)
                    ? value_to_resume(s, phis.items[k], count)
                    : ld_final_value(s, ld_incoming(phis.items[k], ld_ir_loop_latch(s->loop)));
  return count;
}
