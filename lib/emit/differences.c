/* Targets have one instruction for a sum of absolute differences of bytes, which the code generator
 * finds only within a block. Where a copy has let LLVM move the loads of one side out of a loop,
 * their widening has gone with them. This runs last, and puts it back. */
#include "emit/late.h"

#include "ir/ir.h"

static bool widens_bytes(LLVMValueRef value) {
  LLVMTypeRef from = LLVMIsAZExtInst(value) ? LLVMTypeOf(LLVMGetOperand(value, 0)) : NULL;
  return from && LLVMGetTypeKind(from) == LLVMVectorTypeKind &&
         LLVMGetElementType(from) == LLVMInt8TypeInContext(LLVMGetValueContext(value));
}

static bool gather_operands(LLVMBuilderRef builder, LLVMValueRef difference) {
  bool changed = false;
  if (!LLVMIsAInstruction(difference) || ld_opcode(difference) != LLVMSub ||
      !widens_bytes(LLVMGetOperand(difference, 0)) || !widens_bytes(LLVMGetOperand(difference, 1)))
    return false;
  for (unsigned k = 0; k < 2; k++) {
    LLVMValueRef side = LLVMGetOperand(difference, k);
    if (LLVMGetInstructionParent(side) == LLVMGetInstructionParent(difference))
      continue;
    LLVMPositionBuilderBefore(builder, difference);
    /* Otherwise the code generator would take it to its load again. */
    LLVMValueRef bytes = LLVMBuildFreeze(builder, LLVMGetOperand(side, 0), "");
    LLVMSetOperand(difference, k, LLVMBuildZExt(builder, bytes, LLVMTypeOf(side), ""));
    changed = true;
  }
  return changed;
}

bool ld_keep_differences_whole(LLVMValueRef function) {
  bool changed = false;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(function));
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (call, block)
      if (ld_is_intrinsic(call, "abs"))
        changed |= gather_operands(builder, LLVMGetOperand(call, 0));
  LLVMDisposeBuilder(builder);
  return changed;
}
