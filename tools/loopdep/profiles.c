/* `loopdep merge` and `loopdep show`. */
#include "profile/profile.h"
#include "support/files.h"
#include "tool.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool load_profiles(ld_profile *profile, weighted_files inputs) {
  LD_EACH (input, inputs) {
    const char *problem = ld_add_profile_file(profile, input->path, input->weight);
    if (problem)
      return complain("%s", problem);
  }
  return ld_finish_profile(profile) ||
         complain("the profiles are damaged: two records of one loop do not agree");
}

int merge_profiles(ld_arena *arena, weighted_files inputs, const char *output) {
  ld_profile profile = {.arena = arena};
  if (!load_profiles(&profile, inputs))
    return STATUS_FAILED;
  char *text = ld_profile_text(&profile);
  bool saved =
      ld_save(arena, output, text) || complain("cannot write '%s': %s", output, strerror(errno));
  free(text);
  return saved ? STATUS_OK : STATUS_FAILED;
}

static double ratio(double a, int64_t b) { return a / (double)(b > 0 ? b : 1); }

const char *class_name(ld_arena *arena, int number) {
  return number ? ld_format(arena, "up to %6g%%", LD_PROBABILITY_LIMITS[number] / 1e4) : "never";
}

static void show_runs(ld_arena *arena, const ld_conflicts *conflicts) {
  enum { LONGEST_BAR = 30 };
  int64_t most = 1;
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++)
    most = conflicts->runs[k] > most ? conflicts->runs[k] : most;
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++) {
    if (!conflicts->runs[k])
      continue;
    printf("    %-13s %6" PRId64 " ", class_name(arena, k), conflicts->runs[k]);
    for (int bar = 0; bar < ratio((double)conflicts->runs[k] * LONGEST_BAR, most); bar++)
      putchar('#');
    putchar('\n');
  }
}

static void show_conflicts(ld_arena *arena, const ld_conflicts *conflicts,
                           const ld_loop_profile *loop) {
  double count = 0;
  int nearest = -1, farthest = 0;
  for (int k = 0; k < LD_DISTANCE_CLASSES; k++) {
    count += (double)conflicts->distances[k];
    nearest = nearest < 0 && conflicts->distances[k] ? k : nearest;
    farthest = conflicts->distances[k] ? k : farthest;
  }
  printf(": %.0f per million iterations", ratio(1e6 * count, loop->sampled));
  if (nearest >= 0 && farthest < LD_DISTANCE_CLASSES - 1)
    printf(", at distances from %d to %d", 1 << nearest, (2 << farthest) - 1);
  else if (nearest >= 0)
    printf(", at distances from %d on", 1 << nearest);
  putchar('\n');
  show_runs(arena, conflicts);
}

static void show_loop(ld_arena *arena, const ld_loop_profile *loop) {
  ld_judgement judgement = ld_judge(arena, loop);
  if (loop->line)
    printf("%s:%" PRId64 ": ", printable(arena, loop->file), loop->line);
  printf("in %s: %s (%s)\n", printable(arena, loop->function),
         judgement.pays ? "speculate" : "do not speculate", judgement.reasons);
  printf("  %" PRId64 " calls, %" PRId64 " iterations, %" PRId64
         " sampled; %.0f bytes each and at most %" PRId64 "; chunks of %" PRId64
         "\n  any dependence",
         loop->calls, loop->trips, loop->sampled, ratio((double)loop->bytes, loop->sampled),
         loop->most_bytes, ld_chunk_of(loop));
  show_conflicts(arena, &loop->conflicts, loop);
  LD_EACH (pair, loop->pairs) {
    printf("  '%s'", printable(arena, pair->variable));
    if (loop->line)
      printf(", stored at line %" PRId64 " and loaded at line %" PRId64, pair->store_line,
             pair->load_line);
    show_conflicts(arena, &pair->conflicts, loop);
  }
}

int show_profiles(ld_arena *arena, weighted_files inputs) {
  ld_profile profile = {.arena = arena};
  if (!load_profiles(&profile, inputs))
    return STATUS_FAILED;
  puts(profile.loops.count
           ? "The bars count runs, by the share of iterations that conflict with a chunk in flight."
           : "No loop that could be speculated has run.");
  LD_EACH (loop, profile.loops)
    show_loop(arena, loop);
  return STATUS_OK;
}
