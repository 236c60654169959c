/* `loopdep merge` and `loopdep show`. */
#include "profile/profile.h"
#include "tool.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool load(ld_profile *profile, weighted_files inputs) {
  LD_EACH (input, inputs) {
    const char *problem = ld_add_profile_file(profile, input->path, input->weight);
    if (problem)
      return complain("%s", problem);
  }
  return ld_finish_profile(profile) ||
         complain("the profiles are damaged: two records of one loop do not agree");
}

/* The output may be one of the inputs, so it is replaced only once its successor is whole. */
static bool save(ld_arena *arena, const char *path, const char *text) {
  struct stat status;
  bool is_special = !stat(path, &status) && !S_ISREG(status.st_mode);
  char *real = realpath(path, NULL);
  const char *target = ld_format(arena, "%s", real && !is_special ? real : path);
  const char *copy = is_special ? path : ld_format(arena, "%s.%d.tmp", target, (int)getpid());
  free(real);
  FILE *file = fopen(copy, "w");
  bool written = file && fputs(text, file) >= 0;
  if (!(file && fclose(file)) && written && (is_special || !rename(copy, target)))
    return true;
  complain("cannot write '%s': %s", path, strerror(errno));
  if (!is_special)
    unlink(copy);
  return false;
}

int merge_profiles(ld_arena *arena, weighted_files inputs, const char *output) {
  ld_profile profile = {.arena = arena};
  if (!load(&profile, inputs))
    return STATUS_FAILED;
  char *text = ld_profile_text(&profile);
  bool saved = save(arena, output, text);
  free(text);
  return saved ? STATUS_OK : STATUS_FAILED;
}

static double ratio(double a, int64_t b) { return a / (double)(b > 0 ? b : 1); }

static void show_runs(const ld_conflicts *conflicts) {
  enum { LONGEST_BAR = 30 };
  int64_t most = 1;
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++)
    most = conflicts->runs[k] > most ? conflicts->runs[k] : most;
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++) {
    if (!conflicts->runs[k])
      continue;
    if (k)
      printf("    up to %6g%% ", LD_PROBABILITY_LIMITS[k] / 1e4);
    else
      printf("    %-13s ", "never");
    printf("%6" PRId64 " ", conflicts->runs[k]);
    for (int bar = 0; bar < ratio((double)conflicts->runs[k] * LONGEST_BAR, most); bar++)
      putchar('#');
    putchar('\n');
  }
}

static void show_conflicts(const ld_conflicts *conflicts, const ld_loop_profile *loop) {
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
  show_runs(conflicts);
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
  show_conflicts(&loop->conflicts, loop);
  LD_EACH (pair, loop->pairs) {
    printf("  '%s'", printable(arena, pair->variable));
    if (loop->line)
      printf(", stored at line %" PRId64 " and loaded at line %" PRId64, pair->store_line,
             pair->load_line);
    show_conflicts(&pair->conflicts, loop);
  }
}

int show_profiles(ld_arena *arena, weighted_files inputs) {
  ld_profile profile = {.arena = arena};
  if (!load(&profile, inputs))
    return STATUS_FAILED;
  puts(profile.loops.count
           ? "The bars count runs, by the share of iterations that conflict with a chunk in flight."
           : "No loop that could be speculated has run.");
  LD_EACH (loop, profile.loops)
    show_loop(arena, loop);
  return STATUS_OK;
}
