/* The steps around the page: building a project, running it, and opening the result. */
#include "report.h"

#include "support/files.h"
#include "support/source.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void show_progress(const request *r, const char *step, const char *subject) {
  if (r->build || r->run)
    complain("%s%s%s", step, subject ? ": " : "", subject ? subject : "");
}

/* The drivers edit their command lines by these words, so the project's files need no change: `^`
 * puts a flag first, where the project's own overrides it, and `+` last. The plugin must run once.
 */
static const char *edits_for(ld_arena *arena, const char *plugin, const char *before_option) {
  const char *edits = ld_format(arena,
                                "# s/^-fpass-plugin=.*loopdep.*/-Qunused-arguments/ ^-O2 ^-g "
                                "^-Qunused-arguments ^-fpass-plugin=%s",
                                plugin);
  return ld_format(arena, "%s ^-loopdep-embed-report %s ^-loopdep-time-all %s", edits,
                   before_option, before_option);
}

static void set_up_compilers(ld_arena *arena, const char *plugin, const char *folder) {
  const char *for_clang = ld_format(arena, "%s ^%s/commands ^-gen-cdb-fragment-path",
                                    edits_for(arena, plugin, "^-Xclang ^-mllvm ^-Xclang"), folder);
  if (LD_NEEDS_FPLUGIN)
    for_clang = ld_format(arena, "%s ^-fplugin=%s", for_clang, plugin);
  setenv("CCC_OVERRIDE_OPTIONS", for_clang, true);
  setenv("FCC_OVERRIDE_OPTIONS", edits_for(arena, plugin, "^-mllvm"), true);
  /* ccache does not see those, and would hand out objects of an ordinary build. */
  setenv("CCACHE_DISABLE", "1", true);
  setenv("CC", compiler_path(arena, "clang"), false);
  setenv("CXX", compiler_path(arena, "clang++"), false);
  setenv("FC", compiler_path(arena, "flang"), false);
}

static void restore_compilers(void) {
  unsetenv("CCC_OVERRIDE_OPTIONS");
  unsetenv("FCC_OVERRIDE_OPTIONS");
}

/* clang has left an entry of a compilation database, and a comma, in a file for each source. */
static bool read_fragments(ld_arena *arena, const char *folder, commands *compiled) {
  const char *entries = "", *path = ld_path_in(arena, folder, "compile_commands.json");
  glob_t found = {0};
  if (!glob(ld_path_in(arena, folder, "commands/*.json"), 0, NULL, &found))
    for (size_t k = 0; k < found.gl_pathc; k++) {
      const char *text = read_text(arena, found.gl_pathv[k]);
      const char *end = text ? strrchr(text, '}') : NULL;
      if (end)
        entries = ld_join(arena, entries, ",", ld_format(arena, "%.*s}", (int)(end - text), text));
    }
  globfree(&found);
  if (!ld_save(arena, path, ld_format(arena, "[%s]", entries)))
    return complain("cannot write '%s': %s", path, strerror(errno));
  return read_database(arena, path, (words){0}, compiled);
}

bool build_project(ld_arena *arena, const request *r, const scratch *folder, commands *compiled) {
  /* Spaces separate the edits, so the plugin is named through a link. */
  const char *plugin = ld_path_in(arena, folder->path, "libloopdep.so");
  if (strchr(plugin, ' '))
    return complain("--build needs a TMPDIR with no space in its name");
  if (symlink(plugin_path(arena), plugin))
    return complain("cannot write '%s': %s", plugin, strerror(errno));
  /* A server that the build leaves behind must not keep the folder. */
  fcntl(folder->in_use, F_SETFD, FD_CLOEXEC);
  show_progress(r, "building", r->build);
  set_up_compilers(arena, plugin, folder->path);
  int error = run_program(arena, WORDS("/bin/sh", "-c", "--", r->build), "", -1, -1, false);
  restore_compilers();
  if (error)
    return complain("the build has failed");
  return r->database || read_fragments(arena, folder->path, compiled);
}

static int start_shell(const char *line, int errors, pid_t *child) {
  const char *arguments[] = {"/bin/sh", "-c", "--", line, NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  int error = posix_spawn(child, arguments[0], &actions, NULL, (char **)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/* A run that fails may still have said where its time went. */
bool run_project(ld_arena *arena, const request *r, statistics *found) {
  show_progress(r, "running", r->run);
  setenv("LOOPDEP_STATS", "1", true);
  int ends[2], before = found->lines.count, status = 0;
  if (pipe2(ends, O_CLOEXEC))
    return complain("cannot make a pipe: %s", strerror(errno));
  pid_t child;
  int error = start_shell(r->run, ends[1], &child);
  unsetenv("LOOPDEP_STATS");
  close(ends[1]);
  FILE *errors = fdopen(ends[0], "r");
  if (errors) {
    scan_timings(arena, errors, stderr, found);
    fclose(errors);
  } else {
    close(ends[0]);
  }
  if (error)
    return complain("cannot run a shell: %s", strerror(error));
  bool has_failed = waitpid(child, &status, 0) != child || status;
  if (found->lines.count == before && has_failed)
    return complain("the run has failed");
  if (found->lines.count == before)
    complain("warning: the run has printed no statistics; it must reach a loop that was compiled "
             "with the plugin, and keep its standard error");
  else if (has_failed)
    complain("warning: the run has failed; its timings may be incomplete");
  return true;
}

static bool has_loop_in(source_loops loops, const char *path) {
  char *real = realpath(path, NULL);
  bool found = false;
  LD_EACH (loop, loops)
    found |= real && loop->best != REMOVED && !strcmp(loop->start.path, real);
  free(real);
  return found;
}

static bool add_loops_of(ld_arena *arena, invocation how, const char *folder, bool optimize,
                         source_loops *loops) {
  ld_json *report = compile_for_report(arena, how, folder, optimize);
  if (!report)
    return false;
  add_report(arena, loops, report, optimize, false);
  ld_json_dispose(report);
  return true;
}

/* A source none of whose loops are reported may be of another program. It is left out, unless the
 * optimizer removes them all. */
static bool add_removed_of(ld_arena *arena, const command *what, const char *folder,
                           source_loops *loops) {
  const char *path = ld_path_in(arena, what->directory, what->file);
  /* What a build compiles to try the compiler is gone by now. */
  if (language_of(what) != C_OR_CPP || access(path, R_OK) || access(what->directory, X_OK))
    return true;
  invocation how = clang_invocation(arena, what, folder);
  source_loops kept = {0};
  if (!has_loop_in(*loops, path) && !add_loops_of(arena, how, folder, true, &kept))
    return false;
  return kept.count || add_loops_of(arena, how, folder, false, loops);
}

bool add_removed_loops(ld_arena *arena, commands all, const char *folder, source_loops *loops) {
  bool ok = true;
  LD_EACH (each, all)
    ok &= add_removed_of(arena, each, folder, loops);
  return ok;
}

void open_page(ld_arena *arena, const request *r) {
  const char *path = absolute_path(arena, r->output), *named = getenv("BROWSER");
  const char *browser = named && *named ? named : "xdg-open";
  int error = run_program(arena, WORDS(browser, path), "", -1, -1, false);
  if (error)
    complain("warning: cannot open '%s' with %s: %s", path, browser,
             error > 0 ? strerror(error) : "it failed");
}
