/* A loop's control flow as the program has it, without the versions of its inner loops. */
#include "plan/pipeline/pipeline.h"

/* The branch to a version has a condition of its own, and goes on with the original if that fails.
 */
bool ld_is_source(const ld_pipelining *p, LLVMValueRef value) {
  if (LLVMIsABranchInst(value) && LLVMIsConditional(value))
    return ld_is_source(p, LLVMGetCondition(value));
  return !p->source || !LLVMIsAInstruction(value) || LLVMIsATerminatorInst(value) ||
         ld_get(p->source, value);
}
bool ld_is_source_way(const ld_pipelining *p, LLVMValueRef branch, unsigned way) {
  return LLVMIsAInvokeInst(branch) ? !way : way || ld_is_source(p, branch);
}

void ld_find_body(ld_pipelining *p) {
  ld_arena *arena = p->program->arena;
  ld_blocks all = ld_blocks_of(p->program, p->loop);
  ld_put(arena, &p->is_reached, all.items[0], p);
  LD_EACH (block, all) {
    if (!ld_get(&p->is_reached, *block))
      continue;
    LD_PUSH(arena, p->blocks, *block);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++)
      if (ld_is_source_way(p, branch, k) &&
          ld_ir_loop_contains(p->loop, LLVMGetSuccessor(branch, k)))
        ld_put(arena, &p->is_reached, LLVMGetSuccessor(branch, k), p);
  }
}

void ld_find_what_follows(ld_pipelining *p) {
  ld_arena *arena = p->program->arena;
  LLVMBasicBlockRef header = ld_ir_loop_header(p->loop);
  ld_values pending = {0};
  LD_EACH (stop, p->stops)
    LD_PUSH(arena, pending, *stop);
  LD_EACH (exit, p->exits)
    if (LLVMGetSuccessor(exit->branch, exit->way) != header)
      LD_PUSH(arena, pending, LLVMGetFirstInstruction(LLVMGetSuccessor(exit->branch, exit->way)));
  while (pending.count) {
    LLVMValueRef at = pending.items[--pending.count],
                 last = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(at));
    if (ld_get(&p->follows, at))
      continue;
    for (; at; at = LLVMGetNextInstruction(at))
      ld_put(arena, &p->follows, at, at);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(last); k++)
      if (LLVMGetSuccessor(last, k) != header)
        LD_PUSH(arena, pending, LLVMGetFirstInstruction(LLVMGetSuccessor(last, k)));
  }
}

bool ld_uses_afterwards(const ld_pipelining *p, LLVMValueRef user, unsigned operand) {
  if (!LLVMIsAPHINode(user))
    return ld_get(&p->follows, user);
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, operand));
  LD_EACH (exit, p->exits)
    if (exit->branch == branch &&
        LLVMGetSuccessor(branch, exit->way) == LLVMGetInstructionParent(user))
      return true;
  return ld_get(&p->follows, branch);
}
