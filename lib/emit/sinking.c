/* In `for (k) y[i] += a[k] * x[c[k]]`, LLVM stores to y[i] each time round if a check can leave the
 * loop. But a chunk that fails is undone, so once after the loop will do. */
#include "emit/outline.h"

static ld_ir_memory memory_of(LLVMValueRef access) {
  return (ld_ir_memory){ld_pointer_operand(access), access, .use_scopes = true};
}

static bool may_notice(ld_program *program, LLVMValueRef function, LLVMValueRef other,
                       LLVMValueRef store) {
  if (LLVMIsALoadInst(other) || LLVMIsAStoreInst(other))
    return other != store &&
           ld_ir_may_alias(program->analyses, function, memory_of(other), memory_of(store));
  return ld_is_call(other) && !ld_is_pure(program, other) &&
         !(ld_is_check(other) && ld_check_is(other, "avoids"));
}

static bool can_sink(ld_program *program, LLVMValueRef function, ld_ir_loop *loop,
                     LLVMValueRef store) {
  bool can = ld_is_plain_access(store) && !ld_is_computed_in(loop, LLVMGetOperand(store, 1));
  LD_EACH_INSTRUCTION (other, ld_ir_loop_header(loop))
    can = can && !may_notice(program, function, other, store);
  return can;
}

void ld_sink_stores(ld_emitter *e, LLVMValueRef function) {
  ld_program *program = e->program;
  ld_values stores = {0};
  ld_canonicalize(e, function, NULL);
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_loop_headed_by(program, block);
    LD_EACH_INSTRUCTION (store, block)
      if (LLVMIsAStoreInst(store) && loop && ld_ir_loop_parent(loop) &&
          ld_ir_loop_size(loop) == 1 && ld_ir_loop_exit(loop) &&
          can_sink(program, function, loop, store))
        LD_PUSH(e->arena, stores, store);
  }
  LD_EACH (store, stores) {
    LLVMBuilderRef builder = ld_builder_in(
        e, ld_ir_loop_exit(ld_ir_loop_of(program->analyses, LLVMGetInstructionParent(*store))));
    LLVMInstructionRemoveFromParent(*store);
    LLVMInsertIntoBuilder(builder, *store);
    LLVMDisposeBuilder(builder);
  }
  ld_canonicalize(e, function, NULL);
}
