/* Chooses what to do with each loop, from the outside in.
 *
 * A run of loops that has a better order gets it. Whether or not it has, each outermost loop that
 * threads can share is shared: within a reordered run, that is what happens when the sizes or the
 * guard rule the new order out. */
#include "driver/driver.h"

#include "emit/emit.h"
#include "ir/names.h"
#include "ir/pragmas.h"
#include "model/lift.h"
#include "runtime/abi.h"

#include <string.h>

enum {
  /* A loop with fewer iterations cannot keep many threads busy, or even two evenly. */
  FEW_TRIPS = 8,

  DEFAULT_LEVEL_1 = 32 * 1024,
  DEFAULT_LEVEL_2 = 256 * 1024,
};

typedef struct {
  ld_place place;
  const ld_loop_profile *other; /* The first that the profile has of its function. */
} unmatched_loop;

typedef struct {
  ld_job *job;
  ld_settings settings;
  bool for_emission;
  ld_table plans, testers; /* For DOALL, by loop. */
  ld_table carried;        /* The other plan, or else that one again. */
  ld_table shared; /* The verdict on each loop that is shared, and on the one around each in it. */
  ld_table reordered; /* The plan for each block of a run. */
  ld_table in_order;  /* The loops for which no better order was found. */
  ld_table matched;   /* The loops of the profile that have been found. */
  LD_LIST(unmatched_loop) unmatched;
} decider;

static bool has_preheader(ld_ir_loop *loop) {
  LLVMBasicBlockRef entering = ld_ir_loop_entering(loop);
  LLVMValueRef entry = entering ? LLVMIsABranchInst(LLVMGetBasicBlockTerminator(entering)) : NULL;
  return entry && !LLVMIsConditional(entry);
}

static bool tests_at_end(ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  return latch && latch == ld_ir_loop_exiting(loop) &&
         LLVMIsABranchInst(LLVMGetBasicBlockTerminator(latch)) && has_preheader(loop);
}

static ld_refusal check_form(const decider *d, ld_ir_loop *loop, const ld_plan *plan) {
  bool resumes = plan->execution == LD_AS_SEARCH;
  LLVMBasicBlockRef exit = resumes ? ld_ir_loop_header(loop) : ld_ir_loop_exit(loop);
  if (resumes ? !has_preheader(loop)
              : !tests_at_end(loop) || ld_predecessors(&d->job->program, exit).count != 1 ||
                    (plan->pipelined && !tests_at_end(plan->pipelined->origin)))
    return (ld_refusal){.reason = LD_CONTROL_FLOW,
                        .obstacle = "its exit test cannot be moved to its end"};
  /* A cell has a scalar and a flag. */
  uint64_t bytes = 48 * (uint64_t)plan->cells.count;
  for (int at_exit = 0; at_exit < 2; at_exit++)
    LD_EACH_PHI (phi, at_exit ? exit : ld_ir_loop_header(loop)) {
      if (!at_exit && ld_scalar_for(plan->nest, phi)->kind != LD_REDUCTION)
        continue;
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
  if (ld_is_off_limits(loop) && !d->job->refusal.reason)
    return (ld_refusal){.reason = LD_REQUESTED,
                        .obstacle = "a pragma or an annotation asks to leave it alone"};
  /* What unrolling leaves over of a fallback has lost its mark. */
  bool is_done = ld_has_attribute(d->job->original, LD_CHANGED) &&
                 ld_ir_loop_is_marked(loop, "llvm.loop.unroll.disable");
  for (; loop; loop = ld_ir_loop_parent(loop))
    is_done |= ld_ir_loop_is_marked(loop, LD_DONE);
  if (is_done && !d->job->refusal.reason)
    return (ld_refusal){.reason = LD_ALREADY_DONE,
                        .obstacle = "it is the fallback of a loop that is already transformed"};
  return d->job->refusal;
}

static ld_plan *plan_doall(decider *d, ld_ir_loop *loop) {
  ld_job *job = d->job;
  ld_plan *plan = ld_get(&d->plans, loop);
  if (plan)
    return plan;
  plan = LD_NEW(&job->arena, ld_plan);
  plan->refusal = check_loop(d, loop);
  if (!plan->refusal.reason) {
    ld_start_task();
    ld_tester *tester = LD_NEW(&job->arena, ld_tester);
    *tester = (ld_tester){
        .nest = ld_lift_nest(&job->program, ld_blocks_of(&job->program, loop), LD_STOP_AT_HAZARD),
        .isl = job->isl};
    ld_put(&job->arena, &d->testers, loop, tester);
    plan = ld_plan_doall(tester, &d->settings);
    ld_nest *contiguous = plan->refusal.reason ? ld_lift_as_contiguous(tester->nest) : NULL;
    if (contiguous) {
      *tester = (ld_tester){.nest = contiguous, .isl = job->isl};
      plan = ld_plan_doall(tester, &d->settings);
    }
  }
  if (!plan->refusal.reason && d->for_emission)
    plan->refusal = check_form(d, loop, plan);
  ld_put(&job->arena, &d->plans, loop, plan);
  return plan;
}

/* The plan for the longest run that starts with the loop, or else for the loop alone. */
static ld_change plan_reordering(decider *d, ld_ir_loop *loop) {
  ld_job *job = d->job;
  ld_change change = {0};
  ld_runs runs = check_loop(d, loop).reason || !has_preheader(loop) || ld_get(&d->in_order, loop)
                     ? (ld_runs){0}
                     : ld_runs_from(&job->program, loop);
  for (int alone = runs.count == 1; alone < 2 && runs.count && !change.plan; alone++) {
    const ld_run *run = change.run = &runs.items[alone ? 0 : runs.count - 1];
    bool can_gain = run->loops > 1 || run->depth > 1 ||
                    (run->stores > 1 && plan_doall(d, loop)->refusal.reason);
    if (!can_gain || !run->stores)
      continue;
    ld_start_task();
    ld_nest *nest = ld_lift_nest(&job->program, run->blocks, LD_STOP_AT_HAZARD);
    ld_nest *contiguous = ld_lift_as_contiguous(nest);
    change.plan = ld_plan_reordering(contiguous ? contiguous : nest, job->isl, &d->settings);
  }
  if (!change.plan)
    ld_put(&job->arena, &d->in_order, loop, loop);
  return change;
}

/* Does the inner loop write from an offset that nothing but a clamp makes irregular? */
static bool sweeps_one_array(const ld_plan *plan, const ld_loop *inner) {
  LD_EACH (each, plan->inspected) {
    const ld_access *access = each->access;
    bool is_clamped = ld_contains(access->offset, LD_MAX) || ld_contains(access->offset, LD_MIN) ||
                      ld_contains(access->offset, LD_SELECT);
    if (access->writes && ld_encloses(inner, access->loop) && ld_is_invariant(access->base) &&
        is_clamped && ld_lower(plan->nest->algebra, access->offset, access->facts))
      return true;
  }
  return false;
}

static bool has_scratch(const ld_plan *plan) {
  LD_EACH (own, plan->privates)
    if (!own->operation)
      return plan->execution == LD_IN_BLOCKS;
  return false;
}

/* A better order for the innermost loops gains more than a few threads do. */
static bool changes_inner_order(const ld_plan *plan) {
  return plan->transformations & (LD_JAMMED | LD_INTERCHANGED);
}

/* Would the plan keep its inner loops from something better than it has to offer? */
static bool hides_better_plan(decider *d, const ld_plan *plan) {
  LD_EACH (each, plan->nest->loops) {
    const ld_loop *inner = *each;
    if (inner->depth != 2 || inner->in_callee)
      continue;
    /* Where all iterations of the outer loop go over the same data, it has little to offer. */
    bool is_narrow = inner == plan->pipelined || (plan->period && plan->period < FEW_TRIPS) ||
                     sweeps_one_array(plan, inner);
    if (is_narrow && !plan_doall(d, inner->origin)->refusal.reason)
      return true;
    const ld_plan *own = plan_reordering(d, inner->origin).plan;
    if (own && (has_scratch(plan) ? changes_inner_order(own)
                                  : own->strategies && own->transformations & LD_JAMMED))
      return true;
  }
  return false;
}

static void heed(decider *d, ld_plan *refused, ld_advice advice) {
  ld_arena *arena = &d->job->arena;
  if (advice.used) {
    ld_put(arena, &d->matched, advice.used, advice.used);
    if (!advice.judgement.pays) {
      refused->refusal.reason = LD_UNPROMISING;
      refused->refusal.obstacle = ld_format(arena, "%s; speculation would not pay (%s)",
                                            refused->refusal.obstacle, advice.judgement.reasons);
    }
  }
  if (advice.other)
    LD_PUSH(arena, d->unmatched, (unmatched_loop){refused->nest->place, advice.other});
}

/* A loop that just did not run is not in the profile either. It has changed if the profile has a
 * loop of its function that nothing matches. */
static void find_outdated(decider *d, const char *path) {
  const ld_profile *profile = d->settings.profile;
  LD_EACH (loop, d->unmatched) {
    bool has_orphan = false;
    for (const ld_loop_profile *other = loop->other;
         other != profile->loops.items + profile->loops.count &&
         !strcmp(other->symbol, loop->other->symbol) && !strcmp(other->unit, loop->other->unit);
         other++)
      has_orphan |= !ld_get(&d->matched, other);
    if (has_orphan)
      LD_PUSH(
          &d->job->arena, d->job->warnings,
          (ld_notice){loop->place,
                      ld_format(&d->job->arena,
                                "a loop in '%s' is not as it was when '%s' was made, and is not "
                                "speculated; profile it again, with the same optimization flags",
                                ld_function_name(&d->job->program, d->job->original), path)});
  }
}

/* NULL unless DOALL is refused and there is another way. */
static ld_plan *plan_carried(decider *d, ld_ir_loop *loop) {
  ld_plan *doall = plan_doall(d, loop), *plan = ld_get(&d->carried, loop);
  ld_tester *tester = ld_get(&d->testers, loop);
  ld_advice advice = {0};
  ld_start_task();
  if (!plan && doall->refusal.reason && tester && has_preheader(loop) && ld_ir_loop_latch(loop) &&
      (tester->nest->exits_early || tests_at_end(loop)))
    plan = ld_plan_carried(tester, &d->settings, doall->refusal.reason, &advice);
  heed(d, doall, advice);
  if (!plan || (plan != doall && (check_form(d, loop, plan).reason || hides_better_plan(d, plan))))
    plan = doall;
  ld_put(&d->job->arena, &d->carried, loop, plan);
  return plan == doall ? NULL : plan;
}

static ld_plan *plan_sharing(decider *d, ld_ir_loop *loop) {
  ld_plan *plan = ld_get(&d->reordered, ld_ir_loop_header(loop)) ? NULL : plan_carried(d, loop);
  return plan ? plan : plan_doall(d, loop);
}

/* An order that has to respect the reuse of scratch storage loses to copies of it. */
static bool is_better_privatized(decider *d, ld_ir_loop *loop, ld_change change) {
  if (change.run->loops > 1 || changes_inner_order(change.plan))
    return false;
  const ld_plan *plan = plan_carried(d, loop);
  return plan && has_scratch(plan);
}

static bool inner_loops_are_better(decider *d, const ld_plan *plan) {
  const ld_loop *root = plan->nest->loops.items[0];
  bool better = false;
  if (root->counter->range.high + 1 >= FEW_TRIPS)
    return false;
  LD_EACH (inner, plan->nest->loops) {
    if ((*inner)->parent != root || (*inner)->in_callee)
      continue;
    ld_reason reason = plan_doall(d, (*inner)->origin)->refusal.reason;
    if ((reason && reason != LD_ALREADY_DONE) || (*inner)->counter->range.high < FEW_TRIPS)
      return false;
    better = true;
  }
  return better;
}

static void try_reordering(decider *d, ld_ir_loop *loop) {
  ld_job *job = d->job;
  ld_change change = plan_reordering(d, loop);
  if (!change.plan || is_better_privatized(d, loop, change))
    return;
  LD_PUSH(&job->arena, job->changes, change);
  LD_EACH (block, change.run->blocks) {
    ld_put(&job->arena, &d->reordered, *block, change.plan);
    ld_put(&job->arena, &job->program.bypassed, *block, change.run);
  }
}

static void decide_on(decider *d, ld_verdict *verdict) {
  ld_job *job = d->job;
  ld_ir_loop *loop = verdict->loop, *parent = ld_ir_loop_parent(loop);
  LLVMBasicBlockRef header = ld_ir_loop_header(loop);
  const ld_verdict *sharing = parent ? ld_get(&d->shared, parent) : NULL;
  if (!parent)
    ld_set_budget(LD_NEST_BUDGET);
  if (!sharing && !ld_get(&d->reordered, header))
    try_reordering(d, loop);
  ld_plan *plan = sharing ? NULL : plan_sharing(d, loop);
  if (plan && !plan->refusal.reason && inner_loops_are_better(d, plan))
    plan->refusal =
        (ld_refusal){.reason = LD_INNER_BETTER,
                     .obstacle = "it has few iterations, so the threads share the loops inside it"};
  if (plan && !plan->refusal.reason)
    LD_PUSH(&job->arena, job->changes, (ld_change){plan, NULL});
  if (!plan || (!plan->refusal.reason && plan->execution != LD_PROFILED))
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

/* The reasons from LD_TOO_SMALL on do not contradict the author. */
static void check_vouching(decider *d, const ld_verdict *verdict) {
  const ld_plan *doall =
      ld_is_vouched_for(verdict->loop) && verdict->plan ? plan_doall(d, verdict->loop) : NULL;
  ld_reason reason = doall ? doall->refusal.reason : LD_OK;
  if (!reason || (reason >= LD_TOO_SMALL && reason != LD_TOO_COMPLEX))
    return;
  const char *outcome = verdict->plan->refusal.reason ? "left sequential" : "not treated so";
  LD_PUSH(&d->job->arena, d->job->warnings,
          (ld_notice){verdict->place,
                      ld_format(&d->job->arena, "a loop is marked as independent, but is %s: %s",
                                outcome, doall->refusal.obstacle)});
}

/* Threads would hide dependences from the profile, so nothing else is done. */
static void only_instrument(ld_job *job) {
  int kept = 0;
  LD_EACH (change, job->changes)
    if (change->plan->execution == LD_PROFILED)
      job->changes.items[kept++] = *change;
  job->changes.count = kept;
  LD_EACH (verdict, job->verdicts)
    if (verdict->plan && !verdict->plan->refusal.reason) {
      ld_plan *plan = LD_NEW(&job->arena, ld_plan);
      plan->refusal = (ld_refusal){.reason = LD_PROFILING,
                                   .obstacle = verdict->plan->execution == LD_PROFILED
                                                   ? "it is instrumented for a profile"
                                                   : "this build only makes a profile"};
      verdict->plan = plan;
    }
}

void ld_decide(ld_job *job, const ld_options *options, bool for_emission) {
  ld_program *program = &job->program;
  ld_ir_target target = ld_target_of(program->analyses, job->function);
  decider d = {job,
               {options->force, options->disabled, target.vector_bytes, target.vector_registers,
                target.level_1_bytes ? target.level_1_bytes : DEFAULT_LEVEL_1,
                target.level_2_bytes ? target.level_2_bytes : DEFAULT_LEVEL_2, options->instruments,
                options->always_speculates, .link_follows = options->phase == LD_BEFORE_LINK,
                .profile = job->profile},
               .for_emission = for_emission};
  d.settings.buffer_bytes =
      options->buffer_kib ? (int64_t)options->buffer_kib * 1024 : d.settings.level_2_bytes;
  LD_EACH (block, ld_order_of(program, job->function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(program, *block);
    if (loop)
      LD_PUSH(&job->arena, job->verdicts,
              (ld_verdict){ld_place_at(program, ld_ir_loop_location(loop)), .loop = loop});
  }
  LD_EACH (verdict, job->verdicts)
    decide_on(&d, verdict);
  LD_EACH (verdict, job->verdicts)
    check_vouching(&d, verdict);
  ld_lift_limit();
  find_outdated(&d, options->profile_path);
  if (options->instruments)
    only_instrument(job);
}
