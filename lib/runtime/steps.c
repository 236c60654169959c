/* A step is one store that all workers watch, and one from each that its parent in a tree watches.
 * There is no read-modify-write and no system call, unless a worker has gone to sleep. */
#include "runtime/steps.h"

#include "runtime/system.h"

#include <locale.h>
#include <stdatomic.h>

/* An order has the step's number, and below that how many threads it is for. */
enum { THREAD_BITS = 16, CLOSING = (1 << THREAD_BITS) - 1 };
enum { CHILDREN = 4 };
/* After so many turns, some 20 microseconds, a thread that waits offers its core to others. */
enum { SPINS = 512 };

static struct {
  _Alignas(2 * LD_CACHE_LINE) _Atomic uint64_t order;
  ld_job job;
  _Alignas(2 * LD_CACHE_LINE) _Atomic int alarms;
  _Atomic int first_asleep; /* No lower worker is. */
  _Alignas(2 * LD_CACHE_LINE) uint64_t number, opening;
} board;

static struct {
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t order; /* The last that it and its children have done. */
  uint64_t raised;
} reports[LD_MAX_THREADS];

uint64_t ld_do_job(const ld_job *job, int thread) {
  /* A worker would otherwise wait for the caller's cache once for each line in turn. */
  for (int at = 0; at < 2 * LD_CACHE_LINE; at += LD_CACHE_LINE) {
    __builtin_prefetch((const char *)job->argument + at);
    __builtin_prefetch((const char *)job->context + at);
  }
  /* setlocale renews the tables of characters only for the thread that calls it. */
  if (thread)
    uselocale(LC_GLOBAL_LOCALE);
  ld_set_floating(job->floating);
  job->task(job->argument, thread);
  return ld_get_floating().flags & ~job->floating.flags;
}

static int threads_of(uint64_t order) { return (int)(order & CLOSING); }

static void wait_a_turn(uint64_t turns) { ld_back_off(turns < SPINS ? 0 : turns - SPINS); }

static uint64_t await_children(int thread, uint64_t order) {
  uint64_t raised = 0;
  for (int child = CHILDREN * thread + 1;
       child <= CHILDREN * (thread + 1) && child < threads_of(order); child++) {
    for (uint64_t turns = 0;
         atomic_load_explicit(&reports[child].order, memory_order_acquire) != order; turns++)
      wait_a_turn(turns);
    raised |= reports[child].raised;
  }
  return raised;
}

static bool is_new_for(int thread, uint64_t order, uint64_t done) {
  return order != done && thread < threads_of(order);
}

/* This stores and then looks at the order, and `announce` does the reverse, all in sequential
 * consistency. So one of them sees the other. */
static void sleep_until_needed(int thread, uint64_t done) {
  int alarms = board.alarms, first = board.first_asleep;
  while (
      !atomic_compare_exchange_weak(&board.first_asleep, &first, first < thread ? first : thread))
    continue;
  if (!is_new_for(thread, board.order, done))
    ld_sleep_on(&board.alarms, alarms, 0);
}

static uint64_t await_order(int thread, uint64_t done) {
  int64_t end = 0;
  for (uint64_t turns = 0;; turns++) {
    uint64_t order = atomic_load_explicit(&board.order, memory_order_acquire);
    if (is_new_for(thread, order, done))
      return order;
    if (turns == SPINS)
      end = ld_now() + ld_spin_time();
    if (turns > SPINS && ld_now() > end)
      sleep_until_needed(thread, done);
    else
      wait_a_turn(smaller(turns, 2 * (uint64_t)SPINS));
  }
}

void ld_serve_steps(int thread) {
  for (uint64_t order = board.opening; threads_of(order = await_order(thread, order)) != CLOSING;) {
    uint64_t raised = ld_do_job(&board.job, thread);
    reports[thread].raised = raised | await_children(thread, order);
    atomic_store_explicit(&reports[thread].order, order, memory_order_release);
  }
}

static uint64_t announce(int threads) {
  uint64_t order = ++board.number << THREAD_BITS | (uint64_t)threads;
  board.order = order;
  if (board.first_asleep < threads) {
    board.first_asleep = CLOSING;
    ld_store_and_wake(&board.alarms, (int)board.number);
  }
  return order;
}

void ld_open_steps(void) {
  board.first_asleep = CLOSING;
  board.opening = announce(0);
}

uint64_t ld_run_step(const ld_job *job, int threads) {
  board.job = *job;
  uint64_t order = announce(threads), raised = ld_do_job(job, 0);
  return raised | await_children(0, order);
}

void ld_close_steps(void) { announce(CLOSING); }
