/* Lets a body return in the middle of an iteration, and go on from there at its next call. */
#include "emit/outline.h"

/* May it be used after `place`? */
static bool outlives(ld_emitter *e, LLVMValueRef value, LLVMBasicBlockRef place) {
  LD_EACH_USER (user, value) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(user);
    if (block == place || LLVMIsAPHINode(user) || !ld_dominates(e->program->analyses, block, place))
      return true;
  }
  return false;
}

/* What the entry block computes, each call computes again. */
static ld_values live_at(ld_emitter *e, LLVMBasicBlockRef place) {
  ld_values live = {0};
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(place));
  for (LLVMBasicBlockRef block = place;
       (block = ld_dominator(e->program->analyses, block)) != entry;)
    LD_EACH_INSTRUCTION (value, block)
      if (outlives(e, value, place))
        LD_PUSH(e->arena, live, value);
  return live;
}

static bool has_variables(LLVMValueRef function) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      if (LLVMIsAAllocaInst(instruction))
        return true;
  return false;
}

static void copy_value(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef from,
                       LLVMValueRef to) {
  LLVMValueRef value = LLVMBuildLoad2(builder, type, from, "");
  LLVMSetAlignment(value, 1);
  LLVMSetAlignment(LLVMBuildStore(builder, value, to), 1);
}

uint64_t ld_make_resumable(ld_emitter *e, LLVMValueRef call, LLVMValueRef goes_on) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
  if (has_variables(function))
    return 0;
  LLVMBasicBlockRef before = LLVMGetInstructionParent(call), place = ld_split_at(call);
  LLVMBuilderRef builder = ld_builder_at_end(e, before);
  LLVMBuildBr(builder, place);
  ld_forget_function(e->program, function);
  ld_values live = live_at(e, place);
  LD_EACH (value, live)
    *value = ld_demote_to_stack(*value);

  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function),
                    start = ld_split_at(LLVMGetBasicBlockTerminator(entry)),
                    rest = ld_split_at(LLVMGetNextInstruction(goes_on)),
                    suspend = ld_new_block(e, function, "suspend"),
                    resume = ld_new_block(e, function, "resume");
  LLVMPositionBuilderAtEnd(builder, place);
  LLVMBuildCondBr(builder, goes_on, rest, suspend);
  LLVMPositionBuilderAtEnd(builder, entry);
  LLVMValueRef field = ld_i64(e, offsetof(ld_worker_head, frame));
  LLVMValueRef frame = LLVMBuildLoad2(
      builder, e->pointer, LLVMBuildGEP2(builder, e->i8, LLVMGetLastParam(function), &field, 1, ""),
      "frame");
  LLVMBuildCondBr(builder,
                  LLVMBuildIsNotNull(builder, LLVMBuildLoad2(builder, e->i64, frame, ""), ""),
                  resume, start);
  uint64_t bytes = 0;
  for (int saves = 0; saves < 2; saves++) {
    LLVMPositionBuilderAtEnd(builder, saves ? suspend : resume);
    LLVMBuildStore(builder, ld_i64(e, saves), frame);
    bytes = sizeof(ld_frame_head);
    LD_EACH (variable, live) {
      LLVMTypeRef type = LLVMGetAllocatedType(*variable);
      LLVMValueRef offset = ld_i64(e, (int64_t)bytes),
                   slot = LLVMBuildGEP2(builder, e->i8, frame, &offset, 1, "");
      copy_value(builder, type, saves ? *variable : slot, saves ? slot : *variable);
      bytes += (LLVMABISizeOfType(e->program->layout, type) + 7) / 8 * 8;
    }
    if (saves)
      LLVMBuildRetVoid(builder);
    else
      LLVMBuildBr(builder, place);
  }
  LLVMDisposeBuilder(builder);
  ld_canonicalize(e, function, "sroa");
  return bytes;
}
