/* Checked copies of scratch arrays. */
#ifndef LD_RUNTIME_SCRATCH_H
#define LD_RUNTIME_SCRATCH_H

#include "runtime/batches.h"

/* For each copy, what a thread's current chunk has read from the array itself. Zeros at first. */
typedef struct ld_exposures {
  const uint8_t *maps[LD_MAX_COPIES];
  _Atomic uint64_t bytes[LD_MAX_COPIES];
} ld_exposures;

/* For a copy's shadow, and again for its map. */
static inline uint64_t ld_room_for_marks(const ld_copy *copy) {
  return copy->is_checked ? round_up(copy->bytes, LD_CACHE_LINE) : 0;
}

/* False if the chunk has overwritten a part of one, and so cannot count. */
bool ld_has_whole_sums(const ld_worker *worker);
/* Stores what the chunk has written, and starts afresh. False if a later chunk has read what that
 * changes. The `exposures` of all threads are `stride` bytes apart. */
bool ld_commit_scratch(ld_worker *worker, char *exposures, uint64_t stride);

#endif
