/* Gives each loop's verdict what has become of it on the GPU. */
#include "driver/driver.h"

static bool runs(const ld_kernel *kernel) { return !kernel->plan->refusal.reason; }

static bool is_inside(ld_ir_loop *inner, ld_ir_loop *outer) {
  return inner != outer && ld_ir_loop_contains(outer, ld_ir_loop_header(inner));
}

static void give_verdict(ld_job *job, ld_verdict *verdict) {
  const ld_kernel *own = NULL;
  bool has_inner = false, has_outer = false;
  LD_EACH (kernel, job->kernels) {
    own = kernel->loop == verdict->loop ? kernel : own;
    has_inner |= runs(kernel) && is_inside(kernel->loop, verdict->loop);
    has_outer |= runs(kernel) && is_inside(verdict->loop, kernel->loop);
  }
  bool is_sequential = verdict->plan && verdict->plan->refusal.reason;
  verdict->gpu = NULL;
  verdict->has_kernel = own && runs(own);
  if (verdict->has_kernel)
    verdict->gpu = ld_format(&job->arena, "gpu (%s)", own->mapping ? own->mapping : "a kernel");
  else if (has_inner && !is_sequential)
    verdict->gpu = "or on the gpu, by the loops inside it";
  else if (own && !has_outer && !has_inner &&
           (!is_sequential || own->plan->refusal.reason == LD_TARGET))
    verdict->gpu = ld_format(&job->arena, "stays on the CPU: %s", own->plan->refusal.obstacle);
}

void ld_give_gpu_verdicts(ld_job *job) {
  LD_EACH (verdict, job->verdicts)
    give_verdict(job, verdict);
}

bool ld_meets_kernel(const ld_job *job, ld_ir_loop *loop) {
  LD_EACH (kernel, job->kernels)
    if (runs(kernel) &&
        (kernel->loop == loop || is_inside(kernel->loop, loop) || is_inside(loop, kernel->loop)))
      return true;
  return false;
}
