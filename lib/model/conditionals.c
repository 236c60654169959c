#include "model/conditionals.h"

#include "ir/operators.h"
#include "ir/strides.h"
#include "model/lifter.h"

static void fix_loads(ld_arena *arena, ld_ir_loop *loop, LLVMValueRef value, ld_table *fixed) {
  if (!ld_is_computed_in(loop, value) || ld_get(fixed, value))
    return;
  ld_put(arena, fixed, value, value);
  for (int k = 0; k < LLVMGetNumOperands(value); k++)
    fix_loads(arena, loop, LLVMGetOperand(value, (unsigned)k), fixed);
}

static ld_values conditionals_in(ld_program *program, ld_ir_loop *loop) {
  ld_values found = {0};
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks)
    if (ld_ir_loop_of(program->analyses, *block) == loop &&
        !ld_dominates(program->analyses, *block, ld_ir_loop_latch(loop)))
      LD_EACH_INSTRUCTION (instruction, *block)
        if (ld_may_raise(instruction) && ld_is_speculatable(instruction))
          LD_PUSH(program->arena, found, instruction);
  return found;
}

/* Not by a running sum, which would then take longer. */
static void pin(ld_arena *arena, LLVMValueRef operation, ld_values all, ld_table *pinned) {
  int count = LLVMGetNumOperands(operation) - (LLVMIsACallInst(operation) != NULL);
  LLVMValueRef held = NULL;
  for (int k = 0; k < count; k++) {
    LLVMValueRef operand = LLVMGetOperand(operation, (unsigned)k);
    if (ld_values_contain(all, operand) &&
        LLVMGetInstructionParent(operand) == LLVMGetInstructionParent(operation))
      return;
    if (!LLVMIsAConstant(operand) && (!held || LLVMIsAPHINode(held)))
      held = operand;
  }
  ld_put(arena, pinned, operation, held);
}

/* As in `if (c) *found = 1`. A copy that has a register for that needs no branch for it. */
static bool stores_to_cell(ld_program *program, ld_ir_loop *loop, const ld_divergence *divergence) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks)
    if (!ld_dominates(program->analyses, *block, ld_ir_loop_latch(loop)))
      LD_EACH_INSTRUCTION (store, *block)
        if (LLVMIsAStoreInst(store) && !ld_varies(divergence, LLVMGetOperand(store, 1)))
          return true;
  return false;
}

/* LLVM's vectors would call for each lane. They gain so little that its choice is a toss-up, which
 * may come out otherwise for a copy. */
static bool has_scalar_call(ld_program *program, ld_values operations) {
  LD_EACH (operation, operations)
    if (ld_becomes_call(*operation) &&
        !(LLVMIsACallInst(*operation) &&
          ld_effects_of(program->analyses, *operation).has_vector_form))
      return true;
  return false;
}

ld_conditionals ld_find_conditionals(const ld_nest *nest, bool is_split, ld_values logged) {
  ld_program *program = nest->lifter->program;
  ld_conditionals found = {0};
  LD_EACH (each, nest->loops) {
    ld_ir_loop *loop = (*each)->origin;
    ld_values operations = (*each)->in_callee || !ld_ir_loop_latch(loop)
                               ? (ld_values){0}
                               : conditionals_in(program, loop);
    if (!operations.count)
      continue;
    const ld_divergence *divergence = ld_strides_in(program, loop, (ld_values){0}).divergence;
    bool loses_stores = (is_split && !(*each)->parent) || stores_to_cell(program, loop, divergence);
    LD_EACH (operation, operations) {
      if (!ld_varies(divergence, *operation))
        fix_loads(program->arena, loop, *operation, &found.fixed_loads);
      if ((loses_stores || (logged.count && !ld_varies(divergence, *operation))) &&
          !ld_values_contain(logged, *operation))
        pin(program->arena, *operation, operations, &found.pinned);
    }
    if ((is_split && !(*each)->parent) || !ld_accesses_allow_vectors(program->analyses, loop) ||
        (!(*each)->is_hinted_sum && has_scalar_call(program, operations)))
      ld_put(program->arena, &found.scalar_latches,
             LLVMGetBasicBlockTerminator(ld_ir_loop_latch(loop)), loop);
  }
  return found;
}
