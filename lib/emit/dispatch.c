/* The way from the original function to the generated code:
 *
 *     if (it may pay && dispatch(...))     one comparison where the nest is small
 *       go on after the nest, with its results
 *     else
 *       the original nest
 *
 * where dispatch evaluates the guard, and runs the generated code if that holds. */
#include "emit/emitter.h"
#include "runtime/abi.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct {
  ld_emitter *emitter;
  ld_ir_loop *loop;  /* The first one. */
  const ld_run *run; /* NULL unless the plan reorders. */
  ld_results results;
  LLVMValueRef site;
} dispatcher;

/* Returns whether the loop ran. */
static LLVMValueRef emit_shared_loop(dispatcher *d, LLVMBuilderRef builder,
                                     ld_evaluator *invariants, LLVMValueRef work,
                                     LLVMValueRef total) {
  ld_emitter *e = d->emitter;
  const ld_nest *nest = e->plan->nest;
  ld_launch launch = {.site = d->site,
                      .work = work,
                      .total = total,
                      .flags = e->plan->cost.is_guess ? LD_RUN_MEASURED : 0};
  launch.body = ld_emit_body(e, d->loop, &d->results, invariants);
  launch.merge = ld_emit_merge(e, &d->results);
  launch.total_bytes = (int64_t)LLVMABISizeOfType(e->program->layout, d->results.type);
  launch.trips =
      ld_evaluate(invariants, ld_plus(nest->algebra, nest->loops.items[0]->counter->last, 1));
  launch.stack = ld_is_invariant(nest->stack) ? ld_evaluate(invariants, nest->stack)
                                              : ld_i64(e, (int64_t)LD_STACK_UNKNOWN);
  LD_EACH (loop, nest->loops)
    launch.flags |= (*loop)->in_callee ? LD_RUN_NESTED : 0;
  ld_start_results(builder, &d->results, total, ld_ir_loop_entering(d->loop));
  return ld_emit_launch(e, builder, &launch);
}

/* A long guard goes into a function that is not optimized, which would take LLVM seconds. */
static LLVMValueRef emit_guard(ld_emitter *e, ld_evaluator *checked) {
  enum { LONGEST_OPTIMIZED = 400 };
  if (e->plan->guard_size <= LONGEST_OPTIMIZED)
    return ld_evaluate_condition(checked, e->plan->guard);
  LLVMValueRef guard = ld_new_function(e, ".open", LLVMFunctionType(e->i1, NULL, 0, false));
  ld_evaluator own = {e, ld_builder_at_end(e, ld_new_block(e, guard, "entry")),
                      .failed = LLVMConstNull(e->i1)};
  LLVMValueRef holds = ld_evaluate_condition(&own, e->plan->guard);
  LLVMBuildRet(own.builder,
               LLVMBuildAnd(own.builder, holds, LLVMBuildNot(own.builder, own.failed, ""), ""));
  LLVMDisposeBuilder(own.builder);
  LLVMValueRef call = ld_close_over_arguments(e, guard, ".guard", checked->builder);
  ld_leave_unoptimized(LLVMGetCalledValue(call));
  return call;
}

/* Returns a function whose result is whether it ran the nest, and the nest's results. */
static LLVMValueRef emit_dispatch(dispatcher *d) {
  ld_emitter *e = d->emitter;
  const ld_plan *plan = e->plan;
  LLVMTypeRef type =
      LLVMStructTypeInContext(e->context, (LLVMTypeRef[]){e->i1, d->results.type}, 2, false);
  LLVMValueRef dispatch = ld_new_function(e, ".open", LLVMFunctionType(type, NULL, 0, false));
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_new_block(e, dispatch, "entry"));
  LLVMBasicBlockRef guard = ld_new_block(e, dispatch, "guard"),
                    decline = ld_new_block(e, dispatch, "decline");
  LLVMBasicBlockRef run = ld_new_block(e, dispatch, "run");

  LLVMValueRef total = LLVMBuildAlloca(builder, d->results.type, "results");
  LLVMValueRef work = LLVMBuildFreeze(
      builder, ld_evaluate(&(ld_evaluator){e, .builder = builder}, plan->cost.work), "work");
  bool asks = !plan->steps && !plan->forced && !plan->regroups;
  LLVMBuildCondBr(builder,
                  asks ? ld_emit_wanted(e, builder, d->site, work) : LLVMConstAllOnes(e->i1), guard,
                  decline);
  LLVMPositionBuilderAtEnd(builder, decline);
  LLVMBuildRet(builder, LLVMConstNull(type));

  /* Whatever the generated code needs is computed in the guard, so that it too is checked. */
  ld_evaluator checked = {e, ld_builder_at_end(e, guard), .failed = LLVMConstNull(e->i1)};
  LLVMValueRef holds = emit_guard(e, &checked), ran = LLVMConstAllOnes(e->i1);
  LLVMPositionBuilderAtEnd(builder, run);
  if (plan->steps)
    ld_emit_steps(e, builder, &checked);
  else
    ran = emit_shared_loop(d, builder, &checked, work, total);
  LLVMValueRef both[] = {ran, LLVMBuildLoad2(builder, d->results.type, total, "")};
  LLVMBuildAggregateRet(builder, both, 2);
  holds =
      LLVMBuildAnd(checked.builder, holds, LLVMBuildNot(checked.builder, checked.failed, ""), "");
  LLVMBuildCondBr(checked.builder, holds, run, decline);
  LLVMDisposeBuilder(checked.builder);
  LLVMDisposeBuilder(builder);
  return dispatch;
}

/* Goes on in a new block if `condition` holds, which it rarely does, and to `original` if not. */
static void branch_off(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                       const char *name, LLVMBasicBlockRef original) {
  enum { ODDS = 1000 };
  LLVMBasicBlockRef rarely = LLVMInsertBasicBlockInContext(e->context, original, name);
  LLVMValueRef branch = LLVMBuildCondBr(builder, condition, rarely, original);
  LLVMMetadataRef weights[] = {
      LLVMMDStringInContext2(e->context, "branch_weights", strlen("branch_weights")),
      LLVMValueAsMetadata(LLVMConstInt(e->i32, 1, false)),
      LLVMValueAsMetadata(LLVMConstInt(e->i32, ODDS, false))};
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, "prof", strlen("prof")),
                  LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, weights, 3)));
  LLVMPositionBuilderAtEnd(builder, rarely);
}

static LLVMValueRef emit_worth_trying(const dispatcher *d, LLVMBuilderRef builder) {
  ld_emitter *e = d->emitter;
  const ld_plan *plan = e->plan;
  LLVMValueRef large = LLVMBuildFreeze(
      builder, ld_evaluate_condition(&(ld_evaluator){e, .builder = builder}, plan->pays), "");
  /* Whether results are regrouped must not depend on any measurement. */
  if (!plan->cost.is_guess || plan->forced || plan->regroups || plan->steps)
    return large;
  LLVMValueRef doze = ld_own_site(e, builder, d->site);
  LLVMValueRef small = LLVMBuildZExt(builder, LLVMBuildNot(builder, large, ""), e->i32, "");
  LLVMValueRef left = LLVMBuildSub(builder, LLVMBuildLoad2(builder, e->i32, doze, ""), small, "");
  LLVMBuildStore(builder, left, doze);
  return LLVMBuildOr(builder, large,
                     LLVMBuildICmp(builder, LLVMIntSLT, left, LLVMConstNull(e->i32), ""), "");
}

static void rejoin(const dispatcher *d, LLVMBuilderRef builder, LLVMValueRef outcome) {
  LLVMBasicBlockRef done = LLVMGetInsertBlock(builder);
  LLVMValueRef results =
      d->results.all.count ? LLVMBuildExtractValue(builder, outcome, 1, "") : NULL;
  LD_EACH (result, d->results.all)
    ld_add_incoming(result->exit_phi, LLVMBuildExtractValue(builder, results, result->field, ""),
                    done);
  if (d->run)
    LD_EACH_PHI (phi, d->run->exit)
      ld_add_incoming(phi, ld_value_on_exit(d->run, phi), done);
  LLVMBuildBr(builder, d->run ? d->run->exit : ld_ir_loop_exit(d->loop));
}

/* A call in a function with debug information must have a location. */
static LLVMMetadataRef call_location(const ld_emitter *e) {
  LLVMMetadataRef scope = LLVMGetSubprogram(e->source), location = e->plan->nest->place.location;
  return location || !scope ? location
                            : LLVMDIBuilderCreateDebugLocation(e->context, 0, 0, scope, NULL);
}

static void insert_bypass(dispatcher *d, LLVMValueRef dispatch) {
  ld_emitter *e = d->emitter;
  LLVMBasicBlockRef before = ld_ir_loop_entering(d->loop),
                    original = ld_split_off_terminator(before);
  LLVMBuilderRef builder = ld_builder_at_end(e, before);
  if (d->run)
    LD_EACH (value, d->run->escaping) {
      LLVMInstructionRemoveFromParent(*value);
      LLVMInsertIntoBuilder(builder, *value);
    }
  LLVMSetCurrentDebugLocation2(builder, call_location(e));
  branch_off(e, builder, emit_worth_trying(d, builder), "loopdep.try", original);
  LLVMValueRef outcome = ld_close_over_arguments(e, dispatch, "", builder);
  branch_off(e, builder, LLVMBuildExtractValue(builder, outcome, 0, ""), "loopdep.done", original);
  rejoin(d, builder, outcome);
  LLVMDisposeBuilder(builder);
}

void ld_emit_plan(ld_output *output, ld_program *program, const ld_plan *plan, const ld_run *run,
                  const char *name) {
  ld_ir_loop *loop = plan->nest->loops.items[0]->origin;
  LLVMContextRef context = LLVMGetModuleContext(output->module);
  ld_emitter e = {.output = output,
                  .program = program,
                  .arena = program->arena,
                  .plan = plan,
                  .name = name,
                  .source = LLVMGetBasicBlockParent(ld_ir_loop_header(loop)),
                  .context = context,
                  .i1 = LLVMInt1TypeInContext(context),
                  .i8 = LLVMInt8TypeInContext(context),
                  .i32 = LLVMInt32TypeInContext(context),
                  .i64 = LLVMInt64TypeInContext(context),
                  .pointer = LLVMPointerTypeInContext(context, 0)};
  dispatcher d = {&e, loop, run,
                  .results = {.type = LLVMStructTypeInContext(context, NULL, 0, false)}};
  if (!run) {
    d.results = ld_find_results(&e, loop);
    d.site = ld_new_site(&e);
  }
  insert_bypass(&d, emit_dispatch(&d));
}
