/* `loopdep explain`. */
#include "tool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The unoptimized build lists the loops that the optimizer removes before the plugin sees them. */
static bool examine(ld_arena *arena, const command *what, source_loops *loops) {
  for (int optimize = 1; optimize >= 0; optimize--) {
    ld_json *report = compile_for_report(arena, what, optimize);
    if (!report)
      return false;
    add_report(arena, loops, report, optimize, false);
    ld_json_dispose(report);
  }
  return true;
}

int explain(ld_arena *arena, const request *r) {
  commands all = {0};
  LD_EACH (file, r->files) {
    if (access(*file, R_OK)) {
      complain("cannot read '%s': %s", *file, strerror(errno));
      return STATUS_FAILED;
    }
    if (!r->database)
      LD_PUSH(arena, all, (command){.directory = "", .file = *file});
  }
  if (r->database && !read_database(arena, r->database, r->files, &all))
    return STATUS_FAILED;
  source_loops loops = {0};
  bool failed = false;
  LD_EACH (each, all) {
    add_flags(arena, each, r->flags);
    failed |= !examine(arena, each, &loops);
  }
  sort_loops(loops);
  if (loops.count || !failed)
    show_loops(arena, loops, r->color);
  if (failed)
    return STATUS_FAILED;
  LD_EACH (loop, loops)
    if (r->check && loop->best == SEQUENTIAL)
      return STATUS_SEQUENTIAL;
  return STATUS_OK;
}
