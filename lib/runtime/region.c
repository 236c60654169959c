/* A region: a thread keeps the pool, and libomp's fork stays open, from one parallel loop to the
 * next. That saves each two system calls and most of the fork.
 *
 * emit/regions.c marks the sequential loops in which the program cannot tell. A region opens in
 * such a loop after a short step that has forked. It ends with the loop, or at the monitor's next
 * tick so that signals and other threads get their turn. */
#include "runtime/pool.h"
#include "runtime/steps.h"

#include <stdatomic.h>

/* So many steps in a row may go by without a fork. */
enum { MOST_IDLE_STEPS = 3 };

#define RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

_Alignas(LD_CACHE_LINE) const void *_Atomic ld_runtime_forker;

/* As things were at the last step. Threads may overwrite each other's. */
static struct {
  _Atomic uint64_t loop, forks, ticks, idle_steps;
} last;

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
  pool->region.loop = 0;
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

static void open_region(ld_pool *pool, uint64_t loop) {
  if (!ld_hold_pool())
    return;
  pool->region = (ld_open_region){loop, RELAXED(pool->ticks)};
  SET(pool->keeper, __builtin_thread_pointer());
  /* Another thread may have forked meanwhile, and without the monitor there are no ticks. */
  SET(ld_runtime_forker, __builtin_thread_pointer());
  if (!pool->size)
    end_region(pool);
}

/* Another thread may have a region by now, and must find its own name there. */
static void forget_forker(void) {
  SET(last.loop, 0);
  atomic_compare_exchange_strong(&ld_runtime_forker, &(const void *){__builtin_thread_pointer()},
                                 NULL);
}

bool ld_expects_region(void) {
  const void *own = __builtin_thread_pointer();
  if (!RELAXED(ld_runtime_forker))
    atomic_compare_exchange_strong(&ld_runtime_forker, &(const void *){NULL}, own);
  if (RELAXED(ld_runtime_forker) != own)
    return false;
  SET(last.idle_steps, 0);
  return RELAXED(last.loop);
}

__attribute__((preserve_most, noinline)) void ld_runtime_step(uint64_t loop) {
  ld_pool *pool = ld_this_runtime.pool;
  uint64_t ticks = pool ? RELAXED(pool->ticks) : 0, forks = ld_team_forks();
  bool is_kept = ld_keeps_pool(), goes_on = is_kept || RELAXED(last.loop) == loop;
  uint64_t idle_steps = goes_on && forks == RELAXED(last.forks) ? RELAXED(last.idle_steps) + 1 : 0;
  if (is_kept && (is_overdue(pool) || idle_steps > MOST_IDLE_STEPS))
    end_region(pool);
  else if (!is_kept && goes_on && !idle_steps && pool && ticks == RELAXED(last.ticks) &&
           !ld_this_runtime.is_sealed)
    open_region(pool, loop);
  SET(last.loop, loop);
  SET(last.forks, ld_team_forks());
  SET(last.ticks, ticks);
  SET(last.idle_steps, idle_steps);
  if (idle_steps > MOST_IDLE_STEPS)
    forget_forker();
}

__attribute__((preserve_most, noinline)) void ld_runtime_end_steps(uint64_t loop) {
  ld_pool *pool = ld_this_runtime.pool;
  bool is_kept = ld_keeps_pool();
  if (is_kept && pool->region.loop != loop)
    return;
  if (is_kept)
    end_region(pool);
  if (is_kept || RELAXED(last.loop) == loop)
    SET(last.loop, 0);
}
