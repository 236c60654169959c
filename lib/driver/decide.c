/* Chooses what to do with each loop, from the outside in.
 *
 * A run of loops that has a better order gets it. Whether or not it has, each outermost loop that
 * threads can share is shared: within a reordered run, that is what happens when the sizes or the
 * guard rule the new order out. */
#include "driver/driver.h"

#include "emit/emit.h"
#include "model/lift.h"
#include "model/names.h"
#include "runtime/abi.h"

enum {
  /* A loop with fewer iterations cannot keep many threads busy, or even two evenly. */
  FEW_TRIPS = 8,
  DEFAULT_LEVEL_1 = 32 * 1024,
  DEFAULT_LEVEL_2 = 256 * 1024,
};

typedef struct {
  ld_job *job;
  ld_settings settings;
  bool for_emission;
  ld_table plans;  /* For sharing, by loop. */
  ld_table shared; /* The verdict on each loop that is shared, and on the one around each in it. */
  ld_table reordered; /* The plan for each block of a run. */
} decider;

static bool has_preheader(ld_ir_loop *loop) {
  LLVMBasicBlockRef entering = ld_ir_loop_entering(loop);
  LLVMValueRef entry = entering ? LLVMIsABranchInst(LLVMGetBasicBlockTerminator(entering)) : NULL;
  return entry && !LLVMIsConditional(entry);
}

static ld_refusal check_form(const decider *d, ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop), exit = ld_ir_loop_exit(loop);
  if (!latch || latch != ld_ir_loop_exiting(loop) ||
      !LLVMIsABranchInst(LLVMGetBasicBlockTerminator(latch)) || !has_preheader(loop) ||
      ld_predecessors(&d->job->program, exit).count != 1)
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

/* Why the loop is not even looked at, if it is not. */
static ld_refusal check_loop(const decider *d, ld_ir_loop *loop) {
  for (; loop && !d->job->refusal.reason; loop = ld_ir_loop_parent(loop))
    if (ld_ir_loop_is_marked(loop, LD_DONE))
      return (ld_refusal){.reason = LD_ALREADY_DONE,
                          .obstacle = "it is the fallback of a loop that is already transformed"};
  return d->job->refusal;
}

static ld_plan *plan_sharing(decider *d, ld_ir_loop *loop) {
  ld_job *job = d->job;
  ld_plan *plan = ld_get(&d->plans, loop);
  if (plan)
    return plan;
  plan = LD_NEW(&job->arena, ld_plan);
  plan->refusal = check_loop(d, loop);
  if (!plan->refusal.reason)
    plan = ld_plan_doall(
        ld_lift_nest(&job->program, ld_blocks_of(&job->program, loop), LD_STOP_AT_HAZARD), job->isl,
        &d->settings);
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
    if (plan_sharing(d, (*inner)->origin)->refusal.reason ||
        (*inner)->counter->range.high < FEW_TRIPS)
      return false;
    better = true;
  }
  return better;
}

static bool try_run(decider *d, const ld_run *run) {
  ld_job *job = d->job;
  ld_plan *plan = ld_plan_reordering(ld_lift_nest(&job->program, run->blocks, LD_STOP_AT_HAZARD),
                                     job->isl, &d->settings);
  if (!plan)
    return false;
  LD_PUSH(&job->arena, job->changes, (ld_change){plan, run});
  LD_EACH (block, run->blocks) {
    ld_put(&job->arena, &d->reordered, *block, plan);
    ld_put(&job->arena, &job->program.bypassed, *block, run);
  }
  return true;
}

/* The longest run that starts with the loop, or else the loop alone. */
static void try_reordering(decider *d, ld_ir_loop *loop) {
  if (check_loop(d, loop).reason || !has_preheader(loop))
    return;
  ld_runs runs = ld_runs_from(&d->job->program, loop);
  if (!runs.count || (runs.count > 1 && try_run(d, &runs.items[runs.count - 1])))
    return;
  const ld_run *alone = &runs.items[0];
  bool can_gain = alone->loops > 1 || alone->depth > 1 ||
                  (alone->stores > 1 && plan_sharing(d, loop)->refusal.reason);
  if (can_gain && alone->stores)
    try_run(d, alone);
}

static void decide_on(decider *d, ld_verdict *verdict) {
  ld_job *job = d->job;
  ld_ir_loop *loop = verdict->loop, *parent = ld_ir_loop_parent(loop);
  LLVMBasicBlockRef header = ld_ir_loop_header(loop);
  const ld_verdict *sharing = parent ? ld_get(&d->shared, parent) : NULL;
  if (!sharing && !ld_get(&d->reordered, header))
    try_reordering(d, loop);
  ld_plan *plan = sharing ? NULL : plan_sharing(d, loop);
  if (plan && !plan->refusal.reason && inner_loops_are_better(d, plan))
    plan->refusal =
        (ld_refusal){.reason = LD_INNER_BETTER,
                     .obstacle = "it has few iterations, so the threads share the loops inside it"};
  if (plan && !plan->refusal.reason)
    LD_PUSH(&job->arena, job->changes, (ld_change){plan, NULL});
  if (!plan || !plan->refusal.reason)
    ld_put(&job->arena, &d->shared, loop, sharing ? sharing : verdict);

  const ld_plan *reordering = ld_get(&d->reordered, header);
  verdict->plan = reordering ? reordering : plan;
  verdict->within = sharing;
  for (const ld_verdict *outer = verdict; reordering && parent && outer-- != job->verdicts.items;)
    if (outer->loop == parent && ld_get(&d->reordered, ld_ir_loop_header(parent))) {
      verdict->plan = NULL;
      verdict->within = outer->plan ? outer : outer->within;
    }
}

void ld_decide(ld_job *job, const ld_options *options, bool for_emission) {
  ld_program *program = &job->program;
  ld_ir_target target = ld_target_of(program->analyses, job->function);
  decider d = {job,
               {options->force, options->disabled, target.vector_bytes, target.vector_registers,
                target.level_1_bytes ? target.level_1_bytes : DEFAULT_LEVEL_1,
                target.level_2_bytes ? target.level_2_bytes : DEFAULT_LEVEL_2},
               .for_emission = for_emission};
  LD_EACH (block, ld_order_of(program, job->function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(program, *block);
    if (loop)
      LD_PUSH(&job->arena, job->verdicts,
              (ld_verdict){ld_place_at(program, ld_ir_loop_location(loop)), .loop = loop});
  }
  LD_EACH (verdict, job->verdicts)
    decide_on(&d, verdict);
}
