/* `loopdep explain`. */
#include "fortran.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool gather_commands(ld_arena *arena, const request *r, commands *all) {
  LD_EACH (file, r->files) {
    if (access(*file, R_OK))
      return complain("cannot read '%s': %s", *file, strerror(errno));
    if (!r->database)
      LD_PUSH(arena, *all, (command){.directory = "", .file = *file, .is_asked_for = true});
  }
  if (r->database && !read_database(arena, r->database, r->files, all))
    return false;
  LD_EACH (each, *all)
    add_flags(arena, each, r->flags);
  return true;
}

static bool prepare(fortran_project *project, const command *what, invocation *how) {
  switch (language_of(what)) {
  case C_OR_CPP:
    *how = clang_invocation(project->arena, what, project->folder);
    return true;
  case FORTRAN:
    return prepare_fortran(project, what, how);
  default:
    return complain("'%s' is not known to be C, C++ or Fortran; if it is, put -x c, -x c++ or "
                    "-x f95 after --",
                    what->file);
  }
}

static void mention_unplaced_loops(const ld_json *report, const char *file) {
  const ld_json *loops = ld_json_member(report, "loops");
  int count = 0;
  for (int k = 0; k < ld_json_length(loops); k++)
    count += !ld_json_number(ld_json_member(ld_json_element(loops, k), "line"));
  if (count)
    complain("note: left out %d loop%s of '%s' without a line; flang gives none to included files",
             count, count == 1 ? "" : "s", file);
}

/* The unoptimized build lists the loops that the optimizer removes before the plugin sees them. */
static bool examine(ld_arena *arena, invocation how, const char *folder, source_loops *loops) {
  for (int optimize = 1; optimize >= 0; optimize--) {
    ld_json *report = compile_for_report(arena, how, folder, optimize);
    if (!report)
      return false;
    add_report(arena, loops, report, optimize, false);
    if (!optimize && how.language == FORTRAN)
      mention_unplaced_loops(report, how.file);
    ld_json_dispose(report);
  }
  return true;
}

static bool examine_all(ld_arena *arena, commands all, const char *folder, source_loops *loops) {
  fortran_project project = open_project(arena, all, folder);
  bool ok = true;
  LD_EACH (each, all) {
    invocation how = {0};
    if (each->is_asked_for)
      ok &= prepare(&project, each, &how) && examine(arena, how, folder, loops);
  }
  mention_rejected_flags(&project);
  return ok;
}

/* Sources are compiled at -O2 if their flags do not say, but the build would not do that. */
static void mention_unoptimized(commands all) {
  const char *first = NULL;
  int count = 0;
  LD_EACH (each, all) {
    bool has_level = false;
    LD_EACH (flag, each->flags)
      has_level |= after_prefix(*flag, "-O") != NULL;
    if (each->is_asked_for && !has_level && !count++)
      first = each->file;
  }
  if (count)
    complain("note: the build compiles '%s'%s without optimization, and so parallelizes nothing "
             "there; these verdicts are for -O2",
             first, count > 1 ? " and other files" : "");
}

int explain(ld_arena *arena, const request *r) {
  commands all = {0};
  scratch folder;
  if (!gather_commands(arena, r, &all) || !open_scratch(arena, &folder))
    return STATUS_FAILED;
  confine_writes(folder.path);
  source_loops loops = {0};
  bool failed = !examine_all(arena, all, folder.path, &loops);
  close_scratch(&folder);
  sort_loops(loops);
  if (loops.count || !failed)
    show_loops(arena, loops, r->color, r->shows_code);
  if (r->database)
    mention_unoptimized(all);
  if (failed)
    return STATUS_FAILED;
  LD_EACH (loop, loops)
    if (r->check && loop->best == SEQUENTIAL)
      return STATUS_SEQUENTIAL;
  return STATUS_OK;
}
