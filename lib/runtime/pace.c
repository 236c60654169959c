#include "runtime/runtime.h"

#include <stdatomic.h>
#include <time.h>

/* Nanoseconds. */
enum {
  /* A fork and a join take 1 to 2 microseconds, and moving the data between caches takes more. */
  WORTH_A_FORK = 12000,
  /* Workers that have been idle this long are asleep, and waking them takes some 50 microseconds.
   */
  ASLEEP_AFTER = 4000000,
  WORTH_A_WAKE_UP = 200000,
  /* Starting libomp takes up to 2 milliseconds. Either this call wins that back, or the loops that
   * have already run make it a small loss. */
  WORTH_STARTING = 5000000,
  FORGONE_DISCOUNT = 6,
  SAMPLE_FOR_STARTING = 100000,
  SAMPLE_FOR_FORKING = 1000,
  RETRY_AFTER = 20000000,
  MOST_CREDIT = 50000000,
  TOLERATED_LOSS = 100000,
  SHORT_CALL = 1000000,
};

enum { RATE_SHIFT = 16, TIMING_INTERVAL = 256, FREE_SHORT_CALLS = 16, LONGEST_DOZE_SHIFT = 10 };

_Static_assert(sizeof(ld_site) <= LD_SITE_BYTES, "generated code reserves LD_SITE_BYTES");

static _Atomic int64_t last_fork; /* 0 before the first. */
static _Atomic int64_t forgone;   /* Sequential time since then that threads could have shared. */

int64_t ld_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

int64_t ld_predict(const ld_site *site, uint64_t work) {
  /* Before any measurement, assume wide vectors. */
  uint64_t rate = site->rate ? site->rate : (1 << RATE_SHIFT) / 64, scaled;
  return __builtin_mul_overflow(rate, work, &scaled) ? INT64_MAX >> RATE_SHIFT
                                                     : (int64_t)(scaled >> RATE_SHIFT);
}

bool ld_runtime_wanted(ld_site *site, uint64_t work) {
  ld_note(LD_WAS_SHORT);
  if (ld_team_is_taken()) {
    ld_note(LD_HAD_NO_THREADS);
    site->doze = 1 << LONGEST_DOZE_SHIFT;
    return false;
  }
  int64_t predicted = ld_predict(site, work);
  if (site->rest > 0) {
    ld_note(site->lacked_threads ? LD_HAD_NO_THREADS : LD_WAS_RESTING);
    site->rest -= predicted + 1;
    return false;
  }
  if (predicted >= WORTH_A_FORK || site->doze < 0)
    return true;
  return --site->doze < 0;
}

bool ld_pays(int64_t remaining, int64_t sampled) {
  if (remaining < WORTH_A_FORK || sampled < SAMPLE_FOR_FORKING)
    return false;
  int64_t last = atomic_load_explicit(&last_fork, memory_order_relaxed);
  int64_t waiting = atomic_load_explicit(&forgone, memory_order_relaxed);
  if (!last)
    return remaining + waiting / FORGONE_DISCOUNT >= WORTH_STARTING &&
           sampled + waiting >= SAMPLE_FOR_STARTING;
  return remaining + waiting / FORGONE_DISCOUNT >= WORTH_A_WAKE_UP ||
         ld_now() - last < ASLEEP_AFTER;
}

bool ld_needs_timing(const ld_site *site, int64_t predicted) {
  return site->calls_since_timing >= TIMING_INTERVAL && predicted < SHORT_CALL;
}

void ld_ask_for_timing(ld_site *site, uint32_t calls_later) {
  site->calls_since_timing = TIMING_INTERVAL - calls_later;
}

void ld_note_rate(ld_site *site, uint64_t work, int64_t elapsed) {
  site->rate = ((uint64_t)elapsed << RATE_SHIFT) / (work ? work : 1) + 1;
}

void ld_note_sequential(ld_site *site, uint64_t work, int64_t elapsed) {
  uint64_t before = site->rate;
  ld_note_rate(site, work, elapsed);
  /* One interrupted call should not make every parallel one look good. */
  if (before && site->rate > 2 * before && elapsed < WORTH_STARTING)
    site->rate = 2 * before;
  site->calls_since_timing = 0;
  if (elapsed >= WORTH_A_FORK) {
    atomic_fetch_add_explicit(&forgone, elapsed, memory_order_relaxed);
    site->doze = 0;
    site->short_calls = 0;
    return;
  }
  /* Look at a loop that keeps being short ever more rarely. */
  site->short_calls += site->short_calls < FREE_SHORT_CALLS + LONGEST_DOZE_SHIFT;
  site->doze =
      site->short_calls > FREE_SHORT_CALLS ? 1 << (site->short_calls - FREE_SHORT_CALLS) : 0;
}

/* A growing multiple of the loss keeps the cost of trying again to a small share of the time. */
int64_t ld_penalty(ld_site *site, int64_t loss) {
  enum { MOST_LOSSES = 6 };
  site->losses += site->losses < MOST_LOSSES;
  site->gain = 0;
  return loss << site->losses;
}

void ld_note_parallel(ld_site *site, int64_t expected, int64_t elapsed) {
  bool is_first = !atomic_exchange_explicit(&last_fork, ld_now(), memory_order_relaxed);
  atomic_store_explicit(&forgone, 0, memory_order_relaxed);
  site->calls_since_timing++;
  site->lacked_threads = false;
  site->doze = 0;
  site->short_calls = 0;
  site->gain += is_first ? 0 : expected - elapsed;
  if (site->gain >= MOST_CREDIT) {
    site->gain = MOST_CREDIT;
    site->losses = 0;
  } else if (site->gain < -TOLERATED_LOSS) {
    site->rest = ld_penalty(site, -site->gain);
    ld_ask_for_timing(site, 0);
  }
}

void ld_note_no_threads(ld_site *site) {
  site->rest = RETRY_AFTER;
  site->lacked_threads = true;
}

void ld_forget_team(void) {
  atomic_store(&last_fork, 0);
  atomic_store(&forgone, 0);
}
