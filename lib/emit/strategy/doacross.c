/* An iteration's inner loop runs in stretches. Before each, it waits until the iteration before has
 * got far enough, and after each it says how far it has got itself. */
#include "emit/outline.h"

enum { STRETCH_WORK = 8000, SHORTEST_STRETCH = 8, FEWEST_STRETCHES = 4 };

static const ld_doacross *details_of(const ld_plan *plan) { return plan->details; }

static void call(const ld_outline *o, LLVMBuilderRef builder, const char *name, LLVMTypeRef result,
                 LLVMValueRef point) {
  ld_call_runtime(o->emitter, builder, name, result, (LLVMValueRef[]){o->worker, point}, 2);
}

/* Returns where the stretch that starts at `from` ends. */
static LLVMValueRef await_stretch(const ld_outline *o, LLVMBuilderRef builder, LLVMValueRef from,
                                  LLVMValueRef length, LLVMValueRef trips) {
  const ld_emitter *e = o->emitter;
  LLVMValueRef end = ld_call_intrinsic(
      builder, "llvm.smin", (LLVMValueRef[]){LLVMBuildAdd(builder, from, length, ""), trips}, 2);
  call(o, builder, "wait", e->i1,
       LLVMBuildAdd(builder, end, ld_i64(e, details_of(e->plan)->lag), ""));
  return end;
}

static const ld_poly *stretch_of(const ld_plan *plan, const ld_poly *trips) {
  ld_algebra *algebra = plan->nest->algebra;
  int cost = 1;
  LD_EACH (loop, plan->nest->loops)
    if (ld_encloses(details_of(plan)->inner, *loop))
      cost += (*loop)->cost * (*loop == details_of(plan)->inner ? 1 : SHORTEST_STRETCH);
  const ld_poly *share = ld_div(algebra, trips, ld_constant(algebra, FEWEST_STRETCHES));
  return ld_max(algebra, ld_min(algebra, share, ld_constant(algebra, STRETCH_WORK / cost)),
                ld_constant(algebra, SHORTEST_STRETCH));
}

/* Makes the latest copy wait for the iteration before, and post its own progress. */
static void synchronize(ld_outline *o) {
  ld_emitter *e = o->emitter;
  const ld_plan *plan = e->plan;
  ld_ir_loop *inner = details_of(plan)->inner->origin;
  LLVMBasicBlockRef before = ld_copy_of_block(&o->copier, ld_ir_loop_entering(inner)),
                    header = ld_copy_of_block(&o->copier, ld_ir_loop_header(inner)),
                    latch = ld_copy_of_block(&o->copier, ld_ir_loop_latch(inner));
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(o->preheader));
  call(o, builder, "wait", e->i1, ld_i64(e, details_of(plan)->lag + 1));
  call(o, o->builder, "wait", e->i1, ld_i64(e, (int64_t)LD_END_OF_CHUNK));

  LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(before));
  ld_evaluator evaluator = {e, builder, .invariants = o->whole->invariants};
  ld_bind(&evaluator, plan->nest->loops.items[0]->counter, o->counter);
  const ld_poly *count = ld_plus(plan->nest->algebra, details_of(plan)->inner->counter->last, 1);
  LLVMValueRef trips = ld_evaluate(&evaluator, count),
               length = ld_evaluate(&evaluator, stretch_of(plan, count));
  LLVMValueRef first_end = await_stretch(o, builder, ld_i64(e, 0), length, trips);

  LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch);
  LLVMBasicBlockRef between = ld_split_at(branch);
  LD_EACH_PHI (phi, header)
    ld_add_incoming(phi, ld_incoming(phi, between), latch);
  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(header));
  LLVMValueRef at = LLVMBuildPhi(builder, e->i64, "at"),
               end = LLVMBuildPhi(builder, e->i64, "stretch");
  LLVMPositionBuilderAtEnd(builder, latch);
  LLVMValueRef next = LLVMBuildNSWAdd(builder, at, ld_i64(e, 1), "");
  LLVMValueRef again =
      LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, next, end, ""), header, between);
  /* The loop's properties go with its iterations, not with the loop over stretches. */
  unsigned properties = LLVMGetMDKindIDInContext(e->context, "llvm.loop", sizeof "llvm.loop" - 1);
  LLVMSetMetadata(again, properties, LLVMGetMetadata(branch, properties));
  LLVMSetMetadata(branch, properties, NULL);

  LLVMPositionBuilderBefore(builder, branch);
  call(o, builder, "post", NULL, end);
  LLVMValueRef next_end = await_stretch(o, builder, end, length, trips);
  LLVMIntPredicate predicate = LLVMGetSuccessor(branch, 0) == header ? LLVMIntSLT : LLVMIntSGE;
  LLVMSetCondition(branch, LLVMBuildICmp(builder, predicate, end, trips, ""));
  LLVMBasicBlockRef edges[] = {before, latch, between};
  LLVMAddIncoming(at, (LLVMValueRef[]){ld_i64(e, 0), next, next}, edges, 3);
  LLVMAddIncoming(end, (LLVMValueRef[]){first_end, end, next_end}, edges, 3);
  LLVMDisposeBuilder(builder);
}

ld_emitted ld_emit_doacross(const ld_parallel_loop *s, ld_launch *launch) {
  ld_body_builder b = ld_start_body(s, launch);
  ld_copy_whole_loop(&b);
  synchronize(&b.outline);
  LD_SET(launch, longest, ld_i64(s->emitter, 1));
  ld_complete_body(&b);
  ld_emit_plain_body(s, launch);
  return (ld_emitted){.executor = "ordered"};
}
