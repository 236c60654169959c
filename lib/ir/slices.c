#include "ir/slices.h"

enum { IS_KNOWN = 16, BY_BOTH = LD_BY_ROW | LD_BY_COLUMN };

static LLVMValueRef constant_added(LLVMValueRef value, LLVMValueRef phi, int fuel) {
  if (ld_opcode(value) == LLVMAdd && LLVMGetOperand(value, 0) == phi)
    return LLVMIsAConstantInt(LLVMGetOperand(value, 1));
  LLVMValueRef added = fuel && LLVMIsAPHINode(value) &&
                               LLVMGetInstructionParent(value) != LLVMGetInstructionParent(phi)
                           ? constant_added(LLVMGetOperand(value, 0), phi, fuel - 1)
                           : NULL;
  for (int n = 1; added && n < LLVMGetNumOperands(value); n++)
    added =
        constant_added(LLVMGetOperand(value, (unsigned)n), phi, fuel - 1) == added ? added : NULL;
  return added;
}

ld_increment ld_joined_increment_of(ld_program *program, LLVMValueRef phi) {
  enum { FUEL = 3 };
  ld_increment plain = ld_increment_of(program, phi);
  LLVMValueRef next =
      ld_incoming(phi, ld_ir_loop_latch(ld_loop_headed_by(program, LLVMGetInstructionParent(phi))));
  return plain.amount ? plain : (ld_increment){constant_added(next, phi, FUEL), 1};
}

static unsigned traits_of_phi(ld_slicer *s, LLVMValueRef phi) {
  if (LLVMGetInstructionParent(phi) != ld_ir_loop_header(s->loop))
    return LD_IN_ORDER;
  LLVMValueRef amount = ld_joined_increment_of(s->program, phi).amount;
  if (!amount && !s->looks_back)
    return LD_IN_ORDER;
  return ld_traits_of(s, ld_incoming(phi, ld_ir_loop_entering(s->loop))) |
         ld_traits_of(s, amount ? amount : ld_incoming(phi, ld_ir_loop_latch(s->loop)));
}

/* Is it harmless for any iteration that the loop has? */
static bool can_repeat(const ld_slicer *s, LLVMValueRef instruction) {
  ld_analyses *analyses = s->program->analyses;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
  if (LLVMIsAFreezeInst(instruction) || (ld_is_computed_in(s->loop, instruction) &&
                                         !ld_dominates(analyses, block, ld_ir_loop_latch(s->loop))))
    return false;
  if (LLVMIsALoadInst(instruction))
    return s->steady ? ld_get(s->steady, instruction) != NULL : ld_is_invariant_load(instruction);
  if (!LLVMIsACallInst(instruction))
    return ld_is_pure(s->program, instruction);
  ld_call_effects effects = ld_effects_of(analyses, instruction);
  return ld_only_reads(instruction) && !effects.reads_arguments && !effects.touches_other &&
         effects.will_return;
}

unsigned ld_traits_of(ld_slicer *s, LLVMValueRef value) {
  bool is_inside = ld_is_computed_in(s->loop, value);
  if (!is_inside && (!s->column || !LLVMIsAInstruction(value)))
    return (value == s->column ? LD_BY_COLUMN : 0) | (value == s->row ? LD_BY_ROW : 0);
  unsigned traits = (unsigned)(uintptr_t)ld_get(&s->traits, value);
  if (traits)
    return traits & ~(unsigned)IS_KNOWN;
  /* So it is if it leads back to itself. */
  ld_put(s->program->arena, &s->traits, value, (void *)(LD_IN_ORDER | IS_KNOWN));
  if (LLVMIsAPHINode(value))
    traits = traits_of_phi(s, value);
  else if (!can_repeat(s, value))
    traits = LD_IN_ORDER;
  else
    for (int n = 0; n < LLVMGetNumOperands(value); n++)
      traits |= ld_traits_of(s, LLVMGetOperand(value, (unsigned)n));
  traits |= is_inside && LLVMIsALoadInst(value) ? LD_LOADS : 0;
  ld_put(s->program->arena, &s->traits, value, (void *)(uintptr_t)(traits | IS_KNOWN));
  return traits;
}

bool ld_can_stage(ld_slicer *s, LLVMValueRef value) {
  unsigned traits = ld_is_computed_in(s->loop, value) ? ld_traits_of(s, value) : 0;
  return traits & LD_LOADS && !(traits & LD_IN_ORDER) && (traits & BY_BOTH) != BY_BOTH;
}

ld_values ld_find_staged(ld_slicer *s) {
  ld_values found = {0};
  ld_blocks blocks = ld_blocks_of(s->program, s->loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (value, *block) {
      bool is_last = false;
      LD_EACH_USER (user, value)
        is_last |= !ld_can_stage(s, user);
      if (is_last && ld_can_stage(s, value))
        LD_PUSH(s->program->arena, found, value);
    }
  return found;
}

bool ld_can_start_anywhere(ld_program *program, ld_ir_loop *loop, const ld_table *steady) {
  ld_slicer s = {program, loop, steady, .looks_back = true};
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (ld_traits_of(&s, phi) & LD_IN_ORDER)
      return false;
  return !LLVMIsAPHINode(LLVMGetFirstInstruction(ld_ir_loop_exit(loop)));
}
