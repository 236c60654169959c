/* Loops in which each thread works on its own copy of some arrays. */
#include "runtime/scratch.h"

#include <stdatomic.h>
#include <string.h>

/* Faulting a copy in, clearing it and folding it takes a nanosecond for this many bytes. */
enum { BYTES_PER_NANOSECOND = 2 };
enum { LARGEST_ON_STACK = 256 * 1024, WORTH_FOLDING_TOGETHER = 64 * 1024 };

/* With room to give the copy the array's alignment, and for a header. */
static uint64_t room_for(const ld_copy *copy) {
  return round_up(copy->bytes + 2 * ld_room_for_marks(copy), LD_PAGE) + 2 * (uint64_t)LD_PAGE;
}

/* What a thread leaves at the start of its memory, for the caller to fold. */
typedef struct leftover {
  struct leftover *next;
  char *copies[LD_MAX_COPIES];
  uint64_t cleared[LD_MAX_COPIES];
} leftover;

char *ld_runtime_copy(ld_worker *worker, uint64_t index) { return worker->copies[index]; }

uint64_t ld_runtime_copy_bytes(ld_worker *worker, uint64_t index) {
  return worker->described[index].bytes;
}

/* Reading a page that was never written takes no memory. */
static bool is_clear(const char *start, uint64_t bytes) {
  return !*start && !memcmp(start, start + 1, bytes - 1);
}

static uint64_t up_to_next_page(const char *start, uint64_t at, uint64_t end) {
  return smaller(LD_PAGE - (uintptr_t)(start + at) % LD_PAGE, end - at);
}

static __attribute__((noinline, preserve_most)) bool clear_up_to(ld_worker *worker, uint64_t index,
                                                                 uint64_t bytes) {
  char *start = worker->copies[index];
  uint64_t end = smaller(round_up(bytes, LD_PAGE), worker->batches->call->copies[index].bytes);
  for (uint64_t at = worker->cleared[index], count; at < end && !worker->batches->memory.is_fresh;
       at += count) {
    count = up_to_next_page(start, at, end);
    if (!is_clear(start + at, count))
      memset(start + at, 0, count);
  }
  worker->cleared[index] = end;
  return true;
}

bool ld_runtime_extend(ld_worker *worker, uint64_t offset, uint64_t index) {
  return __builtin_expect(offset < worker->cleared[index], 1) ||
         (offset < worker->batches->call->copies[index].bytes &&
          clear_up_to(worker, index, offset + 1));
}

uint64_t ld_room_for_copies(const ld_call *call) {
  uint64_t bytes = 0;
  for (uint64_t k = 0; k < call->copy_count; k++)
    bytes += room_for(&call->copies[k]);
  return bytes;
}

void ld_make_copies(ld_worker *worker) {
  const ld_call *call = worker->batches->call;
  char *memory = worker->memory + LD_PAGE;
  worker->described = call->copies;
  for (uint64_t k = 0; k < call->copy_count; k++) {
    const ld_copy *copy = &call->copies[k];
    worker->copies[k] = memory + (uintptr_t)copy->start % LD_PAGE;
    worker->shadows[k] = (uint8_t *)worker->copies[k] + copy->bytes;
    worker->originals[k] = (uintptr_t)copy->start;
    worker->copy_bytes[k] = copy->bytes;
    memory += room_for(copy);
    if (copy->fold && !copy->grows)
      clear_up_to(worker, k, copy->bytes);
  }
}

/* The pages of each array are dealt out into so many `parts`. */
static void fold_copies(const ld_call *call, char *const *copies, const uint64_t *cleared,
                        uint64_t part, uint64_t parts) {
  for (uint64_t k = 0; k < call->copy_count; k++)
    for (uint64_t at = part * LD_PAGE; call->copies[k].fold && at < cleared[k];
         at += parts * LD_PAGE) {
      uint64_t count = smaller(LD_PAGE, cleared[k] - at);
      if (!is_clear(copies[k] + at, count))
        call->copies[k].fold(call->copies[k].start + at, copies[k] + at, count);
    }
}

static void hand_in(ld_worker *worker) {
  leftover *own = (leftover *)worker->memory;
  __builtin_memcpy(own->copies, worker->copies, sizeof own->copies);
  __builtin_memcpy(own->cleared, worker->cleared, sizeof own->cleared);
  own->next = atomic_exchange((leftover * _Atomic *)worker->schedule->argument, own);
}

void ld_fold_copies(const ld_worker *worker) {
  fold_copies(worker->batches->call, worker->copies, worker->cleared, 0, 1);
}

int64_t ld_time_to_fold(const ld_call *call) {
  uint64_t bytes = 0;
  for (const ld_copy *copy = call->copies; copy < call->copies + call->copy_count; copy++)
    bytes += !copy->fold ? 0 : copy->grows ? copy->bytes / 64 : copy->bytes;
  return (int64_t)(bytes / BYTES_PER_NANOSECOND);
}

static void run_and_fold(ld_worker *worker) {
  ld_run_own_range(worker);
  if (!worker->failed && ld_runtime_wait(worker, LD_END_OF_CHUNK))
    ld_fold_copies(worker);
  else
    ld_runtime_fail(worker);
}

static void fold_part(ld_worker *worker) {
  for (const leftover *each = worker->schedule->argument; each; each = each->next)
    fold_copies(worker->batches->call, each->copies, each->cleared, worker->chunk,
                worker->schedule->chunks);
}

/* Each thread folds its part of all the copies, so the time does not grow with the team. */
static void fold_all(ld_batches *batches, leftover *all) {
  uint64_t bytes = 0;
  for (const leftover *each = all; each; each = each->next)
    for (uint64_t k = 0; k < batches->call->copy_count; k++)
      bytes += each->cleared[k];
  ld_batches own = *batches;
  own.threads = bytes < WORTH_FOLDING_TOGETHER ? 1 : batches->threads;
  ld_run_chunks(&(ld_ordered){.batches = &own,
                              .chunks = smaller((uint64_t)own.threads, ld_most_chunks(&own)),
                              .run = fold_part,
                              .argument = all});
}

static void private_batch(ld_batches *batches, uint64_t count) {
  const ld_call *call = batches->call;
  leftover *_Atomic all = NULL;
  ld_ordered schedule = {.batches = batches, .begin = ld_make_copies, .argument = (void *)&all};
  if (call->flags & LD_RUN_FOLDS_IN_ORDER)
    schedule.run = run_and_fold;
  else
    schedule.finish = hand_in;
  schedule.has_parts = schedule.finish && call->flags & LD_RUN_INDEPENDENT;
  for (uint64_t k = 0; k < call->copy_count; k++)
    schedule.all_or_nothing |= call->copies[k].grows && schedule.finish;
  ld_run_consecutive(&schedule, count);
  batches->memory.is_fresh = false;
  if (all && schedule.valid)
    fold_all(batches, all);
}

typedef struct {
  const ld_call *call;
  uint64_t bytes;
} scratch;

static void run_with_scratch(void *context, uint64_t first, uint64_t end, void *partial,
                             ld_worker *unused) {
  (void)unused;
  const scratch *s = context;
  char *memory = __builtin_alloca(s->bytes);
  ld_worker worker = {.described = s->call->copies};
  for (uint64_t k = 0; k < s->call->copy_count; k++) {
    const ld_copy *copy = &s->call->copies[k];
    worker.copies[k] = memory + ((uintptr_t)copy->start - (uintptr_t)memory) % LD_PAGE;
    memory = worker.copies[k] + copy->bytes;
  }
  s->call->body(s->call->context, first, end, partial, &worker);
}

static void run_last(void *argument) {
  const ld_call *call = argument;
  void *partial = LD_NEW_PARTIAL(call);
  call->plain(call->plain_context, call->trips - 1, call->trips, partial, NULL);
  if (call->merge)
    call->merge(call->result, partial);
}

/* Scratch that fits on a stack needs no order among the chunks. Each thread then keeps to one part
 * of the loop, from call to call. */
static uint64_t run_on_stacks(const ld_call *call, uint64_t bytes) {
  scratch s = {call, bytes};
  ld_call own = *call;
  own.body = run_with_scratch;
  own.context = &s;
  own.stack += bytes;
  own.trips -= (call->flags & LD_RUN_KEEPS_SCRATCH) != 0;
  if (!own.trips || !ld_runtime_run(&own))
    return 0;
  if (own.trips < call->trips &&
      !ld_runtime_with_stack(run_last, (void *)call, call->stack, call->flags))
    run_last((void *)call);
  return call->trips;
}

uint64_t ld_runtime_privatize(const ld_call *call) {
  const uint64_t largest = (uint64_t)1 << 40;
  bool is_scratch = call->flags & LD_RUN_INDEPENDENT;
  ld_method method = {private_batch, .bytes_each = ld_room_for_copies(call),
                      .setup = ld_time_to_fold(call),
                      .last_alone = (call->flags & LD_RUN_KEEPS_SCRATCH) != 0};
  for (uint64_t k = 0; k < call->copy_count; k++) {
    const ld_copy *copy = &call->copies[k];
    if (copy->bytes > largest)
      return 0;
    is_scratch &= !copy->fold;
  }
  return is_scratch && method.bytes_each <= LARGEST_ON_STACK
             ? run_on_stacks(call, method.bytes_each)
             : ld_run_in_batches(call, &method);
}
