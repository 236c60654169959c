/* What an inspector has found out about a batch, and what follows from it. */
#ifndef LD_RUNTIME_STRATEGY_INSPECTOR_H
#define LD_RUNTIME_STRATEGY_INSPECTOR_H

#include "runtime/batches.h"

enum { LD_MAX_LEVELS = 15, LD_MOST_INSPECTED = 1 << 20, LD_LEVELS_BYTES = 8 << 20 };

typedef struct {
  uintptr_t low, high;
} ld_bytes;

/* A chunk's log is a row of these, in the order of its iterations. */
typedef struct {
  ld_bytes bytes;
  uint32_t iteration, tag; /* The first counts from the start of the batch. */
} ld_touch;

#define LD_EACH_TOUCH(touch, outcome)                                                              \
  for (const ld_touch *touch = (const ld_touch *)(outcome)->log;                                   \
       touch != (const ld_touch *)(outcome)->log_end; touch++)

static inline bool ld_overlap(ld_bytes a, ld_bytes b) { return a.low < b.high && b.low < a.high; }

typedef struct {
  const ld_chunk_state *chunks;
  uint64_t chunk_count, iterations;
  ld_bytes written;             /* From the least byte that is written to the greatest. */
  bool is_near[LD_MAX_TOUCHES]; /* The access reaches into what some write spans. */
  bool is_fixed[LD_MAX_TOUCHES];
  uint64_t widest, write_count; /* Of the writes. */
  uintptr_t odd_bits;           /* All their ends, or'ed together. */
} ld_findings;

/* levels.c: gives each iteration a level above those of the earlier ones that it depends on, and
 * counts those above the first. Returns how many iterations come before the first that needs more
 * than `most` levels. `memory` has LD_LEVELS_BYTES. */
uint64_t ld_assign_levels(const ld_findings *findings, int most, char *memory, uint8_t *levels,
                          uint64_t *counts);

#endif
