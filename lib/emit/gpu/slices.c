/* In sum += value[k] * x[column[k]], only the addition needs the iteration before. The rest can be
 * computed for any k by any thread, and handed over in shared memory. */
#include "emit/gpu/kernel.h"

enum { IS_KNOWN = 16, BY_BOTH = LD_BY_ROW | LD_BY_COLUMN };

static unsigned traits_of_phi(ld_slicer *s, LLVMValueRef phi) {
  ld_increment increment = LLVMGetInstructionParent(phi) == ld_ir_loop_header(s->loop)
                               ? ld_increment_of(s->emitter->program, phi)
                               : (ld_increment){0};
  return increment.amount ? ld_traits_of(s, increment.amount) |
                                ld_traits_of(s, ld_incoming(phi, ld_ir_loop_entering(s->loop)))
                          : LD_IN_ORDER;
}

/* Is it harmless wherever some point would run it, in some iteration? */
static bool can_repeat(const ld_slicer *s, LLVMValueRef instruction) {
  ld_program *program = s->emitter->program;
  bool is_certain = !ld_is_computed_in(s->loop, instruction) ||
                    ld_dominates(program->analyses, LLVMGetInstructionParent(instruction),
                                 ld_ir_loop_latch(s->loop));
  /* The threads of a tile cannot give up one by one. */
  bool is_own_call = LLVMIsACallInst(instruction) && !LLVMIsAIntrinsicInst(instruction) &&
                     ld_only_reads(instruction) && !s->is_for_tile;
  return is_certain && !LLVMIsAFreezeInst(instruction) &&
         (ld_is_pure(program, instruction) || ld_is_invariant_load(instruction) || is_own_call);
}

unsigned ld_traits_of(ld_slicer *s, LLVMValueRef value) {
  bool is_inside = ld_is_computed_in(s->loop, value);
  if (!is_inside && !s->is_for_tile)
    return 0;
  if (LLVMIsAArgument(value)) {
    LLVMValueRef point = LLVMGetParamParent(value);
    return value == LLVMGetParam(point, LD_X)   ? LD_BY_COLUMN
           : value == LLVMGetParam(point, LD_Y) ? LD_BY_ROW
                                                : 0;
  }
  unsigned traits = (unsigned)(uintptr_t)ld_get(&s->traits, value);
  if (traits || !LLVMIsAInstruction(value))
    return traits & ~(unsigned)IS_KNOWN;
  if (LLVMIsAPHINode(value))
    traits = traits_of_phi(s, value);
  else if (!can_repeat(s, value))
    traits = LD_IN_ORDER;
  else
    for (int n = 0; n < LLVMGetNumOperands(value); n++)
      traits |= ld_traits_of(s, LLVMGetOperand(value, (unsigned)n));
  traits |= is_inside && LLVMIsALoadInst(value) ? LD_LOADS : 0;
  ld_put(s->emitter->arena, &s->traits, value, (void *)(uintptr_t)(traits | IS_KNOWN));
  return traits;
}

static bool can_stage(ld_slicer *s, LLVMValueRef value) {
  unsigned traits = ld_is_computed_in(s->loop, value) ? ld_traits_of(s, value) : 0;
  return traits & LD_LOADS && !(traits & LD_IN_ORDER) && (traits & BY_BOTH) != BY_BOTH;
}

ld_values ld_find_staged(ld_slicer *s) {
  ld_values found = {0};
  ld_blocks blocks = ld_blocks_of(s->emitter->program, s->loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (value, *block) {
      bool is_last = false;
      LD_EACH_USER (user, value)
        is_last |= !can_stage(s, user);
      if (is_last && can_stage(s, value))
        LD_PUSH(s->emitter->arena, found, value);
    }
  return found;
}

LLVMValueRef ld_recompute(const ld_slicer *s, LLVMBuilderRef builder, ld_table *copies,
                          LLVMValueRef value, LLVMValueRef iteration) {
  ld_emitter *e = s->emitter;
  LLVMValueRef copy = ld_get(copies, value);
  if (copy || !LLVMIsAInstruction(value) || (!s->is_for_tile && !ld_is_computed_in(s->loop, value)))
    return copy ? copy : value;
  if (LLVMIsAPHINode(value)) {
    ld_increment increment = ld_increment_of(e->program, value);
    increment.amount = ld_recompute(s, builder, copies, increment.amount, NULL);
    LLVMValueRef start =
        ld_recompute(s, builder, copies, ld_incoming(value, ld_ir_loop_entering(s->loop)), NULL);
    copy = ld_advance(e, builder, start, increment, iteration);
  } else {
    copy = LLVMInstructionClone(value);
    for (unsigned n = 0; n < (unsigned)LLVMGetNumOperands(value); n++)
      LLVMSetOperand(copy, n,
                     ld_recompute(s, builder, copies, LLVMGetOperand(value, n), iteration));
    LLVMInsertIntoBuilder(builder, copy);
  }
  ld_put(e->arena, copies, value, copy);
  return copy;
}
