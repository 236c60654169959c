/* Chooses, in each nest, the outermost loops that can be transformed. */
#include "driver/driver.h"

#include "emit/emit.h"
#include "model/lift.h"
#include "model/names.h"
#include "runtime/abi.h"

/* A loop with fewer iterations cannot keep many threads busy, or even two evenly. */
enum { FEW_TRIPS = 8 };

typedef struct {
  ld_job *job;
  const ld_options *options;
  bool for_emission;
  ld_table plans;
} decider;

static ld_refusal check_form(const decider *d, ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop), entering = ld_ir_loop_entering(loop);
  LLVMBasicBlockRef exit = ld_ir_loop_exit(loop);
  LLVMValueRef entry = entering ? LLVMGetBasicBlockTerminator(entering) : NULL;
  if (!latch || latch != ld_ir_loop_exiting(loop) ||
      !LLVMIsABranchInst(LLVMGetBasicBlockTerminator(latch)) || !LLVMIsABranchInst(entry) ||
      LLVMIsConditional(entry) || ld_predecessors(&d->job->program, exit).count != 1)
    return (ld_refusal){.reason = LD_CONTROL_FLOW,
                        .obstacle = "its exit test cannot be moved to its end"};
  uint64_t bytes = 0;
  LD_EACH_PHI (phi, exit) {
    /* Each may be padded to twice its size, and have a flag as large. */
    LLVMTypeRef type = LLVMTypeOf(phi);
    bytes += LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind
                 ? LD_MAX_RESULT_BYTES + 1
                 : 3 * LLVMABISizeOfType(d->job->program.layout, type);
  }
  if (bytes > LD_MAX_RESULT_BYTES)
    return (ld_refusal){.reason = LD_TOO_COMPLEX,
                        .obstacle = "too many of its values are used after it"};
  return (ld_refusal){0};
}

static ld_plan *refused(ld_job *job, ld_refusal refusal) {
  ld_plan *plan = LD_NEW(&job->arena, ld_plan);
  plan->refusal = refusal;
  return plan;
}

static ld_plan *plan_for(decider *d, ld_ir_loop *loop) {
  ld_job *job = d->job;
  ld_plan *plan = ld_get(&d->plans, loop);
  if (plan)
    return plan;
  if (job->refusal.reason)
    return refused(job, job->refusal);
  for (ld_ir_loop *around = loop; around; around = ld_ir_loop_parent(around))
    if (ld_ir_loop_is_marked(around, LD_DONE))
      return refused(
          job, (ld_refusal){.reason = LD_ALREADY_DONE,
                            .obstacle = "it is the fallback of a loop that is already parallel"});
  plan = ld_plan_nest(ld_lift_loop(&job->program, loop, LD_STOP_AT_HAZARD), job->isl,
                      d->options->force);
  if (!plan->refusal.reason && d->for_emission)
    plan->refusal = check_form(d, loop);
  ld_put(&job->arena, &d->plans, loop, plan);
  return plan;
}

static bool inner_loops_are_better(decider *d, const ld_plan *plan) {
  const ld_loop *root = plan->nest->loops.items[0];
  bool better = false;
  if (root->counter->range.high + 1 >= FEW_TRIPS)
    return false;
  LD_EACH (inner, plan->nest->loops) {
    if ((*inner)->parent != root || (*inner)->in_callee)
      continue;
    if (plan_for(d, (*inner)->origin)->refusal.reason || (*inner)->counter->range.high < FEW_TRIPS)
      return false;
    better = true;
  }
  return better;
}

static const ld_verdict *transformed_around(const ld_job *job, int count, ld_ir_loop *loop) {
  for (const ld_verdict *outer = job->verdicts.items + count; outer-- != job->verdicts.items;)
    if (outer->loop == ld_ir_loop_parent(loop))
      return outer->plan && !outer->plan->refusal.reason ? outer : outer->within;
  return NULL;
}

void ld_decide(ld_job *job, const ld_options *options, bool for_emission) {
  ld_program *program = &job->program;
  decider d = {job, options, .for_emission = for_emission};
  LD_EACH (block, ld_order_of(program, job->function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(program, *block);
    if (loop)
      LD_PUSH(&job->arena, job->verdicts,
              (ld_verdict){ld_place_at(program, ld_ir_loop_location(loop)), .loop = loop});
  }
  for (int k = 0; k < job->verdicts.count; k++) {
    ld_verdict *verdict = &job->verdicts.items[k];
    if (ld_ir_loop_parent(verdict->loop) &&
        (verdict->within = transformed_around(job, k, verdict->loop)))
      continue;
    ld_plan *plan = plan_for(&d, verdict->loop);
    if (!plan->refusal.reason && inner_loops_are_better(&d, plan))
      plan->refusal = (ld_refusal){
          .reason = LD_INNER_BETTER,
          .obstacle = "it has few iterations, so the threads share the loops inside it"};
    verdict->plan = plan;
  }
}
