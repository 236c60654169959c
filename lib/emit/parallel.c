/* The code for a loop that threads share: its bodies, the call of the runtime, and its results. */
#include "emit/outline.h"

/* One copy of the whole loop, which takes carried variables from their states and puts them back.
 */
static void emit_whole(ld_outline *o) {
  const ld_parallel_loop *s = o->shared;
  ld_emitter *e = o->emitter;
  const ld_nest *nest = e->plan->nest;
  LLVMValueRef *starts = LD_NEW_ARRAY(e->arena, LLVMValueRef, nest->scalars.count);
  for (int k = 0; k < nest->scalars.count; k++)
    if (s->states[k])
      starts[k] = LLVMBuildLoad2(o->builder, LLVMGetAllocatedType(s->states[k]), s->states[k], "");
  ld_copy_range(o, starts);
  for (int k = 0; k < nest->scalars.count; k++)
    if (s->states[k])
      LLVMBuildStore(o->builder, ld_copy_of(&o->copier, nest->scalars.items[k].next), s->states[k]);
  LD_EACH (result, s->results)
    ld_store_result(o, result);
  if (!o->stop)
    return;
  LLVMBuildRetVoid(o->builder);
  LLVMPositionBuilderAtEnd(o->builder, o->stop);
  LD_EACH (result, s->results)
    ld_store_result(o, result);
  ld_call_runtime(e, o->builder, "stop", NULL, (LLVMValueRef[]){o->worker, o->counter}, 2);
}

/* A variable that keeps its last value gets a flag beside it, which vectors may not allow. That *
 * does not matter to the loops inside. */
static bool has_only_own_variables(const ld_plan *plan) {
  LD_EACH (scalar, plan->nest->scalars)
    if (scalar->cell || (scalar->operation == LD_OP_LAST && plan->nest->loops.count == 1))
      return false;
  return !plan->cells.count && plan->execution != LD_AS_SEARCH;
}

static bool runs_in_batches(const ld_plan *plan) {
  return plan->execution != LD_IN_BLOCKS || plan->privates.count;
}

/* Returns the bytes of stack that it needs beyond the loop's own. */
static int64_t emit_body(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  const ld_plan *plan = e->plan;
  ld_outline o = ld_start_outline(s, ".body");
  ld_doubts doubts = {.is_total = plan->execution == LD_AS_SEARCH};
  int64_t stack = 0;
  if (plan->execution == LD_IN_STAGES) {
    stack = ld_emit_stages(&o, launch, &doubts);
  } else {
    emit_whole(&o);
    ld_use_private_copies(&o, &doubts.checked);
    doubts.header = LLVMGetInstructionParent(o.counter);
    LD_EACH (read, plan->doubtful)
      LD_PUSH(e->arena, doubts.doubtful, ld_copy_of(&o.copier, (*read)->site));
  }
  ld_values buffered = {0};
  LD_EACH (access, plan->buffered) {
    LD_PUSH(e->arena, buffered, ld_copy_of(&o.copier, (*access)->instruction));
    if ((*access)->writes)
      LD_PUSH(e->arena, doubts.checked, buffered.items[buffered.count - 1]);
  }
  ld_deferred_checks deferred =
      plan->execution == LD_WATCHED ? ld_emit_address_checks(&o, launch) : (ld_deferred_checks){0};
  if (plan->execution == LD_IN_PIPELINE) {
    ld_add_pipeline(&o);
    LD_SET(launch, longest, ld_i64(e, 1));
  }
  ld_set_function(launch, offsetof(ld_call, body), ld_end_outline(&o));
  if (plan->vectorized)
    ld_mark_copy(&o, plan->vectorized, LD_VECTOR_LOOP);
  if (plan->collapsed) {
    ld_mark_copy(&o, plan->collapsed, LD_COLLAPSED);
    launch->flags |= ld_run_in_parts(e, o.function) ? LD_RUN_COLLAPSES : 0;
  }
  ld_check_callees(&o, deferred);
  if ((doubts.is_total || doubts.doubtful.count) &&
      ld_make_speculation_safe(e, o.function, &doubts))
    launch->flags |= LD_RUN_TESTS_READS;
  ld_buffer_accesses(e, &buffered);
  if (doubts.is_total || plan->execution == LD_WATCHED)
    ld_hoist_checks(e, o.function, false);
  if (plan->lanes)
    ld_vectorize_loop(e, o.function);
  ld_lower_checks(e, o.function);
  if (!runs_in_batches(plan) && !plan->lanes && has_only_own_variables(plan))
    ld_add_attribute(o.function, LD_VERBATIM);
  return stack;
}

static const char *entry_for(const ld_plan *plan) {
  static const char *const entries[] = {[LD_IN_BLOCKS] = "run",     [LD_IN_STAGES] = "ordered",
                                        [LD_IN_CHAINS] = "chains",  [LD_IN_PIPELINE] = "ordered",
                                        [LD_AS_SEARCH] = "search",  [LD_WATCHED] = "checked",
                                        [LD_INSPECTED] = "inspect", [LD_SPECULATED] = "speculate"};
  return plan->privates.count ? "privatize" : entries[plan->execution];
}

static void describe_batches(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  ld_outline plain = ld_start_outline(s, ".plain");
  emit_whole(&plain);
  if (has_only_own_variables(e->plan))
    ld_add_attribute(plain.function, LD_VERBATIM);
  ld_set_function(launch, offsetof(ld_call, plain), ld_end_outline(&plain));
  LD_SET(launch, least_threads, ld_i64(e, e->plan->least_threads));
  LD_SET(launch, buffer, ld_i64(e, e->plan->buffer_bytes));
  LD_SET(launch, period, ld_i64(e, e->plan->period));
  ld_describe_private_copies(s, launch);
  if (e->plan->execution == LD_INSPECTED)
    ld_emit_inspector(s, launch);
}

/* Returns the number of iterations that ran. */
static LLVMValueRef emit_run(const ld_parallel_loop *s, LLVMValueRef site, LLVMValueRef work) {
  ld_emitter *e = s->emitter;
  const ld_plan *plan = e->plan;
  const ld_nest *nest = plan->nest;
  ld_launch launch = ld_start_launch(e, s->builder, site);
  launch.flags |= (plan->cost.is_guess ? LD_RUN_MEASURED : 0) |
                  (plan->lanes ? LD_RUN_COMMITTED : 0) | (nest->has_stand_ins ? LD_RUN_NESTED : 0);
  LD_EACH (loop, nest->loops)
    launch.flags |= (*loop)->in_callee ? LD_RUN_NESTED : 0;
  const ld_poly *stack = ld_plus(nest->algebra, nest->stack, emit_body(s, &launch));
  if (runs_in_batches(plan))
    describe_batches(s, &launch);
  /* The last iteration of a search is left to the original loop. */
  const ld_poly *trips =
      ld_plus(nest->algebra, nest->loops.items[0]->counter->last, plan->execution != LD_AS_SEARCH);
  LD_SET(&launch, trips, ld_evaluate(s->invariants, trips));
  LD_SET(&launch, work, work);
  LD_SET(&launch, lanes, ld_i64(e, plan->vectorized && plan->vectorized->parent ? 1 : plan->lanes));
  LD_SET(&launch, grain, ld_i64(e, plan->cost.grain));
  LD_SET(&launch, stack, ld_evaluate(s->invariants, stack));
  launch.flags |= nest->has_any_depth ? LD_RUN_ANY_DEPTH : 0;
  LD_SET(&launch, merge, ld_emit_merge(s));
  LD_SET(&launch, result, s->total);
  LD_SET(&launch, result_bytes,
         ld_i64(e, (int64_t)LLVMABISizeOfType(e->program->layout, s->results_type)));
  return ld_emit_launch(&launch, entry_for(plan));
}

/* What the original loop goes on with, after that many iterations of a search. */
static LLVMValueRef value_to_resume(const ld_parallel_loop *s, LLVMValueRef phi,
                                    LLVMValueRef count) {
  const ld_scalar *scalar = ld_scalar_for(s->emitter->plan->nest, phi);
  if (scalar->kind == LD_REDUCTION)
    return ld_final_value(s, scalar->next);
  ld_copier copier = {.emitter = s->emitter};
  return ld_scalar_in(s, &copier, s->builder, scalar, count);
}

void ld_emit_parallel_loop(ld_parallel_loop *s, LLVMValueRef site, LLVMValueRef work,
                           LLVMBasicBlockRef decline, ld_values phis, LLVMValueRef *values) {
  ld_emitter *e = s->emitter;
  ld_start_results(s);
  LLVMValueRef count = emit_run(s, site, work);
  LLVMBasicBlockRef ran = ld_new_block(e, LLVMGetBasicBlockParent(decline), "ran");
  LLVMBuildCondBr(s->builder, LLVMBuildIsNull(s->builder, count, ""), decline, ran);
  LLVMPositionBuilderAtEnd(s->builder, ran);
  ld_store_cells(s);
  for (int k = 0; k < phis.count; k++)
    values[k] = e->plan->execution == LD_AS_SEARCH
                    ? value_to_resume(s, phis.items[k], count)
                    : ld_final_value(s, ld_incoming(phis.items[k], ld_ir_loop_latch(s->loop)));
}
