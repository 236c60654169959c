/* Sets of bytes, and copies of them. */
#ifndef LD_RUNTIME_RANGES_H
#define LD_RUNTIME_RANGES_H

#include "runtime/runtime.h"

#include <stddef.h>

typedef struct {
  uintptr_t low, high;
} ld_byte_range;

typedef struct {
  ld_byte_range *items;
  uint64_t count, capacity;
} ld_ranges;

/* False if there is no room. */
bool ld_add_range(ld_ranges *ranges, ld_byte_range more);

/* Sorts them, and joins those that touch. */
void ld_join_ranges(ld_ranges *ranges);
/* After that: the first that has any of those bytes, or NULL. */
const ld_byte_range *ld_find_range(const ld_ranges *ranges, uintptr_t low, uintptr_t high);

/* What the bytes from `low` up to `high` hold, or are to hold. */
typedef struct {
  uintptr_t low, high;
  char *bytes;
  char *before; /* If not NULL, only the bytes that differ from these count. */
} ld_piece;

/* In ascending order, and apart. */
typedef struct {
  ld_piece *items;
  uint64_t count;
} ld_pieces;

/* The number of the first that ends after the address. */
uint64_t ld_find_piece(ld_pieces pieces, uintptr_t address);
/* Copies what they have of those bytes to `to`, which stands for `low`. */
void ld_copy_pieces(ld_pieces pieces, uintptr_t low, uintptr_t high, char *to);

/* Memory that is handed out in order. */
typedef struct {
  char *next, *end;
} ld_room;

/* At the same place within a cache line as `like`, or if that is 0, just aligned. NULL if there is
 * too little. */
static inline void *ld_take_room(ld_room *room, uint64_t bytes, uintptr_t like) {
  uint64_t padding = (like - (uintptr_t)room->next) % (like ? LD_CACHE_LINE : sizeof(uint64_t)),
           left = (uintptr_t)room->end - (uintptr_t)room->next;
  if (!room->next || bytes > left || padding > left - bytes)
    return NULL;
  room->next += padding + bytes;
  return room->next - bytes;
}

/* The same as ld_copy_pieces, with memory for what they lack. */
void ld_fetch(ld_pieces over, uintptr_t low, uintptr_t high, char *to);
/* That for each of the ranges, which are joined. If `is_aligned`, the copies are aligned as they
 * are. False if there is too little room. */
bool ld_copy_ranges(const ld_ranges *ranges, ld_pieces over, ld_room *room, bool is_aligned,
                    ld_pieces *copies);

#endif
