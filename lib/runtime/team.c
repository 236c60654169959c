/* Lends the pool to one loop at a time. Signals wait meanwhile, so no handler meets a worker. */
#include "runtime/faults.h"
#include "runtime/files.h"
#include "runtime/pool.h"
#include "runtime/steps.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

/* Nanoseconds. A look at one thread takes some 20 microseconds. */
enum {
  LEAST_CENSUS_INTERVAL = 10000000,
  INTERVAL_PER_THREAD = 3000000,
  QUOTA_INTERVAL = 1000000000
};

/* These belong to whoever holds the pool. */
static struct {
  int64_t expires, quota_expires;
  const void *thread;
  int asked, granted, busy, processors;
  ld_census census;
  bool is_bound; /* The caller's affinity is just the place that OpenMP has given it. */
  cpu_set_t mask;
} view;
static int64_t time_at_barriers;
static const void *context; /* Of the loop that holds the pool. */

typedef struct {
  _Alignas(LD_CACHE_LINE) ld_job job;
  int threads;
  bool start_together;
  _Atomic uint64_t raised;
  _Alignas(LD_CACHE_LINE) int size;
} launch;

bool ld_team_is_taken(void) {
  const ld_pool *pool = ld_this_runtime.pool;
  return pool && atomic_load_explicit(&pool->hold, memory_order_relaxed) == LD_HELD_FOR_LOOP &&
         !ld_keeps_pool();
}

bool ld_team_is_running(void) {
  const ld_pool *pool = ld_this_runtime.pool;
  return pool && pool->size;
}

uint64_t ld_team_forks(void) {
  const ld_pool *pool = ld_this_runtime.pool;
  return pool ? atomic_load_explicit(&pool->holds, memory_order_relaxed) / 2 : 0;
}

bool ld_runtime_masks_traps(void) {
  bool has_traps = ld_has_traps();
  if (has_traps)
    ld_note(LD_HAD_TRAPS);
  return !has_traps;
}

static int read_affinity(cpu_set_t *mask) {
  CPU_ZERO(mask);
  ld_syscall(SYS_sched_getaffinity, 0, sizeof *mask, mask);
  return CPU_COUNT(mask);
}

uint64_t ld_runtime_processors(void) {
  static _Atomic int known;
  if (!known && !ld_this_runtime.is_sealed)
    known = read_affinity(&(cpu_set_t){0});
  return larger((uint64_t)known, 1);
}

bool ld_team_is_possible(void) {
  static _Atomic int asked = -1;
  if (asked < 0)
    asked = ld_threads_asked_for();
  return asked != 1;
}

/* How many threads there is room for */

typedef struct {
  const ld_call *call;
  int64_t now;
  int thread, size;
  uint64_t room;
  ld_outcome outcome;
  bool lasts; /* The lack of threads does. */
} request;

static void read_files(void *argument) {
  const request *r = argument;
  if (r->now >= view.quota_expires) {
    view.granted = ld_processors_granted(read_affinity(&(cpu_set_t){0}));
    view.quota_expires = r->now + QUOTA_INTERVAL;
  }
  view.census = (ld_census){0};
  if (!ld_is_only_thread() && !ld_take_census(&view.census, r->thread))
    view.census = (ld_census){.running = CPU_SETSIZE};
}

static void survey(void *argument) {
  request *r = argument;
  r->thread = (int)ld_syscall(SYS_gettid);
  view.asked = ld_threads_asked_for();
  if (!ld_open_privately(read_files, r, ld_count_own_threads()))
    view.census = (ld_census){.running = CPU_SETSIZE};
  ld_libraries libraries = ld_ask_libraries(&view.census, r->call);
  view.busy = view.census.running > libraries.workers ? view.census.running - libraries.workers : 0;
  view.is_bound = libraries.binds_threads;
  view.expires = r->now + LEAST_CENSUS_INTERVAL + (int64_t)view.census.alive * INTERVAL_PER_THREAD;
  view.thread = NULL;
}

static void look_around(request *r) {
  bool is_new = r->now >= view.expires && ld_call_aside(survey, r);
  if (view.thread != __builtin_thread_pointer()) {
    view.thread = __builtin_thread_pointer();
    read_affinity(&view.mask);
    if (view.is_bound)
      CPU_OR(&view.mask, &view.mask, &view.census.processors);
    view.processors = CPU_COUNT(&view.mask);
  }
  r->lasts = is_new &&
             (view.asked == 1 || view.granted == 1 || (view.processors == 1 && !view.census.alive));
}

/* A test may force a fork for each of millions of tiny loops. With more threads than cores, one
 * takes milliseconds, and the workers then keep the caller from its core for as long again. So past
 * an allowance, about 16 calls fork for each doubling of their number. */
static bool skips_forced_fork(const request *r) {
  enum { FREE_FORKS = 256, FREE_NANOSECONDS = 1000000000, WORTH_ANY_FORK = 100 * LD_LEAST_WORK };
  static int64_t allowance_ends; /* It belongs to whoever holds the team. */
  if (!allowance_ends)
    allowance_ends = r->now + FREE_NANOSECONDS;
  uint64_t calls = ++r->call->site->forced_forks;
  return calls > FREE_FORKS && r->call->work < WORTH_ANY_FORK &&
         calls % ((UINT64_MAX >> __builtin_clzll(calls)) / 32) && r->now > allowance_ends;
}

static void start(void *argument) {
  request *r = argument;
  ld_floating_state floating = ld_get_floating();
  r->outcome = ld_start_pool(r->size, r->room, r->call);
  ld_set_floating(floating);
}

static int lesser(int a, int b) { return a < b ? a : b; }

static int count_threads(request *r) {
  const ld_call *call = r->call;
  ld_pool *pool = ld_this_runtime.pool;
  look_around(r);
  bool forced = call->flags & LD_RUN_FORCED;
  int most = lesser(view.processors, view.granted),
      asked = view.asked ? view.asked : view.processors;
  r->size = forced ? asked : lesser(asked, most);
  int threads = forced ? r->size : lesser(asked, most - view.busy);
  if (threads < (forced ? 2 : (int)larger(call->least_threads, 2)) ||
      (forced && skips_forced_fork(r)))
    return 1;

  r->room = call->stack + (call->flags & LD_RUN_ANY_DEPTH ? ld_most_stack_left() : 0);
  if (!pool->size || (threads > pool->size && !pool->is_at_limit) || r->room >= pool->stack_room ||
      pool->heap_used > ld_heap_for(pool->size) / 2) {
    r->outcome = LD_HAD_NO_MEMORY;
    ld_join_region();
    ld_call_aside(start, r);
    if (r->outcome != LD_WAS_PARALLEL)
      return 1;
  }
  if (memcmp(&view.mask, &pool->processors, sizeof view.mask) != 0)
    ld_set_affinity(&view.mask);
  return lesser(threads, pool->size);
}

/* Taking and releasing them */

static void step_holds(ld_pool *pool, uint64_t steps) {
  atomic_store_explicit(&pool->holds,
                        atomic_load_explicit(&pool->holds, memory_order_relaxed) + steps,
                        memory_order_release);
}

bool ld_hold_pool(void) {
  ld_pool *pool = ld_this_runtime.pool;
  ld_signals blocked = ld_block_signals();
  if (!ld_take_pool(LD_HELD_FOR_LOOP)) {
    ld_change_mask(SIG_SETMASK, blocked);
    return false;
  }
  atomic_store_explicit(&pool->accepted, ~blocked, memory_order_release);
  step_holds(pool, 1);
  return true;
}

void ld_let_pool_go(void) {
  ld_pool *pool = ld_this_runtime.pool;
  ld_signals accepted = pool->accepted;
  step_holds(pool, 1);
  ld_release_pool();
  ld_change_mask(SIG_SETMASK, ~accepted);
}

static bool may_jump_out_of_fault(void) {
  return ld_this_runtime.catches_faults && ld_handles_faults();
}

bool ld_find_pool(void) {
  if (!ld_this_runtime.pool && !ld_this_runtime.is_sealed)
    ld_call_aside(ld_attach_pool, NULL);
  return ld_this_runtime.pool && !ld_this_runtime.is_sealed;
}

static int take_threads(request *r) {
  r->lasts = ld_this_runtime.is_sealed || (!ld_this_runtime.pool && ld_threads_asked_for() == 1);
  if (ld_team_is_taken() || (r->lasts && !ld_this_runtime.is_sealed))
    return 1;
  bool is_found = ld_find_pool();
  ld_pool *pool = ld_this_runtime.pool;
  if (!is_found || may_jump_out_of_fault()) {
    r->outcome = ld_this_runtime.is_sealed ? LD_WAS_FILTERED
                 : pool                    ? LD_HAD_FAULT_HANDLER
                                           : LD_HAD_NO_THREADS;
    return 1;
  }
  if (ld_keeps_pool()) {
    atomic_store_explicit(&pool->keeper, NULL, memory_order_relaxed);
    step_holds(pool, 2);
  } else if (!ld_hold_pool()) {
    return 1;
  }
  r->now = ld_now();
  context = r->call->context;
  int threads = count_threads(r);
  if (threads < 2)
    ld_team_release();
  return threads;
}

int ld_team_acquire(const ld_call *call) {
  request r = {call, .outcome = LD_HAD_NO_THREADS};
  int threads = take_threads(&r);
  ld_note(threads < 2 ? r.outcome : LD_HAD_NO_THREADS);
  if (threads < 2 && call->site->lack != r.outcome)
    call->site->lack = r.outcome;
  /* The statistics would no longer say why. */
  bool is_off = threads < 2 &&
                (r.lasts || r.outcome == LD_HAD_NO_LIBOMP || r.outcome == LD_HAD_OWN_MALLOC) &&
                !ld_runtime_counts;
  if (is_off != ld_runtime_is_off && (is_off || threads > 1))
    ld_runtime_is_off = is_off;
  return threads;
}

bool ld_team_has_signal(void) {
  ld_pool *pool = ld_this_runtime.pool;
  uint64_t ticks = atomic_load_explicit(&pool->ticks, memory_order_relaxed);
  if (ticks == pool->ticks_seen)
    return false;
  pool->ticks_seen = ticks;
  return ld_pending_signals() & pool->accepted;
}

/* Running on them */

static void enter_fork(int32_t *global_thread, int32_t *team_thread, void *own) {
  launch *l = own;
  if (*team_thread == 0)
    l->size = ld_this_runtime.pool->libomp.bound_num_threads(&ld_location);
  if (l->start_together) {
    int64_t start = ld_now();
    ld_this_runtime.pool->libomp.barrier(&ld_location, *global_thread);
    if (*team_thread == 0)
      time_at_barriers += ld_now() - start;
  }
  uint64_t raised = ld_do_job(&l->job, *team_thread);
  if (raised)
    atomic_fetch_or(&l->raised, raised);
}

static void fork_team(void *argument) {
  const ld_libomp *libomp = &ld_this_runtime.pool->libomp;
  const launch *l = argument;
  libomp->set_blocktime((int)(ld_spin_time() / 1000));
  libomp->push_num_threads(&ld_location, 0, l->threads);
  libomp->fork_call(&ld_location, 1, enter_fork, l);
}

static void run_step(void *argument) {
  launch *l = argument;
  l->size = ld_fork_region(l->threads);
  atomic_store_explicit(&l->raised, ld_run_step(&l->job, l->size), memory_order_relaxed);
}

/* In a test, the caller should not finish a short loop before the workers wake. Waiting for them
 * can take milliseconds on a busy machine, so after a while it is done only now and then. */
static bool starts_together(void) {
  enum { ALWAYS_UP_TO = 300000000, THEN_EVERY = 17 };
  static uint64_t forks;
  return time_at_barriers <= ALWAYS_UP_TO || ++forks % THEN_EVERY == 0;
}

int ld_team_run(int threads, ld_task *task, void *argument, bool forced) {
  const ld_pool *pool = ld_this_runtime.pool;
  int error = errno;
  launch l = {{task, argument, context, ld_get_floating()}, threads, forced && starts_together()};
  int64_t start = ld_runtime_counts ? ld_start_shared() : 0;
  ld_call_on_stack(&l, pool->region.loop ? run_step : fork_team, pool->memory + pool->stack_bytes);
  if (ld_runtime_counts)
    ld_note_shared(ld_now() - start);
  ld_note(LD_WAS_PARALLEL);
  ld_note_expense(pool->region.loop ? LD_STEPS : LD_FORKS, 1);
  ld_note_expense(LD_THREADS_USED, (uint64_t)l.size);
  ld_set_floating((ld_floating_state){l.job.floating.modes, l.job.floating.flags | l.raised});
  errno = error;
  return l.size;
}
