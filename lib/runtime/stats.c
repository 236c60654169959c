/* LOOPDEP_STATS: counts what becomes of each execution of each loop, and prints that at exit. */
#include "runtime/output.h"
#include "runtime/runtime.h"
#include "runtime/system.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sequential loops leave room for the transformed ones inside them. */
enum { DEEPEST = 16, DEEPEST_SEQUENTIAL = 12 };

static const char OUTCOME_NAMES[LD_OUTCOMES][sizeof "paused after a loss"] = {
    [LD_WAS_SMALL] = "too small",
    [LD_WAS_SEQUENTIAL] = "sequential",
    [LD_WAS_REORDERED] = "reordered",
    [LD_WAS_SHORT] = "too short",
    [LD_HAD_NO_THREADS] = "no free threads",
    [LD_COULD_NOT_START] = "no threads allowed",
    [LD_WAS_LIMITED] = "resource limit",
    [LD_WAS_IN_HANDLER] = "in a handler",
    [LD_HAD_OWN_MALLOC] = "own malloc",
    [LD_HAD_LARGE_TLS] = "large TLS",
    [LD_HAD_FAULT_HANDLER] = "fault handler",
    [LD_WAS_FILTERED] = "seccomp filter",
    [LD_HAD_NO_LIBOMP] = "no libomp",
    [LD_BACKED_OFF] = "paused after a loss",
    [LD_TIMED_ORIGINAL] = "original timed",
    [LD_LOST_RACE] = "original is faster",
    [LD_HAD_NO_MEMORY] = "no memory",
    [LD_STAYED_ON_CPU] = "on cpu",
    [LD_FAILED_GUARD] = "guard failed",
    [LD_HAD_TRAPS] = "traps enabled",
    [LD_WAS_PARALLEL] = "parallel",
    [LD_FAILED_CHECK] = "check failed",
    [LD_WAS_ON_GPU] = "on gpu"};

static const char FATE_NAMES[LD_FATES][sizeof " mispredicted"] = {" used", " mispredicted",
                                                                  " stale", " given up"};

static const char EXPENSE_NAMES[LD_EXPENSES][sizeof " steps in regions"] = {
    " forks", " steps in regions", " threads in all", " bytes mapped"};

typedef struct {
  ld_record *record;
  int64_t start;
  int64_t shared; /* What the thread had spent in teams by then. */
  uint64_t outcome;
} execution;

bool ld_runtime_counts;
_Atomic uint64_t ld_expenses[LD_EXPENSES];
static bool prints_expenses;
static _Atomic bool times_all;
static _Atomic int teams; /* That are at work. */
static int64_t start_of_run;
static ld_record *_Atomic records;

static _Thread_local struct {
  execution open[DEEPEST];
  int depth;
  int64_t shared;
} own;

static void close_innermost(void) {
  const execution *ended = &own.open[--own.depth];
  int64_t time = ld_now() - ended->start, alone = time - (own.shared - ended->shared);

  ended->record->time += (uint64_t)time;
  ended->record->time_alone += (uint64_t)alone;
  ended->record->counts[ended->outcome]++;
  /* What a team runs is part of the self time of the loop that forked it. */
  if (teams)
    return;
  ended->record->self += time;
  ended->record->self_alone += alone;
  if (own.depth) {
    ended[-1].record->self -= time;
    ended[-1].record->self_alone -= alone;
  }
}

/* Those above it were left by longjmp or an exception. */
static void close_down_to(const ld_record *record) {
  for (int k = own.depth - 1; k >= 0; k--)
    while (own.open[k].record == record && own.depth > k)
      close_innermost();
}

/* A lock would take longer than a brief loop. Threads that run it at once may lose counts. */
static void add_unlocked(_Atomic uint64_t *count, uint64_t more) {
  atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more,
                        memory_order_relaxed);
}

__attribute__((noinline)) void ld_leave_loop(ld_record *record, uint64_t trips) {
  if (trips && !teams)
    add_unlocked(&record->trips, trips);
  close_down_to(record);
}

__attribute__((noinline)) static void open_loop(ld_record *record, int deepest, uint64_t outcome) {
  close_down_to(record);
  if (own.depth >= deepest)
    return;
  if (!record->calls++)
    for (record->next = records; !atomic_compare_exchange_weak(&records, &record->next, record);)
      continue;
  own.open[own.depth++] = (execution){record, ld_now(), own.shared, outcome};
}

__attribute__((preserve_most, noinline)) void ld_runtime_enter(ld_record *record) {
  open_loop(record, DEEPEST, LD_WAS_SMALL);
}

__attribute__((noinline)) void ld_runtime_note(uint64_t outcome) {
  if (ld_runtime_counts && own.depth)
    own.open[own.depth - 1].outcome = larger(own.open[own.depth - 1].outcome, outcome);
}

__attribute__((noinline)) void ld_note_fate(ld_fate fate, uint64_t count) {
  if (ld_runtime_counts && own.depth)
    own.open[own.depth - 1].record->fates[fate] += count;
}

__attribute__((noinline)) int64_t ld_start_shared(void) {
  teams++;
  return ld_now();
}

__attribute__((noinline)) void ld_note_shared(int64_t time) {
  teams--;
  own.shared += time;
}

void ld_forget_outcome(void) {
  if (ld_runtime_counts && own.depth)
    own.open[own.depth - 1].outcome = LD_WAS_SHORT;
}

__attribute__((noinline)) void ld_runtime_note_failure(const char *clauses, uint64_t failure) {
  ld_runtime_note(LD_FAILED_GUARD);
  if (ld_runtime_counts && own.depth && clauses[failure - 1])
    own.open[own.depth - 1].record->clause = clauses + failure - 1;
}

__attribute__((noinline)) void ld_note_on_gpu(void) {
  for (int k = 0; ld_runtime_counts && k < own.depth; k++)
    own.open[k].outcome = LD_WAS_ON_GPU;
}

__attribute__((noinline)) void ld_note_on_cpu(const char *refusal) {
  ld_runtime_note(LD_STAYED_ON_CPU);
  if (ld_runtime_counts && own.depth)
    own.open[own.depth - 1].record->refusal = refusal;
}

/* The clock would distort such calls. A sample of them is timed, in case they grow. */
static bool is_brief(const ld_record *record) {
  enum { FIRST_CALLS = 256, THEN_EVERY = 251, NANOSECONDS = 1000 };
  uint64_t calls = record->calls;
  return calls >= FIRST_CALLS && calls % THEN_EVERY &&
         record->time < (calls - record->untimed) * NANOSECONDS;
}

/* The time of a call that is not timed stays with the loop around it. */
__attribute__((preserve_most, noinline)) void ld_runtime_enter_sequential(ld_record *record) {
  if (teams)
    return;
  if (is_brief(record) && own.depth) {
    add_unlocked(&record->calls, 1);
    add_unlocked(&record->untimed, 1);
    add_unlocked(&record->counts[LD_WAS_SEQUENTIAL], 1);
    return;
  }
  atomic_store_explicit(&times_all, true, memory_order_relaxed);
  open_loop(record, DEEPEST_SEQUENTIAL, LD_WAS_SEQUENTIAL);
}

static void add_milliseconds(ld_text *out, const char *before, uint64_t nanoseconds) {
  ld_add_number(out, before, nanoseconds / 1000000);
  uint64_t rest = nanoseconds / 1000 % 1000;
  ld_add_number(out, rest < 10 ? ".00" : rest < 100 ? ".0" : ".", rest);
}

/* A self time is negative while another thread is still in the loop. */
static void add_self(ld_text *out, const ld_record *record) {
  int64_t self = record->self, alone = record->self_alone;
  add_milliseconds(out, LD_STATS_SELF, self > 0 ? (uint64_t)self : 0);
  add_milliseconds(out, " ms (", alone > 0 ? (uint64_t)alone : 0);
  ld_add_text(out, " alone)");
  if (record->trips) {
    ld_add_number(out, "; ", record->trips);
    ld_add_text(out, LD_STATS_TRIPS);
  }
  if (record->untimed) {
    ld_add_number(out, "; ", record->untimed);
    ld_add_text(out, LD_STATS_UNTIMED);
  }
}

static void print(const ld_record *record) {
  ld_text out = {.file = STDERR_FILENO};
  ld_add_text(&out, LD_STATS_PREFIX);
  ld_add_text(&out, record->name);
  ld_add_number(&out, ": ", record->calls);
  ld_add_text(&out, record->calls == 1 ? " call" : " calls");
  add_milliseconds(&out, ", ", record->time);
  ld_add_text(&out, " ms");
  add_milliseconds(&out, ", ", record->time_alone);
  ld_add_text(&out, " ms alone");
  for (int outcome = LD_OUTCOMES - 1; outcome >= 0; outcome--)
    if (record->counts[outcome] || outcome == LD_WAS_PARALLEL) {
      ld_add_number(&out, "; ", record->counts[outcome]);
      ld_add_text(&out, " ");
      ld_add_text(&out, OUTCOME_NAMES[outcome]);
      const char *cause = outcome == LD_FAILED_GUARD    ? record->clause
                          : outcome == LD_STAYED_ON_CPU ? record->refusal
                                                        : NULL;
      if (cause) {
        ld_add_text(&out, outcome == LD_FAILED_GUARD ? " (needs " : " (");
        ld_add_text(&out, cause);
        ld_add_text(&out, ")");
      }
    }
  const char *before = "; ahead: ";
  for (int fate = 0; fate < LD_FATES; fate++)
    if (record->fates[fate]) {
      ld_add_number(&out, before, record->fates[fate]);
      ld_add_text(&out, FATE_NAMES[fate]);
      before = ", ";
    }
  if (times_all)
    add_self(&out, record);
  ld_add_text(&out, "\n");
  ld_flush(&out);
}

static void print_run(void) {
  ld_text out = {.file = STDERR_FILENO};
  add_milliseconds(&out, LD_STATS_RUN, (uint64_t)(ld_now() - start_of_run));
  ld_add_number(&out, LD_STATS_PROCESS, (uint64_t)ld_syscall(SYS_getpid));
  ld_add_text(&out, "\n");
  ld_flush(&out);
}

static void print_expenses(void) {
  ld_text out = {.file = STDERR_FILENO};
  for (int kind = 0; kind < LD_EXPENSES; kind++) {
    ld_add_number(&out, kind ? ", " : "loopdep teams: ", ld_expenses[kind]);
    ld_add_text(&out, EXPENSE_NAMES[kind]);
  }
  ld_add_text(&out, "\n");
  ld_flush(&out);
}

/* Each file that has the runtime calls these two. */
__attribute__((constructor(LD_LAST_PRIORITY))) static void start_counting(void) {
  const char *value = secure_getenv("LOOPDEP_STATS");
  ld_runtime_counts = value && *value && (*value != '0' || value[1]);
  prints_expenses = ld_runtime_counts && *value == '2';
  if (ld_runtime_counts && !start_of_run)
    start_of_run = ld_now();
}

/* The loops that took longest come first. */
__attribute__((destructor(LD_LAST_PRIORITY))) static void print_all(void) {
  if (!ld_runtime_counts)
    return;
  int error = errno;
  while (own.depth)
    close_innermost();
  for (ld_record *rest = atomic_exchange(&records, NULL); rest;) {
    ld_record **longest = &rest;
    for (ld_record **each = &rest; *each; each = &(*each)->next)
      longest = (*each)->time > (*longest)->time ? each : longest;
    print(*longest);
    *longest = (*longest)->next;
  }
  if (atomic_exchange(&times_all, false))
    print_run();
  if (prints_expenses)
    print_expenses();
  prints_expenses = false;
  errno = error;
}
