/* `loopdep report`: joins reports, profiles and timings by the places of their loops. */
#include "report.h"

#include "runtime/stats.h"
#include "support/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_timing_of(ld_arena *arena, const timing *run, const source_loop *loop) {
  LD_EACH (copy, loop->reported) {
    const char *name =
        ld_format(arena, LD_STATS_PLACE LD_STATS_NAME, member_text(arena, *copy, "file"),
                  loop->start.line, member_text(arena, *copy, "function"), "");
    if (!strncmp(run->name, name, strlen(name) - strlen(")")))
      return true;
  }
  return false;
}

/* Of several loops on one line, the first gets it. */
static void add_timing(ld_arena *arena, cards all, const timing *run) {
  LD_EACH (each, all) {
    char line[sizeof ":4294967295: "];
    snprintf(line, sizeof line, LD_STATS_PLACE, "", each->loop->start.line);
    if (strstr(run->name, line) && is_timing_of(arena, run, each->loop)) {
      LD_PUSH(arena, each->runs, *run);
      each->alone += run->alone;
      return;
    }
  }
}

static void add_profile(ld_arena *arena, cards all, const ld_loop_profile *profile) {
  LD_EACH (each, all)
    LD_EACH (copy, each->loop->reported)
      if (profile->line && each->loop->start.line == profile->line &&
          !strcmp(member_text(arena, *copy, "symbol"), profile->symbol) &&
          !strcmp(basename(member_text(arena, *copy, "file")), basename(profile->file))) {
        LD_PUSH(arena, each->profiles, profile);
        return;
      }
}

static bool save_page(ld_arena *arena, cards all, const request *r) {
  char *text = NULL;
  size_t length;
  FILE *out = open_memstream(&text, &length);
  if (out)
    write_page(arena, out, all, r->statistics.count);
  bool saved = (out && !fclose(out) && ld_save(arena, r->output, text)) ||
               complain("cannot write '%s': %s", r->output, strerror(errno));
  free(text);
  return saved;
}

/* What matches nothing is from other sources, or from a build without lines. */
static void warn_of_strays(cards all, timings runs, const ld_profile *profile) {
  int timed = runs.count, profiled = profile->loops.count;
  LD_EACH (each, all) {
    timed -= each->runs.count;
    profiled -= each->profiles.count;
  }
  if (timed || profiled)
    complain("warning: %d lines of statistics and %d profiled loops match no reported loop; "
             "build them from the same sources, with -g",
             timed, profiled);
}

static bool make_page(ld_arena *arena, const request *r, documents reports) {
  ld_profile profile = {.arena = arena};
  timings runs = {0};
  source_loops loops = {0};
  cards all = {0};
  LD_EACH (path, r->statistics)
    if (!read_timings(arena, *path, &runs))
      return false;
  if (!load_profiles(&profile, r->profiles))
    return false;
  LD_EACH (report, reports)
    add_report(arena, &loops, *report, true, true);
  sort_loops(loops);
  LD_EACH (loop, loops)
    LD_PUSH(arena, all, (card){loop, .number = all.count + 1});
  LD_EACH (run, runs)
    add_timing(arena, all, run);
  LD_EACH (loop, profile.loops)
    add_profile(arena, all, loop);
  warn_of_strays(all, runs, &profile);
  return draw_graphs(arena, all) && save_page(arena, all, r);
}

int make_report(ld_arena *arena, const request *r) {
  documents reports = {0};
  bool ok = true;
  LD_EACH (path, r->files)
    ok = ok && read_reports(arena, *path, &reports);
  ok = ok && make_page(arena, r, reports);
  LD_EACH (report, reports)
    ld_json_dispose(*report);
  return ok ? STATUS_OK : STATUS_FAILED;
}
