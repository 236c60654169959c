/* A private temporary folder that does not outlive the tool. */
#include "tool.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  remove(path);
  return 0;
}

static void remove_folder(const char *path) {
  enum { OPEN_FOLDERS = 16 };
  nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

/* The tool and its compilers hold the other end of the pipe, so the read returns when the last of
 * them is gone, however it ends. A signal handler would miss SIGKILL, and race with a compiler. */
static _Noreturn void clean_up_after(const char *path, const int ends[2]) {
  setsid();
  close(ends[1]);
  while (read(ends[0], &(char){0}, 1) > 0)
    continue;
  remove_folder(path);
  _exit(0);
}

static bool start_cleaner(scratch *folder) {
  int ends[2];
  if (pipe(ends))
    return false;
  folder->cleaner = fork();
  if (!folder->cleaner)
    clean_up_after(folder->path, ends);
  close(ends[0]);
  folder->in_use = ends[1];
  return folder->cleaner > 0;
}

static bool make_folder(ld_arena *arena, scratch *folder) {
  const char *parent = getenv("TMPDIR");
  parent = parent && *parent ? parent : P_tmpdir;
  folder->path = mkdtemp(ld_format(arena, "%s/loopdep-XXXXXX", absolute_path(arena, parent)));
  if (folder->path && start_cleaner(folder))
    return true;
  complain("cannot make a temporary folder in '%s': %s", parent, strerror(errno));
  if (folder->path)
    rmdir(folder->path);
  return false;
}

bool open_scratch(ld_arena *arena, scratch *folder) {
  /* No signal may come between the folder and its cleaner, which keeps them all blocked. */
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  bool made = make_folder(arena, folder);
  sigprocmask(SIG_SETMASK, &before, NULL);
  return made;
}

void close_scratch(const scratch *folder) {
  close(folder->in_use);
  waitpid(folder->cleaner, NULL, 0);
}
