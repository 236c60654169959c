// The program writes no file, and runs under `ulimit -f 0`. Starting the threads must not write one.
// threads: default
#include "corpus.h"
#include <math.h>
#include <sys/resource.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
  relax(a, n);
  setrlimit(RLIMIT_FSIZE, &before); /* Standard output may be a file. */
  digest("relaxed", a, n * sizeof *a);
  return 0;
}
