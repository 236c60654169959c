/* The body runs one iteration, and its inner loop in stretches. Before each, it asks the runtime
 * how far it may go. If that is no further, it returns, to be resumed after the rows around it. */
#include "emit/outline.h"

#define LD_STRETCH "loopdep.stretch"

static const ld_doacross *details_of(const ld_plan *plan) { return plan->details; }

static const ld_poly *columns_of(const ld_plan *plan) {
  return ld_plus(plan->nest->algebra, details_of(plan)->inner->counter->last, 1);
}

static void run_once(const ld_outline *o) {
  LLVMValueRef branch =
      LLVMGetBasicBlockTerminator(ld_copy_of_block(&o->copier, ld_ir_loop_latch(o->whole->loop)));
  ld_keep_one_way(branch, LLVMGetSuccessor(branch, 0) == LLVMGetInstructionParent(o->counter));
}

/* Puts a loop over stretches around the latest copy of the inner loop. */
static void add_stretches(ld_outline *o) {
  ld_emitter *e = o->emitter;
  ld_ir_loop *inner = details_of(e->plan)->inner->origin;
  LLVMBasicBlockRef before = ld_copy_of_block(&o->copier, ld_ir_loop_entering(inner)),
                    outer = ld_copy_of_block(&o->copier, ld_ir_loop_header(inner));
  LLVMValueRef branch =
      LLVMGetBasicBlockTerminator(ld_copy_of_block(&o->copier, ld_ir_loop_latch(inner)));
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(before));
  ld_evaluator evaluator = {e, builder, .invariants = o->whole->invariants};
  ld_bind(&evaluator, e->plan->nest->loops.items[0]->counter, o->counter);
  LLVMValueRef trips = ld_evaluate(&evaluator, columns_of(e->plan));

  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(outer));
  LLVMValueRef done = LLVMBuildPhi(builder, e->i64, "done");
  LLVMPositionBuilderBefore(builder, branch);
  LLVMValueRef next = LLVMBuildNSWAdd(builder, done, ld_i64(e, 1), "");
  LLVMAddIncoming(done, (LLVMValueRef[]){ld_i64(e, 0), next},
                  (LLVMBasicBlockRef[]){before, LLVMGetInstructionParent(branch)}, 2);
  LLVMBasicBlockRef header = ld_split_at(ld_first_non_phi(outer)),
                    latch = LLVMGetInstructionParent(branch), between = ld_split_at(branch);
  LD_EACH_PHI (phi, outer) {
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(header));
    LLVMValueRef own = LLVMBuildPhi(builder, LLVMTypeOf(phi), ld_ir_name(phi));
    LLVMReplaceAllUsesWith(phi, own);
    ld_add_incoming(own, phi, outer);
  }
  LD_EACH_PHI (own, header)
    ld_add_incoming(own, ld_incoming(LLVMGetIncomingValue(own, 0), between), latch);

  LLVMPositionBuilderAtEnd(builder, outer);
  LLVMValueRef limit =
      ld_call_runtime(e, builder, "stretch", e->i64, (LLVMValueRef[]){o->worker, done}, 2);
  ld_mark_call(limit, LD_STRETCH);
  LLVMValueRef end = ld_call_intrinsic(builder, "llvm.smin", (LLVMValueRef[]){limit, trips}, 2);
  LLVMBuildBr(builder, header);
  LLVMPositionBuilderAtEnd(builder, latch);
  LLVMValueRef again =
      LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, next, end, ""), header, between);
  /* The loop's properties go with its iterations, not with the loop over stretches. */
  unsigned properties = LLVMGetMDKindIDInContext(e->context, "llvm.loop", sizeof "llvm.loop" - 1);
  LLVMSetMetadata(again, properties, LLVMGetMetadata(branch, properties));
  LLVMSetMetadata(branch, properties, NULL);
  LLVMPositionBuilderBefore(builder, branch);
  LLVMIntPredicate predicate = LLVMGetSuccessor(branch, 0) == outer ? LLVMIntSLT : LLVMIntSGE;
  LLVMSetCondition(branch, LLVMBuildICmp(builder, predicate, end, trips, ""));
  LLVMDisposeBuilder(builder);
}

/* Returns the size of its frame, or 0 if it cannot be resumed. */
static uint64_t suspend_between_stretches(ld_emitter *e, LLVMValueRef function) {
  ld_canonicalize(e, function, "sroa");
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (call, block)
      if (ld_is_marked_call(call, LD_STRETCH)) {
        LLVMBuilderRef builder = ld_builder_before(e, LLVMGetNextInstruction(call));
        LLVMValueRef goes_on =
            LLVMBuildICmp(builder, LLVMIntSLT, LLVMGetOperand(call, 1), call, "");
        LLVMDisposeBuilder(builder);
        return ld_make_resumable(e, call, goes_on);
      }
  return 0;
}

ld_emitted ld_emit_doacross(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  const ld_poly *columns = ld_typical(e->plan->nest, columns_of(e->plan));
  ld_body_builder b = ld_start_body(s, launch);
  ld_copy_whole_loop(&b);
  add_stretches(&b.outline);
  run_once(&b.outline);
  ld_complete_body(&b);
  uint64_t frame_bytes = suspend_between_stretches(e, b.outline.function);
  LD_SET(launch, longest, ld_i64(e, !frame_bytes));
  LD_SET(launch, frame_bytes,
         ld_i64(e, (int64_t)(frame_bytes ? frame_bytes : sizeof(ld_frame_head))));
  LD_SET(launch, lag, ld_i64(e, details_of(e->plan)->lag));
  LD_SET(launch, columns, columns ? ld_evaluate(s->invariants, columns) : NULL);
  ld_emit_plain_body(s, launch);
  return (ld_emitted){.executor = "doacross"};
}
