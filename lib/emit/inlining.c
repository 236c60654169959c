/* Brings the code of callees into generated functions, for those that have to check or tame it. */
#include "emit/emitter.h"
#include "model/fortran.h"

#include <string.h>

static unsigned tag_kind(const ld_emitter *e) {
  return LLVMGetMDKindIDInContext(e->context, "loopdep.original", strlen("loopdep.original"));
}

/* Tags each access and call of the clone with the index of its original in the result. */
static ld_values tag_clone(const ld_emitter *e, LLVMValueRef callee, LLVMValueRef clone) {
  ld_values originals = {0};
  LLVMBasicBlockRef counterpart = LLVMGetFirstBasicBlock(clone);
  LD_EACH_BLOCK (block, callee) {
    LLVMValueRef copy = LLVMGetFirstInstruction(counterpart);
    LD_EACH_INSTRUCTION (original, block) {
      if (LLVMIsALoadInst(copy) || LLVMIsAStoreInst(copy) || ld_is_call(copy)) {
        LLVMMetadataRef index = LLVMValueAsMetadata(ld_i64(e, originals.count));
        LLVMSetMetadata(
            copy, tag_kind(e),
            LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, &index, 1)));
        LD_PUSH(e->arena, originals, original);
      }
      copy = LLVMGetNextInstruction(copy);
    }
    counterpart = LLVMGetNextBasicBlock(counterpart);
  }
  return originals;
}

static void collect_tags(const ld_emitter *e, LLVMValueRef function, ld_values originals,
                         ld_table *copies) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (copy, block) {
      LLVMValueRef tag = LLVMGetMetadata(copy, tag_kind(e));
      if (!tag)
        continue;
      ld_put(e->arena, copies, originals.items[LLVMConstIntGetZExtValue(LLVMGetOperand(tag, 0))],
             copy);
      LLVMSetMetadata(copy, tag_kind(e), NULL);
    }
}

/* By way of a clone, since inlining already folds the multiply-adds of constants. */
bool ld_inline_exactly(ld_emitter *e, LLVMValueRef call, ld_table *copies) {
  LLVMValueRef callee = ld_callee_of(call), clone = ld_clone_privately(callee);
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
  unsigned called = (unsigned)LLVMGetNumOperands(call) - 1;
  ld_values originals = copies ? tag_clone(e, callee, clone) : (ld_values){0};
  ld_drop_unwinding(clone);
  ld_pin_multiply_adds(e, clone);
  LD_EACH_BLOCK (block, clone)
    LD_EACH_INSTRUCTION (instruction, block)
      ld_drop_expiring_tag(instruction, NULL);
  LLVMSetOperand(call, called, clone);
  bool is_inlined = ld_inline_call(call);
  LLVMReplaceAllUsesWith(clone, callee);
  LLVMDeleteFunction(clone);
  if (copies)
    collect_tags(e, function, originals, copies);
  return is_inlined;
}

static LLVMValueRef first_known_call(LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (instruction, block) {
    LLVMValueRef callee = ld_callee_of(instruction);
    if (callee && !LLVMIsDeclaration(callee) && !ld_is_interposable(callee))
      return instruction;
  }
  return NULL;
}

void ld_inline_callees(ld_emitter *e, LLVMValueRef function, LLVMBasicBlockRef limit) {
  enum { MOST_CALLS = 200 };
  int calls = 0;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block != limit;) {
    LLVMValueRef call = first_known_call(block);
    if (!call || ++calls > MOST_CALLS || !ld_inline_exactly(e, call, NULL))
      block = LLVMGetNextBasicBlock(block);
  }
}
