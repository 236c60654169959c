/* The way from the original function to the generated code:
 *
 *     if (work >= LD_LEAST_WORK && dispatch(...))     one comparison where the loop is small
 *       go on after the loop, with the results
 *     else
 *       the original loop
 *
 * where dispatch asks the runtime, evaluates the guard, and runs the loop. */
#include "emit/emitter.h"
#include "runtime/abi.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct {
  ld_emitter *emitter;
  ld_ir_loop *loop;
  LLVMBasicBlockRef preheader;
  ld_results results;
  LLVMValueRef site;
} dispatcher;

static LLVMValueRef new_site(const ld_emitter *e) {
  LLVMTypeRef type = LLVMArrayType2(e->i64, LD_SITE_BYTES / sizeof(int64_t));
  LLVMValueRef site =
      LLVMAddGlobal(e->output->module, type, ld_format(e->arena, "%s.site", e->name));
  LLVMSetInitializer(site, LLVMConstNull(type));
  LLVMSetLinkage(site, LLVMInternalLinkage);
  LLVMSetThreadLocal(site, true);
  return site;
}

static LLVMValueRef own_site(const dispatcher *d, LLVMBuilderRef builder) {
  return ld_call_intrinsic(d->emitter, builder, "llvm.threadlocal.address",
                           (LLVMValueRef[]){d->site}, 1);
}

static LLVMValueRef call_runtime(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                                 LLVMValueRef *arguments, int count) {
  return ld_call(e, builder, ld_runtime_name(e->arena, name), e->i1, arguments, count);
}

/* Goes on in a new block if `condition` holds. */
static void require(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                    LLVMBasicBlockRef otherwise, const char *name) {
  LLVMBasicBlockRef next = LLVMInsertBasicBlockInContext(e->context, otherwise, name);
  LLVMBuildCondBr(builder, condition, next, otherwise);
  LLVMPositionBuilderAtEnd(builder, next);
}

static int64_t run_flags(const ld_plan *plan) {
  bool calls_loops = false;
  LD_EACH (loop, plan->nest->loops)
    calls_loops |= (*loop)->in_callee;
  return (calls_loops ? LD_RUN_NESTED : 0) | (plan->forced ? LD_RUN_FORCED : 0) |
         (plan->regroups ? LD_RUN_BLOCKED : 0) | (plan->cost.is_guess ? LD_RUN_MEASURED : 0);
}

/* Returns a function whose result is whether it ran the loop, and the loop's results. */
static LLVMValueRef emit_dispatch(dispatcher *d) {
  ld_emitter *e = d->emitter;
  const ld_plan *plan = e->plan;
  const ld_nest *nest = plan->nest;
  LLVMTypeRef type =
      LLVMStructTypeInContext(e->context, (LLVMTypeRef[]){e->i1, d->results.type}, 2, false);
  LLVMValueRef dispatch = ld_new_function(e, ".open", LLVMFunctionType(type, NULL, 0, false));
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_new_block(e, dispatch, "entry"));
  LLVMBasicBlockRef decline = ld_new_block(e, dispatch, "decline");

  LLVMValueRef site = own_site(d, builder);
  LLVMValueRef work = LLVMBuildFreeze(
      builder, ld_evaluate(&(ld_evaluator){e, .builder = builder}, plan->cost.work), "work");
  if (!plan->forced && !plan->regroups)
    require(e, builder,
            call_runtime(e, builder, "ld_runtime_wanted", (LLVMValueRef[]){site, work}, 2), decline,
            "guard");

  ld_evaluator checked = {e, builder, .failed = LLVMConstNull(e->i1)};
  LLVMValueRef body = ld_emit_body(e, d->loop, &d->results, &checked);
  LLVMValueRef trips =
      ld_evaluate(&checked, ld_plus(nest->algebra, nest->loops.items[0]->counter->last, 1));
  LLVMValueRef stack = ld_is_invariant(nest->stack) ? ld_evaluate(&checked, nest->stack)
                                                    : ld_i64(e, (int64_t)LD_STACK_UNKNOWN);
  LLVMValueRef holds = ld_evaluate_condition(&checked, plan->guard);
  require(e, builder, LLVMBuildAnd(builder, holds, LLVMBuildNot(builder, checked.failed, ""), ""),
          decline, "run");

  LLVMValueRef total = ld_entry_alloca(e, dispatch, d->results.type, "results");
  ld_start_results(builder, &d->results, total, d->preheader);
  LLVMValueRef context = ld_close_over_context(e, body, builder);
  LLVMValueRef bytes = ld_i64(e, (int64_t)LLVMABISizeOfType(e->program->layout, d->results.type));
  LLVMValueRef arguments[] = {site,
                              body,
                              context,
                              ld_emit_merge(e, &d->results),
                              total,
                              bytes,
                              trips,
                              work,
                              ld_i64(e, plan->cost.grain),
                              stack,
                              ld_i64(e, run_flags(plan))};
  LLVMValueRef ran = call_runtime(e, builder, "ld_runtime_run", arguments, LD_COUNT(arguments));
  LLVMValueRef both[] = {ran, LLVMBuildLoad2(builder, d->results.type, total, "")};
  LLVMBuildAggregateRet(builder, both, 2);

  LLVMPositionBuilderAtEnd(builder, decline);
  LLVMBuildRet(builder, LLVMConstNull(type));
  LLVMDisposeBuilder(builder);
  return dispatch;
}

/* Branches to `rarely` if `condition` holds, and to the original loop if not. */
static void branch_off(const dispatcher *d, LLVMBuilderRef builder, LLVMValueRef condition,
                       LLVMBasicBlockRef rarely, LLVMBasicBlockRef usually) {
  enum { ODDS = 1000 };
  const ld_emitter *e = d->emitter;
  LLVMBasicBlockRef from = LLVMGetInsertBlock(builder), header = ld_ir_loop_header(d->loop);
  LLVMValueRef branch = LLVMBuildCondBr(builder, condition, rarely, usually);
  LLVMMetadataRef weights[] = {
      LLVMMDStringInContext2(e->context, "branch_weights", strlen("branch_weights")),
      LLVMValueAsMetadata(LLVMConstInt(e->i32, 1, false)),
      LLVMValueAsMetadata(LLVMConstInt(e->i32, ODDS, false))};
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, "prof", strlen("prof")),
                  LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, weights, 3)));
  if (usually == header && from != d->preheader)
    LD_EACH_PHI (phi, header)
      ld_add_incoming(phi, ld_incoming(phi, d->preheader), from);
}

/* Leaves the builder in the block that is reached when the loop is worth a try. */
static void emit_threshold(const dispatcher *d, LLVMBuilderRef builder) {
  ld_emitter *e = d->emitter;
  const ld_plan *plan = e->plan;
  ld_algebra *algebra = plan->nest->algebra;
  LLVMBasicBlockRef header = ld_ir_loop_header(d->loop);
  LLVMBasicBlockRef attempt = LLVMInsertBasicBlockInContext(e->context, header, "loopdep.try");
  const ld_poly *is_large =
      ld_at_most(algebra, ld_constant(algebra, LD_LEAST_WORK), plan->cost.work);
  LLVMValueRef large = ld_evaluate_condition(&(ld_evaluator){e, .builder = builder},
                                             plan->forced || !is_large ? algebra->one : is_large);
  large = LLVMBuildFreeze(builder, large, "");
  /* Whether a regrouped sum is blocked must not depend on any measurement. */
  if (plan->cost.is_guess && !plan->forced && !plan->regroups) {
    LLVMValueRef doze = own_site(d, builder);
    LLVMValueRef left =
        LLVMBuildSub(builder, LLVMBuildLoad2(builder, e->i32, doze, ""),
                     LLVMBuildZExt(builder, LLVMBuildNot(builder, large, ""), e->i32, ""), "");
    LLVMBuildStore(builder, left, doze);
    large = LLVMBuildOr(builder, large,
                        LLVMBuildICmp(builder, LLVMIntSLT, left, LLVMConstNull(e->i32), ""), "");
  }
  branch_off(d, builder, large, attempt, header);
  LLVMPositionBuilderAtEnd(builder, attempt);
}

static void emit_call(dispatcher *d, LLVMBuilderRef builder, LLVMValueRef dispatch) {
  ld_emitter *e = d->emitter;
  LLVMBasicBlockRef header = ld_ir_loop_header(d->loop), exit = ld_ir_loop_exit(d->loop);
  LLVMValueRef outcome = ld_close_over_arguments(e, dispatch, builder);
  LLVMBasicBlockRef done = LLVMInsertBasicBlockInContext(e->context, header, "loopdep.done");
  branch_off(d, builder, LLVMBuildExtractValue(builder, outcome, 0, ""), done, header);
  LLVMPositionBuilderAtEnd(builder, done);
  LLVMValueRef results =
      d->results.all.count ? LLVMBuildExtractValue(builder, outcome, 1, "") : NULL;
  LD_EACH (result, d->results.all)
    ld_add_incoming(result->exit_phi, LLVMBuildExtractValue(builder, results, result->field, ""),
                    done);
  LLVMBuildBr(builder, exit);
}

/* A call in a function with debug information must have a location. */
static LLVMMetadataRef call_location(const ld_emitter *e) {
  LLVMMetadataRef scope = LLVMGetSubprogram(e->source), location = e->plan->nest->place.location;
  return location || !scope ? location
                            : LLVMDIBuilderCreateDebugLocation(e->context, 0, 0, scope, NULL);
}

void ld_emit_plan(ld_output *output, ld_program *program, const ld_plan *plan, const char *name) {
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
  dispatcher d = {&e, loop, ld_ir_loop_entering(loop), ld_find_results(&e, loop), new_site(&e)};
  LLVMValueRef dispatch = emit_dispatch(&d);
  ld_ir_loop_mark(loop, LD_DONE);

  LLVMValueRef entry = LLVMGetBasicBlockTerminator(d.preheader);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(builder, entry);
  LLVMSetCurrentDebugLocation2(builder, call_location(&e));
  emit_threshold(&d, builder);
  LLVMInstructionEraseFromParent(entry);
  emit_call(&d, builder, dispatch);
  LLVMDisposeBuilder(builder);
}
