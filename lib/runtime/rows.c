/* Checks that the rows behind arrays of pointers do not overlap.
 *
 * Rows that were allocated one after the other lie at equal distances. One pass over the pointers
 * turns them into a few such progressions, and only those are sorted and compared. */
#include "runtime/rows.h"

#include "runtime/memo.h"
#include "runtime/runtime.h"

#include <stddef.h>
#include <string.h>

enum { AHEAD = 2, SHORTEST_RUN = 4, MOST_INTERLEAVED = 64, SAMPLE = 1024, MOST_ROWS = 1 << 28 };
/* No address or size is this large, so that sums of a few cannot overflow. */
#define FAR ((int64_t)1 << 58)

/* `count` rows of `bytes` each, `step` apart. */
typedef struct {
  int64_t start, step, count, bytes;
  bool is_written, is_ordinary;
} run;

typedef struct {
  const ld_row_array *array;
  run *runs;
  int64_t count;
  char *copies;      /* Room for the pointers that cannot be read in place. */
  int64_t most_rows; /* It looks at no more of each table. */
} walk;

static const ld_row_range *ranges_of(const ld_row_array *array) {
  return (const ld_row_range *)(array + 1);
}

static const ld_row_array *next_array(const ld_row_array *array) {
  return (const ld_row_array *)(ranges_of(array) + array->range_count);
}

static bool is_near(int64_t value) { return value > -FAR && value < FAR; }
static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

static int64_t word_at(const char *address) {
  int64_t word;
  __builtin_memcpy(&word, address, sizeof word);
  return word;
}

/* Of those of the ranges that `wanted` has a bit for. */
static ld_row_range hull_of(const ld_row_array *array, uint64_t wanted) {
  ld_row_range hull = {{FAR, FAR, FAR}, {-FAR, -FAR, -FAR}};
  for (int64_t k = 0; k < array->range_count; k++)
    for (int64_t level = 0; level < LD_MAX_INDIRECTIONS && level < array->levels && wanted >> k & 1;
         level++) {
      hull.first[level] = least(hull.first[level], ranges_of(array)[k].first[level]);
      hull.last[level] = most(hull.last[level], ranges_of(array)[k].last[level]);
    }
  return hull;
}

/* How many pointers from this one on go up or down by `distance`. */
static int64_t count_regular(const char *at, int64_t step, int64_t left, uint64_t distance) {
  uint64_t expected = (uint64_t)word_at(at);
  int64_t count = 1;
  for (; count + 4 <= left; count += 4, at += 4 * step, expected += 4 * distance)
    if (((uint64_t)word_at(at + step) ^ (expected + distance)) |
        ((uint64_t)word_at(at + 2 * step) ^ (expected + 2 * distance)) |
        ((uint64_t)word_at(at + 3 * step) ^ (expected + 3 * distance)) |
        ((uint64_t)word_at(at + 4 * step) ^ (expected + 4 * distance)))
      break;
  while (count < left && (uint64_t)word_at(at += step) == (expected += distance))
    count++;
  return count;
}

/* A null pointer leads to no row that the loop uses. */
static bool add_rows(walk *w, const char *pointers, int64_t offset, int64_t total) {
  const ld_row_array *a = w->array;
  int64_t step = a->step[a->levels - 1];
  bool is_written = a->flags & LD_ROWS_ARE_WRITTEN;
  for (int64_t k = 0; k < total && a->flags & LD_ROWS_HAVE_LENGTH; k++)
    if ((uint64_t)word_at(pointers + k * step + LD_POINTER_BYTES) !=
        (uint64_t)word_at(pointers + k * step) + (uint64_t)a->length)
      return false;
  for (int64_t k = 0, count; k < total; k += count) {
    const char *at = pointers + k * step;
    int64_t first = word_at(at), second = k + 1 < total ? word_at(at + step) : first;
    int64_t gain = (offset + k * step) * a->slope / 8;
    int64_t bytes =
        (a->slope ? least(a->high, least(a->rising + gain, a->falling - gain)) : a->high) - a->low;
    if (!is_near(first))
      return false;
    int64_t distance = is_near(second) ? second - first : 0, gap = most(distance, -distance);
    /* Ragged rows show at once that they are shorter than the longest. */
    if (is_written && !a->slope && first && gap && gap < a->high - a->low && second)
      return false;
    count = gap >= a->high - a->low || (!gap && !is_written && !a->slope)
                ? count_regular(at, step, total - k, (uint64_t)distance)
                : 1;
    if (count < SHORTEST_RUN || !is_near(word_at(at + (count - 1) * step)))
      count = 1;
    if (first && (count > 1 || bytes > 0))
      w->runs[w->count++] = (run){first + least((count - 1) * distance, 0) + a->low,
                                  gap,
                                  gap ? count : 1,
                                  count > 1 ? a->high - a->low : bytes,
                                  is_written,
                                  false};
  }
  return true;
}

/* The loop has pushed the pointers out of the cache, and the processor sees no stream in them. */
static void prefetch(uintptr_t start, int64_t bytes) {
  for (int64_t at = 0; at < least(bytes, LD_PAGE) + LD_CACHE_LINE; at += LD_CACHE_LINE)
    __builtin_prefetch((const char *)(start + (uintptr_t)at));
}

/* `wanted` has a bit for each range that leads here. */
static bool add_level(walk *w, int64_t table, int level, uint64_t wanted, char *copy) {
  const ld_row_array *a = w->array;
  ld_row_range hull = hull_of(a, wanted);
  int64_t first = hull.first[level], step = a->step[level];
  if (!table || hull.last[level] < first)
    return true;
  int64_t count = least((hull.last[level] - first) / step + 1, w->most_rows);
  bool is_last = level + 1 == a->levels;
  int64_t bytes =
      (count - 1) * step + (is_last && a->flags & LD_ROWS_HAVE_LENGTH ? 2L : 1L) * LD_POINTER_BYTES;
  if (!is_near(table))
    return false;
  const char *pointers = (const char *)(table + first);
  /* The guard keeps the topmost pointers from the other ordinary arrays. */
  w->runs[w->count++] = (run){table + first, .count = 1, .bytes = bytes, .is_ordinary = !level};
  if (!(a->flags & LD_ROWS_ARE_VISITED)) {
    if (!ld_copy_safely(copy, pointers, (uint64_t)bytes))
      return false;
    pointers = copy;
  }
  if (is_last)
    return add_rows(w, pointers, first, count);
  for (int64_t k = 0; k < count; k++) {
    if (k + AHEAD < count)
      prefetch((uintptr_t)word_at(pointers + (k + AHEAD) * step) + (uintptr_t)hull.first[level + 1],
               hull.last[level + 1] - hull.first[level + 1]);
    uint64_t leading = 0;
    for (int64_t r = 0; r < a->range_count; r++)
      leading |= (uint64_t)(ranges_of(a)[r].first[level] <= first + k * step &&
                            first + k * step <= ranges_of(a)[r].last[level])
                 << r;
    if (!add_level(w, word_at(pointers + k * step), level + 1, wanted & leading, copy + bytes))
      return false;
  }
  return true;
}

static int64_t ascent(const run *runs, int64_t from, int64_t end) {
  int64_t next = from + 1;
  while (next < end && runs[next - 1].start <= runs[next].start)
    next++;
  return least(next, end);
}

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static uint64_t digit_of(const run *r, int shift) {
  return (uint64_t)(r->start + 4 * FAR) >> shift & (DIGITS - 1);
}

/* Digits start only at bits in which some addresses differ. Returns `runs` or `spare`. */
static __attribute__((noinline)) run *sort_by_digits(run *runs, run *spare, int64_t count) {
  uint64_t differing = 0;
  for (int64_t k = 0; k < count; k++)
    differing |= (uint64_t)((runs[k].start + 4 * FAR) ^ (runs->start + 4 * FAR));
  for (int shift; differing; differing &= ~((uint64_t)(DIGITS - 1) << shift)) {
    uint32_t places[DIGITS + 1] = {0};
    shift = __builtin_ctzll(differing);
    for (int64_t k = 0; k < count; k++)
      places[digit_of(&runs[k], shift) + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
      places[digit + 1] += places[digit];
    for (int64_t k = 0; k < count; k++)
      spare[places[digit_of(&runs[k], shift)]++] = runs[k];
    run *sorted = spare;
    spare = runs;
    runs = sorted;
  }
  return runs;
}

/* Merges the stretches that are in order already, if they are few. Returns `runs` or `spare`. */
static run *sort(run *runs, run *spare, int64_t count) {
  enum { MOST_STRETCHES = 256 };
  for (int64_t at = 0, stretches = 0; at < count; at = ascent(runs, at, count))
    if (++stretches > MOST_STRETCHES)
      return sort_by_digits(runs, spare, count);
  while (ascent(runs, 0, count) < count) {
    for (int64_t to = 0; to < count;) {
      int64_t left = to, middle = ascent(runs, to, count), right = middle;
      for (int64_t end = ascent(runs, middle, count); to < end; to++)
        spare[to] = right == end || (left < middle && runs[left].start <= runs[right].start)
                        ? runs[left++]
                        : runs[right++];
    }
    run *merged = spare;
    spare = runs;
    runs = merged;
  }
  return runs;
}

static int64_t end_of(const run *r) { return r->start + (r->count - 1) * r->step + r->bytes; }

/* `later` does not start before `earlier`. With equal steps, all rows lie as the first two do. */
static bool meet(const run *earlier, const run *later) {
  int64_t count = earlier->step == later->step ? least(later->count, 2) : later->count;
  for (int64_t start = later->start; count-- && start < end_of(earlier); start += later->step) {
    int64_t row = earlier->count == 1
                      ? 0
                      : least((start + later->bytes - 1 - earlier->start) / earlier->step,
                              earlier->count - 1);
    if (earlier->start + row * earlier->step + earlier->bytes > start)
      return true;
  }
  return false;
}

/* Many pointers may lead to one row that is only read. */
static bool covers(const run *later, const run *earlier) {
  return !earlier->is_written && later->count == 1 && !later->is_ordinary &&
         later->start == earlier->start && end_of(later) >= end_of(earlier);
}

static bool are_apart(const run *runs, int64_t count) {
  const run *open[MOST_INTERLEAVED];
  int opened = 0;
  for (const run *next = runs; next < runs + count; next++) {
    int kept = 0;
    for (int k = 0; k < opened; k++) {
      const run *earlier = open[k];
      if (end_of(earlier) <= next->start)
        continue;
      if ((earlier->is_written || next->is_written) &&
          !(earlier->is_ordinary && next->is_ordinary) && meet(earlier, next))
        return false;
      if (!covers(next, earlier))
        open[kept++] = earlier;
    }
    if (kept == MOST_INTERLEAVED)
      return false;
    open[kept] = next;
    opened = kept + 1;
  }
  return true;
}

/* Where few runs are written, the others need not be sorted. */
static bool all_are_apart(run *runs, int64_t count) {
  enum { FEW = 8 };
  const run *written[FEW];
  int found = 0;
  for (const run *r = runs; r < runs + count; r++) {
    if (r->is_written && found == FEW)
      return are_apart(sort(runs, runs + count, count), count);
    if (r->is_written)
      written[found++] = r;
  }
  for (int k = 0; k < found; k++) {
    const run *own = written[k];
    for (const run *r = runs; r < runs + count; r++)
      if (r != own && r->start < end_of(own) && own->start < end_of(r) &&
          !(own->is_ordinary && r->is_ordinary) &&
          (r->start < own->start ? meet(r, own) : meet(own, r)))
        return false;
  }
  return true;
}

/* Adds the most runs that the array can make, and the room for copies. False if it is absurd. */
static bool reserve(const ld_row_array *a, int64_t *runs, int64_t *copied) {
  ld_row_range hull = hull_of(a, UINT64_MAX);
  int64_t rows = 1;
  *runs += 1;
  for (int64_t level = 0; level < a->levels && hull.first[level] <= hull.last[level]; level++) {
    if (hull.first[level] < -8L * MOST_ROWS || hull.last[level] > 8L * MOST_ROWS)
      return false;
    rows *= (hull.last[level] - hull.first[level]) / a->step[level] + 1;
    *runs += rows;
    *copied += hull.last[level] - hull.first[level] + 2L * LD_POINTER_BYTES;
    if (*runs > MOST_ROWS)
      return false;
  }
  return is_near(a->low) && is_near(a->high) && is_near(a->rising) && is_near(a->falling) &&
         a->slope < MOST_ROWS;
}

static void find_written(const walk *w, int64_t *ends) {
  ends[0] = ends[1] = 0;
  for (const run *r = w->runs; r < w->runs + w->count; r++)
    if (r->is_written && !r->is_ordinary) {
      ends[0] = ends[1] ? least(ends[0], r->start) : r->start;
      ends[1] = most(ends[1], end_of(r));
    }
}

static __attribute__((noinline)) bool check(walk w, uint64_t count, int64_t *written) {
  for (uint64_t k = 0; k < count; k++, w.array = next_array(w.array)) {
    const ld_row_array *a = w.array;
    if (a->levels > 1 && w.most_rows < MOST_ROWS)
      continue;
    if (a->levels && a->start != a->twin && !add_level(&w, a->start, 0, UINT64_MAX, w.copies))
      return false;
    if (!a->levels && a->low < a->high)
      w.runs[w.count++] =
          (run){a->low, 0, 1, a->high - a->low, a->flags & LD_ROWS_ARE_WRITTEN, true};
  }
  find_written(&w, written);
  return all_are_apart(w.runs, w.count);
}

static bool is_plain_input(const ld_row_array *a) { return !a->levels && !a->flags; }

/* These may move with a time loop, as gain[t] does. Far from the written rows, they do not matter.
 */
static void leave_out_inputs(ld_row_array *a, uint64_t count) {
  for (; count--; a = (ld_row_array *)next_array(a))
    if (is_plain_input(a))
      a->low = a->high = 0;
}

static bool inputs_avoid(const ld_row_array *a, uint64_t count, const int64_t *written) {
  for (; count--; a = next_array(a))
    if (is_plain_input(a) && a->low < written[1] && a->high > written[0])
      return false;
  return true;
}

bool ld_runtime_rows_are_apart(const ld_row_array *arrays, uint64_t count, uint64_t is_wanted,
                               int64_t *written, int64_t *memo) {
  int64_t most_runs = 0, copied = 0;
  bool holds = is_wanted;
  const ld_row_array *a = arrays;
  for (uint64_t k = 0; holds && k < count; k++, a = next_array(a))
    holds = reserve(a, &most_runs, &copied);
  uint64_t words = (uint64_t)((const int64_t *)a - (const int64_t *)arrays);
  ld_row_array *general =
      memo && holds ? memcpy(__builtin_alloca(words * sizeof *memo), arrays, words * sizeof *memo)
                    : NULL;
  if (general) {
    leave_out_inputs(general, count);
    if ((ld_look_up(memo, general, words, written) && inputs_avoid(arrays, count, written)) ||
        ld_look_up(memo, arrays, words, written))
      return true;
  }
  ld_region memory;
  if (!holds || !ld_take_memory(&memory, 2 * (uint64_t)most_runs * sizeof(run) + (uint64_t)copied))
    return false;
  walk w = {arrays, (run *)memory.start, 0, memory.start + 2 * (size_t)most_runs * sizeof(run),
            SAMPLE};
  /* Where rows are often shared, the first few show it, for a small part of the cost. */
  holds = most_runs < 16L * SAMPLE || check(w, count, written);
  w.most_rows = MOST_ROWS;
  holds = holds && check(w, count, written);
  if (holds)
    ld_memorize(memo, inputs_avoid(arrays, count, written) ? general : arrays, words, written);
  ld_return_memory(&memory);
  return holds;
}
