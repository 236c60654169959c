#include "ir/checks.h"

#include "ir/library.h"

#include <string.h>

enum { LONGEST_FAILURE = 24, MOST_AFTER_FAILURE = 2000 };

static const char STAND_IN[] = "stand-in", STUB[] = "stub", FOLLOWS[] = "follows",
                  GOES_ON[] = "goes on";

/* Does it lead straight to a call that does not return? */
static bool is_fatal(LLVMBasicBlockRef block, int *fuel) {
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  if (LLVMIsAUnreachableInst(last))
    return true;
  if (--*fuel < 0 || !LLVMGetNumSuccessors(last))
    return false;
  for (unsigned k = 0; k < (LLVMIsAInvokeInst(last) ? 1 : LLVMGetNumSuccessors(last)); k++)
    if (!is_fatal(LLVMGetSuccessor(last, k), fuel))
      return false;
  return true;
}

/* As the destructor of a container does. */
static bool releases_memory(ld_program *program, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (call, *block)
      if (ld_role_of(call) == LD_FREES)
        return true;
  return false;
}

/* A handler may lead on to other loops, which are not given up for this one. */
static bool ends_all_work(ld_program *program, LLVMBasicBlockRef failure) {
  ld_blocks found = {0};
  ld_table seen = {0};
  LD_PUSH(program->arena, found, failure);
  for (int next = 0; next < found.count; next++) {
    LLVMBasicBlockRef block = found.items[next];
    ld_ir_loop *loop = ld_loop_headed_by(program, block);
    if (ld_get2(&program->checks, block, FOLLOWS))
      continue;
    if (next == MOST_AFTER_FAILURE || ld_get2(&program->checks, block, GOES_ON) ||
        (loop && !releases_memory(program, loop))) {
      ld_put2(program->arena, &program->checks, failure, GOES_ON, failure);
      return false;
    }
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(last); k++)
      if (!ld_get(&seen, LLVMGetSuccessor(last, k))) {
        ld_put(program->arena, &seen, LLVMGetSuccessor(last, k), last);
        LD_PUSH(program->arena, found, LLVMGetSuccessor(last, k));
      }
  }
  LD_EACH (block, found)
    ld_put2(program->arena, &program->checks, *block, FOLLOWS, *block);
  return true;
}

static bool ends_in_check(ld_program *program, LLVMBasicBlockRef block) {
  ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block));
  if (!loop || !branch || !LLVMIsConditional(branch) || ld_ir_loop_latch(loop) == block)
    return false;
  LLVMBasicBlockRef failure =
      LLVMGetSuccessor(branch, ld_ir_loop_contains(loop, LLVMGetSuccessor(branch, 0)));
  return !ld_ir_loop_contains(loop, failure) && is_fatal(failure, &(int){LONGEST_FAILURE}) &&
         ends_all_work(program, failure);
}

static unsigned weights_kind(LLVMValueRef branch) {
  return LLVMGetMDKindIDInContext(LLVMGetValueContext(branch), "prof", strlen("prof"));
}

/* The stub keeps the failure's phis whole. */
static void hide(ld_program *program, LLVMBasicBlockRef block) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  LLVMContextRef context = LLVMGetValueContext(branch);
  bool passes_if =
      ld_ir_loop_contains(ld_ir_loop_of(program->analyses, block), LLVMGetSuccessor(branch, 0));
  LLVMBasicBlockRef failure = LLVMGetSuccessor(branch, passes_if);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(builder, branch);
  ld_check *check = LD_NEW(program->arena, ld_check);
  *check = (ld_check){LLVMBuildBr(builder, LLVMGetSuccessor(branch, !passes_if)),
                      LLVMInsertBasicBlockInContext(context, failure, "failure"),
                      LLVMGetMetadata(branch, weights_kind(branch)), LLVMGetCondition(branch),
                      passes_if};
  LLVMPositionBuilderAtEnd(builder, check->stub);
  LLVMBuildBr(builder, failure);
  LLVMDisposeBuilder(builder);
  ld_retarget_phis(failure, block, check->stub);
  LLVMInstructionEraseFromParent(branch);
  ld_put2(program->arena, &program->checks, check->stand_in, STAND_IN, check);
  ld_put2(program->arena, &program->checks, check->stub, STUB, check);
}

bool ld_hide_checks(ld_program *program, LLVMValueRef function) {
  ld_blocks found = {0};
  LD_EACH (block, ld_order_of(program, function)->blocks)
    if (ends_in_check(program, *block))
      LD_PUSH(program->arena, found, *block);
  LD_EACH (block, found)
    hide(program, *block);
  if (found.count)
    ld_forget_function(program, function);
  return found.count;
}

ld_check *ld_check_in(const ld_program *program, LLVMBasicBlockRef block) {
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  ld_check *check = last ? ld_get2(&program->checks, last, STAND_IN) : NULL;
  return check && check->stand_in ? check : NULL;
}

void ld_restore_check(ld_check *check) {
  LLVMBasicBlockRef ways[] = {LLVMGetSuccessor(LLVMGetBasicBlockTerminator(check->stub), 0),
                              LLVMGetSuccessor(check->stand_in, 0)};
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(check->stand_in));
  LLVMPositionBuilderBefore(builder, check->stand_in);
  LLVMValueRef branch =
      LLVMBuildCondBr(builder, check->condition, ways[check->passes_if], ways[!check->passes_if]);
  LLVMDisposeBuilder(builder);
  LLVMSetMetadata(branch, weights_kind(branch), check->weights);
  ld_retarget_phis(ways[0], check->stub, LLVMGetInstructionParent(branch));
  LLVMDeleteBasicBlock(check->stub);
  LLVMInstructionEraseFromParent(check->stand_in);
  check->stand_in = NULL;
}

void ld_restore_checks(ld_program *program, LLVMValueRef function) {
  LD_EACH_BLOCK (block, function)
    if (ld_check_in(program, block))
      ld_restore_check(ld_check_in(program, block));
}

bool ld_follows_failure(const ld_program *program, LLVMBasicBlockRef block) {
  return ld_get2(&program->checks, block, FOLLOWS);
}

LLVMBasicBlockRef ld_failing_from(const ld_program *program, LLVMBasicBlockRef block) {
  const ld_check *check = ld_get2(&program->checks, block, STUB);
  return check && check->stand_in ? LLVMGetInstructionParent(check->stand_in) : NULL;
}
