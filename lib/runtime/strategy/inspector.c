/* Each batch is inspected just before it runs: the threads record what its iterations would touch.
 * If the chunks keep apart, they run as they are. Otherwise the iterations run level by level. */
#include "runtime/strategy/inspector.h"

#include <stddef.h>

enum {
  LOG_BYTES = 6 << 20,
  FUEL = 1 << 26,     /* Times batch an inner loop, in one chunk. */
  FEW_ITERATIONS = 8, /* A level with fewer is not worth a fork. */
  MOST_CHUNKS_ALONE = 4096,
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
  summary summaries[LD_MAX_CHUNKS];
} workspace;

typedef struct {
  uint64_t reach;        /* Iterations that the next batch should inspect at most. */
  uint64_t chunks_alone; /* To run after an inspection that gains nothing. */
} experience;

bool ld_runtime_touch(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t tag,
                      uint64_t iteration) {
  ld_touch *touch = (ld_touch *)worker->log;
  if ((char *)(touch + 1) > worker->log_end)
    return false;
  *touch = (ld_touch){{low, high}, (uint32_t)(iteration - worker->schedule->first), (uint32_t)tag};
  worker->log = (char *)(touch + 1);
  return true;
}

static workspace *workspace_of(const ld_batches *batches) {
  return (workspace *)batches->memory.start;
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
static bool summarize(const ld_chunk_state *state, summary *s) {
  const ld_touch *end = (const ld_touch *)state->log_end;
  uint64_t widest = 0, write_count = 0, odd_bits = 0;
  bool is_sane = true;
  clear(s);
  /* An access that comes again and again stays in registers. */
  for (const ld_touch *touch = (const ld_touch *)state->log; touch != end;) {
    unsigned tag = touch->tag, access = tag / LD_TOUCH_KINDS;
    bool writes = tag % LD_TOUCH_KINDS == LD_TOUCH_WRITE;
    ld_bytes all = s->hulls[access];
    for (; touch != end && touch->tag == tag; touch++) {
      is_sane &= touch->bytes.low <= touch->bytes.high;
      all = hull(all, touch->bytes);
      if (writes) {
        widest = larger(widest, touch->bytes.high - touch->bytes.low);
        odd_bits |= touch->bytes.low | touch->bytes.high;
        write_count++;
      }
    }
    s->hulls[access] = all;
    s->kinds[access] = (uint8_t)(tag % LD_TOUCH_KINDS);
  }
  s->widest = widest;
  s->write_count = write_count;
  s->odd_bits = odd_bits;
  return is_sane;
}

static void inspect_chunk(ld_worker *worker) {
  const ld_call *call = worker->batches->call;
  uint64_t first = worker->schedule->first + worker->chunk * worker->batches->chunk;
  if (!worker->log) {
    worker->log = worker->memory;
    worker->log_end = worker->memory + LOG_BYTES;
  }
  worker->fuel = FUEL;
  worker->state->log = worker->log;
  call->inspector(call->inspector_context, first,
                  smaller(first + worker->batches->chunk, worker->schedule->end), NULL, worker);
  worker->state->log_end = worker->log;
  if (!summarize(worker->state, &workspace_of(worker->batches)->summaries[worker->chunk]))
    ld_runtime_fail(worker);
}

static summary add_up(const summary *chunks, uint64_t count) {
  summary all;
  clear(&all);
  for (const summary *s = chunks; s != chunks + count; s++) {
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

/* Does what each chunk touches near the write lie all above, or all below, the chunks before? */
static bool moves_one_way(const summary *chunks, uint64_t count, const summary *all, int write) {
  int near[LD_MAX_TOUCHES], near_count = 0;
  for (int k = 0; k < LD_MAX_TOUCHES; k++)
    if (ld_overlap(all->hulls[k], all->hulls[write])) {
      if (all->kinds[k] == LD_TOUCH_FIXED)
        return false;
      near[near_count++] = k;
    }
  ld_bytes before = NOTHING;
  for (const summary *s = chunks; s != chunks + count; s++) {
    ld_bytes own = NOTHING;
    for (int k = 0; k < near_count; k++)
      own = hull(own, s->hulls[near[k]]);
    if (ld_overlap(own, before))
      return false;
    before = hull(before, own);
  }
  return true;
}

/* Returns whether the chunks keep apart; if not, `findings` say what levels need. */
static bool examine(const summary *chunks, ld_findings *f) {
  summary all = add_up(chunks, f->chunk_count);
  bool keep_apart = true;
  f->written = NOTHING;
  for (int write = 0; write < LD_MAX_TOUCHES; write++) {
    f->is_fixed[write] = all.kinds[write] == LD_TOUCH_FIXED;
    if (all.kinds[write] != LD_TOUCH_WRITE)
      continue;
    keep_apart &= moves_one_way(chunks, f->chunk_count, &all, write);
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
  uint64_t size; /* Of a chunk. */
} selection;

static void run_level(ld_worker *worker) {
  const ld_ordered *schedule = worker->schedule;
  const selection *s = schedule->argument;
  uint64_t at = worker->chunk * s->size,
           end = smaller(at + s->size, schedule->end - schedule->first);
  while (at < end) {
    uint64_t first = at;
    while (at < end && s->levels[at] == s->level)
      at++;
    if (at > first)
      ld_run_range(worker, schedule->first + first, schedule->first + at);
    at++;
  }
}

static void run_levels(ld_batches *batches, uint64_t iterations, const uint64_t *counts) {
  int threads = batches->threads;
  for (int level = 0; level < LD_MAX_LEVELS && (!level || counts[level]); level++) {
    batches->threads = level && counts[level] < FEW_ITERATIONS ? 1 : threads;
    uint64_t chunks = smaller(
        ld_most_chunks(batches),
        larger((level ? counts[level] : iterations) / batches->chunk, 4 * (uint64_t)threads));
    selection s = {workspace_of(batches)->levels, (uint8_t)level, divide_up(iterations, chunks)};
    ld_run_chunks(&(ld_ordered){.batches = batches,
                                .chunks = chunks,
                                .run = run_level,
                                .first = batches->done,
                                .end = batches->done + iterations,
                                .argument = &s});
  }
  batches->threads = threads;
  batches->done += iterations;
}

/* Returns how many iterations can run at once; by levels if `counts` has any. */
static uint64_t inspect(ld_batches *batches, uint64_t count, uint64_t *counts) {
  uint64_t first = batches->done, flags = batches->call->flags;
  int64_t busy = batches->busy;
  ld_ordered schedule = {.batches = batches, .run = inspect_chunk, .leaves_no_trace = true};
  ld_run_consecutive(&schedule, count);
  ld_findings findings = {schedule.states, schedule.valid, .iterations = batches->done - first};
  batches->done = first;
  batches->busy = busy;
  workspace *w = workspace_of(batches);
  /* Iterations in vector lanes must keep apart within a chunk too. */
  if (examine(w->summaries, &findings) && (!batches->call->lanes || !findings.write_count))
    return findings.iterations;
  bool by_levels = flags & LD_RUN_COMMUTES && !(flags & LD_RUN_FIXED_CHUNKS);
  uint64_t safe =
      ld_assign_levels(&findings, by_levels ? LD_MAX_LEVELS : 1, w->cells, w->levels, counts);
  return counts[1] || safe == findings.iterations ? safe : safe - safe % batches->chunk;
}

static void run_chunks_alone(ld_batches *batches, uint64_t chunks) {
  int threads = batches->threads;
  batches->threads = 1;
  for (; chunks && batches->done < batches->end; chunks--)
    ld_run_consecutive(&(ld_ordered){.batches = batches}, 1);
  batches->threads = threads;
}

static void inspected_batch(ld_batches *batches, uint64_t count) {
  experience *past = batches->method->state;
  if (batches->chunk > LD_MOST_INSPECTED / 2 && batches->call->lanes)
    batches->chunk = LD_MOST_INSPECTED / 2;
  if ((batches->threads < 2 && !batches->call->lanes) || batches->chunk > LD_MOST_INSPECTED / 2) {
    run_chunks_alone(batches, 1);
    return;
  }
  uint64_t counts[LD_MAX_LEVELS] = {0};
  count = smaller(count, smaller(past->reach, LD_MOST_INSPECTED / 2));
  uint64_t safe = inspect(batches, count, counts);
  past->reach = safe < count ? safe + safe / 4 + 2 * batches->chunk : larger(past->reach, 2 * safe);
  if (safe && counts[1])
    run_levels(batches, safe, counts);
  else if (safe)
    ld_run_consecutive(&(ld_ordered){.batches = batches, .has_parts = true}, safe);
  bool has_gained =
      safe > batches->chunk || (safe && (batches->threads < 2 || batches->done == batches->end));
  batches->failed = !has_gained && !(batches->call->flags & LD_RUN_FIXED_CHUNKS);
  past->chunks_alone = has_gained ? 0 : smaller(2 * past->chunks_alone + 1, MOST_CHUNKS_ALONE);
  if (!batches->failed)
    run_chunks_alone(batches, past->chunks_alone);
}

uint64_t ld_runtime_inspect(const ld_call *call) {
  experience past = {.reach = LD_MOST_INSPECTED};
  return ld_run_in_batches(call, &(ld_method){inspected_batch, round_up(sizeof(workspace), LD_PAGE),
                                              LOG_BYTES, .state = &past});
}
