/* Loops whose iterations write apart, but may read what others write. A read is checked before it
 * is made, so no chunk ever sees a wrong value; what a failed check needs is the old memory back.
 */
#include "runtime/batches.h"

#include <stdatomic.h>
#include <string.h>

enum { SHORT_READ = 16, FEW_CHUNKS = 4 };
/* A thread's log has the first, and its share of the rest: more threads have shorter chunks. */
enum {
  LEAST_LOG = 1 << 20,
  LEAST_LOGS = 14 << 20,
  LOGS_PER_BYTE_WRITTEN = 8,
  LARGEST_LOG = 1 << 30
};

/* It follows the bytes that it describes, so that a log can be read backwards. */
typedef struct {
  uintptr_t address;
  uint32_t bytes, pattern;
} entry;

bool ld_runtime_remember(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t is_first,
                         uint64_t pattern) {
  if (!is_first)
    return true;
  entry saved = {low, (uint32_t)(high - low), (uint32_t)pattern};
  char *log = worker->log;
  if (high - low > LARGEST_LOG || saved.bytes + sizeof saved > (uint64_t)(worker->log_end - log)) {
    worker->lacks_room = true;
    return false;
  }
  memcpy(log, (const char *)low, saved.bytes);
  memcpy(log + saved.bytes, &saved, sizeof saved);
  /* A fault or an interruption may end the chunk at any instruction. */
  atomic_signal_fence(memory_order_seq_cst);
  worker->log = log + saved.bytes + sizeof saved;
  atomic_signal_fence(memory_order_seq_cst);
  return true;
}

/* A store that has faulted has changed nothing, and neither may this. */
static void restore(char *to, const char *from, uint64_t bytes) {
  for (uint64_t k = 0, part; k < bytes; k += part) {
    part = smaller(bytes - k, LD_PAGE - (uintptr_t)(to + k) % LD_PAGE);
    if (memcmp(to + k, from + k, part) != 0)
      memcpy(to + k, from + k, part);
  }
}
void ld_undo(const char *log, const char *end) {
  while (end != log) {
    entry saved;
    memcpy(&saved, end - sizeof saved, sizeof saved);
    end -= sizeof saved + saved.bytes;
    uint64_t step = saved.pattern / LD_STEP_UNIT, size = saved.pattern % LD_STEP_UNIT;
    for (uint64_t k = 0; k < saved.bytes; k += step ? step : saved.bytes)
      restore((char *)(saved.address + k), end + k, step ? size : saved.bytes);
  }
}

void ld_undo_invalid(const ld_ordered *schedule) {
  for (uint64_t chunk = schedule->chunks; chunk-- > schedule->valid;)
    ld_undo(schedule->states[chunk].log, schedule->states[chunk].log_end);
}

static uint64_t first_of(const ld_worker *worker, uint64_t chunk) {
  return smaller(worker->schedule->first + chunk * worker->batches->chunk, worker->schedule->end);
}

/* What iterations [first, end) write. */
static void find_produced(const ld_call *call, uint64_t first, uint64_t end, uintptr_t *bytes) {
  bytes[call->stride < 0] = call->produced + first * (uint64_t)call->stride;
  bytes[call->stride >= 0] = call->produced + end * (uint64_t)call->stride;
}

/* In a large team, each worker would otherwise look at every chunk. */
static void catch_up(ld_worker *worker) {
  ld_ordered *schedule = worker->schedule;
  bool is_far = worker->chunk > worker->complete + FEW_CHUNKS;
  if (is_far)
    worker->complete = larger(worker->complete, schedule->complete);
  uint64_t known = worker->complete;
  while (worker->complete < worker->chunk &&
         atomic_load_explicit(&schedule->states[worker->complete].passed, memory_order_acquire) ==
             LD_END_OF_CHUNK)
    worker->complete++;
  if (is_far && worker->complete > known)
    atomic_store_explicit(&schedule->complete, worker->complete, memory_order_release);
  find_produced(worker->batches->call, first_of(worker, worker->complete), worker->schedule->end,
                worker->unsettled);
  worker->near = worker->unsettled[0] - SHORT_READ;
  worker->near_bytes = worker->unsettled[1] - worker->near;
}

static bool await_chunks(ld_worker *worker, uint64_t first, uint64_t end) {
  for (uint64_t chunk = first; chunk < end; chunk++)
    if (!ld_await(worker, chunk, LD_END_OF_CHUNK))
      return false;
  catch_up(worker);
  return true;
}

static __attribute__((noinline, preserve_most)) bool await_writers(ld_worker *worker, uintptr_t low,
                                                                   uintptr_t high) {
  const ld_call *call = worker->batches->call;
  uint64_t each =
      (uint64_t)(call->stride < 0 ? -call->stride : call->stride) * worker->batches->chunk;
  low = larger(low, worker->unsettled[0]);
  high = smaller(high, worker->unsettled[1]);
  if (low >= high)
    return true;
  uint64_t nearest = call->stride < 0 ? worker->unsettled[1] - high : low - worker->unsettled[0];
  uint64_t first = worker->complete + nearest / each;
  uint64_t last = worker->complete + (nearest + (high - low) - 1) / each;
  return last <= worker->chunk && await_chunks(worker, first, smaller(last + 1, worker->chunk));
}

bool ld_runtime_await(ld_worker *worker, uintptr_t low, uintptr_t high) {
  if (__builtin_expect(high - low <= SHORT_READ && low - worker->near >= worker->near_bytes, 1))
    return true;
  return (low >= worker->own[0] && high <= worker->own[1]) || await_writers(worker, low, high);
}

/* A chunk always has half of the log, so whether that is enough does not depend on timing. */
bool ld_open_log(ld_worker *worker, uint64_t bytes) {
  uint64_t half = bytes / 2, *previous = (uint64_t *)worker->memory;
  char *start = worker->memory + LD_CACHE_LINE;
  catch_up(worker);
  if (worker->log > start + half - LD_CACHE_LINE &&
      !await_chunks(worker, worker->complete, *previous)) {
    ld_runtime_fail(worker);
    return false;
  }
  if (!worker->log || worker->complete >= *previous)
    worker->log = start;
  *previous = worker->chunk;
  worker->log_end = worker->log + half;
  worker->state->log = worker->log;
  return true;
}

static void run_logged(ld_worker *worker) {
  if (!ld_open_log(worker, worker->batches->own_bytes))
    return;
  find_produced(worker->batches->call, first_of(worker, worker->chunk),
                first_of(worker, worker->chunk + 1), worker->own);
  ld_run_own_range(worker);
  worker->state->log_end = worker->log;
}

/* Chunks before its own may not even have started, so a thread keeps all that it logs. */
static void run_in_part(ld_worker *worker) {
  if (!worker->log) {
    worker->log = worker->memory;
    worker->log_end = worker->memory + worker->batches->own_bytes;
  }
  worker->state->log = worker->log;
  ld_run_own_range(worker);
  worker->state->log_end = worker->log;
}

static uint64_t bytes_logged(const ld_ordered *schedule) {
  uint64_t bytes = 0;
  for (uint64_t chunk = 0; chunk < schedule->valid; chunk++)
    bytes += (uint64_t)(schedule->states[chunk].log_end - schedule->states[chunk].log);
  return bytes;
}

/* In order, a log is used again while it is still in the cache, and a failure loses less. */
static void checked_batch(ld_batches *batches, uint64_t count) {
  const ld_call *call = batches->call;
  uint64_t first = batches->done, logged = call->site->logged;
  bool has_parts = !call->stride && !(call->flags & LD_RUN_FIXED_CHUNKS) && logged &&
                   logged <= LEAST_LOG * (uint64_t)batches->threads / larger(count, 1);
  ld_ordered schedule = {
      .batches = batches, .run = has_parts ? run_in_part : run_logged, .has_parts = has_parts};
  ld_run_consecutive(&schedule, count);
  ld_undo_invalid(&schedule);
  call->site->logged =
      batches->failed ? 0 : bytes_logged(&schedule) / larger(batches->done - first, 1) + 1;
}

uint64_t ld_runtime_checked(const ld_call *call) {
  uint64_t bytes = LEAST_LOGS + LOGS_PER_BYTE_WRITTEN * smaller(call->written, LARGEST_LOG);
  return ld_run_in_batches(
      call, &(ld_method){checked_batch, .bytes_each = LEAST_LOG, .divided_bytes = bytes});
}
