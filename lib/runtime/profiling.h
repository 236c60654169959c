/* What an instrumented program, the runtime and the reader of its profile agree on. */
#ifndef LD_RUNTIME_PROFILING_H
#define LD_RUNTIME_PROFILING_H

#include <stdint.h>

#define LD_RAW_FORMAT "loopdep-raw"
#define LD_RAW_VERSION 1

enum {
  /* Class k has the distances from 2^k up to 2^(k + 1); the last has all that are greater. */
  LD_DISTANCE_CLASSES = 20,
  LD_MAX_PROFILED_ACCESSES = 32,
  LD_MAX_PROFILED_PAIRS = 64,
  /* What the speculative buffer needs for an access, besides its bytes rounded up to 8. */
  LD_BUFFER_ENTRY_BYTES = 16,
};

/* A loop in the instrumented module. All fields have 8 bytes. */
typedef struct {
  struct ld_counters *counters; /* NULL until the module's constructor has run. */
  const char *description;      /* A JSON object, for the profile. */
  const uint8_t *pair_of;       /* At store * `accesses` + load: the pair's number from 1, or 0. */
  uint64_t accesses, pairs;
  uint64_t shift; /* Its smallest access has 2^shift bytes. */
} ld_profiled_loop;

/* One execution of it. */
typedef struct {
  uint64_t next;            /* The next iteration that has to call ld_runtime_profile_step. */
  struct ld_shadow *shadow; /* NULL while accesses are not being sampled. */
  uint64_t work;            /* What the loop had done when the sample began. */
  ld_profiled_loop *loop;
  uint64_t first, iteration; /* Of the sample, and the current one. */
  uint64_t records, bytes, total_bytes, most_bytes, nearest;
} ld_sampler;

void ld_runtime_profile_start(ld_profiled_loop *loops, uint64_t count);
void ld_runtime_profile_finish(ld_profiled_loop *loops, uint64_t count);
void ld_runtime_profile_enter(ld_sampler *sampler, ld_profiled_loop *loop);
void ld_runtime_profile_step(ld_sampler *sampler, uint64_t iteration, uint64_t work);
void ld_runtime_profile_load(ld_sampler *sampler, uint64_t access, uintptr_t address,
                             uint64_t bytes);
void ld_runtime_profile_store(ld_sampler *sampler, uint64_t access, uintptr_t address,
                              uint64_t bytes);
void ld_runtime_profile_leave(ld_sampler *sampler, uint64_t trips, uint64_t work);

#endif
