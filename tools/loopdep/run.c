/* Runs clang with the plugin. No shell is involved, so names and flags stay as they are. */
#include "tool.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *plugin_path(ld_arena *arena) {
  char *self = realpath("/proc/self/exe", NULL);
  const char *path = ld_format(arena, "%.*s../lib/libloopdep.so",
                               self ? (int)(basename(self) - self) : 0, self ? self : "");
  free(self);
  return path;
}

static words arguments_for(ld_arena *arena, const command *what, bool optimize,
                           const char *report) {
  words all = {0};
  LD_PUSH(arena, all, LD_CLANG);
  LD_PUSH(arena, all, "-O2");
  LD_EACH (flag, what->flags)
    LD_PUSH(arena, all, *flag);
  const char *ours[] = {optimize ? "-g" : "-gline-tables-only",
                        "-w",
                        "-Qunused-arguments",
                        "-fno-discard-value-names",
                        "-c",
                        "-emit-llvm",
                        "-o",
                        "/dev/null",
                        ld_format(arena, "-fpass-plugin=%s", plugin_path(arena)),
                        "-mllvm",
                        ld_format(arena, "-loopdep-report=%s", report)};
  for (int k = 0; k < LD_COUNT(ours); k++)
    LD_PUSH(arena, all, ours[k]);
  if (!optimize)
    LD_PUSH(arena, all, "-O0");
  LD_PUSH(arena, all,
          strchr("-@", what->file[0]) ? ld_format(arena, "./%s", what->file) : what->file);
  LD_PUSH(arena, all, NULL);
  return all;
}

static bool run(const command *what, words arguments) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (*what->directory)
    posix_spawn_file_actions_addchdir_np(&actions, what->directory);
  pid_t child;
  int status = 0,
      error = posix_spawn(&child, LD_CLANG, &actions, NULL, (char **)arguments.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return complain("cannot run %s in '%s': %s", LD_CLANG, *what->directory ? what->directory : ".",
                    strerror(error));
  return (waitpid(child, &status, 0) == child && status == 0) ||
         complain("'%s' does not compile", what->file);
}

ld_json *compile_for_report(ld_arena *arena, const command *what, bool optimize) {
  /* A file with no name, which the compiler inherits, leaves nothing behind. */
  int file = memfd_create("loopdep-report", 0);
  if (file < 0 && !complain("cannot make a temporary file: %s", strerror(errno)))
    return NULL;
  const char *path = ld_format(arena, "/proc/self/fd/%d", file);
  ld_json *report = NULL;
  char *error = NULL;
  if (run(what, arguments_for(arena, what, optimize, path)) &&
      !(report = ld_json_read(path, &error, &(bool){false})))
    complain("the compiler wrote no report for '%s'; is it a C or C++ source?", what->file);
  free(error);
  close(file);
  return report;
}
