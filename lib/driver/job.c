#include "driver/driver.h"

#include "deps/quota.h"
#include "ir/names.h"

void ld_start_job(ld_job *job, ld_analyses *analyses, LLVMValueRef function, bool describe) {
  job->function = function;
  job->isl = ld_isl_context();
  if (!job->module) {
    job->module = LD_NEW(&job->arena, ld_module);
    job->module->arena = &job->arena;
  }
  job->program = (ld_program){.arena = &job->arena,
                              .module = job->module,
                              .analyses = analyses,
                              .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)),
                              .original = job->original,
                              .describe = describe};
}

void ld_end_job(ld_job *job) {
  ld_isl_release(job->isl);
  ld_arena_release(&job->arena);
}

ld_listing *ld_analyze(ld_job *job) {
  ld_listing *listing = ld_list_function(&job->planner, job->function);
  listing->name = ld_function_name(&job->program, job->original);
  listing->symbol = ld_ir_name(job->original);

  ld_list_edges(listing);
  LD_EACH (verdict, job->verdicts)
    if (verdict->plan && verdict->plan->refusal.reason)
      verdict->obstacles = ld_list_obstacles(&job->arena, verdict->plan, &job->planner.settings);
  ld_lift_limit();
  ld_classify_components(listing);
  return listing;
}
