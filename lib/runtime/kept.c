/* Memory that may outlive its iteration has to come from malloc. A table says which granules its
 * current chunk has allocated; malloc leaves one between two blocks. Other blocks are freed only
 * once the chunk counts. */
#include "runtime/batches.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { GRANULE = 16, GRANULES = 64, STRETCH = GRANULE * GRANULES, ROOM_PER_ENTRY = 64 };

/* Bit k is for granule k of the stretch of memory with that number. */
typedef struct {
  uintptr_t stretch;
  uint64_t granules;
} entry;

static uint64_t capacity_of(const ld_heap *heap) { return heap->bytes / ROOM_PER_ENTRY; }

static entry *table_of(const ld_heap *heap) { return (entry *)heap->table; }

static entry **entries_in_use(const ld_heap *heap) {
  return (entry **)(table_of(heap) + capacity_of(heap));
}

static void **blocks_to_free(const ld_heap *heap) {
  return (void **)(entries_in_use(heap) + capacity_of(heap));
}

void ld_start_keeping(ld_heap *heap) {
  memset(table_of(heap), 0, capacity_of(heap) * sizeof(entry));
}

/* An empty one if it is not there. */
static entry *entry_for(const ld_heap *heap, uintptr_t address) {
  uint64_t stretch = address / STRETCH, mask = capacity_of(heap) - 1;
  for (uint64_t at = stretch * LD_GOLDEN_STEP >> 16;; at++) {
    entry *each = &table_of(heap)[at & mask];
    if (!each->stretch || each->stretch == stretch)
      return each;
  }
}

/* Those in the stretch of `low`. */
static uint64_t granules_between(uintptr_t low, uintptr_t high) {
  uint64_t last = smaller(high - 1, low | (STRETCH - 1)) / GRANULE % GRANULES;
  return UINT64_MAX << low / GRANULE % GRANULES & UINT64_MAX >> (GRANULES - 1 - last);
}

static uintptr_t next_stretch(uintptr_t address) { return (address | (STRETCH - 1)) + 1; }

bool ld_has_allocated(const ld_heap *heap, uintptr_t low, uintptr_t high) {
  if (low >= heap->recent[0] && high <= heap->recent[1])
    return low <= high;
  for (uintptr_t at = low; at < high; at = next_stretch(at))
    if (granules_between(at, high) & ~entry_for(heap, at)->granules)
      return false;
  return low <= high;
}

void *ld_allocate_kept(ld_worker *worker, uint64_t bytes, uint64_t alignment) {
  ld_heap *heap = worker->heap;
  uint64_t left = capacity_of(heap) / 2 - heap->entries;
  if ((worker->lacks_room = bytes / STRETCH + 3 > left))
    return NULL;
  bytes = round_up(larger(bytes, 1), GRANULE);
  ld_runtime_shield(worker, true);
  void *block = alignment > GRANULE ? memalign(alignment, bytes) : malloc(bytes);
  uintptr_t low = (uintptr_t)block, high = block ? low + bytes : 0;
  for (uintptr_t at = low; at < high; at = next_stretch(at)) {
    entry *each = entry_for(heap, at);
    if (!each->stretch)
      entries_in_use(heap)[heap->entries++] = each;
    *each = (entry){at / STRETCH, each->granules | granules_between(at, high)};
  }
  heap->recent[0] = low;
  heap->recent[1] = high;
  ld_runtime_shield(worker, false);
  return block;
}

static bool starts_block(const ld_heap *heap, uintptr_t address) {
  return !(address % GRANULE) && ld_has_allocated(heap, address, address + 1) &&
         !ld_has_allocated(heap, address - 1, address);
}

uint64_t ld_size_of_kept(const ld_heap *heap, const void *block) {
  uintptr_t end = (uintptr_t)block;
  for (bool goes_on = starts_block(heap, end); goes_on;) {
    uint64_t others = ~(entry_for(heap, end)->granules >> end / GRANULE % GRANULES),
             bytes = GRANULE * (others ? (uint64_t)__builtin_ctzll(others) : GRANULES);
    end += bytes;
    goes_on = bytes && !(end % STRETCH);
  }
  return end - (uintptr_t)block;
}

bool ld_free_kept(ld_worker *worker, void *block) {
  ld_heap *heap = worker->heap;
  uintptr_t low = (uintptr_t)block, high = low + ld_size_of_kept(heap, block);
  if (low == high) {
    if (!(worker->lacks_room = heap->to_free == capacity_of(heap)))
      blocks_to_free(heap)[heap->to_free++] = block;
    return !worker->lacks_room;
  }
  ld_runtime_shield(worker, true);
  for (uintptr_t at = low; at < high; at = next_stretch(at))
    entry_for(heap, at)->granules &= ~granules_between(at, high);
  heap->recent[0] = heap->recent[1] = 0;
  free(block);
  ld_runtime_shield(worker, false);
  return true;
}

uint64_t ld_settle_kept(ld_worker *worker, bool counts) {
  ld_heap *heap = worker->heap;
  uint64_t kept = 0;
  for (uint64_t k = 0; k < heap->entries; k++) {
    const entry *each = entries_in_use(heap)[k];
    kept += GRANULE * (uint64_t)__builtin_popcountll(each->granules);
    for (uint64_t bit = 0; !counts && bit < GRANULES; bit++) {
      uintptr_t block = each->stretch * STRETCH + bit * GRANULE;
      if (each->granules >> bit & 1 && starts_block(heap, block))
        free((void *)block);
    }
  }
  while (heap->entries)
    *entries_in_use(heap)[--heap->entries] = (entry){0};
  for (uint64_t k = 0; counts && k < heap->to_free; k++)
    free(blocks_to_free(heap)[k]);
  heap->to_free = heap->recent[0] = heap->recent[1] = 0;
  return counts ? kept : 0;
}
