#include "runtime/floating.h"
#include "runtime/rounds.h"
#include "runtime/system.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* A waiting thread spins, then offers its core to others, and then sleeps. */
enum { SPINS = 64, YIELDS = 2000, SLEEP_NANOSECONDS = 50000 };

/* They belong to whoever holds the team. */
static ld_outcome outcomes[LD_MAX_BLOCKS];
static _Alignas(LD_CACHE_LINE) char partials[LD_PARTIAL_BYTES];

static bool still_counts(const ld_worker *worker) {
  return worker->block < atomic_load_explicit(&worker->relay->valid, memory_order_relaxed);
}

bool ld_runtime_needed(ld_worker *worker) { return --worker->fuel && still_counts(worker); }

static void back_off(uint64_t attempts) {
  if (attempts < SPINS) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    return;
  }
  if (attempts < SPINS + YIELDS)
    ld_syscall(SYS_sched_yield);
  else
    ld_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SLEEP_NANOSECONDS});
}

bool ld_await(ld_worker *worker, uint64_t block, uint64_t point) {
  const _Atomic uint64_t *passed = &worker->relay->outcomes[block].passed;
  if (atomic_load_explicit(passed, memory_order_acquire) >= point)
    return true;
  int64_t start = ld_now();
  bool needed = true;
  for (uint64_t attempts = 0; needed && atomic_load_explicit(passed, memory_order_acquire) < point;
       attempts++) {
    back_off(attempts);
    needed = still_counts(worker);
  }
  worker->waited += ld_now() - start;
  return needed;
}

bool ld_runtime_wait(ld_worker *worker, uint64_t point) {
  return !worker->block || ld_await(worker, worker->block - 1, point);
}

void ld_runtime_post(ld_worker *worker, uint64_t point) {
  atomic_store_explicit(&worker->outcome->passed, point, memory_order_release);
}

void ld_runtime_fail(ld_worker *worker) { worker->failed = true; }

void ld_runtime_stop(ld_worker *worker, uint64_t iteration) {
  worker->outcome->stopped = true;
  worker->outcome->stop = iteration;
}

void ld_run_range(ld_worker *worker, uint64_t first, uint64_t end) {
  const ld_call *call = worker->rounds->call;
  ld_outcome *outcome = worker->outcome;
  char *further = LD_NEW_PARTIAL(call);
  errno = 0;
  call->body(call->context, first, end, outcome->has_partial ? further : worker->partial, worker);
  if (outcome->has_partial)
    call->merge(worker->partial, further);
  else
    outcome->has_partial = call->merge;
  if (errno) {
    outcome->error = errno;
    outcome->error_at = first;
  }
}

void ld_run_own_range(ld_worker *worker) {
  uint64_t first = worker->relay->first + worker->block * worker->rounds->block;
  ld_run_range(worker, first, smaller(first + worker->rounds->block, worker->relay->end));
}

static void discard_from(ld_relay *relay, uint64_t block) {
  uint64_t valid = atomic_load(&relay->valid);
  while (block < valid && !atomic_compare_exchange_weak(&relay->valid, &valid, block))
    continue;
}

static void take_blocks(void *argument, int thread) {
  ld_relay *relay = argument;
  ld_rounds *rounds = relay->rounds;
  ld_worker worker = {.relay = relay, .rounds = rounds};
  if (rounds->memory.start)
    worker.memory =
        rounds->memory.start + rounds->method->shared_bytes + (uint64_t)thread * rounds->bytes_each;
  if (worker.memory && rounds->call->flags & LD_RUN_PROBES)
    worker.readable = memset(worker.memory + rounds->method->bytes_each, 0, LD_READABLE_BYTES);
  ld_floating_state floating = ld_get_floating();
  if (relay->begin)
    relay->begin(&worker);
  int64_t start = ld_now();
  while (!worker.failed) {
    worker.block = atomic_fetch_add_explicit(&relay->next, 1, memory_order_relaxed);
    if (!still_counts(&worker))
      break;
    worker.fuel = UINT64_MAX;
    worker.outcome = &relay->outcomes[worker.block];
    worker.partial = relay->partials + worker.block * rounds->call->result_bytes;
    (relay->run ? relay->run : ld_run_own_range)(&worker);
    worker.outcome->flags = ld_get_floating().flags;
    ld_set_floating(floating);
    if (worker.failed || worker.outcome->stopped)
      discard_from(relay, relay->all_or_nothing ? 0 : worker.block + !worker.failed);
    else
      ld_runtime_post(&worker, LD_END_OF_BLOCK);
  }
  atomic_fetch_add(&relay->busy, ld_now() - start - worker.waited);
  if (relay->finish)
    relay->finish(&worker);
}

static void take_over(const ld_relay *relay) {
  const ld_call *call = relay->rounds->call;
  ld_floating_state floating = ld_get_floating();
  uint64_t valid = relay->valid;
  for (uint64_t block = 0; block < valid; block++) {
    const ld_outcome *outcome = &relay->outcomes[block];
    floating.flags |= outcome->flags;
    if (outcome->error && outcome->error_at >= relay->rounds->error_at) {
      errno = outcome->error;
      relay->rounds->error_at = outcome->error_at;
    }
  }
  ld_set_floating(floating);
  for (uint64_t block = 0; block < valid; block++)
    if (relay->outcomes[block].has_partial)
      call->merge(call->result, relay->partials + block * call->result_bytes);
}

uint64_t ld_most_blocks(const ld_rounds *rounds) {
  if (rounds->threads < 2)
    return 1;
  return smaller(LD_MAX_BLOCKS, LD_PARTIAL_BYTES / larger(rounds->call->result_bytes, 1));
}

void ld_run_blocks(ld_relay *relay) {
  ld_rounds *rounds = relay->rounds;
  bool has_team = rounds->threads > 1;

  relay->outcomes = has_team ? outcomes : &relay->only;
  relay->partials = has_team ? partials : LD_NEW_PARTIAL(rounds->call);
  atomic_init(&relay->next, 0);
  atomic_init(&relay->busy, 0);
  atomic_init(&relay->valid, relay->blocks);
  for (uint64_t block = 0; block < relay->blocks; block++)
    relay->outcomes[block] = (ld_outcome){0};
  int error = errno;
  if (has_team)
    ld_team_run(rounds->threads, take_blocks, relay, rounds->call->flags & LD_RUN_FORCED);
  else
    take_blocks(relay, 0);
  errno = error;
  if (!relay->leaves_no_trace)
    take_over(relay);
  rounds->busy += relay->busy;
  const ld_outcome *last = relay->valid ? &relay->outcomes[relay->valid - 1] : NULL;
  rounds->stopped = last && last->stopped;
  rounds->failed = relay->valid < relay->blocks && !rounds->stopped;
  if (last && last->stopped)
    relay->end = last->stop;

  relay->partials = NULL;
}

void ld_run_consecutive(ld_relay *relay, uint64_t count) {
  ld_rounds *rounds = relay->rounds;
  relay->blocks = smaller(divide_up(count, rounds->block), ld_most_blocks(rounds));
  relay->first = rounds->done;
  relay->end = smaller(relay->first + relay->blocks * rounds->block, rounds->end);
  ld_run_blocks(relay);
  rounds->done = smaller(relay->first + relay->valid * rounds->block, relay->end);
}

static void relay_round(ld_rounds *rounds, uint64_t count) {
  ld_run_consecutive(&(ld_relay){.rounds = rounds}, count);
}

uint64_t ld_runtime_relay(const ld_call *call) {
  return ld_run_in_rounds(call, &(ld_method){.round = relay_round});
}

uint64_t ld_runtime_search(const ld_call *call) {
  return ld_run_in_rounds(call, &(ld_method){.round = relay_round, .may_stop = true});
}
