/* Each round is inspected just before it runs: the threads record what its iterations would touch.
 * If the blocks keep apart, they run as they are. Otherwise the iterations run level by level. */
#include "runtime/inspect.h"

#include <stddef.h>

enum {
  LOG_BYTES = 6 << 20,
  FUEL = 1 << 26,     /* Times round an inner loop, in one block. */
  FEW_ITERATIONS = 8, /* A level with fewer is not worth a fork. */
  MOST_BLOCKS_ALONE = 4096,
};

typedef struct {
  ld_bytes hulls[LD_MAX_TOUCHES];
  uint64_t widest, write_count;
  uintptr_t odd_bits;
  uint8_t kinds[LD_MAX_TOUCHES];
} summary;

/* The memory that the threads share. */
typedef struct {
  char cells[LD_LEVELS_BYTES];
  uint8_t levels[LD_MOST_INSPECTED];
  summary summaries[LD_MAX_BLOCKS];
} workspace;

typedef struct {
  uint64_t reach;        /* Iterations that the next round should inspect at most. */
  uint64_t blocks_alone; /* To run after an inspection that gains nothing. */
} experience;

bool ld_runtime_touch(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t tag,
                      uint64_t iteration) {
  ld_touch *touch = (ld_touch *)worker->log;
  if ((char *)(touch + 1) > worker->log_end)
    return false;
  *touch = (ld_touch){{low, high}, (uint32_t)(iteration - worker->relay->first), (uint32_t)tag};
  worker->log = (char *)(touch + 1);
  return true;
}

static workspace *workspace_of(const ld_rounds *rounds) {
  return (workspace *)rounds->memory.start;
}

static const ld_bytes NOTHING = {UINTPTR_MAX, 0};

static ld_bytes hull(ld_bytes a, ld_bytes b) {
  return (ld_bytes){smaller(a.low, b.low), larger(a.high, b.high)};
}

static void clear(summary *s) {
  *s = (summary){0};
  for (int k = 0; k < LD_MAX_TOUCHES; k++)
    s->hulls[k] = NOTHING;
}

/* False if some bytes lie where no program has any, as where a condition has been left out. */
static bool summarize(const ld_outcome *outcome, summary *s) {
  bool is_sane = true;
  clear(s);
  LD_EACH_TOUCH (touch, outcome) {
    unsigned access = touch->tag / LD_TOUCH_KINDS, kind = touch->tag % LD_TOUCH_KINDS;
    is_sane &= touch->bytes.low <= touch->bytes.high;
    s->hulls[access] = hull(s->hulls[access], touch->bytes);
    s->kinds[access] = (uint8_t)kind;
    if (kind == LD_TOUCH_WRITE) {
      s->widest = larger(s->widest, touch->bytes.high - touch->bytes.low);
      s->odd_bits |= touch->bytes.low | touch->bytes.high;
      s->write_count++;
    }
  }
  return is_sane;
}

static void inspect_block(ld_worker *worker) {
  const ld_call *call = worker->rounds->call;
  uint64_t first = worker->relay->first + worker->block * worker->rounds->block;
  if (!worker->log) {
    worker->log = worker->memory;
    worker->log_end = worker->memory + LOG_BYTES;
  }
  worker->fuel = FUEL;
  worker->outcome->log = worker->log;
  call->inspector(call->inspector_context, first,
                  smaller(first + worker->rounds->block, worker->relay->end), NULL, worker);
  worker->outcome->log_end = worker->log;
  if (!summarize(worker->outcome, &workspace_of(worker->rounds)->summaries[worker->block]))
    ld_runtime_fail(worker);
}

static summary add_up(const summary *blocks, uint64_t count) {
  summary all;
  clear(&all);
  for (const summary *s = blocks; s != blocks + count; s++) {
    for (int k = 0; k < LD_MAX_TOUCHES; k++) {
      all.hulls[k] = hull(all.hulls[k], s->hulls[k]);
      all.kinds[k] |= s->kinds[k];
    }
    all.widest = larger(all.widest, s->widest);
    all.odd_bits |= s->odd_bits;
    all.write_count += s->write_count;
  }
  return all;
}

/* Does what each block touches near the write lie all above, or all below, the blocks before? */
static bool moves_one_way(const summary *blocks, uint64_t count, const summary *all, int write) {
  int near[LD_MAX_TOUCHES], near_count = 0;
  for (int k = 0; k < LD_MAX_TOUCHES; k++)
    if (ld_overlap(all->hulls[k], all->hulls[write])) {
      if (all->kinds[k] == LD_TOUCH_FIXED)
        return false;
      near[near_count++] = k;
    }
  ld_bytes before = NOTHING;
  for (const summary *s = blocks; s != blocks + count; s++) {
    ld_bytes own = NOTHING;
    for (int k = 0; k < near_count; k++)
      own = hull(own, s->hulls[near[k]]);
    if (ld_overlap(own, before))
      return false;
    before = hull(before, own);
  }
  return true;
}

/* Returns whether the blocks keep apart; if not, `findings` say what levels need. */
static bool examine(const summary *blocks, ld_findings *f) {
  summary all = add_up(blocks, f->block_count);
  bool keep_apart = true;
  f->written = NOTHING;
  for (int write = 0; write < LD_MAX_TOUCHES; write++) {
    f->is_fixed[write] = all.kinds[write] == LD_TOUCH_FIXED;
    if (all.kinds[write] != LD_TOUCH_WRITE)
      continue;
    keep_apart &= moves_one_way(blocks, f->block_count, &all, write);
    f->written = hull(f->written, all.hulls[write]);
    for (int k = 0; k < LD_MAX_TOUCHES; k++)
      f->is_near[k] |= ld_overlap(all.hulls[k], all.hulls[write]);
  }
  f->widest = all.widest;
  f->write_count = all.write_count;
  f->odd_bits = all.odd_bits;
  return keep_apart;
}

typedef struct {
  const uint8_t *levels;
  uint8_t level;
  uint64_t size; /* Of a block. */
} selection;

static void run_level(ld_worker *worker) {
  const ld_relay *relay = worker->relay;
  const selection *s = relay->argument;
  uint64_t at = worker->block * s->size, end = smaller(at + s->size, relay->end - relay->first);
  while (at < end) {
    uint64_t first = at;
    while (at < end && s->levels[at] == s->level)
      at++;
    if (at > first)
      ld_run_range(worker, relay->first + first, relay->first + at);
    at++;
  }
}

static void run_levels(ld_rounds *rounds, uint64_t iterations, const uint64_t *counts) {
  int threads = rounds->threads;
  for (int level = 0; level < LD_MAX_LEVELS && (!level || counts[level]); level++) {
    rounds->threads = level && counts[level] < FEW_ITERATIONS ? 1 : threads;
    uint64_t blocks =
        smaller(ld_most_blocks(rounds), larger((level ? counts[level] : iterations) / rounds->block,
                                               4 * (uint64_t)threads));
    selection s = {workspace_of(rounds)->levels, (uint8_t)level, divide_up(iterations, blocks)};
    ld_run_blocks(&(ld_relay){.rounds = rounds,
                              .blocks = blocks,
                              .run = run_level,
                              .first = rounds->done,
                              .end = rounds->done + iterations,
                              .argument = &s});
  }
  rounds->threads = threads;
  rounds->done += iterations;
}

/* Returns how many iterations can run at once; by levels if `counts` has any. */
static uint64_t inspect(ld_rounds *rounds, uint64_t count, uint64_t *counts) {
  uint64_t first = rounds->done, flags = rounds->call->flags;
  int64_t busy = rounds->busy;
  ld_relay relay = {.rounds = rounds, .run = inspect_block, .leaves_no_trace = true};
  ld_run_consecutive(&relay, count);
  ld_findings findings = {relay.outcomes, relay.valid, .iterations = rounds->done - first};
  rounds->done = first;
  rounds->busy = busy;
  workspace *w = workspace_of(rounds);
  /* Iterations in lockstep must keep apart within a block too. */
  if (examine(w->summaries, &findings) && (!rounds->call->lanes || !findings.write_count))
    return findings.iterations;
  bool by_levels = flags & LD_RUN_COMMUTES && !(flags & LD_RUN_BLOCKED);
  uint64_t safe =
      ld_assign_levels(&findings, by_levels ? LD_MAX_LEVELS : 1, w->cells, w->levels, counts);
  return counts[1] || safe == findings.iterations ? safe : safe - safe % rounds->block;
}

static void run_blocks_alone(ld_rounds *rounds, uint64_t blocks) {
  int threads = rounds->threads;
  rounds->threads = 1;
  for (; blocks && rounds->done < rounds->end; blocks--)
    ld_run_consecutive(&(ld_relay){.rounds = rounds}, 1);
  rounds->threads = threads;
}

static void inspected_round(ld_rounds *rounds, uint64_t count) {
  experience *past = rounds->method->state;
  if (rounds->block > LD_MOST_INSPECTED / 2 && rounds->call->lanes)
    rounds->block = LD_MOST_INSPECTED / 2;
  if ((rounds->threads < 2 && !rounds->call->lanes) || rounds->block > LD_MOST_INSPECTED / 2) {
    run_blocks_alone(rounds, 1);
    return;
  }
  uint64_t counts[LD_MAX_LEVELS] = {0};
  count = smaller(count, smaller(past->reach, LD_MOST_INSPECTED / 2));
  uint64_t safe = inspect(rounds, count, counts);
  past->reach = safe < count ? safe + safe / 4 + 2 * rounds->block : larger(past->reach, 2 * safe);
  if (safe && counts[1])
    run_levels(rounds, safe, counts);
  else if (safe)
    ld_run_consecutive(&(ld_relay){.rounds = rounds}, safe);
  bool has_gained =
      safe > rounds->block || (safe && (rounds->threads < 2 || rounds->done == rounds->end));
  rounds->failed = !has_gained && !(rounds->call->flags & LD_RUN_BLOCKED);
  past->blocks_alone = has_gained ? 0 : smaller(2 * past->blocks_alone + 1, MOST_BLOCKS_ALONE);
  if (!rounds->failed)
    run_blocks_alone(rounds, past->blocks_alone);
}

uint64_t ld_runtime_inspect(const ld_call *call) {
  experience past = {.reach = LD_MOST_INSPECTED};
  return ld_run_in_rounds(call, &(ld_method){inspected_round, round_up(sizeof(workspace), LD_PAGE),
                                             LOG_BYTES, .state = &past});
}
