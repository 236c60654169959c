/* Runs other programs. No shell is involved, so names and flags stay as they are. */
#include "tool.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static words arguments_for(ld_arena *arena, const command *what, bool optimize,
                           const char *report) {
  words all = {0};
  LD_PUSH(arena, all, compiler_path(arena, "clang"));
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
  if (LD_NEEDS_FPLUGIN)
    LD_PUSH(arena, all, ld_format(arena, "-fplugin=%s", plugin_path(arena)));
  if (!optimize)
    LD_PUSH(arena, all, "-O0");
  LD_PUSH(arena, all,
          strchr("-@", what->file[0]) ? ld_format(arena, "./%s", what->file) : what->file);
  LD_PUSH(arena, all, NULL);
  return all;
}

int run_program(words arguments, const char *directory, int input, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (*directory)
    posix_spawn_file_actions_addchdir_np(&actions, directory);
  if (input >= 0)
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (output >= 0)
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child;
  int status = 0, error = posix_spawnp(&child, arguments.items[0], &actions, NULL,
                                       (char **)arguments.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return error;
  return waitpid(child, &status, 0) == child && status == 0 ? 0 : -1;
}

static bool run(const command *what, words arguments) {
  int error = run_program(arguments, what->directory, -1, -1);
  if (error > 0)
    return complain("cannot run %s in '%s': %s", arguments.items[0],
                    *what->directory ? what->directory : ".", strerror(error));
  return !error || complain("'%s' does not compile", what->file);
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
