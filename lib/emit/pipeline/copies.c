/* Copies of a loop's blocks as the program has them, with no versions and no exceptions. */
#include "emit/pipeline/pipeline.h"

ld_stage_copy ld_start_stage(const ld_stages_of_loop *s, const char *suffix) {
  ld_emitter *e = s->emitter;
  ld_stage_copy c = {.function = ld_new_body(e, suffix)};
  c.copier = (ld_copier){e, .entry = ld_builder_at_end(e, ld_new_block(e, c.function, "entry"))};
  c.end = ld_new_block(e, c.function, "end");
  ld_start_copying(&c.copier, NULL);
  return c;
}

static LLVMValueRef zero_for(const ld_emitter *e, LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  return LLVMConstNull(LLVMGetTypeKind(type) == LLVMVoidTypeKind ? e->i1 : type);
}

static void omit(const ld_stages_of_loop *s, ld_stage_copy *c, LLVMValueRef value,
                 const ld_table *omitted) {
  if (LLVMIsAInstruction(value) && !LLVMIsATerminatorInst(value) &&
      (!ld_is_source(&s->plan, value) || ld_get(omitted, value)))
    ld_put(s->emitter->arena, &c->copier.shortcuts, value, zero_for(s->emitter, value));
}

static void straighten(const ld_stages_of_loop *s, ld_stage_copy *c, LLVMValueRef branch,
                       const ld_table *omitted) {
  LLVMValueRef copy = ld_get(&c->copier.copies, branch);
  if (LLVMIsAInvokeInst(branch)) {
    LLVMValueRef call = ld_get(omitted, branch) ? zero_for(s->emitter, branch) : ld_call_like(copy);
    if (LLVMGetFirstUse(copy))
      LLVMReplaceAllUsesWith(copy, call);
    ld_keep_one_way(copy, 0);
    ld_put(s->emitter->arena, &c->copier.copies, branch, call);
  } else if (!ld_is_source(&s->plan, branch)) {
    ld_keep_one_way(copy, 1);
    ld_put(s->emitter->arena, &c->copier.copies, branch, NULL);
  }
}

void ld_copy_stage(const ld_stages_of_loop *s, ld_stage_copy *c, ld_blocks blocks,
                   const ld_table *omitted) {
  LD_EACH (block, blocks) {
    LD_EACH_INSTRUCTION (instruction, *block) {
      omit(s, c, instruction, omitted);
      for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++)
        omit(s, c, LLVMGetOperand(instruction, k), omitted);
    }
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++)
      if (!ld_copy_of_block(&c->copier, LLVMGetSuccessor(branch, k)))
        ld_put(s->emitter->arena, &c->copier.copies,
               LLVMBasicBlockAsValue(LLVMGetSuccessor(branch, k)), LLVMBasicBlockAsValue(c->end));
  }
  ld_copy_blocks(&c->copier, c->function, blocks);
  LD_EACH (block, blocks)
    straighten(s, c, LLVMGetBasicBlockTerminator(*block), omitted);
}

void ld_enter_stage(ld_stage_copy *c, LLVMBasicBlockRef block) {
  LLVMBuildBr(c->copier.entry, block);
  LLVMDisposeBuilder(c->copier.entry);
}

LLVMValueRef ld_store_when_known(const ld_emitter *e, LLVMValueRef value, LLVMValueRef variable) {
  LLVMBuilderRef builder =
      LLVMIsAInvokeInst(value) ? ld_builder_in(e, LLVMGetNormalDest(value))
      : LLVMIsAPHINode(value) ? ld_builder_in(e, LLVMGetInstructionParent(value))
                              : ld_builder_before(e, LLVMIsAInstruction(value)
                                                         ? LLVMGetNextInstruction(value)
                                                         : LLVMGetBasicBlockTerminator(
                                                               LLVMGetInstructionParent(variable)));
  LLVMValueRef store = LLVMBuildStore(builder, value, variable);
  LLVMDisposeBuilder(builder);
  return store;
}
