#include "runtime/producer.h"

#include "runtime/faults.h"

#include <string.h>

bool ld_runtime_next_iteration(ld_worker *worker) {
  ld_producer *p = producer_of(worker);
  return p->iterations++ < p->most_iterations && p->count < LD_MOST_TASKS;
}

__attribute__((noinline)) bool ld_runtime_add_task(ld_worker *worker, const void *inputs) {
  ld_producer *p = producer_of(worker);
  ld_pipeline_task task = {.iteration = p->iterations - 1};
  void *kept = ld_take_room(&p->room, p->input_bytes, 0);
  ld_join_ranges(&p->changed);
  if ((worker->lacks_room =
           !kept || !ld_copy_ranges(&p->changed, (ld_pieces){0}, &p->room, true, &task.produced)))
    return false;
  task.inputs = memcpy(kept, inputs, p->input_bytes);
  p->changed.count = 0;
  p->tasks[p->count] = task;
  /* An interruption may end the producer at any instruction. */
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  p->count++;
  return true;
}

bool ld_can_undo(ld_producer *p, uintptr_t low, uintptr_t high) {
  return low < high && (high <= p->forbidden.low || low >= p->forbidden.high) &&
         !ld_hits_runtime(low, high) && ld_runtime_remember(&p->worker, low, high, true, 0);
}

__attribute__((noinline)) bool ld_runtime_alter(ld_worker *worker, uintptr_t low, uintptr_t high) {
  ld_producer *p = producer_of(worker);
  return low == high || (low < high && ld_runtime_owns(worker, low, high)) ||
         (ld_can_undo(p, low, high) && ld_add_range(&p->changed, (ld_byte_range){low, high}));
}

__attribute__((noinline)) bool ld_runtime_alter_text(ld_worker *worker, char *to, uint64_t bytes,
                                                     const char *text) {
  return !to ||
         ld_runtime_alter(worker, (uintptr_t)to, (uintptr_t)to + bytes + (text ? strlen(text) : 0));
}

char *ld_runtime_next_token(ld_worker *worker, char *text, const char *delimiters, char **place) {
  char **own = place ? place : &producer_of(worker)->token, *start = text ? text : *own;
  char *end = start + strspn(start, delimiters);
  end += strcspn(end, delimiters);
  if (!ld_runtime_alter_text(worker, (char *)place, sizeof *place, NULL) ||
      !ld_runtime_alter_text(worker, end, *end != 0, NULL))
    ld_runtime_leave(worker);
  return strtok_r(text, delimiters, own);
}
