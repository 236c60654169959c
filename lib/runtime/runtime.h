/* The runtime is linked into the user's program as bitcode. It uses no floating point, so that it
 * raises no flags, and calls the kernel directly where a program may define the libc name itself.
 */
#ifndef LD_RUNTIME_RUNTIME_H
#define LD_RUNTIME_RUNTIME_H

#include "runtime/abi.h"
#include "runtime/stats.h"

/* What the runtime's threads are called, in ps and in a debugger too. */
#define LD_THREAD_NAME "loopdep"

enum { LD_CACHE_LINE = 64, LD_PAGE = 4096, LD_PARTIAL_BYTES = 256 * LD_MAX_RESULT_BYTES };

static inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }
static inline uint64_t round_up(uint64_t a, uint64_t b) { return divide_up(a, b) * b; }

/* value * part / whole, roughly, and without overflow. */
static inline int64_t scale(int64_t value, uint64_t part, uint64_t whole) {
  uint64_t product;
  if (!__builtin_mul_overflow((uint64_t)value, part, &product))
    return (int64_t)smaller(product / whole, INT64_MAX / 4);
  return __builtin_mul_overflow((uint64_t)value, part / whole + 1, &product)
             ? INT64_MAX / 4
             : (int64_t)smaller(product, INT64_MAX / 4);
}

/* stats.c */
static inline void ld_note(ld_course course) {
  if (__builtin_expect(ld_runtime_counts, 0))
    ld_runtime_note(course);
}

/* run.c: the blocks' results, for whoever holds the team. */
extern char ld_partials[LD_PARTIAL_BYTES];

/* memory.c: page-aligned memory that is not the program's. Its contents are arbitrary. */
typedef struct {
  char *start; /* NULL if there is none to be had. */
  uint64_t bytes;
} ld_region;

ld_region ld_take_memory(uint64_t bytes);
void ld_return_memory(ld_region region);

/* pace.c: decides from measured times whether threads pay. */
int64_t ld_now(void);
/* The sequential time that `work` is expected to take. */
int64_t ld_predict(const ld_site *site, uint64_t work);
/* Is `remaining` time worth threads? The estimate rests on `sampled` nanoseconds of this call. */
bool ld_pays(int64_t remaining, int64_t sampled);
/* Is it time to run a whole call sequentially, so as to have something to compare with? */
bool ld_needs_timing(const ld_site *site, int64_t predicted);
void ld_ask_for_timing(ld_site *site, uint32_t calls_later);
void ld_note_rate(ld_site *site, uint64_t work, int64_t elapsed);
void ld_note_sequential(ld_site *site, uint64_t work, int64_t elapsed);
void ld_note_parallel(ld_site *site, int64_t expected, int64_t elapsed);
/* For how long the loop should run alone, to make up for time that threads have lost. */
int64_t ld_penalty(ld_site *site, int64_t loss);
void ld_note_no_threads(ld_site *site);
void ld_forget_team(void);

/* team.c: borrows threads from libomp so that the program does not notice. */
typedef void ld_task(void *argument, int thread);
bool ld_team_is_taken(void);
/* Has the calling thread room for a second copy of a loop's local arrays? */
bool ld_stack_suffices(uint64_t bytes);
/* Those that the process could use when this was first called. */
uint64_t ld_count_processors(void);
/* Returns a number of threads. If it is above 1, ld_team_release must follow. */
int ld_team_acquire(const ld_call *call);
/* Runs `task` on up to that many threads, the caller as thread 0. It keeps errno. */
void ld_team_run(int threads, ld_task *task, void *argument, bool forced);
void ld_team_release(void);

/* census.c: the program's own threads, the caller left out. False if /proc cannot be read. */
bool ld_count_threads(int *alive, int *running);

/* reaper.c: call it on each thread before its first fork. */
bool ld_watch_thread(void);
void ld_reaper_after_fork(void);

#endif
