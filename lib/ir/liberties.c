#include "ir/liberties.h"

static bool is_fast(LLVMValueRef value) {
  return LLVMIsAInstruction(value) && LLVMCanValueUseFastMathFlags(value) &&
         LLVMGetFastMathFlags(value) & LLVMFastMathAllowReassoc;
}

static bool is_plain_arithmetic(LLVMValueRef instruction) {
  static const char *const intrinsics[] = {"fmuladd", "fma", "fabs"};
  LLVMOpcode opcode = ld_opcode(instruction);
  return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFNeg ||
         opcode == LLVMFCmp || opcode == LLVMSelect || opcode == LLVMPHI || opcode == LLVMFPExt ||
         opcode == LLVMFPTrunc ||
         ld_is_intrinsic_among(instruction, intrinsics, LD_COUNT(intrinsics));
}

/* What the phi leads to within the loop. */
static ld_table reached_from(ld_program *program, ld_ir_loop *loop, LLVMValueRef phi) {
  ld_table reached = {0};
  ld_values pending = {0};
  LD_PUSH(program->arena, pending, phi);
  while (pending.count) {
    LLVMValueRef value = pending.items[--pending.count];
    LD_EACH_USER (user, value)
      if (ld_is_computed_in(loop, user) && !ld_get(&reached, user)) {
        ld_put(program->arena, &reached, user, user);
        LD_PUSH(program->arena, pending, user);
      }
  }
  return reached;
}

static void add_cycle(ld_program *program, ld_ir_loop *loop, LLVMValueRef phi, ld_table *cyclic) {
  ld_table reached = reached_from(program, loop, phi), seen = {0};
  ld_values pending = {0};
  if (ld_get(&reached, phi))
    LD_PUSH(program->arena, pending, phi);
  while (pending.count) {
    LLVMValueRef value = pending.items[--pending.count];
    ld_put(program->arena, cyclic, value, value);
    for (int k = 0; k < LLVMGetNumOperands(value); k++) {
      LLVMValueRef operand = LLVMGetOperand(value, (unsigned)k);
      if (ld_get(&reached, operand) && !ld_get(&seen, operand))
        LD_PUSH(program->arena, pending, operand);
      ld_put(program->arena, &seen, operand, operand);
    }
  }
}

/* The instructions on chains that go round the loop itself. */
static const ld_table *cycles_of(ld_program *program, ld_ir_loop *loop) {
  ld_table *cyclic = ld_get(&program->cycles, loop);
  if (cyclic)
    return cyclic;
  cyclic = LD_NEW(program->arena, ld_table);
  ld_put(program->arena, &program->cycles, loop, cyclic);
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (ld_is_float(LLVMTypeOf(phi)))
      add_cycle(program, loop, phi, cyclic);
  return cyclic;
}

bool ld_has_spare_liberties(ld_program *program, LLVMValueRef instruction) {
  if (!is_fast(instruction) || !is_plain_arithmetic(instruction))
    return false;
  for (ld_ir_loop *loop = ld_ir_loop_of(program->analyses, LLVMGetInstructionParent(instruction));
       loop; loop = ld_ir_loop_parent(loop))
    if (ld_get(cycles_of(program, loop), instruction))
      return false;
  return true;
}

void ld_drop_spare_liberties(ld_program *program, ld_blocks blocks) {
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (ld_has_spare_liberties(program, instruction))
        ld_drop_fast_math_flags(instruction,
                                LLVMFastMathAll & ~(LLVMFastMathNoNaNs | LLVMFastMathNoInfs));
}
