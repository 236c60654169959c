/* Counts the program's own threads in /proc/self/task. */
#include "runtime/files.h"
#include "runtime/output.h"
#include "runtime/pool.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

/* The program's own OpenMP runtime and OpenBLAS, if it is linked with them. */
__attribute__((weak)) int omp_in_parallel(void), omp_get_max_threads(void), omp_get_proc_bind(void),
    __kmpc_global_num_threads(const kmp_ident *location), openblas_get_num_threads(void);

typedef struct {
  char state;
  bool polls;
} activity;

/* The line is "ID (NAME) STATE", ten fields, and the time in user and in kernel mode. A thread that
 * waits by calling sched_yield is always running, but much of the time in the kernel. */
static bool read_activity(char *line, void *argument) {
  enum { SKIPPED_FIELDS = 12 };
  const char *at = strrchr(line, ')');
  char state = at ? at[2] : 0;
  for (int k = 0; at && k < SKIPPED_FIELDS; k++)
    at = strchr(at + 1, ' ');
  if (at) {
    uint64_t user = ld_next_number(&at, 10), kernel = ld_next_number(&at, 10);
    *(activity *)argument = (activity){state, 2 * kernel > user};
  }
  return true;
}

/* The line has the nanoseconds run and waited, and the number of turns. On a processor that is in
 * demand, a thread that yields gets many turns and next to no time. */
static bool read_turns(char *line, void *argument) {
  enum { MANY = 16, SHORT_TURN = 20000 };
  const char *at = line;
  uint64_t time = ld_next_number(&at, 10);
  ld_next_number(&at, 10);
  uint64_t turns = ld_next_number(&at, 10);
  ((activity *)argument)->polls = turns >= MANY && time < turns * SHORT_TURN;
  return false;
}

static activity activity_of(int thread) {
  activity found = {0};
  ld_text number = {.file = -1};
  ld_add_number(&number, "", (uint64_t)thread);
  ld_read_lines("/proc/self/task/", number.text, "/stat", read_activity, &found);
  if (found.state == 'R' && !found.polls)
    ld_read_lines("/proc/self/task/", number.text, "/schedstat", read_turns, &found);
  return found;
}

char ld_state_of(int thread) { return activity_of(thread).state; }

static bool is_ours(int thread) {
  const ld_pool *pool = ld_this_runtime.pool;
  for (int k = 1; k < pool->size; k++)
    if (pool->members[k].id == thread)
      return true;
  return pool->monitor.is_joinable && pool->monitor.id == thread;
}

static void count_in(ld_census *census, int thread) {
  activity found = activity_of(thread);
  cpu_set_t mask = {0};
  census->alive += found.state && found.state != 'Z' && found.state != 'X';
  census->running += found.state == 'R' && !found.polls;
  ld_syscall(SYS_sched_getaffinity, thread, sizeof mask, &mask);
  CPU_OR(&census->processors, &census->processors, &mask);
}

bool ld_take_census(ld_census *census, int caller) {
  *census = (ld_census){0};
  long folder =
      ld_syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return false;
  long own = ld_syscall(SYS_gettid), filled;
  _Alignas(struct dirent64) char entries[1024];
  while ((filled = ld_syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
    for (long at = 0; at < filled; at += ((struct dirent64 *)(entries + at))->d_reclen) {
      const char *name = ((struct dirent64 *)(entries + at))->d_name;
      int thread = (int)ld_next_number(&name, 10);
      if (thread && thread != own && thread != caller && !is_ours(thread))
        count_in(census, thread);
    }
  ld_syscall(SYS_close, folder);
  return filled == 0;
}

/* Any other question would start a libomp that the program has not. */
static bool uses_openmp(void) {
  return omp_in_parallel && omp_get_max_threads && omp_get_proc_bind &&
         (!__kmpc_global_num_threads || __kmpc_global_num_threads(&ld_location) > 1);
}

ld_libraries ld_ask_libraries(const ld_census *census, const void *frame) {
  ld_libraries found = {0};
  if (!census->alive || (!uses_openmp() && !openblas_get_num_threads) || ld_is_in_handler(frame))
    return found;
  if (uses_openmp()) {
    if (omp_in_parallel())
      return found;
    found = (ld_libraries){omp_get_max_threads() - 1, omp_get_proc_bind()};
  }
  found.workers += openblas_get_num_threads ? openblas_get_num_threads() - 1 : 0;
  /* Threads that sleep are the likeliest to be those workers. */
  int asleep = census->alive - census->running;
  found.workers = found.workers > asleep ? found.workers - asleep : 0;
  return found;
}
