#include "runtime/batches.h"
#include "runtime/floating.h"
#include "runtime/system.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* A waiting thread spins, then offers its core to others, and then sleeps. */
enum { SPINS = 64, YIELDS = 2000, SLEEP_NANOSECONDS = 50000 };

/* They belong to whoever holds the team. */
static ld_chunk_state states[LD_MAX_CHUNKS];
static _Alignas(LD_CACHE_LINE) char partials[LD_PARTIAL_BYTES];
static ld_queue queues[LD_MAX_WORKERS];
static ld_emptied emptied;

static bool still_counts(const ld_worker *worker) {
  return worker->chunk < atomic_load_explicit(&worker->schedule->valid, memory_order_relaxed);
}

bool ld_runtime_needed(ld_worker *worker) { return --worker->fuel && still_counts(worker); }

void ld_back_off(uint64_t attempts) {
  if (attempts < SPINS) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb"); /* `yield` takes no time on most cores. */
#endif
    return;
  }
  if (attempts < SPINS + YIELDS)
    ld_syscall(SYS_sched_yield);
  else
    ld_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SLEEP_NANOSECONDS});
}

bool ld_await(ld_worker *worker, uint64_t chunk, uint64_t point) {
  const _Atomic uint64_t *passed = &worker->schedule->states[chunk].passed;
  if (atomic_load_explicit(passed, memory_order_acquire) >= point)
    return true;
  int64_t start = ld_now();
  bool needed = true;
  for (uint64_t attempts = 0; needed && atomic_load_explicit(passed, memory_order_acquire) < point;
       attempts++) {
    ld_back_off(attempts);
    needed = still_counts(worker);
  }
  worker->waited += ld_now() - start;
  return needed;
}

bool ld_runtime_wait(ld_worker *worker, uint64_t point) {
  return !worker->chunk || ld_await(worker, worker->chunk - 1, point);
}

void ld_runtime_post(ld_worker *worker, uint64_t point) {
  atomic_store_explicit(&worker->state->passed, point, memory_order_release);
}

void ld_runtime_fail(ld_worker *worker) { worker->failed = true; }

void ld_runtime_stop(ld_worker *worker, uint64_t iteration) {
  worker->state->stopped = true;
  worker->state->stop = iteration;
}

void ld_run_range(ld_worker *worker, uint64_t first, uint64_t end) {
  const ld_call *call = worker->batches->call;
  ld_chunk_state *state = worker->state;
  char *further = LD_NEW_PARTIAL(call);
  errno = 0;
  call->body(call->context, first, end, state->has_partial ? further : worker->partial, worker);
  if (state->has_partial)
    call->merge(worker->partial, further);
  else
    state->has_partial = call->merge;
  if (errno) {
    state->error = errno;
    state->error_at = first;
  }
}

void ld_run_own_range(ld_worker *worker) {
  uint64_t first = worker->schedule->first + worker->chunk * worker->batches->chunk;
  ld_run_range(worker, first, smaller(first + worker->batches->chunk, worker->schedule->end));
}

void ld_discard_from(ld_ordered *schedule, uint64_t chunk) {
  uint64_t valid = atomic_load(&schedule->valid);
  while (chunk < valid && !atomic_compare_exchange_weak(&schedule->valid, &valid, chunk))
    continue;
}

/* Not for long, since a thread may be late or missing. */
static void await_place(const ld_ordered *schedule, int thread) {
  enum { PATIENCE = 5000 };
  const ld_batches *batches = schedule->batches;
  uint64_t place = (uint64_t)ld_place_of_thread(batches->call->flags, thread, batches->threads);
  for (int64_t end = ld_now() + PATIENCE;
       atomic_load_explicit(&schedule->next, memory_order_relaxed) < place && ld_now() < end;)
    ld_back_off(0);
}

static void take_chunks(void *argument, int thread) {
  ld_ordered *schedule = argument;
  ld_batches *batches = schedule->batches;
  ld_worker worker = {.schedule = schedule, .batches = batches};
  if (batches->memory.start)
    worker.memory = batches->memory.start + batches->method->shared_bytes +
                    (uint64_t)thread * batches->bytes_each;
  if (worker.memory && batches->call->flags & LD_RUN_TESTS_READS)
    worker.readable = memset(worker.memory + batches->own_bytes, 0, LD_READABLE_BYTES);
  ld_floating_state floating = ld_get_floating();
  if (schedule->begin)
    schedule->begin(&worker);
  if (schedule->keeps_places)
    await_place(schedule, thread);
  int64_t start = ld_now();
  int place = ld_place_of_thread(batches->call->flags, thread, schedule->parts.count);
  for (ld_taker taker = {place, place}; !worker.failed;) {
    worker.chunk = schedule->parts.count
                       ? ld_take_chunk(&schedule->parts, &taker)
                       : atomic_fetch_add_explicit(&schedule->next, 1, memory_order_relaxed);
    if (!still_counts(&worker))
      break;
    worker.fuel = UINT64_MAX;
    worker.state = &schedule->states[worker.chunk];
    worker.partial = schedule->partials + worker.chunk * batches->call->result_bytes;
    (schedule->run ? schedule->run : ld_run_own_range)(&worker);
    worker.state->flags = ld_get_floating().flags;
    ld_set_floating(floating);
    if (worker.failed || worker.state->stopped)
      ld_discard_from(schedule, schedule->all_or_nothing ? 0 : worker.chunk + !worker.failed);
    else
      ld_runtime_post(&worker, LD_END_OF_CHUNK);
  }
  atomic_fetch_add(&schedule->busy, ld_now() - start - worker.waited);
  if (schedule->finish)
    schedule->finish(&worker);
}

static void take_over(const ld_ordered *schedule) {
  const ld_call *call = schedule->batches->call;
  ld_floating_state floating = ld_get_floating();
  uint64_t valid = schedule->valid;
  for (uint64_t chunk = 0; chunk < valid; chunk++) {
    const ld_chunk_state *state = &schedule->states[chunk];
    floating.flags |= state->flags;
    if (state->error && state->error_at >= schedule->batches->error_at) {
      errno = state->error;
      schedule->batches->error_at = state->error_at;
    }
  }
  ld_set_floating(floating);
  for (uint64_t chunk = 0; chunk < valid; chunk++)
    if (schedule->states[chunk].has_partial)
      call->merge(call->result, schedule->partials + chunk * call->result_bytes);
}

uint64_t ld_most_chunks(const ld_batches *batches) {
  if (batches->threads < 2)
    return 1;
  return smaller(LD_MAX_CHUNKS, LD_PARTIAL_BYTES / larger(batches->call->result_bytes, 1));
}

void ld_run_chunks(ld_ordered *schedule) {
  ld_batches *batches = schedule->batches;
  bool has_team = batches->threads > 1;

  schedule->states = has_team ? states : &schedule->only;
  schedule->partials = has_team ? partials : LD_NEW_PARTIAL(batches->call);
  atomic_init(&schedule->next, 0);
  atomic_init(&schedule->busy, 0);
  atomic_init(&schedule->complete, 0);
  atomic_init(&schedule->valid, schedule->chunks);
  for (uint64_t chunk = 0; chunk < schedule->chunks; chunk++)
    schedule->states[chunk] = (ld_chunk_state){0};
  int error = errno,
      threads = (int)smaller((uint64_t)batches->threads, larger(schedule->chunks, 2));
  schedule->parts = (ld_queues){queues, &emptied, has_team && schedule->has_parts ? threads : 0};
  ld_fill_queues(&schedule->parts, schedule->chunks);
  if (has_team)
    ld_team_run(threads, take_chunks, schedule, batches->call->flags & LD_RUN_FORCED);
  else
    take_chunks(schedule, 0);
  errno = error;
  /* After a failure, a part may have been left to a thread that never came. */
  for (uint64_t chunk = 0;
       schedule->parts.count && chunk < schedule->valid && schedule->valid < schedule->chunks;
       chunk++)
    if (schedule->states[chunk].passed != LD_END_OF_CHUNK)
      schedule->valid = chunk;
  if (!schedule->leaves_no_trace)
    take_over(schedule);
  batches->busy += schedule->busy;
  const ld_chunk_state *last = schedule->valid ? &schedule->states[schedule->valid - 1] : NULL;
  batches->stopped = last && last->stopped;
  batches->failed = schedule->valid < schedule->chunks && !batches->stopped;
  if (last && last->stopped)
    schedule->end = last->stop;

  schedule->partials = NULL;
}

void ld_run_consecutive(ld_ordered *schedule, uint64_t count) {
  ld_batches *batches = schedule->batches;
  schedule->chunks = smaller(divide_up(count, batches->chunk), ld_most_chunks(batches));
  schedule->first = batches->done;
  schedule->end = smaller(schedule->first + schedule->chunks * batches->chunk, batches->end);
  ld_run_chunks(schedule);
  batches->done = smaller(schedule->first + schedule->valid * batches->chunk, schedule->end);
}

static void ordered_batch(ld_batches *batches, uint64_t count) {
  ld_run_consecutive(&(ld_ordered){.batches = batches}, count);
}

uint64_t ld_runtime_ordered(const ld_call *call) {
  return ld_run_in_batches(call, &(ld_method){.batch = ordered_batch});
}

uint64_t ld_runtime_search(const ld_call *call) {
  return ld_run_in_batches(call, &(ld_method){.batch = ordered_batch, .may_stop = true});
}
