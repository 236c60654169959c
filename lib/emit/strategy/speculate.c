/* Sends the doubtful accesses of a speculative body through the thread's buffer. */
#include "emit/outline.h"

static void send_through_buffer(ld_emitter *e, LLVMValueRef access, bool writes) {
  LLVMBuilderRef builder = ld_builder_before(e, access);
  unsigned operand = ld_address_operand(access, writes);
  LLVMValueRef arguments[] = {LLVMGetOperand(access, operand),
                              LLVMBuildZExtOrBitCast(builder, ld_bytes_of(e, access), e->i64, "")};
  LLVMSetOperand(access, operand,
                 ld_add_pointer_check(e, builder, writes ? "store" : "load", arguments, 2));
  LLVMDisposeBuilder(builder);
  ld_forget_memory_facts(access);
}

/* A call's source comes first, so that it does not meet its own destination in the buffer. */
void ld_buffer_accesses(ld_emitter *e, const ld_values *copies) {
  for (int writes = 0; writes < 2; writes++)
    for (int k = 0; k < copies->count; k++)
      if (e->plan->buffered.items[k]->writes == writes)
        send_through_buffer(e, copies->items[k], writes);
}
