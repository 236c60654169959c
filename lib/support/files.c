#include "support/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_all(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  bool written = file && fputs(text, file) >= 0;
  return !(file && fclose(file)) && written;
}

bool ld_save(ld_arena *arena, const char *path, const char *text) {
  struct stat status;
  bool exists = !stat(path, &status);
  /* A file with no links is one that was passed as /proc/self/fd/N. */
  if (exists && (!S_ISREG(status.st_mode) || !status.st_nlink || access(path, W_OK)))
    return write_all(path, text);
  char *real = realpath(path, NULL);
  const char *target = ld_format(arena, "%s", real ? real : path);
  const char *copy = ld_format(arena, "%s.%d.tmp", target, (int)gettid());
  free(real);
  if (write_all(copy, text) && !rename(copy, target))
    return true;
  int error = errno;
  unlink(copy);
  errno = error;
  return false;
}
