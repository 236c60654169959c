/* Where every dependence spans a multiple of the period, iterations with different remainders are
 * independent. A chunk is a range of remainders. */
#include "runtime/batches.h"

/* Under LD_RUN_FIXED_CHUNKS the ranges may not follow from the number of threads. */
enum { FIXED_RANGES = 16 };

typedef struct {
  uint64_t ranges, skipped;
} division;

static void run_chains(ld_worker *worker) {
  const ld_ordered *schedule = worker->schedule;
  const division *d = schedule->argument;
  uint64_t period = worker->batches->call->period, range = d->skipped + worker->chunk;
  uint64_t from = period * range / d->ranges, width = period * (range + 1) / d->ranges - from;
  for (uint64_t first = schedule->first + from; first < schedule->end; first += period)
    ld_run_range(worker, first, smaller(first + width, schedule->end));
}

static void chains_batch(ld_batches *batches, uint64_t count) {
  const ld_call *call = batches->call;
  bool is_fixed = call->flags & LD_RUN_FIXED_CHUNKS;
  /* Alone, one period at a time keeps the iterations, and so errno, in order. */
  count = batches->threads < 2 ? call->period : round_up(count, call->period);
  division d = {.ranges =
                    smaller(call->period, is_fixed ? FIXED_RANGES : (uint64_t)batches->threads)};
  ld_ordered schedule = {.batches = batches,
                         .chunks = smaller(d.ranges, ld_most_chunks(batches)),
                         .run = run_chains,
                         .first = batches->done,
                         .end = smaller(batches->done + count, batches->end),
                         .argument = &d};
  for (; d.skipped < d.ranges; d.skipped += schedule.chunks)
    ld_run_chunks(&schedule);
  batches->done = schedule.end;
}

uint64_t ld_runtime_chains(const ld_call *call) {
  return ld_run_in_batches(call, &(ld_method){.batch = chains_batch});
}
