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
static void buffer_accesses(ld_emitter *e, ld_accesses accesses, ld_values copies) {
  for (int writes = 0; writes < 2; writes++)
    for (int k = 0; k < copies.count; k++)
      if (accesses.items[k]->writes == writes)
        send_through_buffer(e, copies.items[k], writes);
}

ld_emitted ld_emit_speculation(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  const ld_speculation *speculation = e->plan->details;
  ld_body_builder b = ld_start_body(s, launch);
  ld_copy_whole_loop(&b);
  ld_values copies = {0};
  LD_EACH (access, speculation->buffered) {
    LD_PUSH(e->arena, copies, ld_copy_of(&b.outline.copier, (*access)->instruction));
    if ((*access)->writes)
      LD_PUSH(e->arena, b.doubts.checked, copies.items[copies.count - 1]);
  }
  b.doubts.may_fault = true;
  ld_close_body(&b);
  ld_secure_body(&b);
  buffer_accesses(e, speculation->buffered, copies);
  ld_finish_body(&b);
  ld_emit_plain_body(s, launch);
  LD_SET(launch, buffer, ld_i64(e, speculation->buffer_bytes));
  return (ld_emitted){.executor = "speculate"};
}
