/* Offers a pipeline to each loop that has no other plan. */
#include "driver/driver.h"
#include "ir/checks.h"
#include "plan/pipeline/pipeline.h"

void ld_find_pipeline_candidates(ld_job *job) {
  ld_program *program = &job->program;
  LD_EACH (verdict, job->verdicts)
    if (verdict->plan &&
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

ld_plan *ld_try_pipeline(ld_job *job, const ld_pipeline_candidate *candidate) {
  ld_ir_loop *loop = ld_loop_headed_by(&job->program, candidate->header);
  ld_plan *plan = loop ? ld_plan_pipeline(&job->program, loop, candidate->verdict->plan,
                                          &job->source, &job->planner.settings)
                       : NULL;
  if (plan)
    candidate->verdict->plan = plan;
  return plan;
}
