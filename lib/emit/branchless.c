/* The x86 code generator turns a min or max on a loop's critical path into a branch. In a table of
 * scores, or a short search, the data decide, and half of the time goes to mispredictions. Only a
 * select can be marked as unpredictable, and the optimizer would fold one back, so this runs last.
 */
#include "emit/late.h"

#include "ir/ir.h"

#include <llvm-c/DebugInfo.h>

static const struct {
  const char *name;
  LLVMIntPredicate first_wins;
} EXTREMA[] = {
    {"smax", LLVMIntSGT}, {"smin", LLVMIntSLT}, {"umax", LLVMIntUGT}, {"umin", LLVMIntULT}};

/* For a clamp to a constant, there may be better code. */
static bool mark(LLVMBuilderRef builder, LLVMValueRef value) {
  for (int k = 0; k < LD_COUNT(EXTREMA); k++) {
    if (!ld_is_intrinsic(value, EXTREMA[k].name) ||
        LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMIntegerTypeKind ||
        LLVMIsAConstant(LLVMGetOperand(value, 1)))
      continue;
    LLVMValueRef first = LLVMGetOperand(value, 0), second = LLVMGetOperand(value, 1);
    LLVMPositionBuilderBefore(builder, value);
    LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(value));
    LLVMValueRef test = LLVMBuildICmp(builder, EXTREMA[k].first_wins, first, second, "");
    LLVMValueRef choice = LLVMBuildSelect(builder, test, first, second, "");
    ld_set_mark(choice, "unpredictable");
    LLVMReplaceAllUsesWith(value, choice);
    LLVMInstructionEraseFromParent(value);
    return true;
  }
  return false;
}

bool ld_keep_extrema_branchless(ld_analyses *analyses, LLVMValueRef function) {
  bool changed = false;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(function));
  LD_EACH_BLOCK (block, function)
    for (LLVMValueRef at = ld_ir_loop_of(analyses, block) ? LLVMGetFirstInstruction(block) : NULL,
                      next;
         at; at = next) {
      next = LLVMGetNextInstruction(at);
      changed |= mark(builder, at);
    }
  LLVMDisposeBuilder(builder);
  return changed;
}
