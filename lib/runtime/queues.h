/* Numbered chunks, of which each thread starts on a part of its own. Whoever runs out takes from
 * the far end of another's. So from call to call, a thread keeps its part of the data, and mostly
 * steals the same chunks. */
#ifndef LD_RUNTIME_QUEUES_H
#define LD_RUNTIME_QUEUES_H

#include "runtime/runtime.h"

#define LD_NO_CHUNK UINT64_MAX

typedef struct {
  /* Chunks that its own thread has asked for, and in the upper half those that others have. */
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t taken;
  uint64_t first, count;
} ld_queue;

/* A bit for each queue that has no more to give. */
typedef struct {
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t words[LD_MAX_THREADS / 64];
} ld_emptied;

typedef struct {
  ld_queue *queues;
  ld_emptied *emptied;
  int count;
  uint32_t kept; /* The last so many chunks of each part are left to its own thread. */
} ld_queues;

/* One thread's place among them. Both start as its own queue. */
typedef struct {
  int own, at;
} ld_taker;

static inline uint64_t ld_start_of_part(uint64_t chunks, int part, int parts) {
  return divide_up(chunks * (uint64_t)part, (uint64_t)parts);
}

void ld_fill_queues(const ld_queues *all, uint64_t chunks);
/* Has all that is left be taken again, by a taker that starts anywhere. */
void ld_reopen_queues(ld_queues *all);
/* LD_NO_CHUNK once there is none for this thread. */
uint64_t ld_take_chunk(const ld_queues *all, ld_taker *taker);

#endif
