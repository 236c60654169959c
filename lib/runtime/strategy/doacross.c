/* Iterations that are rows, each of which keeps some columns behind the one before. A chunk is a
 * block of rows that take turns, a stretch of columns at a time, so that only its first row waits
 * for another thread and reads from another cache. */
#include "runtime/batches.h"

#include <errno.h>
#include <string.h>

/* A thread takes its whole part at once if that has up to MOST_ROWS, since the loops before have
 * left it in its cache. */
enum { MOST_ROWS = 32, USUAL_ROWS = 8 };
/* Nanoseconds. */
enum { RESUMING = 15, SYNCHRONIZING = 300, AMPLE_BLOCK = 30000 };

typedef struct {
  uint64_t stretch, slot_bytes;
} shape;

/* Says how far the chunk's last row has got, and lets the first go a stretch further. Its first one
 * is shorter, so that each ends just behind one of the chunk before. */
static void advance(ld_worker *worker, uint64_t rows) {
  uint64_t lag = worker->batches->call->lag, skew = (rows - 1) * lag;
  uint64_t stretch = ((const shape *)worker->schedule->argument)->stretch;
  if (worker->front > skew)
    ld_runtime_post(worker, worker->front - skew);
  worker->front +=
      stretch - (worker->front ? 0 : worker->chunk * worker->batches->chunk * lag % stretch);
  ld_runtime_wait(worker, worker->front + lag);
}

uint64_t ld_runtime_stretch(ld_worker *worker, uint64_t done) {
  if (done >= worker->front - worker->behind && worker->batches->chunk == 1)
    advance(worker, 1);
  return worker->front - worker->behind;
}

/* Returns whether the row has ended. Its slot has its frame, and then its results. */
static bool run_row(ld_worker *worker, uint64_t row, char *slot) {
  const ld_call *call = worker->batches->call;
  worker->head.frame = (ld_frame_head *)slot;
  errno = 0;
  call->body(call->context, row, row + 1, slot + call->frame_bytes, worker);
  if (errno && row >= worker->state->error_at) {
    worker->state->error = errno;
    worker->state->error_at = row;
  }
  return !worker->head.frame->is_suspended;
}

static void run_block(ld_worker *worker) {
  const ld_call *call = worker->batches->call;
  uint64_t each = ((const shape *)worker->schedule->argument)->slot_bytes;
  uint64_t first = worker->schedule->first + worker->chunk * worker->batches->chunk;
  uint64_t rows = smaller(worker->batches->chunk, worker->schedule->end - first), ended = 0;
  for (worker->front = 0; ended != ((uint64_t)1 << rows) - 1;) {
    advance(worker, rows);
    for (uint64_t k = 0; k < rows && (worker->behind = k * call->lag) < worker->front; k++)
      if (!(ended >> k & 1))
        ended |= (uint64_t)run_row(worker, first + k, worker->memory + k * each) << k;
  }
  ld_runtime_wait(worker, LD_END_OF_CHUNK);
  worker->state->has_partial = call->merge;
  if (call->merge)
    memcpy(worker->partial, worker->memory + call->frame_bytes, call->result_bytes);
  for (uint64_t k = 1; call->merge && k < rows; k++)
    call->merge(worker->partial, worker->memory + k * each + call->frame_bytes);
}

static void clear_frames(ld_worker *worker) {
  uint64_t each = ((const shape *)worker->schedule->argument)->slot_bytes;
  for (uint64_t k = 0; k < worker->batches->chunk; k++)
    ((ld_frame_head *)(worker->memory + k * each))->is_suspended = false;
}

static uint64_t slot_bytes_of(const ld_call *call) {
  return round_up(call->frame_bytes + call->result_bytes, LD_CACHE_LINE);
}

/* Threads start one stretch of a block after each other, which a short stretch makes up for by more
 * turns. The two losses are balanced. */
static void doacross_batch(ld_batches *batches, uint64_t count) {
  const ld_call *call = batches->call;
  uint64_t threads = (uint64_t)batches->threads, columns = larger(call->columns, 1);
  uint64_t row_time = larger((uint64_t)batches->iteration_time, 1);
  uint64_t most = smaller(AMPLE_BLOCK / row_time, USUAL_ROWS);
  if (most && count <= threads * MOST_ROWS)
    most = MOST_ROWS;
  if (call->lag)
    most = smaller(most, columns / (8 * threads * call->lag));
  if (!most || call->longest || call->flags & LD_RUN_FIXED_CHUNKS)
    most = 1;
  uint64_t rounds = divide_up(count, threads * most);
  batches->chunk = divide_up(count, threads * rounds);
  uint64_t turns = (RESUMING + SYNCHRONIZING / batches->chunk) * smaller(rounds, LD_MAX_CHUNKS);
  uint64_t square =
      (uint64_t)scale(scale((int64_t)turns, columns, larger(threads - 1, 1)), columns, row_time);
  shape s = {.stretch = 1, .slot_bytes = slot_bytes_of(call)};
  while (s.stretch * s.stretch < square && s.stretch < columns / (3 * threads))
    s.stretch += divide_up(s.stretch, 4);
  ld_run_consecutive(&(ld_ordered){.batches = batches,
                                   .begin = clear_frames,
                                   .run = run_block,
                                   .argument = &s,
                                   .keeps_places = true},
                     count);
}

uint64_t ld_runtime_doacross(const ld_call *call) {
  return ld_run_in_batches(
      call, &(ld_method){doacross_batch, .bytes_each = MOST_ROWS * slot_bytes_of(call)});
}
