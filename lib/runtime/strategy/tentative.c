/* Loops whose chunks can be left at any point, and undone. What a chunk has put off is replayed
 * when it and all before it have run: updates by its own thread, and output by the caller once
 * the team is released. */
#include "runtime/faults.h"
#include "runtime/scratch.h"

#include <ctype.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/resource.h>

/* A thread has rooms for two logs, the table of kept.c and its heap. They grow where too small. Its
 * copies follow the heap, so that one test finds a write in either. */
enum { ROOMS = 4, LEAST_ROOM = 1 << 20, MOST_GROWTH = 10, SIGNAL_STACK = 1 << 16 };
enum { WORK_IN_A_CHUNK = 200000, RARE = 4 };

typedef struct {
  ld_runner runner;
  ld_exposures exposures;
  ld_heap heap;
} slot;

typedef struct {
  const char *start, *end;
  int error; /* What the chunk has put into errno after the last of them. */
} records;

typedef struct {
  ld_region memory;
  int provided;
  uint64_t room, bytes_each;
  bool catches_faults, checks_scratch, folds;
  const void *tables[3];
  uint64_t kept, kept_bytes;
  _Atomic uint64_t found_kept; /* More origins for the first. */
  _Atomic int slots_taken;
  _Atomic uint64_t lacking;  /* The first chunk that had too little room. */
  _Atomic uint64_t outdated; /* The first that has read scratch too early. */
  bool replays_late; /* Updates are so few that they wait for the output, and no chunk for them. */
  uint64_t least_chunk, busy;
  _Atomic uint64_t logged, waited;
  uint64_t unprinted; /* The chunks whose records await their replay. */
} state;

enum { SHARED_BYTES = LD_MAX_CHUNKS * sizeof(records) };

_Static_assert(sizeof(slot) <= LD_PAGE, "it has a page");

static state *state_of(const ld_worker *worker) { return worker->batches->method->state; }

const void *ld_runtime_table(ld_worker *worker, uint64_t which) {
  return state_of(worker)->tables[which];
}

static char *memory_of(const state *s, int thread) {
  return s->memory.start + SHARED_BYTES + (uint64_t)thread * s->bytes_each;
}

static bool provide(state *s, const ld_call *call, int threads) {
  uint64_t room = (uint64_t)LEAST_ROOM << call->site->growth;
  if (s->memory.start && threads <= s->provided && room == s->room)
    return true;
  ld_return_memory(&s->memory);
  s->provided = threads;
  s->room = room;
  s->bytes_each = LD_PAGE + SIGNAL_STACK + ROOMS * room + ld_room_for_copies(call);
  return ld_take_memory(&s->memory, SHARED_BYTES + (uint64_t)threads * s->bytes_each);
}

static bool has_signal_stack(const ld_worker *worker) {
  return worker->batches->call->flags & LD_RUN_ANY_DEPTH;
}

/* As for ld_keeps_out, an empty span counts as one byte. */
static void copy_spans(ld_worker_head *head, const ld_call *call) {
  memcpy(head->spans, call->spans, sizeof head->spans);
  for (uint64_t k = 0; k < call->span_count; k++) {
    uint64_t gap = call->spans[k].low - call->spans[k].high;
    gap = gap > 1 ? gap : gap - 1;
    for (int size = 0; size < LD_SHORT_SIZES; size++)
      head->outside[k][size] = gap < 1U << size ? 0 : gap + 1 - (1U << size);
  }
}

static void begin(ld_worker *worker) {
  state *s = state_of(worker);
  char *memory = memory_of(s, s->slots_taken++), *rooms = memory + LD_PAGE + SIGNAL_STACK;
  slot *own = (slot *)memory;
  worker->runner = &own->runner;
  worker->heap = &own->heap;
  worker->exposures = &own->exposures;
  own->heap = (ld_heap){.start = rooms + 3 * s->room,
                        .next = rooms + 3 * s->room,
                        .bytes = s->room,
                        .kept = s->kept,
                        .table = rooms + 2 * s->room};
  worker->heap_start = (uintptr_t)own->heap.start;
  worker->heap_end = (uintptr_t)memory + s->bytes_each;
  if (s->kept)
    ld_start_keeping(&own->heap);
  worker->head.records_end = rooms + s->room;
  worker->head.records_limit = rooms + 2 * s->room;
  copy_spans(&worker->head, worker->batches->call);
  worker->memory = rooms + ROOMS * s->room;
  ld_make_copies(worker);
  worker->memory = rooms;
  if (s->catches_faults)
    ld_start_running(&own->runner, has_signal_stack(worker) ? memory + LD_PAGE : NULL,
                     SIGNAL_STACK);
}

static void finish(ld_worker *worker) {
  state_of(worker)->waited += (uint64_t)worker->waited;
  if (!state_of(worker)->catches_faults)
    return;
  if (worker->failed || state_of(worker)->outdated != UINT64_MAX)
    ld_interrupt_needless();
  ld_end_running(worker->runner, has_signal_stack(worker));
}

/* Returns the new count of stores, or -1 if it has kept the whole row. That is only a guess: parts
 * of it may not be readable, or belong to another of the program's threads, or to malloc. */
static __attribute__((noinline, preserve_most)) int64_t keep_more(ld_worker *worker, uintptr_t low,
                                                                  uintptr_t high, uintptr_t start,
                                                                  uintptr_t end, int64_t stores) {
  enum { BYTES_FOR_A_STORE = 512 };
  bool is_all = state_of(worker)->catches_faults && !state_of(worker)->kept &&
                (uint64_t)(stores + 1) * BYTES_FOR_A_STORE > end - start;
  if (!ld_runtime_remember(worker, is_all ? start : low, is_all ? end : high, true, 0))
    ld_runtime_leave(worker);
  return is_all ? -1 : stores + 1;
}

bool ld_runtime_keep_row(ld_worker *worker, uintptr_t low, uintptr_t high, uintptr_t start,
                         uintptr_t end, int64_t *stores) {
  if (__builtin_expect(*stores >= 0, 0))
    *stores = keep_more(worker, low, high, start, end, *stores);
  return true;
}

/* A chunk that has failed just now may have looked for others to interrupt before that. Memory that
 * is still allocated is kept somewhere. */
static void run_if_needed(ld_worker *worker) {
  if (worker->chunk >= worker->schedule->valid)
    ld_runtime_leave(worker);
  ld_run_own_range(worker);
  if (!ld_has_whole_sums(worker))
    ld_runtime_leave(worker);
  if (worker->heap->live) {
    state_of(worker)->found_kept |= ld_live_origins(worker->heap);
    ld_runtime_leave(worker);
  }
}

/* These replay the records of one kind. The first returns whether there are any of the other. */
static bool replay_updates(const ld_call *call, records some) {
  bool has_output = false;
  if (some.start != some.end)
    call->replay(call->replay_context, (uintptr_t)some.start, (uintptr_t)some.end, &has_output,
                 NULL);
  return has_output;
}

static void replay_output(const ld_call *call, records some) {
  if (some.start != some.end)
    call->replay(call->replay_context, (uintptr_t)some.start, (uintptr_t)some.end, NULL, NULL);
}

static void run_chunk(ld_worker *worker) {
  state *s = state_of(worker);
  const ld_call *call = worker->batches->call;
  char *start = worker->head.records_end;
  if (!ld_open_log(worker, s->room))
    return;
  worker->loan = worker->variable = (ld_byte_range){0};
  worker->borrowed = 0;
  worker->failed = !ld_attempt(worker, worker->chunk, run_if_needed);
  worker->state->log_end = worker->log;
  records own = {start, worker->head.records_end, worker->state->error};
  if (worker->failed) {
    s->found_kept |= ld_live_origins(worker->heap) & 1ULL << LD_ORIGINS;
    uint64_t first = s->lacking;
    while ((worker->lacks_room || own.end > worker->head.records_limit) && worker->chunk < first &&
           !atomic_compare_exchange_weak(&s->lacking, &first, worker->chunk))
      continue;
    return;
  }
  bool replays = call->replay && call->flags & LD_RUN_DEFERS && !s->replays_late;
  s->logged += (uint64_t)(own.end - own.start);
  worker->failed =
      (replays || s->checks_scratch || s->folds || s->kept) &&
      (!ld_runtime_wait(worker, LD_END_OF_CHUNK) || worker->chunk >= worker->schedule->valid);
  if (worker->failed)
    return;
  if (s->folds)
    ld_fold_copies(worker);
  if (s->checks_scratch &&
      !ld_commit_scratch(worker, memory_of(s, 0) + offsetof(slot, exposures), s->bytes_each)) {
    s->outdated = worker->chunk + 1;
    ld_discard_from(worker->schedule, worker->chunk + 1);
  }
  if (replays && !replay_updates(call, own))
    own.end = worker->head.records_end = start;
  if (call->flags & LD_RUN_PRINTS || s->replays_late)
    ((records *)s->memory.start)[worker->chunk] = own;
}

static void run(ld_worker *worker) {
  state *s = state_of(worker);
  run_chunk(worker);
  uint64_t kept = s->kept ? ld_settle_kept(worker, !worker->failed) : 0;
  if (kept)
    s->kept_bytes += kept;
}

/* Threads would get arenas of their own from malloc, which count against a limit. A loop that does
 * little but fill new memory would gain little, and leave its blocks scattered. */
static void reconsider_heap(ld_batches *batches, state *s) {
  enum { LEAST_TIME_PER_BYTE = 2 };
  if (batches->failed && s->found_kept & ~s->kept &&
      (ld_limit(RLIMIT_AS) & ld_limit(RLIMIT_DATA)) == UINT64_MAX) {
    batches->call->site->kept |= s->found_kept;
    batches->failed = false;
  }
  if (!(batches->call->flags & (LD_RUN_FORCED | LD_RUN_FIXED_CHUNKS)))
    batches->failed |= s->busy < LEAST_TIME_PER_BYTE * s->kept_bytes;
}

/* A loop that is to end by a side exit may have a bound far beyond its arrays. Stores that run
 * ahead must not then hit what it takes to undo them. */
static bool endangers_runtime(const state *s, const ld_call *call) {

  const struct {
    const void *start;
    uint64_t bytes;
  } parts[] = {{s->memory.start, s->memory.bytes},

               {call->site, sizeof *call->site},
               {call, sizeof *call}};
  for (uint64_t k = 0; k < call->span_count; k++)
    for (size_t part = 0; part < sizeof parts / sizeof *parts; part++)
      if (ld_hits_runtime(call->spans[k].low, call->spans[k].high) ||
          (call->spans[k].low < (uintptr_t)parts[part].start + parts[part].bytes &&
           call->spans[k].high > (uintptr_t)parts[part].start))
        return true;
  return false;
}

/* A callee may write its record again and again, so two chunks should not be in one cache line at
 * the same time. Returns the count of iterations for the batch. */
static uint64_t spread_records(ld_batches *batches, uint64_t count) {
  enum { LINES = 4, LONGEST_CHUNK = 4000000, CHUNKS_EACH = 4 };
  const ld_call *call = batches->call;
  uint64_t chunks = CHUNKS_EACH * (uint64_t)batches->threads, rest = batches->end - batches->done;
  for (uint64_t k = 0; k < call->span_count && batches->threads > 1 && batches->iteration_time; k++)
    if (call->spans[k].stride > 0)
      batches->chunk = larger(
          batches->chunk,
          smaller(divide_up((uint64_t)LINES * LD_CACHE_LINE, (uint64_t)call->spans[k].stride),
                  smaller(LONGEST_CHUNK / (uint64_t)batches->iteration_time, rest / chunks)));
  return batches->threads > 1 ? smaller(larger(count, chunks * batches->chunk), rest) : count;
}

/* Uneven chunks lose time in waiting for their turn. This goes by the batch before, if there was
 * one. */
static void avoid_waits(ld_batches *batches, state *s) {
  enum {
    TIME_PER_LATE_BYTE = 50,
    WAITING_SHARE = 24,
    LONGEST_CHUNK = 10000000,
    LARGEST_LOG = 1 << 17
  };
  enum { CHUNKS_EACH = 16 };
  uint64_t busy = s->busy,
           time = (uint64_t)batches->iteration_time * larger(batches->chunk, s->least_chunk);
  /* A chunk that keeps memory also frees older blocks, which its updates may go to. */
  s->replays_late =
      batches->call->flags & LD_RUN_DEFERS && !s->kept && s->logged * TIME_PER_LATE_BYTE < busy;
  if (s->waited * WAITING_SHARE > busy && 2 * time < LONGEST_CHUNK &&
      (uint64_t)scale((int64_t)s->logged, time, larger(busy, 1)) < LARGEST_LOG)
    s->least_chunk = 2 * larger(batches->chunk, s->least_chunk);
  if (batches->iteration_time && batches->threads > 1)
    batches->chunk = larger(
        batches->chunk, smaller(s->least_chunk, (batches->end - batches->done) /
                                                    (CHUNKS_EACH * (uint64_t)batches->threads)));
  s->logged = s->waited = 0;
}

static void tentative_batch(ld_batches *batches, uint64_t count) {
  const ld_call *call = batches->call;
  state *s = batches->method->state;
  ld_ordered schedule = {.batches = batches, .begin = begin, .run = run, .finish = finish};
  s->catches_faults = batches->threads > 1 && call->flags & LD_RUN_AHEAD;
  if (!provide(s, call, batches->threads)) {
    batches->failed = true;
    batches->stopped = !call->plain;
    return;
  }
  int threads = batches->threads;
  if (s->catches_faults && endangers_runtime(s, call)) {
    s->catches_faults = false;
    batches->threads = 1;
  }
  batches->error_cell = (uintptr_t)&errno;
  s->slots_taken = 0;
  s->kept_bytes = 0;
  s->kept = call->site->kept;
  s->lacking = s->outdated = UINT64_MAX;
  for (int k = 0; k < threads; k++)
    memset(memory_of(s, k), 0, offsetof(slot, heap));
  if (s->catches_faults)
    ld_catch_faults((ld_runner *)memory_of(s, 0), s->bytes_each, threads, &schedule.valid);
  avoid_waits(batches, s);
  int64_t before = batches->busy;
  count = spread_records(batches, count);
  if (call->longest && batches->threads > 1)
    batches->chunk = call->longest;
  ld_run_consecutive(&schedule, count);
  s->busy = (uint64_t)(batches->busy - before);
  ld_undo_invalid(&schedule);
  if (s->catches_faults)
    ld_stop_catching();
  s->unprinted = call->flags & LD_RUN_PRINTS || s->replays_late ? schedule.valid : 0;
  bool is_hindered = batches->threads < threads;
  batches->threads = threads;
  if (batches->failed && s->lacking == schedule.valid &&
      s->room < (uint64_t)LEAST_ROOM << MOST_GROWTH) {
    call->site->growth = (uint32_t)__builtin_ctzll(s->room / LEAST_ROOM) + 2;
    batches->failed = false;
  }
  reconsider_heap(batches, s);
  /* Where that is rare, the next batch goes on from there. */
  if (s->outdated == schedule.valid && (schedule.valid > RARE * (uint64_t)threads ||
                                        call->flags & (LD_RUN_FORCED | LD_RUN_FIXED_CHUNKS)))
    batches->failed = false;
  batches->stopped =
      !call->plain && (batches->failed || (is_hindered && !(call->flags & LD_RUN_FIXED_CHUNKS)));
}

static void print(ld_batches *batches) {
  state *s = batches->method->state;
  for (uint64_t chunk = 0, count = s->unprinted; chunk < count; chunk++) {
    records own = ((records *)s->memory.start)[chunk];
    if (!s->replays_late || replay_updates(batches->call, own))
      replay_output(batches->call, own);
    ld_runtime_give_errno((uint64_t)own.error);
  }
  s->unprinted = 0;
}

/* With side exits there is no plain loop, since that could not stop in time. */
static void run_alone(ld_batches *batches, uint64_t count) {
  const ld_call *call = batches->call;
  uint64_t longest =
      larger((uint64_t)scale(WORK_IN_A_CHUNK, call->trips, larger(call->work, 1)), 1);
  batches->threads = 1;
  for (uint64_t end = batches->done + count; batches->done < end && !batches->stopped;) {
    batches->chunk = smaller(end - batches->done, longest);
    tentative_batch(batches, batches->chunk);
    print(batches);
  }
  if (batches->stopped)
    ld_note(LD_FAILED_CHECK);
}

/* The log of one iteration would not stay in a cache, and the loops inside can do better. */
static bool has_vast_iterations(const ld_call *call) {
  enum { FEW = 16, LARGE = 256 << 10 };
  uint64_t bytes = 0;
  for (uint64_t k = 0; k < call->span_count; k++)
    bytes += (call->spans[k].high - call->spans[k].low) / call->trips;
  return call->flags & LD_RUN_NESTED && call->trips < FEW && bytes > LARGE &&
         !(call->flags & (LD_RUN_FORCED | LD_RUN_FIXED_CHUNKS));
}

uint64_t ld_runtime_tentative(const ld_call *call) {
  if (has_vast_iterations(call))
    return 0;
  if (call->flags & LD_RUN_ALLOCATES && !ld_has_standard_heap()) {
    ld_note(LD_HAD_OWN_MALLOC);
    return 0;
  }
  if (call->flags & LD_RUN_PRINTS && ld_handles_write_errors()) {
    ld_note(LD_HAD_FAULT_HANDLER);
    return 0;
  }
  /* An undo of lent records might take back what another of the program's threads has stored. */
  for (uint64_t k = 0; k < call->span_count; k++)
    if (call->spans[k].is_lent && (ld_team_is_taken() || !ld_is_only_thread()))
      return 0;
  state s = {.tables = {__ctype_b_loc(), __ctype_tolower_loc(), __ctype_toupper_loc()}};
  for (uint64_t k = 0; k < call->copy_count; k++) {
    s.checks_scratch |= call->copies[k].is_checked;
    s.folds |= call->copies[k].fold != NULL;
  }
  uint64_t done = ld_run_in_batches(
      call, &(ld_method){tentative_batch, .alone = call->plain ? NULL : run_alone, .settle = print,
                         .setup = ld_time_to_fold(call),
                         .last_alone = (call->flags & LD_RUN_KEEPS_SCRATCH) != 0, .state = &s});
  ld_return_memory(&s.memory);
  return done;
}
