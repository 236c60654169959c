#include "runtime/floating.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

/* libomp's interface for compilers; kmp.h declares it. */
typedef struct {
  int32_t reserved_1, flags, reserved_2, reserved_3;
  const char *source;
} kmp_ident;
typedef void kmp_microtask(int32_t *global_thread, int32_t *team_thread, void *argument);
int32_t __kmpc_global_thread_num(const kmp_ident *location);
void __kmpc_push_num_threads(const kmp_ident *location, int32_t global_thread, int32_t threads);
void __kmpc_fork_call(const kmp_ident *location, int32_t count, kmp_microtask *task, ...);
void __kmpc_barrier(const kmp_ident *location, int32_t global_thread);
/* These are in omp.h, which Debian can install for only one LLVM at a time. */
int omp_get_max_threads(void), omp_get_num_procs(void), omp_in_parallel(void),
    omp_get_proc_bind(void);
int kmp_get_blocktime(void);
void kmp_set_blocktime(int milliseconds);
size_t kmp_get_stacksize_s(void);

enum {
  KMP_IDENT_KMPC = 2,
  SMALL_STACK = 4096,
  STACK_MARGIN = 64 * 1024,
  /* Milliseconds for which idle workers spin: libomp's default, and what a guest should take. */
  DEFAULT_SPIN = 200,
  BRIEF_SPIN = 5,
  LEAST_CENSUS_INTERVAL = 10000000,
  CENSUS_COST_FACTOR = 200,
};

static const kmp_ident location = {.flags = KMP_IDENT_KMPC, .source = ";loopdep;loopdep;0;0;;"};

/* There is one team at a time, which also keeps loops inside parallel loops sequential. */
static _Alignas(64) _Atomic bool taken;

/* These belong to whoever holds the team. */
static int64_t census_expires, time_at_barriers;
static int busy_threads;
static bool handles_fork;

static _Thread_local struct {
  uintptr_t stack_low, stack_high;
  int processors; /* In its affinity mask, as of `checked`. */
  int64_t checked;
  bool known_to_libomp, named;
} self;

typedef struct {
  ld_task *task;
  void *argument;
  bool start_together;
  sigset_t signals;
  ld_floating_state floating;
  _Atomic uint64_t raised;
} region;

bool ld_team_is_taken(void) { return atomic_load_explicit(&taken, memory_order_relaxed); }

void ld_team_release(void) { atomic_store_explicit(&taken, false, memory_order_release); }

/* 0 on a stack that is not the thread's own, such as a coroutine's. */
static uint64_t stack_left(void) {
  pthread_attr_t attributes;
  int error = errno;
  if (!self.stack_high && !pthread_getattr_np(pthread_self(), &attributes)) {
    void *low;
    size_t size;
    if (!pthread_attr_getstack(&attributes, &low, &size)) {
      self.stack_low = (uintptr_t)low;
      self.stack_high = self.stack_low + size;
    }
    pthread_attr_destroy(&attributes);
  }
  errno = error;
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  return here > self.stack_low && here < self.stack_high ? here - self.stack_low : 0;
}

static bool stack_has_room(uint64_t bytes) {
  uint64_t left = stack_left();
  return left > STACK_MARGIN && bytes <= left - STACK_MARGIN;
}

bool ld_stack_suffices(uint64_t bytes) {
  bool suffices = bytes == LD_STACK_UNKNOWN || bytes <= SMALL_STACK || stack_has_room(bytes);
  ld_note(suffices ? LD_WAS_SHORT : LD_HAD_NO_MEMORY);
  return suffices;
}

bool ld_runtime_has_stack(uint64_t bytes) { return ld_stack_suffices(bytes); }

bool ld_runtime_masks_traps(void) {
  bool has_traps = ld_has_traps();
  if (has_traps)
    ld_note(LD_HAD_TRAPS);
  return !has_traps;
}

uint64_t ld_count_processors(void) {
  static _Atomic int known;
  if (!known) {
    cpu_set_t mask;
    int error = errno;
    known = sched_getaffinity(0, sizeof mask, &mask) ? 1 : CPU_COUNT(&mask);
    errno = error;
  }
  return (uint64_t)known;
}

/* Code of unknown depth may use all that the caller has. */
static bool workers_have_room(uint64_t stack) {
  return kmp_get_stacksize_s() >= (stack == LD_STACK_UNKNOWN ? stack_left() : stack + STACK_MARGIN);
}

static void after_fork(void) {
  ld_team_release();
  ld_forget_team();
  ld_reaper_after_fork();
  census_expires = 0;
  self.known_to_libomp = false;
}

/* Greeting libomp widens the thread's affinity to that of the process, which is undone here unless
 * the user has asked libomp to bind threads. */
static bool meet_libomp(void) {
  if (!ld_watch_thread())
    return false;
  cpu_set_t mask;
  bool has_mask = !sched_getaffinity(0, sizeof mask, &mask);
  omp_get_max_threads();
  if (has_mask && !omp_get_proc_bind())
    sched_setaffinity(0, sizeof mask, &mask);
  self.known_to_libomp = true;
  return true;
}

/* The processors that the caller may use and the program's other threads leave free. */
static int free_processors(void) {
  int64_t now = ld_now();
  if (now >= census_expires) {
    int alive;
    if (!ld_count_threads(&alive, &busy_threads))
      busy_threads = CPU_SETSIZE;
    int64_t interval = (ld_now() - now) * CENSUS_COST_FACTOR;
    census_expires = now + (interval > LEAST_CENSUS_INTERVAL ? interval : LEAST_CENSUS_INTERVAL);
  }
  if (now - self.checked >= LEAST_CENSUS_INTERVAL) {
    cpu_set_t mask;
    bool is_bound = self.known_to_libomp && omp_get_proc_bind();
    self.processors = is_bound || sched_getaffinity(0, sizeof mask, &mask) ? omp_get_num_procs()
                                                                           : CPU_COUNT(&mask);
    self.checked = now;
  }
  return self.processors - busy_threads;
}

/* A test may force a fork for each of millions of tiny loops. With more threads than cores, one
 * takes milliseconds, and the workers then keep the caller from its core for as long again. So past
 * an allowance, about 16 calls fork for each doubling of their number. */
static bool skips_forced_fork(const ld_call *call) {
  enum { FREE_FORKS = 256, FREE_NANOSECONDS = 1000000000, WORTH_ANY_FORK = 100 * LD_LEAST_WORK };
  static int64_t allowance_ends; /* It belongs to whoever holds the team. */
  if (!allowance_ends)
    allowance_ends = ld_now() + FREE_NANOSECONDS;
  uint64_t calls = ++call->site->forced_forks;
  return calls > FREE_FORKS && call->work < WORTH_ANY_FORK &&
         calls % ((UINT64_MAX >> __builtin_clzll(calls)) / 32) && ld_now() > allowance_ends;
}

static int count_threads(const ld_call *call) {
  if (!handles_fork && pthread_atfork(NULL, NULL, after_fork))
    return 1;
  handles_fork = true;
  bool forced = call->flags & LD_RUN_FORCED;
  int least = forced ? 2 : (int)larger(call->least_threads, 2);
  int available = forced ? CPU_SETSIZE : free_processors();
  if (available < least || !stack_has_room(0) || (!self.known_to_libomp && !meet_libomp()) ||
      omp_in_parallel() || !workers_have_room(call->stack))
    return 1;
  int asked = omp_get_max_threads();
  if (asked < least || (forced && skips_forced_fork(call)))
    return 1;
  return asked < available ? asked : available;
}

int ld_team_acquire(const ld_call *call) {
  ld_note(LD_HAD_NO_THREADS);
  if (ld_team_is_taken() || atomic_exchange_explicit(&taken, true, memory_order_acquire))
    return 1;
  int error = errno;
  ld_floating_state floating = ld_get_floating();
  int threads = count_threads(call);
  ld_set_floating(floating);
  errno = error;
  if (threads < 2)
    ld_team_release();
  return threads;
}

static void enter_region(int32_t *global_thread, int32_t *team_thread, void *argument) {
  region *r = argument;
  if (*team_thread == 0) {
    pthread_sigmask(SIG_SETMASK, &r->signals, NULL);
  } else if (!self.named) {
    prctl(PR_SET_NAME, LD_THREAD_NAME);
    self.named = true;
  }
  if (r->start_together) {
    int64_t start = ld_now();
    __kmpc_barrier(&location, *global_thread);
    if (*team_thread == 0)
      time_at_barriers += ld_now() - start;
  }
  ld_set_floating(r->floating);
  r->task(r->argument, *team_thread);
  uint64_t raised = ld_get_floating().flags & ~r->floating.flags;
  if (raised)
    atomic_fetch_or(&r->raised, raised);
}

/* Workers inherit the signal mask of the thread that creates them. They should take no signal but
 * those that their own instructions cause. */
static void block_signals(sigset_t *before) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  sigset_t blocked;
  sigfillset(&blocked);
  for (unsigned k = 0; k < sizeof faults / sizeof *faults; k++)
    sigdelset(&blocked, faults[k]);
  pthread_sigmask(SIG_BLOCK, &blocked, before);
}

/* In a test, the caller should not finish a short loop before the workers wake. Waiting for them
 * can take milliseconds on a busy machine, so after a while it is done only now and then. */
static bool starts_together(void) {
  enum { ALWAYS_UP_TO = 300000000, THEN_EVERY = 17 };
  static uint64_t forks;
  return time_at_barriers <= ALWAYS_UP_TO || ++forks % THEN_EVERY == 0;
}

void ld_team_run(int threads, ld_task *task, void *argument, bool forced) {
  int error = errno, cancellation;
  region r = {task, argument, forced && starts_together(), .floating = ld_get_floating()};
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  block_signals(&r.signals);
  bool spins_long = kmp_get_blocktime() == DEFAULT_SPIN;
  if (spins_long)
    kmp_set_blocktime(BRIEF_SPIN);
  __kmpc_push_num_threads(&location, __kmpc_global_thread_num(&location), threads);
  __kmpc_fork_call(&location, 1, enter_region, &r);
  if (spins_long)
    kmp_set_blocktime(DEFAULT_SPIN);
  pthread_setcancelstate(cancellation, NULL);
  ld_note(LD_WAS_PARALLEL);
  r.floating.flags |= r.raised;
  ld_set_floating(r.floating);
  errno = error;
}
