/* Counts the program's own threads in /proc/self/task. */
#include "runtime/runtime.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The state letter from "TID (NAME) STATE ...", or 0 for a thread that is gone or is ours. */
static char state_of(long folder, const char *thread) {
  char path[64], text[64] = {0};
  size_t length = strnlen(thread, 32);
  memcpy(path, thread, length);
  memcpy(path + length, "/stat", sizeof "/stat");
  long file = syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  syscall(SYS_read, file, text, sizeof text - 3);
  syscall(SYS_close, file);
  const char *name_end = strrchr(text, ')');
  return name_end && !strstr(text, "(" LD_THREAD_NAME ") ") ? name_end[2] : 0;
}

static long number_in(const char *text) {
  long number = 0;
  for (; *text >= '0' && *text <= '9'; text++)
    number = 10 * number + (*text - '0');
  return number;
}

bool ld_count_threads(int *alive, int *running) {
  long folder =
      syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return false;
  *alive = *running = 0;
  long own = syscall(SYS_gettid), filled;
  _Alignas(struct dirent64) char entries[1024];
  while ((filled = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
    for (long at = 0; at < filled; at += ((struct dirent64 *)(entries + at))->d_reclen) {
      const char *name = ((struct dirent64 *)(entries + at))->d_name;
      char state = name[0] == '.' || number_in(name) == own ? 0 : state_of(folder, name);
      *alive += state && state != 'Z' && state != 'X';
      *running += state == 'R';
    }
  syscall(SYS_close, folder);
  return filled == 0;
}
