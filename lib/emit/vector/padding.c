/* The code generator fills a register's spare lanes with whatever is there, so a division of two
 * floats may also divide zero by zero. This gives those lanes ones. */
#include "emit/late.h"

#include "emit/emitter.h"
#include "ir/operators.h"

enum { FEWEST_BITS = 128, MOST_LANES = 64 };

/* Of the register that holds it; 0 unless it can raise a flag in spare lanes. */
static unsigned padded_lanes(LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  if (LLVMGetTypeKind(type) != LLVMVectorTypeKind ||
      (ld_opcode(instruction) != LLVMFDiv && !ld_is_intrinsic(instruction, "sqrt")))
    return 0;
  unsigned lanes =
      FEWEST_BITS / (LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMFloatTypeKind ? 32 : 64);
  while (lanes < LLVMGetVectorSize(type))
    lanes *= 2;
  return lanes > LLVMGetVectorSize(type) && lanes <= MOST_LANES ? lanes : 0;
}

static LLVMValueRef resized(LLVMBuilderRef builder, LLVMValueRef vector, unsigned lanes) {
  LLVMTypeRef type = LLVMTypeOf(vector), i32 = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
  unsigned own = LLVMGetVectorSize(type);
  LLVMValueRef mask[MOST_LANES];
  for (unsigned k = 0; k < lanes; k++)
    mask[k] = LLVMConstInt(i32, k < own ? k : own, false);
  return LLVMBuildShuffleVector(builder, vector, LLVMConstReal(type, 1),
                                LLVMConstVector(mask, lanes), "");
}

/* Without the fence, LLVM would see that nothing uses the ones. */
static LLVMValueRef padded(LLVMBuilderRef builder, LLVMValueRef operand, unsigned lanes) {
  LLVMValueRef wide = resized(builder, operand, lanes);
  return ld_call_intrinsic(builder, "llvm.arithmetic.fence", &wide, 1);
}

static void pad(LLVMValueRef instruction, unsigned lanes) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(instruction));
  LLVMPositionBuilderBefore(builder, instruction);
  LLVMValueRef first = padded(builder, LLVMGetOperand(instruction, 0), lanes);
  LLVMValueRef wide =
      ld_opcode(instruction) == LLVMFDiv
          ? LLVMBuildFDiv(builder, first, padded(builder, LLVMGetOperand(instruction, 1), lanes),
                          "")
          : ld_call_intrinsic(builder, "llvm.sqrt", &first, 1);
  LLVMSetFastMathFlags(wide, LLVMGetFastMathFlags(instruction));
  LLVMReplaceAllUsesWith(instruction,
                         resized(builder, wide, LLVMGetVectorSize(LLVMTypeOf(instruction))));
  LLVMInstructionEraseFromParent(instruction);
  LLVMDisposeBuilder(builder);
}

bool ld_pad_short_vectors(LLVMValueRef function) {
  ld_arena arena = {0};
  ld_values found = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      if (padded_lanes(instruction) && ld_may_raise(instruction))
        LD_PUSH(&arena, found, instruction);
  LD_EACH (each, found)
    pad(*each, padded_lanes(*each));
  ld_arena_release(&arena);
  return found.count;
}
