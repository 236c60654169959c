/* A loop that calls its own function would ask for threads at every level, which can take longer
 * than a level's work. So only the outermost call has the plan. The others go to unchanged copies.
 */
#include "driver/driver.h"
#include "emit/emit.h"
#include "model/summary.h"
#include "pack/names.h"

enum { MOST_CALLEES = 64 };

static bool calls_any(LLVMBasicBlockRef block, ld_values functions) {
  LD_EACH_INSTRUCTION (call, block)
    if (ld_values_contain(functions, ld_callee_of(call)))
      return true;
  return false;
}

static bool can_copy(LLVMValueRef callee) {
  return ld_is_defined_here(callee) && !ld_takes_label_address(callee) &&
         (!ld_is_preemptible(callee) || ld_has_other_copies(callee));
}

/* Those that it calls and that call it, by whatever direct way. */
static ld_values cycle_through(ld_arena *arena, LLVMValueRef function) {
  ld_values called = {0}, cycle = {0};
  for (int k = -1; k < called.count && k < MOST_CALLEES; k++)
    LD_EACH_BLOCK (block, k < 0 ? function : called.items[k])
      LD_EACH_INSTRUCTION (call, block)
        if (called.count < MOST_CALLEES && can_copy(ld_callee_of(call)) &&
            !ld_values_contain(called, ld_callee_of(call)))
          LD_PUSH(arena, called, ld_callee_of(call));
  if (ld_values_contain(called, function))
    LD_PUSH(arena, cycle, function);
  for (int k = 0; k < cycle.count; k++)
    LD_EACH_USER (call, cycle.items[k]) {
      LLVMValueRef caller = ld_callee_of(call) == cycle.items[k]
                                ? LLVMGetBasicBlockParent(LLVMGetInstructionParent(call))
                                : NULL;
      if (ld_values_contain(called, caller) && !ld_values_contain(cycle, caller))
        LD_PUSH(arena, cycle, caller);
    }
  return cycle;
}

ld_values ld_find_recursion(ld_job *job, bool *recurses) {
  bool may_have_plan = job->pipelines.count;
  LD_EACH (verdict, job->verdicts)
    may_have_plan |=
        verdict->plan && !verdict->plan->refusal.reason && verdict->plan->nest->has_any_depth;
  ld_values cycle =
      may_have_plan ? cycle_through(job->module->arena, job->original) : (ld_values){0};
  for (int k = 0; cycle.count && k < job->verdicts.count; k++) {
    ld_blocks blocks = ld_blocks_of(&job->program, job->verdicts.items[k].loop);
    LD_EACH (block, blocks)
      recurses[k] |= calls_any(*block, cycle);
  }
  return cycle;
}

/* The link is to leave its loops alone too. */
static LLVMValueRef unchanged_copy(ld_analyses *analyses, LLVMValueRef function) {
  LLVMValueRef copy = ld_clone_privately(function);
  LD_EACH_BLOCK (block, copy) {
    ld_ir_loop *loop = ld_ir_loop_of(analyses, block);
    if (loop && ld_ir_loop_header(loop) == block)
      ld_ir_loop_mark(loop, LD_DONE);
  }
  ld_analyses_forget(analyses, copy);
  return copy;
}

/* Has one of them plans that the deeper levels would lack? */
static bool has_other_plans(ld_values cycle, ld_recursions all, ld_values changed) {
  LD_EACH (member, cycle) {
    bool has = ld_values_contain(changed, *member);
    LD_EACH (recursion, all)
      has &= recursion->cycle.items[0] != *member;
    if (has)
      return true;
  }
  return false;
}

void ld_spare_deeper_levels(ld_arena *arena, ld_analyses *analyses, ld_recursions all,
                            ld_values changed) {
  LD_EACH (recursion, all) {
    if (has_other_plans(recursion->cycle, all, changed))
      continue;
    ld_table copies = {0};
    LD_EACH (member, recursion->cycle)
      ld_put(arena, &copies, *member, unchanged_copy(analyses, *member));
    LD_EACH (member, recursion->cycle)
      ld_redirect_calls(ld_get(&copies, *member), &copies);
    LD_EACH (caller, recursion->generated)
      ld_redirect_calls(*caller, &copies);
  }
}
