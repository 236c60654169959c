/* Has the planner choose, and gives each loop the verdict that follows from the plan tree. */
#include "driver/driver.h"
#include "ir/names.h"
#include "ir/pragmas.h"
#include "model/hints.h"

#include <string.h>

enum { DEFAULT_LEVEL_1 = 32 * 1024, DEFAULT_LEVEL_2 = 256 * 1024 };

static ld_settings settings_for(const ld_job *job, const ld_options *options, bool for_emission) {
  ld_ir_target target = ld_target_of(job->program.analyses, job->function);
  ld_machine machine = {target.vector_bytes, target.vector_registers,
                        target.level_1_bytes ? target.level_1_bytes : DEFAULT_LEVEL_1,
                        target.level_2_bytes ? target.level_2_bytes : DEFAULT_LEVEL_2};
  return (ld_settings){.force = options->force,
                       .disabled = options->disabled,
                       .machine = machine,
                       .instruments = options->instruments,
                       .always_speculates = options->always_speculates,
                       .link_follows = options->phase == LD_BEFORE_LINK,
                       .for_emission = for_emission,
                       .buffer_bytes = options->buffer_kib ? (int64_t)options->buffer_kib * 1024
                                                           : machine.level_2_bytes,
                       .profile = job->profile};
}

/* For each loop's header, the first version that replaces it. */
static ld_table versions_by_header(ld_job *job) {
  ld_table found = {0};
  ld_versions versions = {0};
  ld_list_versions(&job->arena, job->tree, &versions);
  LD_EACH (version, versions) {
    const ld_plan *plan = (*version)->plan;
    LLVMBasicBlockRef header = ld_ir_loop_header(plan->nest->loops.items[0]->origin);
    ld_blocks blocks = plan->run ? plan->run->blocks : (ld_blocks){&header, 1, 1};
    LD_EACH (block, blocks)
      if (!ld_get(&found, *block))
        ld_put(&job->arena, &found, *block, *version);
  }
  return found;
}

/* Its own plan has lost to those of the loops inside it. */
static const ld_plan *refusal_for(ld_job *job, ld_ir_loop *loop) {
  const ld_plan *own = ld_candidates_for(&job->planner, loop)->independent;
  if (own->refusal.reason)
    return own;
  ld_plan *plan = ld_copy_plan(own);
  plan->refusal = (ld_refusal){
      .reason = LD_INNER_BETTER,
      .obstacle = ld_scales(own->time)
                      ? "the loops inside it gain more from a new order"
                      : "it has few iterations, so the threads share the loops inside it"};
  return plan;
}

static void give_verdicts(ld_job *job) {
  ld_table versions = versions_by_header(job), covering = {0};
  LD_EACH (verdict, job->verdicts) {
    ld_ir_loop *loop = verdict->loop, *parent = ld_ir_loop_parent(loop);
    const ld_step *version = ld_get(&versions, ld_ir_loop_header(loop));
    const ld_verdict *outer = parent ? ld_get(&covering, parent) : NULL;
    if (outer && (!version || version->is_fallback || version->plan == outer->plan)) {
      verdict->within = outer;
      verdict->fallback = version && version->is_fallback ? version->plan : NULL;
    } else {
      verdict->plan = version ? version->plan : refusal_for(job, loop);
      outer = version && version->plan->strategy != &ld_profiling_strategy ? verdict : NULL;
    }
    ld_put(&job->arena, &covering, loop, outer);
  }
}

/* A loop that just did not run is not in the profile either. It has changed if the profile has a
 * loop of its function that nothing matches. */
static void find_outdated(ld_job *job, const char *path) {
  const ld_profile *profile = job->profile;
  ld_table matched = {0};
  LD_EACH (verdict, job->verdicts) {
    const ld_candidates *found = ld_get(&job->planner.known, verdict->loop);
    if (found && found->advice.used)
      ld_put(&job->arena, &matched, found->advice.used, found);
  }
  LD_EACH (verdict, job->verdicts) {
    const ld_candidates *found = verdict->plan ? ld_get(&job->planner.known, verdict->loop) : NULL;
    const ld_loop_profile *first = found ? found->advice.other : NULL;
    bool has_orphan = false;
    for (const ld_loop_profile *other = first;
         other && other != profile->loops.items + profile->loops.count &&
         !strcmp(other->symbol, first->symbol) && !strcmp(other->unit, first->unit);
         other++)
      has_orphan |= !ld_get(&matched, other);
    if (has_orphan)
      LD_PUSH(
          &job->arena, job->warnings,
          (ld_notice){verdict->place,
                      ld_format(&job->arena,
                                "a loop in '%s' is not as it was when '%s' was made, and is not "
                                "speculated; profile it again, with the same optimization flags",
                                ld_function_name(&job->program, job->original), path)});
  }
}

/* The reasons from LD_TOO_SMALL on do not contradict the author. */
static void check_vouching(ld_job *job, const ld_verdict *verdict) {
  if (!ld_is_vouched_for(verdict->loop) || !verdict->plan)
    return;
  ld_refusal refusal = ld_candidates_for(&job->planner, verdict->loop)->independent->refusal;
  if (!refusal.reason || (refusal.reason >= LD_TOO_SMALL && refusal.reason != LD_TOO_COMPLEX))
    return;
  const char *outcome = verdict->plan->refusal.reason ? "left sequential" : "not treated so";
  LD_PUSH(&job->arena, job->warnings,
          (ld_notice){verdict->place,
                      ld_format(&job->arena, "a loop is marked as independent, but is %s: %s",
                                outcome, refusal.obstacle)});
}

/* Threads would hide dependences from the profile, so nothing else is done. */
static void only_instrument(ld_job *job) {
  ld_versions versions = {0};
  ld_list_versions(&job->arena, job->tree, &versions);
  LD_EACH (version, versions)
    if ((*version)->plan->strategy != &ld_profiling_strategy)
      (*version)->plan->refusal =
          (ld_refusal){.reason = LD_PROFILING, .obstacle = "this build only makes a profile"};
  LD_EACH (verdict, job->verdicts)
    if (verdict->plan && !verdict->plan->refusal.reason) {
      ld_plan *plan = LD_NEW(&job->arena, ld_plan);
      plan->refusal =
          (ld_refusal){.reason = LD_PROFILING, .obstacle = "it is instrumented for a profile"};
      verdict->plan = plan;
    }
}

/* Can one run of the function, or one iteration of the loop around them, get to both? */
static bool leads_to(ld_program *program, ld_ir_loop *from, ld_ir_loop *to) {
  LLVMBasicBlockRef start = ld_ir_loop_header(from);
  ld_table reached = {0};
  ld_put(program->arena, &reached, start, start);
  LD_EACH (block, ld_order_of(program, LLVMGetBasicBlockParent(start))->blocks) {
    ld_blocks before = ld_predecessors(program, *block);
    LD_EACH (each, before)
      if (ld_get(&reached, *each))
        ld_put(program->arena, &reached, *block, *block);
  }
  return ld_get(&reached, ld_ir_loop_header(to));
}

static int instructions_in(ld_program *program, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  int count = 0;
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      count++;
  return count;
}

/* Verdicts come in the order of the loop tree. */
static bool has_inner_loops(const ld_job *job, const ld_verdict *verdict) {
  return verdict + 1 < job->verdicts.items + job->verdicts.count &&
         ld_ir_loop_parent(verdict[1].loop) == verdict->loop;
}

/* Unswitching on the trip count of an inner loop leaves such a copy. */
static bool is_idle(ld_job *job, const ld_verdict *verdict) {
  ld_program *program = &job->program;
  if (!verdict->place.location || has_inner_loops(job, verdict))
    return false;
  LD_EACH (other, job->verdicts)
    if (ld_is_same_place(other->place, verdict->place) && has_inner_loops(job, other) &&
        2 * instructions_in(program, verdict->loop) < instructions_in(program, other->loop) &&
        !leads_to(program, other->loop, verdict->loop) &&
        !leads_to(program, verdict->loop, other->loop))
      return true;
  return false;
}

static void describe(ld_job *job, ld_verdict *verdict) {
  verdict->function = ld_written_in(&job->program, verdict->place);
  verdict->is_idle = is_idle(job, verdict);
  const ld_candidates *found = ld_get(&job->planner.known, verdict->loop);
  if (found && found->graph && verdict->plan == found->independent && verdict->plan->refusal.reason)
    ld_find_remedy(found->graph, &found->independent->refusal);
}

void ld_decide(ld_job *job, const ld_options *options, bool for_emission) {
  ld_program *program = &job->program;
  program->names_counters = for_emission && program->describe;
  job->planner = (ld_planner){program, job->isl, settings_for(job, options, for_emission),
                              .refusal = job->refusal,
                              .short_sums = ld_find_short_sums(program, job->function)};
  job->tree = ld_select_plans(&job->planner, job->function);
  LD_EACH (block, ld_order_of(program, job->function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(program, *block);
    if (loop)
      LD_PUSH(&job->arena, job->verdicts,
              (ld_verdict){ld_place_at(program, ld_ir_loop_location(loop)), .loop = loop});
  }
  give_verdicts(job);
  LD_EACH (verdict, job->verdicts)
    check_vouching(job, verdict);
  if (options->gpu && !options->instruments && options->phase != LD_AT_LINK)
    job->kernels = ld_select_kernels(&job->planner, job->function, job->tree);
  ld_give_gpu_verdicts(job);
  ld_lift_limit();
  LD_EACH (verdict, job->verdicts)
    if (program->describe)
      describe(job, verdict);
  find_outdated(job, options->profile_path);
  if (options->instruments)
    only_instrument(job);
  ld_find_pipeline_candidates(job);
  if (!for_emission)
    LD_EACH (candidate, job->pipelines)
      ld_try_pipeline(job, candidate);
}
