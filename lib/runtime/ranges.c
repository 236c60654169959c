#include "runtime/ranges.h"

#include <string.h>

static void join(ld_touch *all, ld_touch more) {
  *all = (ld_touch){smaller(all->low, more.low), larger(all->high, more.high),
                    smaller(all->time, more.time)};
}

__attribute__((noinline)) bool ld_add_range(ld_ranges *ranges, ld_touch more) {
  ld_touch *last = ranges->items + ranges->count - 1;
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

/* Shell's sort, since qsort may call malloc. */
__attribute__((noinline)) void ld_sort_ranges(ld_ranges *ranges) {
  ld_touch *items = ranges->items;
  uint64_t count = ranges->count;
  for (uint64_t gap = count; gap > 1;) {
    gap = gap < 5 ? 1 : gap * 5 / 11;
    for (uint64_t k = gap; k < count; k++) {
      ld_touch moved = items[k];
      uint64_t at = k;
      for (; at >= gap && items[at - gap].low > moved.low; at -= gap)
        items[at] = items[at - gap];
      items[at] = moved;
    }
  }
}

__attribute__((noinline)) void ld_join_ranges(ld_ranges *ranges) {
  ld_touch *items = ranges->items;
  uint64_t kept = 0;
  ld_sort_ranges(ranges);
  for (uint64_t k = 0; k < ranges->count; k++)
    if (kept && items[k].low <= items[kept - 1].high)
      join(&items[kept - 1], items[k]);
    else
      items[kept++] = items[k];
  ranges->count = kept;
}

__attribute__((noinline)) bool ld_copy_ranges(const ld_ranges *ranges, ld_pieces over,
                                              ld_room *room, ld_pieces *copies) {
  *copies = (ld_pieces){ld_take_room(room, ranges->count * sizeof(ld_piece), 0), ranges->count};
  for (uint64_t k = 0; copies->items && k < ranges->count; k++) {
    ld_touch range = ranges->items[k];
    char *bytes = ld_take_room(room, range.high - range.low, range.low);
    if (!bytes)
      return false;
    ld_fetch(over, range.low, range.high, bytes);
    copies->items[k] = (ld_piece){range.low, range.high, .bytes = bytes};
  }
  return copies->items;
}

void ld_fetch(ld_pieces over, uintptr_t low, uintptr_t high, char *to) {
  memcpy(to, (const char *)low, high - low);
  ld_copy_pieces(over, low, high, to);
}

uint64_t ld_find_piece(ld_pieces pieces, uintptr_t address) {
  uint64_t first = 0, end = pieces.count;
  while (first < end) {
    uint64_t middle = (first + end) / 2;
    if (pieces.items[middle].high > address)
      end = middle;
    else
      first = middle + 1;
  }
  return first;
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
