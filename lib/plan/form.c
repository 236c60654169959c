#include "model/lifter.h"
#include "plan/strategy.h"
#include "runtime/abi.h"

bool ld_has_preheader(ld_ir_loop *loop) {
  LLVMBasicBlockRef entering = ld_ir_loop_entering(loop);
  LLVMValueRef entry = entering ? LLVMIsABranchInst(LLVMGetBasicBlockTerminator(entering)) : NULL;
  return entry && !LLVMIsConditional(entry);
}

bool ld_tests_at_end(ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  return latch && latch == ld_ir_loop_exiting(loop) &&
         LLVMIsABranchInst(LLVMGetBasicBlockTerminator(latch)) && ld_has_preheader(loop);
}

ld_refusal ld_check_form(const ld_plan *plan) {
  ld_program *program = plan->nest->lifter->program;
  ld_ir_loop *loop = plan->nest->loops.items[0]->origin;
  bool resumes = plan->strategy->resumes;
  LLVMBasicBlockRef exit = resumes ? ld_ir_loop_header(loop) : ld_ir_loop_exit(loop);
  if (resumes ? !ld_has_preheader(loop)
              : !ld_tests_at_end(loop) || ld_predecessors(program, exit).count != 1)
    return (ld_refusal){.reason = LD_CONTROL_FLOW,
                        .obstacle = "its exit test cannot be moved to its end"};
  /* A cell has a scalar and a flag. */
  uint64_t bytes = 48 * (uint64_t)plan->data.cells.count;
  for (int at_exit = 0; at_exit < 2; at_exit++)
    LD_EACH_PHI (phi, at_exit ? exit : ld_ir_loop_header(loop)) {
      if (!at_exit && ld_scalar_for(plan->data.scalars, phi)->kind != LD_REDUCTION)
        continue;
      /* Each may be padded to twice its size, and have a flag as large. */
      LLVMTypeRef type = LLVMTypeOf(phi);
      bytes += LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind
                   ? LD_MAX_RESULT_BYTES + 1
                   : 3 * LLVMABISizeOfType(program->layout, type);
    }
  if (bytes > LD_MAX_RESULT_BYTES)
    return (ld_refusal){
        .reason = LD_TOO_COMPLEX,
        .obstacle =
            ld_format(program->arena,
                      "too many of its values are used after it (more than %d bytes, with padding)",
                      LD_MAX_RESULT_BYTES)};
  return (ld_refusal){0};
}
