/* Chunks that run ahead of a side exit may fault, or never end. While they run, the runtime catches
 * faults, and a chunk that has failed interrupts those after it. The program has no other thread
 * then, and its own signals wait, so it cannot notice. */
#ifndef LD_RUNTIME_FAULTS_H
#define LD_RUNTIME_FAULTS_H

#include "runtime/abi.h"
#include "runtime/system.h"

#include <setjmp.h>
#include <signal.h>

typedef struct {
  void *_Atomic thread;
  int id;
  _Atomic uint64_t chunk; /* Plus 1, while `back` may be jumped to; else 0. */
  _Atomic int interruption;
  _Atomic bool is_shielded;
  ld_signals mask;
  stack_t other_stack;
  jmp_buf back;
} ld_runner;

/* For the thread that holds the team. `runners` are zeros, `stride` bytes apart. Chunks from
 * `*valid` on are not needed. */
void ld_catch_faults(ld_runner *runners, uint64_t stride, int count, const _Atomic uint64_t *valid);
/* Between those two: from that time on, no chunk is needed, and all are interrupted. */
void ld_set_deadline(int64_t time);
bool ld_is_overdue(void);
void ld_stop_catching(void);
/* Has the program a handler for memory faults? Not between the calls above. */
bool ld_handles_faults(void);
/* Might a store to those bytes harm the pool, or what catches faults? */
bool ld_hits_runtime(uintptr_t low, uintptr_t high);

/* For each thread. It takes signals on `stack`, unless that is NULL. */
void ld_start_running(ld_runner *own, char *stack, uint64_t bytes);
/* Runs `action` as that chunk of the worker's runner. False if it has left, faulted or been
 * interrupted. */
bool ld_attempt(ld_worker *worker, uint64_t chunk, void (*action)(ld_worker *worker));
/* Returns once no thread is in a chunk that is not needed. */
void ld_interrupt_needless(void);
void ld_end_running(ld_runner *own, bool has_stack);

#endif
