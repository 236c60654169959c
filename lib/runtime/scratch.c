/* Copies of scratch arrays that are checked as they are used. A shadow follows each copy, and says
 * which bytes the chunk has written. It stores those once the chunks before it have.
 *
 * A byte that it reads first is exposed: it comes from the array, in the hope that no earlier chunk
 * will change it. That holds for constants beside the scratch, and for marks that each iteration
 * takes back. A map of those bytes follows the shadow.
 *
 * An integer that it only adds to, such as a count of visited nodes, starts from zero in the copy,
 * and is added to the array's. */
#include "runtime/scratch.h"

#include <stdatomic.h>
#include <string.h>

enum { WRITTEN = 0, EXPOSED = 1, UNTOUCHED = 0x81, ADDED = 0x40, GRAIN = 512 };

static const uint64_t EACH_BYTE = UINT64_MAX / UINT8_MAX;

static uint64_t word_at(const void *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static uint64_t integer_at(const void *start, uint64_t bytes) {
  uint64_t value = 0;
  memcpy(&value, start, bytes);
  return value;
}

static void add_to(char *start, uint64_t bytes, uint64_t addend) {
  addend += integer_at(start, bytes);
  memcpy(start, &addend, bytes);
}

static uint64_t first_bytes(uint64_t word, uint64_t bytes) {
  return bytes < sizeof word ? word & ((1ULL << 8 * bytes) - 1) : word;
}

/* The states of a sum's bytes tell its size and their places, so that a write to a part shows. */
static uint64_t states_of_sum(uint64_t bytes) {
  const uint64_t PLACES = 0x0e0c0a0806040200;
  uint64_t each = (UNTOUCHED - EXPOSED) | ADDED | (uint64_t)__builtin_ctzll(bytes) << 4;
  return first_bytes(each * EACH_BYTE | PLACES, bytes);
}

static uint64_t size_of_sum(uint8_t state) { return 1U << (state >> 4 & 3); }

static bool is_whole_sum(const uint8_t *shadow, uint64_t at) {
  uint64_t bytes = size_of_sum(shadow[at]);
  return integer_at(shadow + at - at % bytes, bytes) == states_of_sum(bytes);
}

uint8_t *ld_runtime_shadow(ld_worker *worker, uint64_t index) { return worker->shadows[index]; }

/* One comparison does for the common sizes. */
static bool is_in_use(const ld_worker *worker, uint64_t low, uint64_t high, uint64_t index) {
  uint64_t bytes = high - low;
  return bytes && !(bytes & (bytes - 1)) && bytes <= sizeof bytes
             ? low < worker->places[index][__builtin_ctzll(bytes)]
             : low <= high && high <= worker->cleared[index];
}

static void set_in_use(ld_worker *worker, uint64_t index, uint64_t bytes) {
  worker->cleared[index] = bytes;
  for (int k = 0; k < LD_SHORT_SIZES; k++)
    worker->places[index][k] = bytes < 1U << k ? 0 : bytes + 1 - (1U << k);
}

static __attribute__((noinline, preserve_most)) bool extend(ld_worker *worker, uint64_t low,
                                                            uint64_t high, uint64_t index) {
  uint64_t limit = worker->described[index].bytes, from = worker->cleared[index];
  if (low > high || high > limit)
    return low == high;
  set_in_use(worker, index, larger(smaller(round_up(high, GRAIN), limit), from));
  memset(worker->shadows[index] + from, UNTOUCHED,
         round_up(worker->cleared[index], sizeof(uint64_t)) - from);
  return true;
}

bool ld_runtime_scratch_write(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                              uint8_t *shadow) {
  if (__builtin_expect(!is_in_use(worker, low, high, index), 0) &&
      !extend(worker, low, high, index))
    return false;
  memset(shadow + low, WRITTEN, high - low);
  return true;
}

bool ld_runtime_stamp(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                      uint8_t *shadow) {
  return ld_runtime_scratch_write(worker, low, high, index, shadow);
}

/* Either this reads what an earlier chunk stores, or that chunk finds the mark. */
static void fetch(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index) {
  const ld_copy *copy = &worker->described[index];
  ld_exposures *own = worker->exposures;
  uint8_t *shadow = worker->shadows[index], *map = shadow + ld_room_for_marks(copy);
  if (!memchr(shadow + low, UNTOUCHED, high - low))
    return;
  uint64_t from = own->bytes[index];
  if (from < high) {
    uint64_t to = round_up(worker->cleared[index], sizeof(uint64_t));
    memset(map + from, 0, to - from);
    own->maps[index] = map;
    atomic_store_explicit(&own->bytes[index], to, memory_order_release);
  }
  for (uint64_t at = low; at < high; at++)
    if (shadow[at] == UNTOUCHED)
      __atomic_store_n(map + at, UINT8_MAX, __ATOMIC_RELAXED);
  atomic_thread_fence(memory_order_seq_cst);
  for (uint64_t at = low; at < high; at++)
    if (shadow[at] == UNTOUCHED) {
      worker->copies[index][at] = __atomic_load_n(copy->start + at, __ATOMIC_RELAXED);
      shadow[at] = EXPOSED;
    }
}

static __attribute__((noinline, preserve_most)) bool expose(ld_worker *worker, uint64_t low,
                                                            uint64_t high, uint64_t index) {
  if (low == high || (!is_in_use(worker, low, high, index) && !extend(worker, low, high, index)))
    return low == high;
  uint8_t *shadow = worker->shadows[index];
  for (uint64_t at = low; worker->has_sums[index] && at < high; at++) {
    if (!(shadow[at] & ADDED))
      continue;
    if (!is_whole_sum(shadow, at))
      return false;
    uint64_t bytes = size_of_sum(shadow[at]), start = at - at % bytes;
    uint64_t addend = integer_at(worker->copies[index] + start, bytes);
    memset(shadow + start, UNTOUCHED, bytes);
    fetch(worker, start, start + bytes, index);
    add_to(worker->copies[index] + start, bytes, addend);
    memset(shadow + start, WRITTEN, bytes);
  }
  fetch(worker, low, high, index);
  return true;
}

bool ld_runtime_scratch_read(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                             const uint8_t *shadow) {
  uint64_t bytes = high - low, states = 0;
  if (__builtin_expect(bytes <= sizeof states && is_in_use(worker, low, high, index), 1)) {
    memcpy(&states, shadow + low, bytes);
    if (__builtin_expect(!(states & (UNTOUCHED - EXPOSED) * EACH_BYTE), 1))
      return true;
  }
  return expose(worker, low, high, index);
}

static __attribute__((noinline, preserve_most)) bool start_sum(ld_worker *worker, uint64_t low,
                                                               uint64_t high, uint64_t index) {
  if (!is_in_use(worker, low, high, index) && !extend(worker, low, high, index))
    return false;
  uint8_t *shadow = worker->shadows[index] + low;
  uint64_t bytes = high - low, states = 0;
  if (!(low % bytes) && integer_at(shadow, bytes) == first_bytes(UNTOUCHED * EACH_BYTE, bytes)) {
    states = states_of_sum(bytes);
    memset(worker->copies[index] + low, 0, bytes);
    worker->has_sums[index] = true;
  } else if (!expose(worker, low, high, index)) {
    return false;
  }
  memcpy(shadow, &states, bytes);
  return true;
}

bool ld_runtime_scratch_add(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                            const uint8_t *shadow) {
  if (__builtin_expect(is_in_use(worker, low, high, index), 1)) {
    uint64_t states = integer_at(shadow + low, high - low);
    if (__builtin_expect(states == states_of_sum(high - low) || !states, 1))
      return true;
  }
  return start_sum(worker, low, high, index);
}

static inline __attribute__((always_inline)) bool
may_use(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index, uint64_t use) {
  uint8_t *shadow = worker->shadows[index];
  if (use & LD_NEEDS_NO_SHADOW)
    return is_in_use(worker, low, high, index) || low == high;
  if (use & LD_COPY_ADD)
    return ld_runtime_scratch_add(worker, low, high, index, shadow);
  return (!(use & LD_COPY_READ) || ld_runtime_scratch_read(worker, low, high, index, shadow)) &&
         (!(use & LD_COPY_WRITE) || ld_runtime_scratch_write(worker, low, high, index, shadow));
}

__attribute__((always_inline)) void *
ld_runtime_place(ld_worker *worker, char *start, uint64_t bytes, uint64_t index, uint64_t use) {
  uint64_t low = (uintptr_t)start - worker->originals[index], high = low + bytes;
  if (use & LD_MAY_BE_ELSEWHERE && low >= worker->copy_bytes[index] && (high >= low || !high))
    return start;
  if (__builtin_expect(!may_use(worker, low, high, index, use), 0))
    ld_runtime_leave(worker);
  return worker->copies[index] + low;
}

bool ld_has_whole_sums(const ld_worker *worker) {
  for (uint64_t k = 0; k < worker->batches->call->copy_count; k++)
    for (uint64_t at = 0; worker->has_sums[k] && at < worker->cleared[k]; at += sizeof(uint64_t))
      for (uint64_t marks = word_at(worker->shadows[k] + at) & ADDED * EACH_BYTE; marks;
           marks &= marks - 1)
        if (!is_whole_sum(worker->shadows[k], at + (uint64_t)__builtin_ctzll(marks) / 8))
          return false;
  return true;
}

/* Returns the bits that it has changed. */
static uint64_t store_word(char *to, const char *from, const uint8_t *shadow) {
  uint64_t states = word_at(shadow), change = 0;
  if (!states && (change = word_at(to) ^ word_at(from)))
    memcpy(to, from, sizeof change);
  for (unsigned k = 0; states && ~states & EACH_BYTE && k < sizeof change; k++)
    if (shadow[k] == WRITTEN && to[k] != from[k]) {
      ((uint8_t *)&change)[k] = UINT8_MAX;
      to[k] = from[k];
    } else if (shadow[k] & ADDED) {
      uint64_t bytes = size_of_sum(shadow[k]);
      memset((uint8_t *)&change + k, UINT8_MAX, bytes);
      add_to(to + k, bytes, integer_at(from + k, bytes));
      k += bytes - 1;
    }
  return change;
}

/* Leaves the changes in the shadow, and returns whether there are any. */
static bool store_copy(const ld_worker *worker, uint64_t index) {
  char *array = worker->described[index].start;
  const char *copy = worker->copies[index];
  uint8_t *shadow = worker->shadows[index];
  uint64_t any = 0;
  for (uint64_t at = 0, end = worker->cleared[index]; at < end; at += sizeof any) {
    uint64_t change = store_word(array + at, copy + at, shadow + at);
    memcpy(shadow + at, &change, sizeof change);
    any |= change;
  }
  return any;
}

static bool outdates(const ld_worker *worker, uint64_t index, ld_exposures *other) {
  uint64_t end = smaller(atomic_load_explicit(&other->bytes[index], memory_order_acquire),
                         worker->cleared[index]);
  for (uint64_t at = 0; at < end; at += sizeof(uint64_t))
    if (word_at(worker->shadows[index] + at) & word_at(other->maps[index] + at))
      return true;
  return false;
}

bool ld_commit_scratch(ld_worker *worker, char *exposures, uint64_t stride) {
  const ld_batches *batches = worker->batches;
  bool others_hold = true;
  for (uint64_t k = 0; k < batches->call->copy_count; k++) {
    if (!worker->described[k].is_checked)
      continue;
    atomic_store_explicit(&worker->exposures->bytes[k], 0, memory_order_relaxed);
    bool has_changed = store_copy(worker, k);
    atomic_thread_fence(memory_order_seq_cst);
    for (int other = 0; has_changed && others_hold && other < batches->threads; other++)
      others_hold = !outdates(worker, k, (ld_exposures *)(exposures + (uint64_t)other * stride));
    set_in_use(worker, k, 0);
    worker->has_sums[k] = false;
  }
  return others_hold;
}
