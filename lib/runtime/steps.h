/* Jobs for a team, and their steps within a region, where the workers wait for the next job by
 * themselves. All but ld_do_job and ld_serve_steps are for whoever holds the team. */
#ifndef LD_RUNTIME_STEPS_H
#define LD_RUNTIME_STEPS_H

#include "runtime/floating.h"
#include "runtime/runtime.h"

typedef struct {
  ld_task *task;
  void *argument;
  const void *context; /* The task will read it. */
  ld_floating_state floating;
} ld_job;

/* Returns the floating-point flags that it has newly raised. */
uint64_t ld_do_job(const ld_job *job, int thread);

/* Before the workers start to serve. */
void ld_open_steps(void);
/* For each worker. It returns after ld_close_steps. */
void ld_serve_steps(int thread);
/* Has the first `threads` do the job, the caller as thread 0. Returns the flags of all. */
uint64_t ld_run_step(const ld_job *job, int threads);
void ld_close_steps(void);

#endif
