/* Offers a pipeline to each loop that has no other plan. */
#include "driver/driver.h"
#include "ir/checks.h"
#include "ir/nests.h"
#include "plan/pipeline/pipeline.h"

void ld_find_pipeline_candidates(ld_job *job) {
  ld_program *program = &job->program;
  LD_EACH (verdict, job->verdicts)
    if (verdict->plan && !ld_meets_kernel(job, verdict->loop) &&
        ld_may_be_pipeline(program, verdict->loop, verdict->plan, &job->planner.settings))
      LD_PUSH(&job->arena, job->pipelines,
              (ld_pipeline_candidate){verdict, ld_ir_loop_header(verdict->loop)});
  if (!job->pipelines.count)
    return;
  /* What stands for a hidden check is deleted, and another instruction may get its address. */
  LD_EACH_BLOCK (block, job->function) {
    const ld_check *check = ld_check_in(program, block);
    LD_EACH_INSTRUCTION (instruction, block)
      if (!LLVMIsATerminatorInst(instruction) && !(check && check->call == instruction))
        ld_put(&job->arena, &job->source, instruction, instruction);
  }
}

static ld_plan *plan_for(ld_job *job, const ld_pipeline_candidate *candidate) {
  ld_ir_loop *loop = ld_loop_headed_by(&job->program, candidate->header);
  return loop ? ld_plan_pipeline(&job->program, loop, candidate->verdict->plan, &job->source,
                                 &job->planner.settings)
              : NULL;
}

ld_plan *ld_try_pipeline(ld_job *job, const ld_pipeline_candidate *candidate) {
  ld_plan *plan = plan_for(job, candidate);
  if (plan)
    candidate->verdict->plan = plan;
  return plan;
}

/* The next candidate, if the two can be made one loop. */
static const ld_pipeline_candidate *split_off(ld_job *job, const ld_pipeline_candidate *outer) {
  ld_ir_loop *loop = ld_loop_headed_by(&job->program, outer->header),
             *inner = loop ? ld_loop_at_head(&job->program, loop) : NULL;
  const ld_pipeline_candidate *next = outer + 1;
  return inner && next < job->pipelines.items + job->pipelines.count &&
                 next->header == ld_ir_loop_header(inner)
             ? next
             : NULL;
}

ld_plan *ld_prepare_pipeline(ld_job *job, const ld_pipeline_candidate *candidate) {
  ld_program *program = &job->program;
  const ld_pipeline_candidate *inner = split_off(job, candidate);
  ld_plan *plan = ld_try_pipeline(job, candidate);
  if (plan || !inner || !plan_for(job, inner))
    return plan;
  ld_values added = ld_join_loops(program, ld_loop_headed_by(program, candidate->header),
                                  ld_loop_headed_by(program, inner->header));
  LD_EACH (each, added)
    ld_put(&job->arena, &job->source, *each, *each);
  plan = ld_try_pipeline(job, candidate);
  if (plan)
    inner->verdict->plan = plan;
  return plan;
}
