/* Measures how far apart the iterations are that store to a place and load from it. Stretches of
 * iterations are sampled, and enough are skipped in between to keep that to twice the loop's own
 * work. The table of stores is direct-mapped, so it forgets distant ones first. */
#include "runtime/profile/counters.h"

#include <stdatomic.h>
#include <stddef.h>

enum {
  SHADOWS = 16,
  SLOT_BITS = 17,
  RECORDS_PER_SAMPLE = 1 << 18,
  MOST_SLOTS_PER_ACCESS = 64,
  /* In operations. */
  RECORD_COST = 30,
  SAMPLE_COST = 300,
  ALLOWED_OVERHEAD = 2,
  ACCESS_BITS = 8,
};

typedef struct {
  uintptr_t place;
  uint64_t stamp; /* The iteration's time, and below it the access's number. */
} slot;

typedef struct ld_shadow {
  _Atomic bool taken;
  uint64_t time; /* Of the sample's first iteration; it only grows, so nothing needs clearing. */
  slot slots[1 << SLOT_BITS];
} ld_shadow;

static ld_shadow shadows[SHADOWS];

static void add(ld_count *count, uint64_t amount) {
  atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static unsigned shard_of(const ld_sampler *sampler) {
  return (unsigned)(((uintptr_t)sampler >> 20) * 0x9e3779b97f4a7c15U >> 32) % LD_SHARDS;
}

static int class_of(uint64_t distance) {
  return (int)smaller(63 - (uint64_t)__builtin_clzll(distance), LD_DISTANCE_CLASSES - 1);
}

void ld_runtime_profile_enter(ld_sampler *sampler, ld_profiled_loop *loop) {
  sampler->loop = loop;
  sampler->shadow = NULL;
  sampler->next = loop->counters
                      ? atomic_load_explicit(&loop->counters->shards[shard_of(sampler)].skip,
                                             memory_order_relaxed)
                      : UINT64_MAX;
}

static void begin_sample(ld_sampler *s, uint64_t iteration, uint64_t work) {
  *s = (ld_sampler){.next = iteration + RECORDS_PER_SAMPLE,
                    .work = work,
                    .loop = s->loop,
                    .first = iteration,
                    .iteration = iteration};
  for (ld_shadow *shadow = shadows; shadow != shadows + SHADOWS && !s->shadow; shadow++)
    if (!atomic_exchange_explicit(&shadow->taken, true, memory_order_acquire)) {
      s->shadow = shadow;
      shadow->time++;
      s->next = iteration + 1;
    }
}

static void end_iteration(ld_sampler *s) {
  if (s->nearest)
    add(&s->loop->counters->distances[0][class_of(s->nearest)], 1);
  s->total_bytes += s->bytes;
  s->most_bytes = larger(s->most_bytes, s->bytes);
  s->bytes = s->nearest = 0;
  s->records++;
}

static void end_sample(ld_sampler *s, uint64_t end, uint64_t work) {
  ld_counters *counters = s->loop->counters;
  uint64_t iterations = end - s->first, done = work - s->work + 1;
  add(&counters->sampled, iterations);
  add(&counters->work, done - 1);
  add(&counters->bytes, s->total_bytes);
  uint64_t most = atomic_load(&counters->most_bytes);
  while (most < s->most_bytes &&
         !atomic_compare_exchange_weak(&counters->most_bytes, &most, s->most_bytes))
    continue;
  s->shadow->time += iterations;
  atomic_store_explicit(&s->shadow->taken, false, memory_order_release);
  s->shadow = NULL;
  uint64_t affordable = (s->records * RECORD_COST + SAMPLE_COST) / ALLOWED_OVERHEAD;
  s->next =
      end +
      (affordable > done ? (uint64_t)scale((int64_t)(affordable - done), iterations, done) : 0);
}

void ld_runtime_profile_step(ld_sampler *sampler, uint64_t iteration, uint64_t work) {
  if (sampler->shadow) {
    end_iteration(sampler);
    sampler->iteration = iteration;
    sampler->next = iteration + 1;
    if (sampler->records < RECORDS_PER_SAMPLE)
      return;
    end_sample(sampler, iteration, work);
  }
  if (sampler->next <= iteration)
    begin_sample(sampler, iteration, work);
}

void ld_runtime_profile_leave(ld_sampler *sampler, uint64_t trips, uint64_t work) {
  ld_counters *counters = sampler->loop->counters;
  if (!counters)
    return;
  if (sampler->shadow) {
    end_iteration(sampler);
    end_sample(sampler, trips, work);
  }
  unsigned shard = shard_of(sampler);
  add(&counters->shards[shard].calls, 1);
  add(&counters->shards[shard].trips, trips);
  atomic_store_explicit(&counters->shards[shard].skip,
                        sampler->next - smaller(sampler->next, trips), memory_order_relaxed);
}

static slot *slot_for(const ld_sampler *s, uintptr_t place) {
  return &s->shadow->slots[place * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];
}

/* Returns the end of the places that stand for the access. An iteration that is a whole sample by
 * itself is far too large for the buffer, and the rest of it is only measured. */
static uintptr_t note(ld_sampler *s, uintptr_t address, uint64_t bytes) {
  uintptr_t first = address >> s->loop->shift;
  s->bytes += LD_BUFFER_ENTRY_BYTES + round_up(bytes, 8);
  if (!bytes || ++s->records > 2 * (uint64_t)RECORDS_PER_SAMPLE)
    return first;
  return smaller(((address + bytes - 1) >> s->loop->shift) + 1, first + MOST_SLOTS_PER_ACCESS);
}

static uint64_t time_of(const ld_sampler *s) { return s->shadow->time + s->iteration - s->first; }

void ld_runtime_profile_store(ld_sampler *sampler, uint64_t access, uintptr_t address,
                              uint64_t bytes) {
  uintptr_t end = note(sampler, address, bytes);
  for (uintptr_t place = address >> sampler->loop->shift; place < end; place++)
    *slot_for(sampler, place) = (slot){place, time_of(sampler) << ACCESS_BITS | access};
}

void ld_runtime_profile_load(ld_sampler *sampler, uint64_t access, uintptr_t address,
                             uint64_t bytes) {
  const ld_profiled_loop *loop = sampler->loop;
  uintptr_t end = note(sampler, address, bytes);
  uint64_t latest = 0;
  for (uintptr_t place = address >> loop->shift; place < end; place++) {
    slot found = *slot_for(sampler, place);
    if (found.place == place && found.stamp >> ACCESS_BITS < time_of(sampler))
      latest = larger(latest, found.stamp);
  }
  if (latest >> ACCESS_BITS < sampler->shadow->time)
    return;
  uint64_t distance = time_of(sampler) - (latest >> ACCESS_BITS);
  uint8_t pair = loop->pair_of[latest % (1 << ACCESS_BITS) * loop->accesses + access];
  if (!pair)
    return;
  add(&loop->counters->distances[pair][class_of(distance)], 1);
  sampler->nearest = sampler->nearest ? smaller(sampler->nearest, distance) : distance;
}
