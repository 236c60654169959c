// After its loop the program binds itself to one processor and forks. The child inherits that.
// flags: -D_GNU_SOURCE
// threads: default
#include "corpus.h"
#include <math.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  relax(a, n);
  digest("relaxed", a, n * sizeof *a);
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(sched_getcpu(), &mask);
  sched_setaffinity(0, sizeof mask, &mask);
  fflush(stdout);
  if (fork() == 0) {
    sched_getaffinity(0, sizeof mask, &mask);
    printf("processors_in_child %d\n", CPU_COUNT(&mask));
    exit(0);
  }
  wait(NULL);
  return 0;
}
