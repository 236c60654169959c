/* What generated code, the runtime and the reader of LOOPDEP_STATS agree on. */
#ifndef LD_RUNTIME_STATS_H
#define LD_RUNTIME_STATS_H

#include <stdbool.h>
#include <stdint.h>

/* What became of one execution of a loop. Where several apply, the last counts. */
typedef enum {
  LD_WAS_SMALL,
  LD_WAS_SEQUENTIAL,
  LD_WAS_REORDERED,
  LD_WAS_SHORT,
  LD_HAD_NO_THREADS,
  LD_COULD_NOT_START,
  LD_WAS_LIMITED,
  LD_WAS_IN_HANDLER,
  LD_HAD_OWN_MALLOC,
  LD_HAD_LARGE_TLS,
  LD_HAD_FAULT_HANDLER,
  LD_WAS_FILTERED,
  LD_HAD_NO_LIBOMP,
  LD_BACKED_OFF,
  LD_TIMED_ORIGINAL,
  LD_LOST_RACE,
  LD_HAD_NO_MEMORY,
  LD_STAYED_ON_CPU,
  LD_FAILED_GUARD,
  LD_HAD_TRAPS,
  LD_WAS_PARALLEL,
  LD_FAILED_CHECK,
  LD_WAS_ON_GPU,
  LD_OUTCOMES,
} ld_outcome;

/* What became of work that was done ahead: a task of a pipeline, or a speculative iteration. */
typedef enum { LD_WAS_USED, LD_WAS_MISPREDICTED, LD_WAS_STALE, LD_WAS_GIVEN_UP, LD_FATES } ld_fate;

/* What all the teams have cost. LD_THREADS_USED is summed over forks and steps. */
typedef enum { LD_FORKS, LD_STEPS, LD_THREADS_USED, LD_BYTES_MAPPED, LD_EXPENSES } ld_expense;

extern _Atomic uint64_t ld_expenses[LD_EXPENSES];

/* A line starts with this, the loop's name and ": ". */
#define LD_STATS_PREFIX "loopdep: "
/* The name: file, line, function and plan. Without debug locations, the first two are left out. */
#define LD_STATS_PLACE "%s:%u: "
#define LD_STATS_NAME "in %s (%s)"
/* Once a sequential loop has been timed, each line gets these, and one more gives the run's time.
 */
#define LD_STATS_SELF "; self "
#define LD_STATS_TRIPS " iterations"
#define LD_STATS_UNTIMED " untimed"
#define LD_STATS_RUN "loopdep run: "
#define LD_STATS_PROCESS " ms in process "

/* A sequential loop has no race, so its lap counts its iterations, in this unit. */
enum { LD_LAP_PER_TRIP = 256 };

/* One for each loop. All fields have 8 bytes, and all but the name are zeros at first. */
typedef struct ld_record {
  const char *name;
  struct ld_record *next;
  const char *_Atomic clause;  /* Of the guard, that failed last. */
  const char *_Atomic refusal; /* Why it last stayed on the CPU. */
  _Atomic uint64_t calls, time, time_alone, counts[LD_OUTCOMES], fates[LD_FATES];
  _Atomic int64_t self, self_alone; /* The times, less those of the loops that ran inside. */
  _Atomic uint64_t trips, untimed;  /* Of a sequential loop. */
} ld_record;

/* Generated code tests this before it calls the next two. */
extern bool ld_runtime_counts;
#ifdef __clang__
__attribute__((preserve_most)) void ld_runtime_enter(ld_record *record);
__attribute__((preserve_most)) void ld_runtime_enter_sequential(ld_record *record);
/* Ends an execution. `race` is NULL for a loop that has none. */
struct ld_race;
__attribute__((preserve_most)) void ld_runtime_finish(ld_record *record, struct ld_race *race,
                                                      uint64_t lap);
#endif
void ld_runtime_note(uint64_t outcome);
void ld_note_fate(ld_fate fate, uint64_t count);
/* The caller is about to join a team. Returns the time. */
int64_t ld_start_shared(void);
/* It has spent that time there. */
void ld_note_shared(int64_t time);
/* After threads have run a part of the guard, which says nothing of the loop. */
void ld_forget_outcome(void);
/* The clause is the text that starts `failure` - 1 bytes into `clauses`. */
void ld_runtime_note_failure(const char *clauses, uint64_t failure);
/* The first is for the loops around too. */
void ld_note_on_gpu(void);
void ld_note_on_cpu(const char *refusal);
void ld_leave_loop(ld_record *record, uint64_t trips);

#endif
