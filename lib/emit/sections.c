/* The ordered sections of a tentative body. A variable that one hands on is kept in its state,
 * where it can be undone like any other memory. */
#include "emit/tame.h"

/* Copies may be missing, or be several instructions, so this goes by the one before. */
static LLVMBuilderRef builder_before_copy(ld_outline *o, LLVMValueRef instruction) {
  LLVMBasicBlockRef block = ld_copy_of_block(&o->copier, LLVMGetInstructionParent(instruction));
  while ((instruction = LLVMGetPreviousInstruction(instruction)) && !LLVMIsAPHINode(instruction)) {
    LLVMValueRef copy = LLVMIsAInstruction(ld_get(&o->copier.copies, instruction));
    if (copy && LLVMGetInstructionParent(copy) == block && !LLVMIsAPHINode(copy))
      return ld_builder_before(o->emitter, LLVMGetNextInstruction(copy));
  }
  return ld_builder_before(o->emitter, ld_first_non_phi(block));
}

static void add_section(ld_outline *o, const ld_section *section, int number) {
  ld_emitter *e = o->emitter;
  LLVMValueRef point = ld_i64(e, number + 1);
  LLVMBuilderRef start = builder_before_copy(o, section->first),
                 end = builder_before_copy(o, section->after);
  ld_add_check(e, start, "wait", &point, 1);
  for (int stores = 0; stores < 2; stores++)
    LD_EACH (scalar, e->plan->data.scalars) {
      if (!scalar->is_in_section || scalar->section != number)
        continue;
      LLVMValueRef state = o->whole->states[ld_number_of(e, scalar)];
      if (stores) {
        LLVMValueRef store = LLVMBuildStore(end, ld_copy_of(&o->copier, scalar->next), state);
        ld_check_access(e, store, true, "remember", (LLVMValueRef[]){ld_i64(e, 1), ld_i64(e, 0)},
                        2);
        continue;
      }
      LLVMValueRef value = LLVMBuildLoad2(start, LLVMTypeOf(scalar->phi), state, "");
      LLVMReplaceAllUsesWith(ld_copy_of(&o->copier, scalar->phi), value);
      ld_put(e->arena, &o->copier.copies, scalar->phi, value);
    }
  ld_call_runtime(e, end, "end_section", NULL, (LLVMValueRef[]){o->worker, point}, 2);
  LLVMDisposeBuilder(start);
  LLVMDisposeBuilder(end);
}

void ld_add_sections(ld_outline *o) {
  const ld_tentative *own = o->emitter->plan->details;
  LD_EACH (section, own->sections)
    add_section(o, section, (int)(section - own->sections.items));
}
