/* Memory is divided into cells, each with the highest level that has read it and that has written
 * it. Bytes that share a cell only add dependences, so any division is safe. */
#include "runtime/strategy/inspector.h"

#include <string.h>

enum {
  SHORT_WRITE = 64, /* Up to this, cells are equal and wrap around; above, they are the writes. */
  CELLS_PER_WRITE = 64,
  MOST_CELLS = LD_LEVELS_BYTES / 2,
  MOST_INTERVALS = (LD_LEVELS_BYTES - MOST_CELLS) / sizeof(ld_bytes),
  LOOK_AHEAD = 16,
  READ_SHIFT = 4,
  WRITE_MASK = (1 << READ_SHIFT) - 1,
};

typedef struct {
  const ld_findings *findings;
  uint8_t *cells;
  uint64_t mask;
  int shift;
  ld_bytes *intervals; /* Sorted and apart; NULL if the cells are equal. */
  uint64_t interval_count;
} table;

static void sift(ld_bytes *heap, uint64_t at, uint64_t count) {
  ld_bytes moved = heap[at];
  for (uint64_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && heap[child + 1].low > heap[child].low;
    if (heap[child].low <= moved.low)
      break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
}

/* The program's qsort may allocate. */
static void sort(ld_bytes *items, uint64_t count) {
  for (uint64_t at = count / 2; at-- > 0;)
    sift(items, at, count);
  while (count > 1) {
    ld_bytes greatest = items[0];
    items[0] = items[--count];
    items[count] = greatest;
    sift(items, 0, count);
  }
}

static void collect_intervals(table *t) {
  uint64_t count = 0;
  for (uint64_t chunk = 0; chunk < t->findings->chunk_count; chunk++)
    LD_EACH_TOUCH (touch, &t->findings->chunks[chunk])
      if (touch->tag % LD_TOUCH_KINDS == LD_TOUCH_WRITE)
        t->intervals[count++] = touch->bytes;
  sort(t->intervals, count);
  for (uint64_t k = 0; k < count; k++) {
    ld_bytes *last = t->intervals + t->interval_count - 1;
    if (t->interval_count && t->intervals[k].low < last->high)
      last->high = larger(last->high, t->intervals[k].high);
    else
      t->intervals[t->interval_count++] = t->intervals[k];
  }
}

static table new_table(const ld_findings *f, char *memory) {
  table t = {f, (uint8_t *)memory, .shift = __builtin_ctzll(f->odd_bits | 1 << 30)};
  uint64_t cells =
      smaller((f->written.high - f->written.low) >> t.shift, CELLS_PER_WRITE * f->write_count);
  if (f->widest > SHORT_WRITE && f->write_count <= MOST_INTERVALS) {
    t.intervals = (ld_bytes *)(memory + MOST_CELLS);
    collect_intervals(&t);
    cells = t.interval_count;
  }
  t.mask = smaller((uint64_t)2 << (63 - __builtin_clzll(cells | 1)), MOST_CELLS) - 1;
  memset(t.cells, 0, t.mask + 1);
  return t;
}

/* The cells from `low` up to `high`, before they wrap around. */
static inline ld_bytes cells_of(const table *t, const ld_touch *touch) {
  ld_bytes all = t->findings->written;
  ld_bytes bytes = {larger(touch->bytes.low, all.low), smaller(touch->bytes.high, all.high)};
  if (!t->findings->is_near[touch->tag / LD_TOUCH_KINDS] || bytes.low >= bytes.high)
    return (ld_bytes){0};
  if (!t->intervals) {
    uint64_t first = (bytes.low - all.low) >> t->shift;
    return (ld_bytes){first, smaller((bytes.high - 1 - all.low) >> t->shift, first + t->mask) + 1};
  }
  uint64_t first = 0;
  for (uint64_t count = t->interval_count; count > 1; count -= count / 2)
    first += t->intervals[first + count / 2].low <= bytes.low ? count / 2 : 0;
  first += t->intervals[first].high <= bytes.low;
  uint64_t end = first;
  while (end < t->interval_count && t->intervals[end].low < bytes.high)
    end++;
  return (ld_bytes){first, end};
}

/* By an iteration that has got its level. */
static bool is_overwritten(const table *t, const ld_touch *fixed) {
  ld_bytes cells = cells_of(t, fixed);
  if (t->intervals || cells.low == cells.high)
    return cells.low != cells.high;
  for (uint64_t cell = cells.low; cell < cells.high; cell++)
    if (t->cells[cell & t->mask] & WRITE_MASK)
      return true;
  return false;
}

static bool overwrites_fixed(const table *t) {
  bool is_near = false;
  for (int k = 0; k < LD_MAX_TOUCHES; k++)
    is_near |= t->findings->is_near[k] && t->findings->is_fixed[k];
  for (uint64_t chunk = 0; is_near && chunk < t->findings->chunk_count; chunk++)
    LD_EACH_TOUCH (touch, &t->findings->chunks[chunk])
      if (touch->tag % LD_TOUCH_KINDS == LD_TOUCH_FIXED && is_overwritten(t, touch))
        return true;
  return false;
}

static bool is_write(const ld_touch *touch) {
  return touch->tag % LD_TOUCH_KINDS == LD_TOUCH_WRITE;
}

static inline unsigned level_after(const table *t, const ld_touch *touch) {
  ld_bytes cells = cells_of(t, touch);
  uint64_t level = 0;
  for (uint64_t cell = cells.low; cell < cells.high; cell++) {
    unsigned seen = t->cells[cell & t->mask];
    level = larger(level, larger(seen & WRITE_MASK, is_write(touch) ? seen >> READ_SHIFT : 0));
  }
  return (unsigned)level;
}

static inline void enter(const table *t, const ld_touch *touch, unsigned level) {
  ld_bytes cells = cells_of(t, touch);
  for (uint64_t cell = cells.low; cell < cells.high; cell++) {
    uint8_t *seen = &t->cells[cell & t->mask];
    *seen = (uint8_t)(is_write(touch)
                          ? (*seen & ~WRITE_MASK) | (level + 1)
                          : larger(*seen, (level + 1) << READ_SHIFT | (*seen & WRITE_MASK)));
  }
}

/* The usual case, in a loop of its own: iterations that each write one cell that is still free.
 * Returns the first touch that is not of that kind. */
static const ld_touch *take_free_cells(table t, const ld_touch *touch, const ld_touch *end) {
  const uintptr_t origin = t.findings->written.low;
  for (; !t.intervals && touch + 1 < end; touch++) {
    if (touch + LOOK_AHEAD < end)
      __builtin_prefetch(&t.cells[(touch[LOOK_AHEAD].bytes.low - origin) >> t.shift & t.mask], 1);
    uint8_t *cell = &t.cells[(touch->bytes.low - origin) >> t.shift & t.mask];
    if (!is_write(touch) || touch[1].iteration == touch->iteration ||
        touch->bytes.high - touch->bytes.low != (uintptr_t)1 << t.shift || *cell ||
        touch[1].tag % LD_TOUCH_KINDS == LD_TOUCH_FIXED)
      break;
    *cell = 1;
  }
  return touch;
}

static uint64_t number_levels(const table *t, int most, uint8_t *levels, uint64_t *counts) {
  for (uint64_t chunk = 0; chunk < t->findings->chunk_count; chunk++) {
    const ld_touch *touch = (const ld_touch *)t->findings->chunks[chunk].log;
    const ld_touch *end = (const ld_touch *)t->findings->chunks[chunk].log_end;
    while ((touch = take_free_cells(*t, touch, end)) != end) {
      if (touch->tag % LD_TOUCH_KINDS == LD_TOUCH_FIXED) {
        touch++;
        continue;
      }
      const ld_touch *first = touch;
      unsigned level = 0;
      for (; touch != end && (touch->iteration == first->iteration ||
                              touch->tag % LD_TOUCH_KINDS == LD_TOUCH_FIXED);
           touch++)
        if (touch->tag % LD_TOUCH_KINDS != LD_TOUCH_FIXED)
          level = (unsigned)larger(level, level_after(t, touch));
      if (level >= (unsigned)most)
        return first->iteration;
      for (const ld_touch *each = first; each != touch; each++)
        if (each->tag % LD_TOUCH_KINDS != LD_TOUCH_FIXED)
          enter(t, each, level);
      levels[first->iteration] = (uint8_t)level;
      counts[level] += level > 0;
    }
  }
  return t->findings->iterations;
}

uint64_t ld_assign_levels(const ld_findings *findings, int most, char *memory, uint8_t *levels,
                          uint64_t *counts) {
  table t = new_table(findings, memory);
  memset(levels, 0, findings->iterations);
  uint64_t count = number_levels(&t, most, levels, counts);
  return overwrites_fixed(&t) ? 0 : count;
}
