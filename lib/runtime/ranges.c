#include "runtime/ranges.h"

#include <string.h>

static void join(ld_byte_range *all, ld_byte_range more) {
  *all = (ld_byte_range){smaller(all->low, more.low), larger(all->high, more.high)};
}

__attribute__((noinline)) bool ld_add_range(ld_ranges *ranges, ld_byte_range more) {
  ld_byte_range *last = ranges->items + ranges->count - 1;
  if (ranges->count && more.low <= last->high && more.high >= last->low) {
    join(last, more);
    return true;
  }
  if (ranges->count == ranges->capacity) {
    ld_join_ranges(ranges);
    if (ranges->count > ranges->capacity / 2)
      return false;
  }
  ranges->items[ranges->count++] = more;
  return true;
}

/* Each item starts with its range. */
static uint64_t count_ending_by(const void *items, uint64_t size, uint64_t count,
                                uintptr_t address) {
  uint64_t first = 0;
  while (first < count) {
    uint64_t middle = (first + count) / 2;
    const uintptr_t *ends = (const uintptr_t *)((const char *)items + middle * size);
    if (ends[1] > address)
      count = middle;
    else
      first = middle + 1;
  }
  return first;
}

/* Shell's sort, since qsort may call malloc. */
static void sort(ld_byte_range *items, uint64_t count) {
  for (uint64_t gap = count; gap > 1;) {
    gap = gap < 5 ? 1 : gap * 5 / 11;
    for (uint64_t k = gap; k < count; k++) {
      ld_byte_range moved = items[k];
      uint64_t at = k;
      for (; at >= gap && items[at - gap].low > moved.low; at -= gap)
        items[at] = items[at - gap];
      items[at] = moved;
    }
  }
}

__attribute__((noinline)) void ld_join_ranges(ld_ranges *ranges) {
  ld_byte_range *items = ranges->items;
  uint64_t kept = 0;
  sort(items, ranges->count);
  for (uint64_t k = 0; k < ranges->count; k++)
    if (kept && items[k].low <= items[kept - 1].high)
      join(&items[kept - 1], items[k]);
    else
      items[kept++] = items[k];
  ranges->count = kept;
}

__attribute__((noinline)) bool ld_copy_ranges(const ld_ranges *ranges, ld_pieces over,
                                              ld_room *room, bool is_aligned, ld_pieces *copies) {
  *copies = (ld_pieces){ld_take_room(room, ranges->count * sizeof(ld_piece), 0), ranges->count};
  for (uint64_t k = 0; copies->items && k < ranges->count; k++) {
    ld_byte_range range = ranges->items[k];
    char *bytes = ld_take_room(room, range.high - range.low, is_aligned ? range.low : 0);
    if (!bytes)
      return false;
    ld_fetch(over, range.low, range.high, bytes);
    copies->items[k] = (ld_piece){range.low, range.high, .bytes = bytes};
  }
  return copies->items;
}

const ld_byte_range *ld_find_range(const ld_ranges *ranges, uintptr_t low, uintptr_t high) {
  uint64_t first = count_ending_by(ranges->items, sizeof *ranges->items, ranges->count, low);
  return first < ranges->count && ranges->items[first].low < high ? &ranges->items[first] : NULL;
}

void ld_fetch(ld_pieces over, uintptr_t low, uintptr_t high, char *to) {
  memcpy(to, (const char *)low, high - low);
  ld_copy_pieces(over, low, high, to);
}

uint64_t ld_find_piece(ld_pieces pieces, uintptr_t address) {
  return count_ending_by(pieces.items, sizeof *pieces.items, pieces.count, address);
}

__attribute__((noinline)) void ld_copy_pieces(ld_pieces pieces, uintptr_t low, uintptr_t high,
                                              char *to) {
  for (uint64_t k = ld_find_piece(pieces, low); k < pieces.count && pieces.items[k].low < high;
       k++) {
    const ld_piece *piece = &pieces.items[k];
    uintptr_t from = larger(low, piece->low);
    memcpy(to + (from - low), piece->bytes + (from - piece->low),
           smaller(high, piece->high) - from);
  }
}
