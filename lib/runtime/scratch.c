/* Copies of scratch arrays that are checked as they are used. A shadow follows each. Its bytes are
 * 0 where the chunk has not written, and the worker's stamp where the current iteration has. */
#include "runtime/batches.h"

#include <string.h>

enum { EARLIER = 1, FIRST_STAMP };

static __attribute__((noinline, preserve_most)) void age(ld_worker *worker) {
  const ld_call *call = worker->batches->call;
  for (uint64_t k = 0; k < call->copy_count; k++)
    for (uint64_t at = 0; call->copies[k].is_checked && at < worker->cleared[k]; at++)
      worker->shadows[k][at] = worker->shadows[k][at] ? EARLIER : 0;
  worker->stamp = FIRST_STAMP;
}

bool ld_runtime_scratch_iteration(ld_worker *worker) {
  if (++worker->stamp < FIRST_STAMP)
    age(worker);
  return true;
}

static bool is_in_use(const ld_worker *worker, uint64_t index, uint64_t offset, uint64_t bytes) {
  uint64_t end;
  return !__builtin_add_overflow(offset, bytes, &end) && end <= worker->cleared[index];
}

static __attribute__((noinline, preserve_most)) bool extend(ld_worker *worker, uint64_t index,
                                                            uint64_t offset, uint64_t bytes) {
  enum { GRAIN = 512 };
  uint64_t limit = worker->batches->call->copies[index].bytes, from = worker->cleared[index];
  if (offset > limit || bytes > limit - offset)
    return false;
  worker->cleared[index] = smaller(round_up(offset + bytes, GRAIN), limit);
  memset(worker->shadows[index] + from, 0, worker->cleared[index] - from);
  return true;
}

bool ld_runtime_scratch_write(ld_worker *worker, uint64_t index, uint64_t offset, uint64_t bytes) {
  if (__builtin_expect(!is_in_use(worker, index, offset, bytes), 0) &&
      !extend(worker, index, offset, bytes))
    return false;
  memset(worker->shadows[index] + offset, worker->stamp, bytes);
  return true;
}

bool ld_runtime_scratch_read(ld_worker *worker, uint64_t index, uint64_t offset, uint64_t bytes) {
  if (!is_in_use(worker, index, offset, bytes))
    return !bytes;
  const uint8_t *shadow = worker->shadows[index] + offset;
  uint64_t stamps = worker->stamp * (UINT64_MAX / UINT8_MAX);
  return bytes <= sizeof stamps
             ? !memcmp(shadow, &stamps, bytes)
             : *shadow == worker->stamp && !memcmp(shadow, shadow + 1, bytes - 1);
}

void ld_commit_scratch(ld_worker *worker) {
  const ld_call *call = worker->batches->call;
  for (uint64_t k = 0; k < call->copy_count; k++) {
    const uint8_t *shadow = worker->shadows[k];
    for (uint64_t at = 0, end = call->copies[k].is_checked ? worker->cleared[k] : 0; at < end;
         at++) {
      if (!shadow[at])
        continue;
      const uint8_t *gap = memchr(shadow + at, 0, end - at);
      uint64_t count = (gap ? (uint64_t)(gap - shadow) : end) - at;
      memcpy(call->copies[k].start + at, worker->copies[k] + at, count);
      at += count;
    }
    worker->cleared[k] = 0;
  }
}
