#include "driver/driver.h"

#include "deps/quota.h"
#include "deps/statements.h"
#include "ir/names.h"

void ld_start_job(ld_job *job, ld_analyses *analyses, LLVMValueRef function, bool describe) {
  job->function = function;
  job->isl = ld_isl_context();
  job->program = (ld_program){.arena = &job->arena,
                              .analyses = analyses,
                              .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)),
                              .original = job->original,
                              .describe = describe};
}

void ld_end_job(ld_job *job) {
  ld_isl_release(job->isl);
  ld_arena_release(&job->arena);
}

ld_graph *ld_analyze(ld_job *job) {
  ld_graph *graph = ld_lift_function(&job->program, job->function);
  graph->name = ld_function_name(&job->program, job->original);
  graph->symbol = ld_ir_name(job->original);

  ld_find_memory_dependences(graph, job->isl);
  ld_lift_limit();
  ld_find_components(graph);
  return graph;
}
