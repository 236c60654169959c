// Entering a user namespace needs a process with one thread, which this one is as it was written.
// flags: -D_GNU_SOURCE
// threads: default
#include "corpus.h"
#include <errno.h>
#include <math.h>
#include <sched.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  relax(a, n);
  digest("relaxed", a, n * sizeof *a);
  printf("refused_as_threaded %d\n", unshare(CLONE_NEWUSER) && errno == EINVAL);
  return 0;
}
