/* Speculation in software. A chunk first runs its iterations with their doubtful loads recorded and
 * their stores buffered, so that it leaves no trace. Then, when all earlier chunks are done, it
 * takes them in order: one whose loads would still give the same bytes has its stores made, and any
 * other is run again for real. */
#include "runtime/batches.h"
#include "runtime/faults.h"
#include "runtime/floating.h"
#include "runtime/profiling.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum {
  /* An iteration that goes batch inner loops, or searches its own stores, more often than this is
   * left to be run for real. */
  FUEL = 1 << 20,
  LINE_SHIFT = 5,
};

typedef enum { LOADED, STORED, OWN_LOAD, PARTIAL, ENDED, GAVE_UP } kind;

/* Its bytes follow it. */
typedef struct {
  char *address;
  uint32_t bytes, kind;
} entry;

_Static_assert(sizeof(entry) == LD_BUFFER_ENTRY_BYTES, "the profiler counts with it");

/* A thread's memory starts with this, and its buffer follows. */
typedef struct {
  _Alignas(LD_CACHE_LINE) ld_runner runner;
  volatile uint64_t tried; /* The iteration that is next. */
  uint64_t end;
} attempt;

typedef struct {
  _Atomic uint64_t raised;  /* The exception flags that the program is known to have raised. */
  _Atomic uint64_t longest; /* So many iterations fit the buffer. */
  uint64_t fates[LD_FATES]; /* Chunks add to them in turn. */
} knowledge;

static char *data_of(entry *e) { return (char *)(e + 1); }
static entry *after(entry *e) { return (entry *)(data_of(e) + round_up(e->bytes, 8)); }

/* There is always room left for the entry that ends an iteration. */
static inline entry *append(ld_worker *worker, char *address, uint64_t bytes, kind what) {
  entry *e = (entry *)worker->log;
  if (bytes > UINT32_MAX / 2 ||
      2 * sizeof *e + round_up(bytes, 8) > (uint64_t)(worker->log_end - worker->log))
    return NULL;
  *e = (entry){address, (uint32_t)bytes, what};
  worker->log = (char *)after(e);
  return e;
}

/* An older chunk may be storing to it meanwhile. Whatever comes of that, validation judges. */
static inline void copy_shared(char *to, char *from, uint64_t bytes, bool is_store) {
  char *shared = is_store ? to : from;
#define MOVE(type)                                                                                 \
  if (bytes == sizeof(type) && (uintptr_t)shared % sizeof(type) == 0) {                            \
    __atomic_store_n((type *)to, __atomic_load_n((type *)from, __ATOMIC_RELAXED),                  \
                     __ATOMIC_RELAXED);                                                            \
    return;                                                                                        \
  }
  MOVE(uint64_t)
  MOVE(uint32_t)
#undef MOVE
  for (uint64_t k = 0; k < bytes; k++)
    __atomic_store_n(to + k, __atomic_load_n(from + k, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

/* A bit for each line that the bytes touch, modulo 64. */
static inline uint64_t lines_of(const char *address, uint64_t bytes) {
  uintptr_t first = (uintptr_t)address >> LINE_SHIFT,
            last = ((uintptr_t)address + bytes - 1) >> LINE_SHIFT;
  return last - first > 1 ? UINT64_MAX : (uint64_t)1 << first % 64 | (uint64_t)1 << last % 64;
}

/* What the load gives after the iteration's own stores. If one of them covers it, memory does not
 * matter to it. */
static __attribute__((noinline)) char *after_own_stores(ld_worker *worker, entry *load) {
  entry *own = append(worker, load->address, load->bytes, OWN_LOAD);
  if (!own)
    return NULL;
  memcpy(data_of(own), data_of(load), load->bytes);
  uintptr_t low = (uintptr_t)load->address, high = low + load->bytes;
  for (entry *e = (entry *)worker->iteration; e != load; e = after(e)) {
    uintptr_t start = (uintptr_t)e->address, from = larger(start, low),
              to = smaller(start + e->bytes, high);
    if (worker->fuel-- == 1)
      return NULL;
    if (e->kind != STORED || from >= to)
      continue;
    memcpy(data_of(own) + (from - low), data_of(e) + (from - start), to - from);
    load->kind = to - from == load->bytes ? OWN_LOAD : load->kind;
  }
  return data_of(own);
}

char *ld_runtime_load(ld_worker *worker, char *address, uint64_t bytes) {
  entry *e = append(worker, address, bytes, LOADED);
  if (!e)
    return NULL;
  copy_shared(data_of(e), address, bytes, false);
  return worker->stored_lines & lines_of(address, bytes) ? after_own_stores(worker, e) : data_of(e);
}

char *ld_runtime_store(ld_worker *worker, char *address, uint64_t bytes) {
  entry *e = append(worker, address, bytes, STORED);
  worker->stored_lines |= lines_of(address, bytes);
  return e ? data_of(e) : NULL;
}

static void end_iteration(ld_worker *worker, bool gave_up) {
  entry *end = (entry *)(gave_up ? worker->iteration : worker->log);
  *end = (entry){.kind = gave_up ? GAVE_UP : ENDED};
  worker->log = (char *)(end + 1);
  worker->failed = false;
  ((attempt *)worker->memory)->tried++;
}

/* To the end of the chunk, or until the buffer is full. */
static void try_iterations(ld_worker *worker) {
  const ld_call *call = worker->batches->call;
  attempt *own = (attempt *)worker->memory;
  for (int *error = &errno; own->tried < own->end;) {
    worker->iteration = worker->log;
    worker->stored_lines = 0;
    worker->fuel = FUEL;
    entry *partial = append(worker, NULL, call->result_bytes, PARTIAL);
    if (!partial)
      return;
    *error = 0;
    call->body(call->context, own->tried, own->tried + 1, data_of(partial), worker);
    end_iteration(worker, worker->failed || *error);
  }
}

static bool is_unchanged(entry *e) {
  if (e->bytes == sizeof(uint64_t))
    return !memcmp(e->address, data_of(e), sizeof(uint64_t));
  if (e->bytes == sizeof(uint32_t))
    return !memcmp(e->address, data_of(e), sizeof(uint32_t));
  return !memcmp(e->address, data_of(e), e->bytes);
}

/* Moves `*log` past one iteration, and makes its stores if it is valid. The loads are checked in
 * order, so an address is followed only if all that it came from was right. */
static ld_fate commit(const ld_call *call, entry **log) {
  entry *first = *log, *e = first;
  bool is_valid = true;
  for (; e->kind < ENDED; e = after(e))
    is_valid = is_valid && (e->kind != LOADED || is_unchanged(e));
  *log = e + 1;
  if (!is_valid || e->kind == GAVE_UP)
    return is_valid ? LD_WAS_GIVEN_UP : LD_WAS_STALE;
  for (entry *each = first; each != e; each = after(each))
    if (each->kind == STORED)
      copy_shared(each->address, data_of(each), each->bytes, true);
  if (call->merge)
    call->merge(call->result, data_of(first));
  return LD_WAS_USED;
}

static void run_for_real(ld_worker *worker, uint64_t first, uint64_t end) {
  const ld_call *call = worker->batches->call;
  if (first == end)
    return;
  call->plain(call->plain_context, first, end, worker->partial, worker);
  if (call->merge)
    call->merge(call->result, worker->partial);
}

static void run_chunk(ld_worker *worker) {
  const ld_call *call = worker->batches->call;
  knowledge *known = worker->batches->method->state;
  attempt *own = (attempt *)worker->memory;
  uint64_t first = worker->schedule->first + worker->chunk * worker->batches->chunk;
  uint64_t end = smaller(first + worker->batches->chunk, worker->schedule->end);
  ld_floating_state floating = ld_get_floating();
  worker->log = (char *)(own + 1);
  worker->log_end = worker->log + call->buffer;
  own->tried = first;
  own->end = end;
  while (worker->runner && !ld_attempt(worker, worker->chunk, try_iterations))
    end_iteration(worker, true);
  errno = 0;
  uint64_t tried = own->tried;
  if (worker->runner && tried < end)
    atomic_store_explicit(&known->longest, larger(tried - first, 1), memory_order_relaxed);
  uint64_t raised = ld_get_floating().flags & ~floating.flags;
  ld_set_floating(floating);

  ld_runtime_wait(worker, LD_END_OF_CHUNK);
  /* A new flag may come from a stale value, and only the real thing can tell. */
  if (raised & ~atomic_load_explicit(&known->raised, memory_order_relaxed))
    tried = first;
  entry *log = (entry *)(own + 1);
  for (uint64_t iteration = first; iteration < tried; iteration++) {
    ld_fate fate = commit(call, &log);
    if (fate != LD_WAS_USED)
      run_for_real(worker, iteration, iteration + 1);
    if (ld_runtime_counts)
      known->fates[fate]++;
  }
  if (ld_runtime_counts)
    known->fates[LD_WAS_GIVEN_UP] += end - tried;
  run_for_real(worker, tried, end);
  atomic_fetch_or_explicit(&known->raised, ld_get_floating().flags, memory_order_relaxed);
  worker->state->error = errno;
  worker->state->error_at = first;
}

static void begin(ld_worker *worker) {
  worker->runner = &((attempt *)worker->memory)->runner;
  ld_start_running(worker->runner, NULL, 0);
}

static void finish(ld_worker *worker) { ld_end_running(worker->runner, false); }

/* Only whoever holds the team can catch faults. Without one, the chunk just runs for real. */
static void speculative_batch(ld_batches *batches, uint64_t count) {
  knowledge *known = batches->method->state;
  batches->chunk = smaller(batches->chunk, known->longest);
  bool tries = batches->threads > 1, catches = tries && batches->call->flags & LD_RUN_AHEAD;
  ld_ordered schedule = {.batches = batches,
                         .begin = tries ? begin : NULL,
                         .run = run_chunk,
                         .finish = tries ? finish : NULL};
  for (int k = 0; tries && k < batches->threads; k++)
    memset(batches->memory.start + (uint64_t)k * batches->bytes_each, 0, sizeof(ld_runner));
  if (catches)
    ld_catch_faults((ld_runner *)batches->memory.start, batches->bytes_each, batches->threads,
                    &schedule.valid);
  ld_run_consecutive(&schedule, count);
  if (catches)
    ld_stop_catching();
}

uint64_t ld_runtime_speculate(const ld_call *call) {
  knowledge known = {.longest = UINT64_MAX};
  uint64_t done = ld_run_in_batches(
      call, &(ld_method){speculative_batch,
                         .bytes_each = round_up(sizeof(attempt) + call->buffer, LD_PAGE),
                         .mixes_faults = call->flags & LD_RUN_AHEAD, .state = &known});
  for (int fate = 0; ld_runtime_counts && fate < LD_FATES; fate++)
    ld_note_fate(fate, known.fates[fate]);
  return done;
}
