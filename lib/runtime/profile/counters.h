/* What a run has counted for one loop. It is in memory that forked processes share. */
#ifndef LD_RUNTIME_PROFILE_COUNTERS_H
#define LD_RUNTIME_PROFILE_COUNTERS_H

#include "runtime/profiling.h"
#include "runtime/runtime.h"

enum { LD_SHARDS = 8 };

typedef _Atomic uint64_t ld_count;

typedef struct ld_counters {
  /* Every call updates one of these, chosen by its stack. */
  struct {
    _Alignas(LD_CACHE_LINE) ld_count calls;
    ld_count trips;
    ld_count skip; /* Iterations to go before the next sample. */
  } shards[LD_SHARDS];
  ld_count sampled, work, bytes, most_bytes;
  /* First the iterations by the distance of their nearest dependence, then each pair's. */
  ld_count distances[][LD_DISTANCE_CLASSES];
} ld_counters;

#endif
