#include "profile/profile.h"
#include "support/integer.h"

#include <stdlib.h>
#include <string.h>

/* A chunk does no more work than this, so that threads stay busy and conflicts are few. */
enum { CHUNK_WORK = 200000, MILLION = 1000000 };

const int LD_PROBABILITY_LIMITS[LD_PROBABILITY_CLASSES] = {
    0, 10, 100, 1000, 3000, 10000, 20000, 50000, 100000, 200000, 350000, 500000, 750000, MILLION};

static int64_t saturated(ld_wide value) { return (int64_t)ld_wide_min(value, INT64_MAX); }

/* Adds `from` times `weight` to `to`. */
static void add_counts(int64_t *to, const int64_t *from, int count, int64_t weight) {
  for (int k = 0; k < count; k++)
    to[k] = saturated(to[k] + (ld_wide)from[k] * weight);
}

static void add_conflicts(ld_conflicts *to, const ld_conflicts *from, int64_t weight) {
  add_counts(to->distances, from->distances, LD_DISTANCE_CLASSES, weight);
  add_counts(to->runs, from->runs, LD_PROBABILITY_CLASSES, weight);
}

static void add_loop(ld_loop_profile *to, const ld_loop_profile *from, int64_t weight) {
  add_counts(&to->calls, &from->calls, 1, weight);
  add_counts(&to->trips, &from->trips, 1, weight);
  add_counts(&to->sampled, &from->sampled, 1, weight);
  add_counts(&to->work, &from->work, 1, weight);
  add_counts(&to->bytes, &from->bytes, 1, weight);
  to->most_bytes = (int64_t)ld_wide_max(to->most_bytes, from->most_bytes);
  add_conflicts(&to->conflicts, &from->conflicts, weight);
  for (int k = 0; k < to->pairs.count; k++)
    add_conflicts(&to->pairs.items[k].conflicts, &from->pairs.items[k].conflicts, weight);
}

void ld_weigh_counts(ld_loop_profile *loop, int64_t weight) { add_loop(loop, loop, weight - 1); }

int64_t ld_chunk_of(const ld_loop_profile *loop) {
  ld_wide fitting = (ld_wide)loop->buffer * loop->sampled / ld_wide_max(loop->bytes, 1);
  ld_wide enough = (ld_wide)CHUNK_WORK * loop->sampled / ld_wide_max(loop->work, 1);
  return saturated(ld_wide_max(ld_wide_min(fitting, enough), 1));
}

int64_t ld_conflicts_on(const ld_conflicts *conflicts, const ld_loop_profile *loop, int threads) {
  ld_wide near = 0, reach = threads * (ld_wide)ld_chunk_of(loop);
  for (int k = 0; k < LD_DISTANCE_CLASSES && ld_power_of_two((unsigned)k) < reach; k++)
    near += conflicts->distances[k];
  return saturated(near);
}

static void classify(ld_conflicts *conflicts, const ld_loop_profile *loop) {
  ld_wide near = ld_conflicts_on(conflicts, loop, LD_THREADS_OF_CLASSES);
  int class = 0;
  while (class < LD_PROBABILITY_CLASSES - 1 &&
         near * MILLION > (ld_wide)LD_PROBABILITY_LIMITS[class] * loop->sampled)
    class++;
  conflicts->runs[class] = 1;
}

static int compare_numbers(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int compare_identities(const ld_loop_profile *a, const ld_loop_profile *b) {
  int order = strcmp(a->unit, b->unit);
  order = order ? order : strcmp(a->symbol, b->symbol);
  return order ? order : strcmp(a->hash, b->hash);
}

/* Records of one loop may differ in where they place it. The first in this order speaks for all. */
static int compare_loops(const void *first, const void *second) {
  const ld_loop_profile *a = first, *b = second;
  int order = compare_identities(a, b);
  order = order ? order : compare_numbers(b->line, a->line);
  order = order ? order : strcmp(a->file, b->file);
  order = order ? order : strcmp(a->function, b->function);
  order = order ? order : compare_numbers(a->buffer, b->buffer);
  order = order ? order : compare_numbers(a->pairs.count, b->pairs.count);
  for (int k = 0; !order && k < a->pairs.count; k++) {
    const ld_profiled_pair *x = &a->pairs.items[k], *y = &b->pairs.items[k];
    order = strcmp(x->variable, y->variable);
    order = order ? order : compare_numbers(x->store_line, y->store_line);
    order = order ? order : compare_numbers(x->load_line, y->load_line);
  }
  return order;
}

static int compare_runs(const void *first, const void *second) {
  const ld_raw_run *a = first, *b = second;
  int order = compare_numbers(a->run, b->run);
  order = order ? order : compare_numbers(a->weight, b->weight);
  return order ? order : compare_loops(&a->counts, &b->counts);
}

static void add_run(ld_profile *profile, ld_raw_run *run) {
  ld_loop_profile *loop = &run->counts;
  if (loop->sampled) {
    classify(&loop->conflicts, loop);
    LD_EACH (pair, loop->pairs)
      classify(&pair->conflicts, loop);
  }
  ld_weigh_counts(loop, run->weight);
  LD_PUSH(profile->arena, profile->loops, *loop);
}

static bool add_raw_runs(ld_profile *profile) {
  ld_raw_run *current = NULL;
  if (profile->raw.count)
    qsort(profile->raw.items, (size_t)profile->raw.count, sizeof *current, compare_runs);
  LD_EACH (record, profile->raw) {
    if (!current || current->run != record->run || current->weight != record->weight ||
        compare_identities(&current->counts, &record->counts)) {
      if (current)
        add_run(profile, current);
      current = record;
    } else if (current->counts.pairs.count == record->counts.pairs.count) {
      add_loop(&current->counts, &record->counts, 1);
    } else {
      return false;
    }
  }
  if (current)
    add_run(profile, current);
  profile->raw.count = 0;
  return true;
}

bool ld_finish_profile(ld_profile *profile) {
  if (!add_raw_runs(profile))
    return false;
  ld_loop_profile *loops = profile->loops.items;
  int kept = 0;
  if (profile->loops.count)
    qsort(loops, (size_t)profile->loops.count, sizeof *loops, compare_loops);
  LD_EACH (loop, profile->loops) {
    if (!kept || compare_identities(&loops[kept - 1], loop))
      loops[kept++] = *loop;
    else if (loops[kept - 1].pairs.count == loop->pairs.count)
      add_loop(&loops[kept - 1], loop, 1);
    else
      return false;
  }
  profile->loops.count = kept;
  return true;
}

const ld_loop_profile *ld_find_loop(const ld_profile *profile, const char *unit, const char *symbol,
                                    const char *hash) {
  ld_loop_profile key = {unit, symbol, .hash = hash ? hash : ""};
  int low = 0;
  for (int high = profile->loops.count; low < high;) {
    int middle = low + (high - low) / 2;
    if (compare_identities(&profile->loops.items[middle], &key) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  const ld_loop_profile *found = low < profile->loops.count ? &profile->loops.items[low] : NULL;
  key.hash = found && !hash ? found->hash : key.hash;
  return found && !compare_identities(found, &key) ? found : NULL;
}
