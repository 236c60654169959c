/* What the environment, the resource limits and the cgroups allow. */
#include "runtime/files.h"
#include "runtime/output.h"
#include "runtime/pool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>

/* Threads take at most these shares of what the limits leave, since the program may need the rest.
 */
enum { MEMORY_SHARE = 64, TASK_SHARE = 8 };
/* malloc reserves this for the thread that loads libomp. */
enum { ARENA_BYTES = 64 << 20 };

/* The first of a list; 0 for anything else. */
static int count_in(const char *variable) {
  const char *text = getenv(variable);
  uint64_t count = text ? ld_next_number(&text, 10) : 0;
  return count && strchr(", \t\r\n", *text) ? (int)smaller(count, LD_MAX_THREADS) : 0;
}

int ld_threads_asked_for(void) {
  int asked = count_in("OMP_NUM_THREADS"), limit = count_in("OMP_THREAD_LIMIT");
  return !asked || (limit && limit < asked) ? limit : asked;
}

static bool read_numbers(char *line, void *argument) {
  uint64_t *numbers = argument;
  for (int k = 0; k < 2; k++)
    numbers[k] = ld_next_number((const char **)&line, 10);
  return false;
}

/* 0 for "max", for -1, and if there is no such file. */
static uint64_t number_in(const char *root, const char *group, const char *file, int index) {
  uint64_t numbers[2] = {0};
  ld_read_lines(root, group, file, read_numbers, numbers);
  return numbers[index];
}

typedef struct {
  uint64_t processors, tasks;
} grant;

static void tighten(uint64_t *limit, uint64_t amount, uint64_t unit) {
  if (amount && unit)
    *limit = smaller(*limit, divide_up(amount, unit));
}

/* A line is "ID:CONTROLLERS:PATH", with no controllers under version 2. A container may have only
 * its own group mounted, which then comes last, as the root. */
static bool read_group(char *line, void *argument) {
  static const char ROOT[] = "/sys/fs/cgroup", CPU[] = "/sys/fs/cgroup/cpu",
                    PIDS[] = "/sys/fs/cgroup/pids";
  grant *g = argument;
  char *path = strchr(line, '/');
  bool is_unified = strstr(line, "::/"), has_cpu = strstr(line, ":cpu:") || strstr(line, ":cpu,"),
       has_tasks = strstr(line, ":pids:");
  for (char *end = path ? path + strlen(path) : NULL; end; end = strrchr(path, '/')) {
    *end = 0;
    if (is_unified)
      tighten(&g->processors, number_in(ROOT, path, "/cpu.max", 0),
              number_in(ROOT, path, "/cpu.max", 1));
    if (has_cpu)
      tighten(&g->processors, number_in(CPU, path, "/cpu.cfs_quota_us", 0),
              number_in(CPU, path, "/cpu.cfs_period_us", 0));
    if (is_unified || has_tasks)
      tighten(&g->tasks, number_in(is_unified ? ROOT : PIDS, path, "/pids.max", 0), 1);
  }
  return true;
}

static grant read_groups(void) {
  grant g = {LD_MAX_THREADS, UINT64_MAX};
  ld_read_lines("/proc/thread-self/cgroup", "", "", read_group, &g);
  return g;
}

int ld_spare_threads(uint64_t bytes_each) {
  uint64_t limit = smaller(ld_limit(RLIMIT_AS), ld_limit(RLIMIT_DATA));
  uint64_t used = number_in("/proc/thread-self/statm", "", "", 0) * getauxval(AT_PAGESZ);
  uint64_t share = (limit - smaller(used, limit)) / MEMORY_SHARE;
  uint64_t fitting = (share - smaller(share, ARENA_BYTES)) / bytes_each;
  uint64_t tasks = smaller(ld_limit(RLIMIT_NPROC), read_groups().tasks) / TASK_SHARE;
  return (int)smaller(smaller(fitting, tasks), LD_MAX_THREADS + 1);
}

typedef struct {
  uint64_t parent, filters;
} status;

static bool read_status(char *line, void *argument) {
  const char *value = strchr(line, '\t');
  if (value && !strncmp(line, "PPid", strlen("PPid")))
    ((status *)argument)->parent = ld_next_number(&value, 10);
  else if (value && !strncmp(line, "Seccomp", strlen("Seccomp"))) /* The mode, and their number. */
    ((status *)argument)->filters += ld_next_number(&value, 10);
  return true;
}

static status status_of(uint64_t process) {
  status found = {0};
  ld_text number = {.file = -1};
  ld_add_number(&number, "", process);
  ld_read_lines("/proc/", number.text, "/status", read_status, &found);
  return found;
}

/* As the launchers of Open MPI and of MPICH and its kin tell each rank. */
static uint64_t ranks_on_node(void) {
  return larger(larger((uint64_t)count_in("OMPI_COMM_WORLD_LOCAL_SIZE"),
                       (uint64_t)count_in("MPI_LOCALNRANKS")),
                1);
}

/* A launcher makes each rank a process group, and binds the ranks evenly to its own processors or
 * not at all. */
static uint64_t ranks_on_own(uint64_t processors, uint64_t ranks) {
  cpu_set_t mask = {0};
  uint64_t launcher = status_of((uint64_t)ld_syscall(SYS_getpgid, 0)).parent;
  ld_syscall(SYS_sched_getaffinity, launcher, sizeof mask, &mask);
  return divide_up(ranks * processors, larger((uint64_t)CPU_COUNT(&mask), processors));
}

int ld_processors_granted(int processors) {
  uint64_t granted = read_groups().processors, ranks = ranks_on_node();
  if (ranks > 1 && processors)
    granted = smaller(granted == LD_MAX_THREADS ? granted : granted / ranks,
                      (uint64_t)processors / ranks_on_own((uint64_t)processors, ranks));
  return (int)larger(granted, 1);
}

/* What a filter does cannot be asked. One that the parent has too has let it make this process, and
 * a container's answers with errors. */
bool ld_has_unknown_filter(void) {
  status own = {0};
  ld_read_lines("/proc/thread-self/status", "", "", read_status, &own);
  return own.filters && own.parent && own.filters > status_of(own.parent).filters;
}
