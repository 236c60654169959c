/* Linked with --wrap=__kmpc_fork_call: appends the call stack of each new kind of fork to the file
 * that $FORK_TRACE names, so that a test can tell which loops really ran on a team. */
#include <execinfo.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void __real___kmpc_fork_call(void *location, int count, void *task, ...);
void __wrap___kmpc_fork_call(void *location, int count, void *task, void *argument);

void __wrap___kmpc_fork_call(void *location, int count, void *task, void *argument) {
  enum { DEPTH = 8 };
  static uintptr_t previous;
  void *frames[DEPTH];
  int depth = backtrace(frames, DEPTH);
  uintptr_t signature = 0;
  for (int k = 0; k < depth; k++)
    signature = signature * 31 + (uintptr_t)frames[k];
  const char *path = getenv("FORK_TRACE");
  int file = path && signature != previous ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;
  previous = signature;
  if (file >= 0) {
    for (int k = 0; k < depth; k++)
      dprintf(file, "%p\n", frames[k]);
    close(file);
  }
  __real___kmpc_fork_call(location, count, task, argument);
}
