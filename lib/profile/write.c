#include "profile/profile.h"

static void write_counts(ld_json_writer *json, const char *key, const int64_t *counts, int count) {
  ld_json_open_array(json, key);
  for (int k = 0; k < count; k++)
    ld_json_integer(json, NULL, counts[k]);
  ld_json_close(json);
}

static void write_conflicts(ld_json_writer *json, const ld_conflicts *conflicts) {
  write_counts(json, "distances", conflicts->distances, LD_DISTANCE_CLASSES);
  write_counts(json, "runs", conflicts->runs, LD_PROBABILITY_CLASSES);
}

static void write_loop(ld_json_writer *json, const ld_loop_profile *loop, bool with_counts) {
  ld_json_open_object(json, NULL);
  ld_json_string(json, "unit", loop->unit);
  ld_json_string(json, "symbol", loop->symbol);
  ld_json_string(json, "hash", loop->hash);
  ld_json_string(json, "function", loop->function);
  ld_json_string(json, "file", loop->file);
  ld_json_integer(json, "line", loop->line);
  ld_json_integer(json, "buffer", loop->buffer);
  if (with_counts) {
    ld_json_integer(json, "calls", loop->calls);
    ld_json_integer(json, "trips", loop->trips);
    ld_json_integer(json, "sampled", loop->sampled);
    ld_json_integer(json, "work", loop->work);
    ld_json_integer(json, "bytes", loop->bytes);
    ld_json_integer(json, "most_bytes", loop->most_bytes);
    write_conflicts(json, &loop->conflicts);
  }
  ld_json_open_array(json, "pairs");
  LD_EACH (pair, loop->pairs) {
    ld_json_open_object(json, NULL);
    ld_json_string(json, "variable", pair->variable);
    ld_json_integer(json, "store_line", pair->store_line);
    ld_json_integer(json, "load_line", pair->load_line);
    if (with_counts)
      write_conflicts(json, &pair->conflicts);
    ld_json_close(json);
  }
  ld_json_close(json);
  ld_json_close(json);
}

char *ld_description_text(const ld_loop_profile *loop) {
  ld_json_writer *json = ld_json_start();
  write_loop(json, loop, false);
  return ld_json_finish(json);
}

char *ld_profile_text(const ld_profile *profile) {
  ld_json_writer *json = ld_json_start();
  ld_json_open_object(json, NULL);
  ld_json_string(json, "format", LD_COMBINED_FORMAT);
  ld_json_integer(json, "version", LD_COMBINED_VERSION);
  ld_json_open_array(json, "loops");
  LD_EACH (loop, profile->loops)
    write_loop(json, loop, true);
  ld_json_close(json);
  ld_json_close(json);
  return ld_json_finish(json);
}
