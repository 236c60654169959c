/* The runtime is linked into the user's program as bitcode. It uses no floating point, so that it
 * raises no flags, and calls the kernel directly where a program may define the libc name itself.
 */
#ifndef LD_RUNTIME_RUNTIME_H
#define LD_RUNTIME_RUNTIME_H

#include "runtime/abi.h"

/* What the runtime's threads are called, in ps and in a debugger too. */
#define LD_THREAD_NAME "loopdep"

/* pace.c: decides from measured times whether threads pay. */
int64_t ld_now(void);
/* The sequential time that `work` is expected to take. */
int64_t ld_predict(const ld_site *site, uint64_t work);
/* Is `remaining` time worth threads? The estimate rests on `sampled` nanoseconds of this call. */
bool ld_pays(int64_t remaining, int64_t sampled);
/* Is it time to run a whole call sequentially, so as to have something to compare with? */
bool ld_needs_timing(const ld_site *site, int64_t predicted);
void ld_note_rate(ld_site *site, uint64_t work, int64_t elapsed);
void ld_note_sequential(ld_site *site, uint64_t work, int64_t elapsed);
void ld_note_parallel(ld_site *site, int64_t expected, int64_t elapsed);
void ld_note_no_threads(ld_site *site);
void ld_forget_team(void);

/* team.c: borrows threads from libomp so that the program does not notice. */
typedef void ld_task(void *argument, int thread);
bool ld_team_is_taken(void);
/* Does the calling thread's stack have that many bytes left, and then some? */
bool ld_stack_has_room(uint64_t bytes);
/* Returns a number of threads. If it is above 1, ld_team_release must follow. */
int ld_team_acquire(uint64_t stack, bool forced);
/* Runs `task` on up to that many threads, the caller as thread 0. It keeps errno. */
void ld_team_run(int threads, ld_task *task, void *argument, bool start_together);
void ld_team_release(void);

/* census.c: the program's own threads, the caller left out. False if /proc cannot be read. */
bool ld_count_threads(int *alive, int *running);

/* reaper.c: call it on each thread before its first fork. */
bool ld_watch_thread(void);
void ld_reaper_after_fork(void);

#endif
