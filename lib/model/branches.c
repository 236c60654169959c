#include "model/branches.h"

#include "ir/operators.h"
#include "ir/strides.h"
#include "model/hints.h"

static bool is_used_once_in(LLVMValueRef value, LLVMBasicBlockRef block) {
  return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == block &&
         !LLVMGetNextUse(LLVMGetFirstUse(value));
}

static bool is_lone_comparison(LLVMValueRef test) {
  return LLVMIsACmpInst(test) && !LLVMGetNextUse(LLVMGetFirstUse(test));
}

/* The code generator gives a call a branch only for a comparison that serves nothing else. */
static bool is_dear_arm(LLVMValueRef select, unsigned operand, LLVMBasicBlockRef block) {
  LLVMValueRef arm = LLVMGetOperand(select, operand);
  bool is_dear = ld_opcode(arm) == LLVMFDiv || ld_is_intrinsic(arm, "sqrt") ||
                 (ld_becomes_call(arm) && is_lone_comparison(LLVMGetOperand(select, 0)));
  return is_dear && ld_may_raise(arm) && is_used_once_in(arm, block);
}

/* Such a loop is copied as it is, and LLVM treats the copy as it does the original. */
static bool is_elementwise(ld_program *program, ld_ir_loop *loop) {
  if (ld_ir_loop_parent(loop) || ld_ir_loop_size(loop) > 1)
    return false;
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (!ld_increment_of(program, phi).amount)
      return false;
  return ld_accesses_allow_vectors(program->analyses, loop);
}

/* In a loop that it vectorizes, LLVM makes a call regardless, and the source may have said so. */
static bool needs_branch(ld_program *program, ld_ir_loop *loop, LLVMValueRef select) {
  for (unsigned k = 1; k <= 2; k++)
    if (is_dear_arm(select, k, LLVMGetInstructionParent(select)) &&
        !(ld_becomes_call(LLVMGetOperand(select, k)) && is_elementwise(program, loop)))
      return true;
  return false;
}

/* A branch, unlike a select, must not be given poison. LLVM may make a select of it again, and the
 * code generator would not see the comparison behind a freeze. */
static LLVMValueRef frozen_test(LLVMBuilderRef builder, LLVMValueRef select) {
  LLVMValueRef test = LLVMGetOperand(select, 0);
  if (!is_lone_comparison(test)) {
    LLVMPositionBuilderBefore(builder, select);
    return LLVMBuildFreeze(builder, test, "");
  }
  LLVMPositionBuilderBefore(builder, test);
  for (unsigned k = 0; k < 2; k++)
    if (!LLVMIsAConstant(LLVMGetOperand(test, k)))
      LLVMSetOperand(test, k, LLVMBuildFreeze(builder, LLVMGetOperand(test, k), ""));
  ld_drop_poison_flags(test);
  return test;
}

/* For d != 0 ? x / d : 0, or x > 0 ? log(x) : y. A cheap arm gets no block: LLVM would move its
 * load there, and could then not vectorize the copy of a loop that it does vectorize. */
static void restore_branch(LLVMValueRef select) {
  LLVMContextRef context = LLVMGetValueContext(select);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMValueRef test = frozen_test(builder, select), arms[2];
  LLVMBasicBlockRef before = LLVMGetInstructionParent(select), after = ld_split_at(select),
                    targets[] = {after, after}, sources[] = {before, before};
  for (unsigned k = 0; k < 2; k++) {
    arms[k] = LLVMGetOperand(select, k + 1);
    if (!is_dear_arm(select, k + 1, before))
      continue;
    targets[k] = sources[k] = LLVMInsertBasicBlockInContext(context, after, "");
    LLVMPositionBuilderAtEnd(builder, sources[k]);
    LLVMInstructionRemoveFromParent(arms[k]);
    LLVMInsertIntoBuilder(builder, arms[k]);
    LLVMBuildBr(builder, after);
  }
  LLVMPositionBuilderAtEnd(builder, before);
  LLVMBuildCondBr(builder, test, targets[0], targets[1]);
  LLVMPositionBuilderBefore(builder, select);
  LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(select), "");
  LLVMAddIncoming(phi, arms, sources, 2);
  LLVMDisposeBuilder(builder);
  LLVMReplaceAllUsesWith(select, phi);
  LLVMInstructionEraseFromParent(select);
}

/* `left && right` or `left || right`. */
typedef struct {
  LLVMValueRef left, right; /* NULL if it is neither. */
  bool is_and;
} junction;

static junction junction_of(LLVMValueRef test, LLVMBasicBlockRef block) {
  LLVMOpcode opcode = is_used_once_in(test, block) ? ld_opcode(test) : LLVMUnreachable;
  if (opcode == LLVMAnd || opcode == LLVMOr)
    return (junction){LLVMGetOperand(test, 0), LLVMGetOperand(test, 1), opcode == LLVMAnd};
  if (opcode == LLVMSelect && LLVMGetOperand(test, 2) == LLVMConstNull(LLVMTypeOf(test)))
    return (junction){LLVMGetOperand(test, 0), LLVMGetOperand(test, 1), true};
  if (opcode == LLVMSelect && LLVMGetOperand(test, 1) == LLVMConstAllOnes(LLVMTypeOf(test)))
    return (junction){LLVMGetOperand(test, 0), LLVMGetOperand(test, 2), false};
  return (junction){0};
}

static bool is_used_only_by(LLVMValueRef value, const ld_table *users) {
  LD_EACH_USER (user, value)
    if (!ld_get(users, user))
      return false;
  return LLVMGetFirstUse(value);
}

/* What the block computes only for the right side of the junction `test`, last to first. The code
 * generator moves no call there. */
static ld_values right_side(ld_program *program, LLVMValueRef test, junction parts) {
  ld_values side = {0};
  ld_table members = {0};
  if (!is_used_once_in(parts.right, LLVMGetInstructionParent(test)))
    return side;
  for (LLVMValueRef at = parts.right; at; at = LLVMGetPreviousInstruction(at))
    if ((at == parts.right || is_used_only_by(at, &members)) && ld_is_pure(program, at) &&
        !ld_becomes_call(at)) {
      ld_put(program->arena, &members, at, at);
      LD_PUSH(program->arena, side, at);
    }
  return side;
}

/* Comparisons do not count: what they raise is up to the choice of instructions. */
static bool skips_arithmetic(ld_program *program, LLVMValueRef test, LLVMBasicBlockRef block) {
  junction parts = junction_of(test, block);
  for (bool is_and = parts.is_and; parts.left && parts.is_and == is_and;
       test = parts.left, parts = junction_of(test, block)) {
    ld_values side = right_side(program, test, parts);
    LD_EACH (instruction, side)
      if (!LLVMIsAFCmpInst(*instruction) && ld_may_raise(*instruction))
        return true;
  }
  return false;
}

/* For if (d != 0 && x / d > 1): a branch for each side. */
static void restore_short_circuit(ld_program *program, LLVMValueRef branch) {
  LLVMBasicBlockRef first = LLVMGetInstructionParent(branch);
  LLVMValueRef test = LLVMGetCondition(branch);
  if (!skips_arithmetic(program, test, first))
    return;
  junction parts = junction_of(test, first);
  ld_values side = right_side(program, test, parts);
  LLVMBasicBlockRef decided = LLVMGetSuccessor(branch, parts.is_and), second = ld_split_at(branch);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(branch));
  LLVMPositionBuilderBefore(builder, branch);
  for (int k = side.count - 1; k >= 0; k--) {
    LLVMInstructionRemoveFromParent(side.items[k]);
    LLVMInsertIntoBuilder(builder, side.items[k]);
  }
  LLVMSetCondition(branch, parts.right);
  LLVMInstructionEraseFromParent(test);
  LLVMPositionBuilderAtEnd(builder, first);
  LLVMValueRef early = LLVMBuildCondBr(builder, parts.left, parts.is_and ? second : decided,
                                       parts.is_and ? decided : second);
  LLVMDisposeBuilder(builder);
  LD_EACH_PHI (phi, decided)
    LLVMAddIncoming(phi, (LLVMValueRef[]){ld_incoming(phi, second)}, &first, 1);
  restore_short_circuit(program, early);
  restore_short_circuit(program, branch);
}

/* A loop's exit stays in one piece, as the strategies need it. */
static bool is_short_circuit(ld_program *program, ld_ir_loop *loop, LLVMValueRef branch) {
  if (!LLVMIsABranchInst(branch) || !LLVMIsConditional(branch) ||
      LLVMGetSuccessor(branch, 0) == LLVMGetSuccessor(branch, 1))
    return false;
  for (unsigned k = 0; k < 2; k++)
    if (!ld_ir_loop_contains(loop, LLVMGetSuccessor(branch, k)) ||
        LLVMGetSuccessor(branch, k) == ld_ir_loop_header(loop))
      return false;
  return skips_arithmetic(program, LLVMGetCondition(branch), LLVMGetInstructionParent(branch));
}

bool ld_restore_branches(ld_program *program, LLVMValueRef function) {
  ld_values selects = {0}, branches = {0};
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
    if (!loop)
      continue;
    LD_EACH_INSTRUCTION (select, block)
      if (LLVMIsASelectInst(select) && LLVMGetTypeKind(LLVMTypeOf(select)) != LLVMVectorTypeKind &&
          needs_branch(program, loop, select) && !ld_is_hinted_sum(program, loop))
        LD_PUSH(program->arena, selects, select);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    if (is_short_circuit(program, loop, branch) && !ld_is_hinted_sum(program, loop))
      LD_PUSH(program->arena, branches, branch);
  }
  /* Last to first, so that each is still in the block of its arms. */
  for (int k = selects.count - 1; k >= 0; k--)
    restore_branch(selects.items[k]);
  LD_EACH (branch, branches)
    restore_short_circuit(program, *branch);
  return selects.count || branches.count;
}
