/* Computes a loop's values for another iteration, as far as ir/slices.h allows. */
#include "emit/gpu/kernel.h"

/* For the first iteration, the one before it is itself, so that there is no need to branch. */
static LLVMValueRef handed_on(ld_replica *r, LLVMValueRef phi, LLVMValueRef start) {
  ld_emitter *e = r->emitter;
  if (!r->previous) {
    r->previous = LD_NEW(e->arena, ld_replica);
    *r->previous = (ld_replica){
        e, r->builder, r->loop,
        .iteration = ld_call_intrinsic(r->builder, "llvm.usub.sat",
                                       (LLVMValueRef[]){r->iteration, ld_i64(e, 1)}, 2)};
  }
  LLVMValueRef before = ld_recompute(r->previous, ld_incoming(phi, ld_ir_loop_latch(r->loop)));
  return LLVMBuildSelect(r->builder, LLVMBuildIsNull(r->builder, r->iteration, ""), start, before,
                         "");
}

LLVMValueRef ld_recompute(ld_replica *r, LLVMValueRef value) {
  ld_emitter *e = r->emitter;
  LLVMValueRef copy = ld_get(&r->copies, value);
  if (copy || !LLVMIsAInstruction(value) ||
      (!r->is_elsewhere && !ld_is_computed_in(r->loop, value)))
    return copy ? copy : value;
  if (LLVMIsAPHINode(value)) {
    ld_increment increment = ld_joined_increment_of(e->program, value);
    LLVMValueRef start = ld_recompute(r, ld_incoming(value, ld_ir_loop_entering(r->loop)));
    increment.amount = increment.amount ? ld_recompute(r, increment.amount) : NULL;
    copy = increment.amount ? ld_advance(e, r->builder, start, increment, r->iteration)
                            : handed_on(r, value, start);
  } else {
    copy = LLVMInstructionClone(value);
    for (unsigned n = 0; n < (unsigned)LLVMGetNumOperands(value); n++)
      LLVMSetOperand(copy, n, ld_recompute(r, LLVMGetOperand(value, n)));
    LLVMInsertIntoBuilder(r->builder, copy);
  }
  ld_put(e->arena, &r->copies, value, copy);
  return copy;
}
