/* Where every dependence spans a multiple of the period, iterations with different remainders are
 * independent. A block is a range of remainders. */
#include "runtime/rounds.h"

/* Under LD_RUN_BLOCKED the ranges may not follow from the number of threads. */
enum { FIXED_RANGES = 16 };

typedef struct {
  uint64_t ranges, skipped;
} division;

static void run_chains(ld_worker *worker) {
  const ld_relay *relay = worker->relay;
  const division *d = relay->argument;
  uint64_t period = worker->rounds->call->period, range = d->skipped + worker->block;
  uint64_t from = period * range / d->ranges, width = period * (range + 1) / d->ranges - from;
  for (uint64_t first = relay->first + from; first < relay->end; first += period)
    ld_run_range(worker, first, smaller(first + width, relay->end));
}

static void chains_round(ld_rounds *rounds, uint64_t count) {
  const ld_call *call = rounds->call;
  bool is_fixed = call->flags & LD_RUN_BLOCKED;
  /* Alone, one period at a time keeps the iterations, and so errno, in order. */
  count = rounds->threads < 2 ? call->period : round_up(count, call->period);
  division d = {.ranges =
                    smaller(call->period, is_fixed ? FIXED_RANGES : (uint64_t)rounds->threads)};
  ld_relay relay = {.rounds = rounds,
                    .blocks = smaller(d.ranges, ld_most_blocks(rounds)),
                    .run = run_chains,
                    .first = rounds->done,
                    .end = smaller(rounds->done + count, rounds->end),
                    .argument = &d};
  for (; d.skipped < d.ranges; d.skipped += relay.blocks)
    ld_run_blocks(&relay);
  rounds->done = relay.end;
}

uint64_t ld_runtime_chains(const ld_call *call) {
  return ld_run_in_rounds(call, &(ld_method){.round = chains_round});
}
