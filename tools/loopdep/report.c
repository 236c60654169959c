/* `loopdep report`: joins reports, profiles and timings by the places of their loops. */
#include "report.h"

#include "support/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* All that a page is made from. */
typedef struct {
  documents reports;
  statistics measured;
  commands compiled;
  source_loops loops;
  bool has_removed;
} material;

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

static bool save_page(ld_arena *arena, cards all, const request *r, const material *m) {
  double in_loops = 0, in_runs = m->measured.milliseconds;
  LD_EACH (line, m->measured.lines)
    in_loops += line->measured.self.all;
  char *text = NULL;
  size_t length;
  FILE *out = open_memstream(&text, &length);
  if (out)
    write_page(&(page){arena, out, all, .milliseconds = in_runs > in_loops ? in_runs : in_loops,
                       .has_timings = m->measured.lines.count, .has_all_timings = in_runs > 0,
                       .has_removed = m->has_removed});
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

static bool make_page(ld_arena *arena, const request *r, const material *m) {
  ld_profile profile = {.arena = arena};
  cards all = {0};
  if (!load_profiles(&profile, r->profiles))
    return false;
  sort_loops(m->loops);
  LD_EACH (loop, m->loops)
    LD_PUSH(arena, all, (card){loop, .number = all.count + 1});
  share_timings(arena, all, m->measured.lines);
  LD_EACH (loop, profile.loops)
    add_profile(arena, all, loop);
  warn_of_strays(all, m->measured.lines, &profile);
  show_progress(r, "drawing the graphs", ld_format(arena, "%d loops", all.count));
  return draw_graphs(arena, all) && save_page(arena, all, r, m);
}

/* Where there are lines, a loop without one is the compiler's own, and `explain` leaves it out. */
static bool has_lines(const ld_json *report) {
  const ld_json *loops = ld_json_member(report, "loops");
  for (int k = 0; k < ld_json_length(loops); k++)
    if (ld_json_number(ld_json_member(ld_json_element(loops, k), "line")))
      return true;
  return false;
}

static bool read_loops(ld_arena *arena, const request *r, material *m) {
  LD_EACH (path, r->files)
    if (!read_reports(arena, *path, &m->reports))
      return r->build && complain("note: name the programs that --build makes; it must compile "
                                  "all their sources again, with $CC, $CXX or $FC");
  LD_EACH (report, m->reports)
    add_report(arena, &m->loops, *report, true, !has_lines(*report));
  return true;
}

/* `folder` is open if there is a build or a database. */
static bool gather(ld_arena *arena, const request *r, const scratch *folder, material *m) {
  if ((r->build && !build_project(arena, r, folder, &m->compiled)) || !read_loops(arena, r, m) ||
      (r->database && !read_database(arena, r->database, (words){0}, &m->compiled)) ||
      (r->run && !run_project(arena, r, &m->measured)))
    return false;
  LD_EACH (path, r->statistics)
    if (!read_timings(arena, *path, &m->measured))
      return false;
  if (!m->compiled.count)
    return true;
  show_progress(r, "looking for loops that the optimizer has removed", NULL);
  m->has_removed = add_removed_loops(arena, m->compiled, folder->path, &m->loops);
  if (!m->has_removed)
    complain("warning: the page may lack loops that the optimizer has removed");
  return true;
}

int make_report(ld_arena *arena, const request *r) {
  scratch folder = {0};
  if ((r->build || r->database) && !open_scratch(arena, &folder))
    return STATUS_FAILED;
  material m = {0};
  bool ok = gather(arena, r, &folder, &m);
  if (folder.path)
    close_scratch(&folder);
  ok = ok && make_page(arena, r, &m);
  LD_EACH (report, m.reports)
    ld_json_dispose(*report);
  if (!ok)
    return STATUS_FAILED;
  show_progress(r, "the page is ready", r->output);
  if (r->opens)
    open_page(arena, r);
  return STATUS_OK;
}
