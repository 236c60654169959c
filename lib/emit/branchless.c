/* The x86 code generator turns a min or max on a loop's critical path into a branch. In a table of
 * scores or costs the data decide, and half of the time goes to mispredictions. Only a select can
 * be marked as unpredictable, and the optimizer would fold one back, so this runs last. */
#include "emit/late.h"

#include "ir/ir.h"

#include <llvm-c/DebugInfo.h>

static const struct {
  const char *name;
  LLVMIntPredicate first_wins;
} EXTREMA[] = {
    {"smax", LLVMIntSGT}, {"smin", LLVMIntSLT}, {"umax", LLVMIntUGT}, {"umin", LLVMIntULT}};

static bool is_scalar_integer(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind;
}

/* Goes back from a stored value through its block. A running maximum is not stored there: it
 * seldom changes, and does well as a branch. */
static bool mark_sources(LLVMBuilderRef builder, LLVMBasicBlockRef block, LLVMValueRef value,
                         int depth) {
  if (!depth || !LLVMIsAInstruction(value) || LLVMGetInstructionParent(value) != block ||
      !is_scalar_integer(value))
    return false;
  if (LLVMIsACastInst(value))
    return mark_sources(builder, block, LLVMGetOperand(value, 0), depth - 1);
  bool has_two_sources = LLVMIsABinaryOperator(value), changed = false;
  for (int k = 0; k < LD_COUNT(EXTREMA) && !changed; k++)
    if (ld_is_intrinsic(value, EXTREMA[k].name)) {
      LLVMValueRef first = LLVMGetOperand(value, 0), second = LLVMGetOperand(value, 1);
      if (LLVMIsAConstant(second)) { /* A clamp, for which there may be better code. */
        has_two_sources = true;
        break;
      }
      LLVMPositionBuilderBefore(builder, value);
      LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(value));
      LLVMValueRef test = LLVMBuildICmp(builder, EXTREMA[k].first_wins, first, second, "");
      LLVMValueRef choice = LLVMBuildSelect(builder, test, first, second, "");
      ld_set_mark(choice, "unpredictable");
      LLVMReplaceAllUsesWith(value, choice);
      LLVMInstructionEraseFromParent(value);
      value = test;
      has_two_sources = changed = true;
    }
  for (unsigned k = 0; has_two_sources && k < 2; k++)
    changed |= mark_sources(builder, block, LLVMGetOperand(value, k), depth - 1);
  return changed;
}

bool ld_keep_extrema_branchless(ld_analyses *analyses, LLVMValueRef function) {
  enum { DEPTH = 6 };
  bool changed = false;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(function));
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (store, block)
      if (LLVMIsAStoreInst(store) && ld_ir_loop_of(analyses, block))
        changed |= mark_sources(builder, block, LLVMGetOperand(store, 0), DEPTH);
  LLVMDisposeBuilder(builder);
  return changed;
}
