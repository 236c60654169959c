#include "ir/control.h"

const ld_control *ld_control_of(ld_program *program, ld_ir_loop *loop, LLVMBasicBlockRef choice) {
  ld_arena *arena = program->arena;
  ld_control *control = LD_NEW(arena, ld_control);
  LLVMBasicBlockRef meeting = ld_post_dominator(program->analyses, choice);
  ld_table seen = {0};
  control->meeting = meeting && ld_ir_loop_contains(loop, meeting) ? meeting : NULL;
  for (int at = -1; at < control->blocks.count; at++) {
    LLVMBasicBlockRef from = at < 0 ? choice : control->blocks.items[at];
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(from);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
      if (next == ld_ir_loop_header(loop) || !ld_ir_loop_contains(loop, next))
        continue;
      ld_charge(LD_BUILDING_COST);
      LD_PUSH(arena, control->jumps, (ld_jump){from, next});
      if (next != meeting && !ld_get(&seen, next))
        LD_PUSH(arena, control->blocks, next);
      ld_put(arena, &seen, next, next);
    }
  }
  return control;
}
