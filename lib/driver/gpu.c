/* What the driver needs to know about kernels: where they are, and what to say of them. */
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
    verdict->gpu = ld_format(&job->arena, "or on the gpu, by the loops inside it%s%s",
                             own ? ", since " : "", own ? own->plan->refusal.obstacle : "");
  else if (own && !has_outer && !has_inner &&
           ((verdict->plan && !is_sequential) || own->plan->refusal.reason == LD_TARGET))
    verdict->gpu = ld_format(&job->arena, "stays on the CPU: %s", own->plan->refusal.obstacle);
}

void ld_give_gpu_verdicts(ld_job *job) {
  LD_EACH (verdict, job->verdicts)
    give_verdict(job, verdict);
}

static void add_after_callees(ld_arena *arena, LLVMValueRef function, ld_table *seen,
                              ld_values *order) {
  if (!function || ld_get(seen, function))
    return;
  ld_put(arena, seen, function, function);
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (call, block)
      add_after_callees(arena, ld_callee_of(call), seen, order);
  LD_PUSH(arena, *order, function);
}

ld_values ld_callees_first(ld_arena *arena, ld_values functions) {
  ld_table seen = {0}, is_wanted = {0};
  ld_values all = {0}, order = {0};
  LD_EACH (function, functions) {
    ld_put(arena, &is_wanted, *function, *function);
    add_after_callees(arena, *function, &seen, &all);
  }
  LD_EACH (function, all)
    if (ld_get(&is_wanted, *function))
      LD_PUSH(arena, order, *function);
  return order;
}

bool ld_meets_kernel(ld_job *job, ld_ir_loop *loop) {
  ld_blocks blocks = job->offloading ? ld_blocks_of(&job->program, loop) : (ld_blocks){0};
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (call, *block)
      if (ld_callee_of(call) && ld_get(job->offloading, ld_callee_of(call)))
        return true;
  LD_EACH (kernel, job->kernels)
    if (runs(kernel) &&
        (kernel->loop == loop || is_inside(kernel->loop, loop) || is_inside(loop, kernel->loop)))
      return true;
  return false;
}
