#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  ld_arena *arena;
  const char *broken; /* The first member that is missing or wrong. */
} reader;

static int64_t count_in(reader *r, const ld_json *value, const char *key) {
  int64_t count = ld_json_count(value);
  r->broken = r->broken || count >= 0 ? r->broken : key;
  return count < 0 ? 0 : count;
}

static int64_t read_count(reader *r, const ld_json *object, const char *key) {
  return count_in(r, ld_json_member(object, key), key);
}

static const char *read_text(reader *r, const ld_json *object, const char *key) {
  size_t length = 0;
  const char *text = ld_json_text(ld_json_member(object, key), &length);
  r->broken = r->broken || text ? r->broken : key;
  return text ? ld_format(r->arena, "%.*s", (int)length, text) : "";
}

static void read_counts(reader *r, const ld_json *array, const char *key, int64_t *counts,
                        int count) {
  r->broken = r->broken || ld_json_length(array) == count ? r->broken : key;
  for (int k = 0; k < count; k++)
    counts[k] = count_in(r, ld_json_element(array, k), key);
}

static void read_conflicts(reader *r, const ld_json *object, ld_conflicts *conflicts) {
  read_counts(r, ld_json_member(object, "distances"), "distances", conflicts->distances,
              LD_DISTANCE_CLASSES);
  read_counts(r, ld_json_member(object, "runs"), "runs", conflicts->runs, LD_PROBABILITY_CLASSES);
}

static ld_loop_profile read_loop(reader *r, const ld_json *about, const ld_json *counts) {
  ld_loop_profile loop = {0};
  const char **texts[] = {&loop.unit, &loop.symbol, &loop.hash, &loop.function, &loop.file};
  static const char *const keys[] = {"unit", "symbol", "hash", "function", "file"};
  for (int k = 0; k < LD_COUNT(keys); k++)
    *texts[k] = read_text(r, about, keys[k]);
  loop.line = read_count(r, about, "line");
  loop.buffer = read_count(r, about, "buffer");
  loop.calls = read_count(r, counts, "calls");
  loop.trips = read_count(r, counts, "trips");
  loop.sampled = read_count(r, counts, "sampled");
  loop.work = read_count(r, counts, "work");
  loop.bytes = read_count(r, counts, "bytes");
  loop.most_bytes = read_count(r, counts, "most_bytes");
  const ld_json *pairs = ld_json_member(about, "pairs");
  if (!r->broken && (ld_json_length(pairs) < 0 || ld_json_length(pairs) > LD_MAX_PROFILED_PAIRS))
    r->broken = "pairs";
  for (int k = 0; !r->broken && k < ld_json_length(pairs); k++) {
    const ld_json *pair = ld_json_element(pairs, k);
    ld_profiled_pair own = {.variable = read_text(r, pair, "variable")};
    own.store_line = read_count(r, pair, "store_line");
    own.load_line = read_count(r, pair, "load_line");
    if (about == counts)
      read_conflicts(r, pair, &own.conflicts);
    LD_PUSH(r->arena, loop.pairs, own);
  }
  return loop;
}

static void read_record(reader *r, ld_profile *profile, const ld_json *record, int64_t weight) {
  ld_raw_run run = {.weight = weight,
                    .counts = read_loop(r, ld_json_member(record, "loop"), record)};
  const ld_json *rows = ld_json_member(record, "distances");
  run.run = read_count(r, record, "run");
  for (int k = 0; k <= run.counts.pairs.count; k++)
    read_counts(r, ld_json_element(rows, k), "distances",
                (k ? &run.counts.pairs.items[k - 1].conflicts : &run.counts.conflicts)->distances,
                LD_DISTANCE_CLASSES);
  LD_PUSH(r->arena, profile->raw, run);
}

const char *ld_add_profile(ld_profile *profile, const ld_json *document, int64_t weight) {
  reader r = {.arena = profile->arena};
  const char *format = read_text(&r, document, "format");
  bool is_raw = !strcmp(format, LD_RAW_FORMAT);
  if (!is_raw && strcmp(format, LD_COMBINED_FORMAT) != 0)
    return "it is not a loopdep profile";
  int64_t version = read_count(&r, document, "version"),
          known = is_raw ? LD_RAW_VERSION : LD_COMBINED_VERSION;
  if (version > known)
    return ld_format(r.arena,
                     "its format is version %" PRId64 ", and this loopdep reads up to %" PRId64
                     "; use a newer one",
                     version, known);
  const char *key = is_raw ? "records" : "loops";
  const ld_json *items = ld_json_member(document, key);
  r.broken = !version ? "version" : ld_json_length(items) < 0 ? key : NULL;
  for (int k = 0; !r.broken && k < ld_json_length(items); k++) {
    const ld_json *item = ld_json_element(items, k);
    if (is_raw) {
      read_record(&r, profile, item, weight);
      continue;
    }
    ld_loop_profile loop = read_loop(&r, item, item);
    read_conflicts(&r, item, &loop.conflicts);
    ld_weigh_counts(&loop, weight);
    LD_PUSH(r.arena, profile->loops, loop);
  }
  return r.broken ? ld_format(r.arena, "it is damaged: '%s' is missing or wrong", r.broken) : NULL;
}

const char *ld_add_profile_file(ld_profile *profile, const char *path, int64_t weight) {
  char *error = NULL;
  bool is_readable;
  ld_json *document = ld_json_read(path, &error, &is_readable);
  const char *problem =
      document ? ld_add_profile(profile, document, weight)
      : is_readable
          ? ld_format(profile->arena, "it is truncated, or not a loopdep profile (%s)", error)
          : error;
  problem =
      problem ? ld_format(profile->arena, "cannot read the profile '%s': %s", path, problem) : NULL;
  free(error);
  ld_json_dispose(document);
  return problem;
}
