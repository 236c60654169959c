/* Runs other programs. No shell is involved, so names and flags stay as they are. */
#include "tool.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int run_program(ld_arena *arena, words arguments, const char *directory, int input, int output,
                bool hides_errors) {
  words ended = {0};
  add_words(arena, &ended, arguments);
  LD_PUSH(arena, ended, NULL);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (*directory)
    posix_spawn_file_actions_addchdir_np(&actions, directory);
  if (input >= 0)
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (output >= 0)
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (hides_errors)
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child;
  int status = 0, error = posix_spawnp(&child, arguments.items[0], &actions, NULL,
                                       (char **)ended.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return error;
  return waitpid(child, &status, 0) == child && status == 0 ? 0 : -1;
}
