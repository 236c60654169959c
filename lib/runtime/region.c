/* A region: a thread keeps the pool, and libomp's fork stays open, from one parallel loop to the
 * next. That saves each two system calls and most of the fork.
 *
 * emit/regions.c marks the sequential loops in which the program cannot tell. A region opens in
 * such a loop after a short step that has forked. It ends with the loop, or at the monitor's next
 * tick so that other threads get their turn.
 *
 * Signals stay blocked, for a step of any length. The monitor takes those that have no handler, so
 * a program gets regions only while it has none. */
#include "runtime/pool.h"
#include "runtime/steps.h"

#include <stdatomic.h>

/* So many steps in a row may go by without a fork. */
enum { MOST_IDLE_STEPS = 4, MOST_IDLE_ENDS = 256 };
/* Asking for the handlers costs about half of what a region saves on so many forks. */
enum { FORKS_TO_PAY = 32 };
/* A loop with longer steps leaves the lead to those inside it. */
enum { LONGEST_STEP = 40000000, LEADING_TICKS = 6 };

#define RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

_Alignas(LD_CACHE_LINE) const void *_Atomic ld_runtime_forker;

/* What follows is only ever a hint, and threads may overwrite each other's. */
struct ld_steps {
  _Atomic bool is_under_way, has_handlers, was_long;
  _Atomic uint64_t first_fork;
  _Atomic uint64_t forks, ticks; /* At its last step, or that of a loop in it. */
  _Atomic int64_t started;       /* When its own last step has; 0 if that is not known. */
  _Atomic uint64_t held_back;    /* The count by then. */
  _Atomic int64_t distance;
  ld_trial trial;
};

_Static_assert(sizeof(struct ld_steps) <= LD_STEPS_BYTES, "generated code reserves LD_STEPS_BYTES");

static struct ld_steps *_Atomic leader; /* The outermost that is under way. */
static _Atomic uint64_t idle_steps, forks_seen;

static uint64_t ticks_now(void) {
  const ld_pool *pool = ld_this_runtime.pool;
  return pool ? RELAXED(pool->ticks) : 0;
}

bool ld_keeps_pool(void) {
  const ld_pool *pool = ld_this_runtime.pool;
  return pool && RELAXED(pool->keeper) == __builtin_thread_pointer() &&
         RELAXED(pool->user) == &ld_this_runtime;
}

static void serve(void *unused) {
  (void)unused;
  ld_serve_steps(ld_this_runtime.pool->libomp.bound_thread_num(&ld_location));
}

static void join(void *unused) {
  (void)unused;
  ld_close_steps();
  ld_this_runtime.pool->libomp.parallel_end();
  ld_this_runtime.pool->region.size = 0;
}

void ld_join_region(void) {
  const ld_pool *pool = ld_this_runtime.pool;
  if (pool->region.size)
    ld_call_on_stack(NULL, join, pool->memory + pool->stack_bytes);
}

int ld_fork_region(int threads) {
  ld_pool *pool = ld_this_runtime.pool;
  if (pool->region.size && pool->region.size < threads)
    join(NULL);
  if (!pool->region.size) {
    ld_open_steps();
    pool->libomp.set_blocktime((int)(ld_spin_time() / 1000));
    pool->libomp.parallel_start(serve, NULL, (unsigned)threads);
    pool->region.size = pool->libomp.bound_num_threads(&ld_location);
    ld_note_expense(LD_FORKS, 1);
  }
  return pool->region.size < threads ? pool->region.size : threads;
}

static void end_region(ld_pool *pool) {
  ld_join_region();
  pool->region.loop = NULL;
  SET(pool->keeper, NULL);
  ld_let_pool_go();
}

static bool is_overdue(const ld_pool *pool) { return RELAXED(pool->ticks) != pool->region.ticks; }

void ld_team_release(void) {
  ld_pool *pool = ld_this_runtime.pool;
  SET(ld_runtime_forker, __builtin_thread_pointer());
  if (pool->region.loop && !is_overdue(pool))
    SET(pool->keeper, __builtin_thread_pointer());
  else
    end_region(pool);
}

static uint64_t forks_in(const struct ld_steps *loop) {
  return ld_team_forks() - RELAXED(loop->first_fork);
}

static void open_region(ld_pool *pool, struct ld_steps *loop) {
  if (RELAXED(loop->has_handlers) || (!RELAXED(loop->was_long) && forks_in(loop) < FORKS_TO_PAY))
    return;
  SET(loop->has_handlers, ld_handles_blocked_signals());
  if (RELAXED(loop->has_handlers) || !ld_hold_pool())
    return;
  pool->region = (ld_open_region){loop, RELAXED(pool->ticks)};
  SET(pool->keeper, __builtin_thread_pointer());
  /* Another thread may have forked meanwhile, and without the monitor there are no ticks. */
  SET(ld_runtime_forker, __builtin_thread_pointer());
  if (!pool->size)
    end_region(pool);
}

static void leave(struct ld_steps *loop) {
  if (RELAXED(loop->is_under_way))
    SET(loop->was_long, !RELAXED(loop->has_handlers) && forks_in(loop) >= FORKS_TO_PAY);
  SET(loop->is_under_way, false);
  SET(loop->has_handlers, false);
  SET(loop->started, 0);
  SET(loop->distance, 0);
  ld_expect_steps(0);
  if (RELAXED(leader) == loop)
    SET(leader, NULL);
}

/* Another thread may have a region by now, and must find its own name there. */
static void give_up_name(void) {
  atomic_compare_exchange_strong(&ld_runtime_forker, &(const void *){__builtin_thread_pointer()},
                                 NULL);
}

static const struct ld_steps *own_leader(void) {
  const struct ld_steps *loop = RELAXED(leader);
  return loop && RELAXED(ld_runtime_forker) == __builtin_thread_pointer() &&
                 ticks_now() - RELAXED(loop->ticks) < LEADING_TICKS
             ? loop
             : NULL;
}

bool ld_expects_region(void) {
  const void *own = __builtin_thread_pointer();
  if (!RELAXED(ld_runtime_forker))
    atomic_compare_exchange_strong(&ld_runtime_forker, &(const void *){NULL}, own);
  if (RELAXED(ld_runtime_forker) == own)
    SET(idle_steps, 0);
  const struct ld_steps *loop = own_leader();
  return loop && !RELAXED(loop->has_handlers);
}

bool ld_is_together(void) {
  const struct ld_steps *loop = own_leader();
  return loop && RELAXED(loop->trial.is_together);
}

static void time_step(struct ld_steps *loop) {
  int64_t now = ld_now(), started = RELAXED(loop->started);
  uint64_t held_back = ld_calls_held_back();
  bool is_long = started && now - started > LONGEST_STEP;
  if (RELAXED(leader) == loop && started && !is_long)
    ld_note_step(&loop->trial, now - started, held_back != RELAXED(loop->held_back));
  if (RELAXED(leader) == loop ? is_long : !is_long && !own_leader())
    SET(leader, is_long ? NULL : loop);
  SET(loop->started, now);
  SET(loop->held_back, held_back);
}

/* Two distances in a row give the size of a step, and so the number that are left. */
static void look_ahead(struct ld_steps *loop, int64_t distance) {
  int64_t before = RELAXED(loop->distance);
  uint64_t left = distance < 0 ? -(uint64_t)distance : (uint64_t)distance,
           earlier = before < 0 ? -(uint64_t)before : (uint64_t)before;
  SET(loop->distance, distance);
  ld_expect_steps(left < earlier ? left / (earlier - left) : LD_UNKNOWN_STEPS);
}

__attribute__((preserve_most, noinline)) void ld_runtime_step(struct ld_steps *loop,
                                                              uint64_t is_own, int64_t distance) {
  ld_pool *pool = ld_this_runtime.pool;
  uint64_t ticks = ticks_now(), forks = ld_team_forks();
  uint64_t idle = forks == RELAXED(forks_seen) ? RELAXED(idle_steps) + 1 : 0;
  /* It is inside a parallel loop, whose end will name it again. */
  if (ld_team_is_taken()) {
    give_up_name();
    return;
  }
  if (ld_keeps_pool()) {
    if (is_overdue(pool) || idle > MOST_IDLE_STEPS)
      end_region(pool);
  } else if (RELAXED(loop->is_under_way) && forks != RELAXED(loop->forks) && pool &&
             ticks == RELAXED(loop->ticks) && idle <= MOST_IDLE_STEPS &&
             !ld_this_runtime.is_sealed) {
    open_region(pool, loop);
  }
  if (is_own) {
    time_step(loop);
    look_ahead(loop, distance);
  }
  forks = ld_team_forks();
  if (!RELAXED(loop->is_under_way))
    SET(loop->first_fork, forks);
  SET(loop->is_under_way, true);
  SET(loop->forks, forks);
  SET(loop->ticks, ticks);
  SET(forks_seen, forks);
  SET(idle_steps, idle > MOST_IDLE_STEPS ? 0 : idle);
  if (idle > MOST_IDLE_STEPS) {
    if (is_own)
      leave(loop);
    give_up_name();
  }
}

__attribute__((preserve_most, noinline)) void ld_runtime_end_steps(struct ld_steps *loop) {
  ld_pool *pool = ld_this_runtime.pool;
  static _Atomic uint64_t idle_ends, forks_at_end;
  uint64_t forks = ld_team_forks(),
           idle = forks == RELAXED(forks_at_end) ? RELAXED(idle_ends) + 1 : 0;
  leave(loop);
  if (ld_keeps_pool() && pool->region.loop == loop)
    end_region(pool);
  /* An inner loop may come by here millions of times in one step. */
  SET(forks_at_end, forks);
  SET(idle_ends, idle > MOST_IDLE_ENDS ? 0 : idle);
  if (idle > MOST_IDLE_ENDS && !ld_keeps_pool())
    give_up_name();
}
