// A child of clone, and a process that calls SYS_exit, end just their one thread. Its status is the
// process's only if there is no other.
// flags: -D_GNU_SOURCE
#include "corpus.h"
#include <math.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static double values[2000000];

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++)
    a[i] = cos(a[i] + (double)i);
}

static int job(void *a) {
  relax(a, opaque(2000000));
  return values[7] > 0 ? 4 : 5;
}

int main(void) {
  static _Alignas(16) char stack[1 << 18];
  int status;
  waitpid(clone(job, stack + sizeof stack, SIGCHLD, values), &status, 0);
  printf("status %d\n", WEXITSTATUS(status));
  fflush(stdout);
  syscall(SYS_exit, job(values));
}
