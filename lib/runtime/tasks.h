/* The one batch of a pipeline's tasks that a process has at a time. */
#ifndef LD_RUNTIME_TASKS_H
#define LD_RUNTIME_TASKS_H

#include "runtime/pipeline.h"
#include "runtime/runtime.h"

typedef struct {
  const ld_pipeline *pipeline;
  void *context;
  uint64_t iterations; /* At most so many. It becomes the number that the tasks are for. */
  int threads;
  int64_t patience; /* Nanoseconds, after which all that still runs is given up. */
} ld_task_request;

/* For the thread that holds the team. Returns the batch's number, or 0 if there is no memory. An
 * earlier batch is lost. */
uint64_t ld_run_tasks(ld_task_request *request);

/* Iterations are counted from the start of the batch. It fills in `outputs` if it uses the task,
 * and `time` if that was right. */
ld_fate ld_take_task(uint64_t batch, uint64_t iteration, const void *inputs, void *outputs,
                     int64_t *time);
void ld_drop_tasks(uint64_t batch);

#endif
