/* Lets threads share the loop inside a short outer one, and finds such loops in a body. */
#include "emit/outline.h"

void ld_mark_copy(const ld_outline *o, const ld_loop *loop, const char *mark) {
  ld_program *program = o->emitter->program;
  ld_forget_function(program, o->function);
  ld_ir_loop_mark(
      ld_loop_headed_by(program, ld_copy_of_block(&o->copier, ld_ir_loop_header(loop->origin))),
      mark);
  ld_forget_function(program, o->function);
}

ld_marked_loop ld_find_marked(ld_emitter *e, LLVMValueRef function, const char *mark) {
  ld_canonicalize(e, function, "instsimplify,adce");
  ld_marked_loop found = {0};
  LD_EACH (block, ld_order_of(e->program, function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(e->program, *block);
    found.loop = loop && ld_ir_loop_is_marked(loop, mark) ? loop : found.loop;
  }
  LLVMBasicBlockRef latch = found.loop ? ld_ir_loop_latch(found.loop) : NULL;
  if (!latch || latch != ld_ir_loop_exiting(found.loop) ||
      !LLVMIsABranchInst(LLVMGetBasicBlockTerminator(latch)))
    return found;
  const ld_scev *count = ld_scev_exit_count(e->program->analyses, found.loop, latch);
  LLVMValueRef entry = LLVMGetBasicBlockTerminator(ld_ir_loop_entering(found.loop));
  LLVMValueRef last = count ? ld_scev_expand(e->program->analyses, count, entry) : NULL;
  if (!last)
    return found;
  LLVMBuilderRef builder = ld_builder_before(e, entry);
  found.trips = LLVMBuildNSWAdd(builder, LLVMBuildIntCast2(builder, last, e->i64, false, ""),
                                ld_i64(e, 1), "");
  LLVMDisposeBuilder(builder);
  return found;
}

static bool hands_nothing_on(const ld_emitter *e, ld_ir_loop *loop) {
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (!ld_increment_of(e->program, phi).amount)
      return false;
  return !LLVMIsAPHINode(LLVMGetFirstInstruction(ld_ir_loop_exit(loop)));
}

static LLVMValueRef after_parts(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef trips,
                                LLVMValueRef parts) {
  return LLVMBuildUDiv(builder, LLVMBuildNUWMul(builder, trips, parts, ""), ld_i64(e, LD_PARTS),
                       "");
}

bool ld_run_in_parts(ld_emitter *e, LLVMValueRef function) {
  ld_marked_loop inner = ld_find_marked(e, function, LD_COLLAPSED);
  if (!inner.trips || !hands_nothing_on(e, inner.loop))
    return false;
  LLVMBasicBlockRef header = ld_ir_loop_header(inner.loop),
                    before = ld_ir_loop_entering(inner.loop), latch = ld_ir_loop_latch(inner.loop),
                    exit = ld_ir_loop_exit(inner.loop);
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(before));
  LLVMValueRef left_out = LLVMBuildPtrToInt(builder, LLVMGetLastParam(function), e->i64, ""),
               all = ld_i64(e, LD_PARTS);
  LLVMValueRef first =
      after_parts(e, builder, inner.trips, LLVMBuildURem(builder, left_out, all, ""));
  LLVMValueRef end =
      after_parts(e, builder, inner.trips,
                  LLVMBuildSub(builder, all, LLVMBuildUDiv(builder, left_out, all, ""), ""));
  LD_EACH_PHI (phi, header)
    LLVMSetOperand(
        phi, LLVMGetIncomingBlock(phi, 0) != before,
        ld_advance(e, builder, ld_incoming(phi, before), ld_increment_of(e->program, phi), first));
  LLVMValueRef jump = LLVMGetBasicBlockTerminator(before);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, first, end, ""), header, exit);
  LLVMInstructionEraseFromParent(jump);

  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(header));
  LLVMValueRef counter = LLVMBuildPhi(builder, e->i64, "part"),
               branch = LLVMGetBasicBlockTerminator(latch);
  LLVMPositionBuilderBefore(builder, branch);
  LLVMValueRef next = LLVMBuildNUWAdd(builder, counter, ld_i64(e, 1), "");
  LLVMAddIncoming(counter, (LLVMValueRef[]){first, next}, (LLVMBasicBlockRef[]){before, latch}, 2);
  LLVMSetCondition(
      branch, LLVMBuildICmp(builder, LLVMGetSuccessor(branch, 0) == header ? LLVMIntNE : LLVMIntEQ,
                            next, end, ""));
  LLVMDisposeBuilder(builder);
  ld_forget_function(e->program, function);
  return true;
}
