#include "ir/checks.h"

#include "ir/library.h"
#include "ir/operators.h"

#include <string.h>

enum { LONGEST_FAILURE = 24, MOST_AFTER_FAILURE = 2000 };

static const char STAND_IN[] = "stand-in", STUB[] = "stub", FOLLOWS[] = "follows",
                  GOES_ON[] = "goes on";

static unsigned count_ways_on(LLVMValueRef last) {
  return LLVMIsAInvokeInst(last) ? 1 : LLVMGetNumSuccessors(last);
}

/* Does it lead straight to a call that does not return? */
static bool is_fatal(LLVMBasicBlockRef block, int *fuel) {
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  if (LLVMIsAUnreachableInst(last))
    return true;
  if (--*fuel < 0 || !LLVMGetNumSuccessors(last))
    return false;
  for (unsigned k = 0; k < count_ways_on(last); k++)
    if (!is_fatal(LLVMGetSuccessor(last, k), fuel))
      return false;
  return true;
}

static bool calls_exit(LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (call, block)
    if (strstr(ld_callee_name(call), "xit") || strstr(ld_callee_name(call), "StopStatement"))
      return true;
  return false;
}

/* Unswitching makes a copy of the inner loops for the case that a check in them fails, and an
 * exception's message may take loops to build. A program that ends by choice may have loops before
 * that too, which are no failure. */
static bool is_doomed(ld_arena *arena, LLVMBasicBlockRef start) {
  enum { LARGEST_COPY = 160 };
  ld_blocks found = {0};
  ld_table seen = {0};
  bool fails = false;
  LD_PUSH(arena, found, start);
  for (int next = 0; next < found.count; next++) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(found.items[next]);
    if (next == LARGEST_COPY || calls_exit(found.items[next]) ||
        !(LLVMGetNumSuccessors(last) || LLVMIsAUnreachableInst(last)))
      return false;
    fails |= !LLVMGetNumSuccessors(last);
    for (unsigned k = 0; k < count_ways_on(last); k++)
      if (!ld_get(&seen, LLVMGetSuccessor(last, k))) {
        ld_put(arena, &seen, LLVMGetSuccessor(last, k), last);
        LD_PUSH(arena, found, LLVMGetSuccessor(last, k));
      }
  }
  return fails;
}

static bool catches(LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (call, block)
    if (!strcmp(ld_callee_name(call), "__cxa_begin_catch"))
      return true;
  return false;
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

/* A handler may lead on to other loops. Only single ones are given up, and only for a nest. */
static bool ends_all_work(ld_program *program, ld_ir_loop *own, LLVMBasicBlockRef failure) {
  ld_blocks found = {0};
  ld_table seen = {0};
  bool is_caught = false, has_work = false;
  LD_PUSH(program->arena, found, failure);
  for (int next = 0; next < found.count; next++) {
    LLVMBasicBlockRef block = found.items[next];
    ld_ir_loop *loop = ld_loop_headed_by(program, block);
    if (ld_get2(&program->checks, block, FOLLOWS))
      continue;
    is_caught |= catches(block);
    has_work |= loop && (ld_ir_loop_depth(own) < 2 || ld_ir_loop_depth(loop) > 1) &&
                !releases_memory(program, loop);
    if (next == MOST_AFTER_FAILURE || ld_get2(&program->checks, block, GOES_ON) ||
        (is_caught && has_work)) {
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

/* Of other calls, nothing is known. */
static bool throws_out_of(ld_program *program, ld_ir_loop *loop, LLVMValueRef invoke) {
  LLVMValueRef callee = ld_callee_of(invoke);
  return (!callee || !LLVMIsDeclaration(callee) || ld_role_of(invoke) ||
          ld_is_unmarked_math(callee)) &&
         !ld_ir_loop_contains(loop, LLVMGetUnwindDest(invoke)) &&
         ends_all_work(program, loop, LLVMGetUnwindDest(invoke));
}

static bool ends_in_check(ld_program *program, LLVMBasicBlockRef block) {
  ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
  if (loop && ld_ir_loop_latch(loop) != block &&
      LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block)))
    return throws_out_of(program, loop, LLVMGetBasicBlockTerminator(block));
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block));
  if (!loop || !branch || !LLVMIsConditional(branch) || ld_ir_loop_latch(loop) == block)
    return false;
  LLVMBasicBlockRef failure =
      LLVMGetSuccessor(branch, ld_ir_loop_contains(loop, LLVMGetSuccessor(branch, 0)));
  return !ld_ir_loop_contains(loop, failure) &&
         (is_fatal(failure, &(int){LONGEST_FAILURE}) || is_doomed(program->arena, failure)) &&
         ends_all_work(program, loop, failure);
}

static unsigned weights_kind(LLVMValueRef branch) {
  return LLVMGetMDKindIDInContext(LLVMGetValueContext(branch), "prof", strlen("prof"));
}

static void hide_branch(ld_program *program, ld_check *check, LLVMBuilderRef builder,
                        LLVMValueRef branch) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(branch);
  check->passes_if =
      ld_ir_loop_contains(ld_ir_loop_of(program->analyses, block), LLVMGetSuccessor(branch, 0));
  check->weights = LLVMGetMetadata(branch, weights_kind(branch));
  check->condition = LLVMGetCondition(branch);
  check->stand_in = LLVMBuildBr(builder, LLVMGetSuccessor(branch, !check->passes_if));
  LLVMPositionBuilderAtEnd(builder, check->stub);
  LLVMBuildBr(builder, LLVMGetSuccessor(branch, check->passes_if));
  LLVMInstructionEraseFromParent(branch);
}

static void hide_invoke(ld_check *check, LLVMBuilderRef builder, LLVMValueRef invoke) {
  check->call = ld_call_like(invoke);
  check->stand_in = LLVMBuildBr(builder, LLVMGetNormalDest(invoke));
  LLVMReplaceAllUsesWith(invoke, check->call);
  LLVMInstructionRemoveFromParent(invoke);
  LLVMSetNormalDest(invoke, check->stub);
  LLVMPositionBuilderAtEnd(builder, check->stub);
  LLVMInsertIntoBuilder(builder, invoke);
}

static LLVMBasicBlockRef failure_of(const ld_check *check) {
  return LLVMGetSuccessor(LLVMGetBasicBlockTerminator(check->stub), check->call != NULL);
}

/* The stub keeps the failure's phis whole. */
static void hide(ld_program *program, LLVMBasicBlockRef block) {
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  LLVMContextRef context = LLVMGetValueContext(last);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(builder, last);
  ld_check *check = LD_NEW(program->arena, ld_check);
  check->stub = LLVMAppendBasicBlockInContext(context, LLVMGetBasicBlockParent(block), "failure");
  if (LLVMIsAInvokeInst(last))
    hide_invoke(check, builder, last);
  else
    hide_branch(program, check, builder, last);
  LLVMDisposeBuilder(builder);
  ld_retarget_phis(failure_of(check), block, check->stub);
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
  LLVMBasicBlockRef ways[] = {failure_of(check), LLVMGetSuccessor(check->stand_in, 0)};
  LLVMValueRef last = LLVMGetBasicBlockTerminator(check->stub);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(last));
  LLVMPositionBuilderBefore(builder, check->stand_in);
  if (check->call) {
    LLVMInstructionRemoveFromParent(last);
    LLVMSetNormalDest(last, ways[1]);
    LLVMInsertIntoBuilder(builder, last);
    LLVMReplaceAllUsesWith(check->call, last);
    LLVMInstructionEraseFromParent(check->call);
  } else {
    last =
        LLVMBuildCondBr(builder, check->condition, ways[check->passes_if], ways[!check->passes_if]);
    LLVMSetMetadata(last, weights_kind(last), check->weights);
  }
  LLVMDisposeBuilder(builder);
  ld_retarget_phis(ways[0], check->stub, LLVMGetInstructionParent(last));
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

bool ld_has_rare_call(LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (call, block)
    if (ld_role_of(call) == LD_IS_RARE)
      return true;
  return false;
}

ld_table ld_find_live_blocks(ld_arena *arena, LLVMValueRef function) {
  ld_table reached = {0}, live = {0};
  ld_blocks forward = {0}, backward = {0};
  LD_PUSH(arena, forward, LLVMGetEntryBasicBlock(function));
  while (forward.count) {
    LLVMBasicBlockRef block = forward.items[--forward.count];
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    if (ld_get(&reached, block) || ld_has_rare_call(block))
      continue;
    ld_put(arena, &reached, block, block);
    if (LLVMIsAReturnInst(last))
      LD_PUSH(arena, backward, block);
    for (unsigned k = 0; k < count_ways_on(last); k++)
      LD_PUSH(arena, forward, LLVMGetSuccessor(last, k));
  }
  while (backward.count) {
    LLVMBasicBlockRef block = backward.items[--backward.count];
    if (ld_get(&live, block) || !ld_get(&reached, block))
      continue;
    ld_put(arena, &live, block, block);
    LD_EACH_USER (branch, LLVMBasicBlockAsValue(block))
      if (LLVMIsAInstruction(branch))
        LD_PUSH(arena, backward, LLVMGetInstructionParent(branch));
  }
  return live;
}

bool ld_may_fail_after(const ld_table *live, LLVMBasicBlockRef block) {
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  for (unsigned k = 0; k < count_ways_on(last); k++) {
    LLVMBasicBlockRef next = LLVMGetSuccessor(last, k);
    if (!ld_get(live, next) && !LLVMIsAUnreachableInst(ld_first_non_phi(next)))
      return true;
  }
  return false;
}
