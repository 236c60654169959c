// OMP_NUM_THREADS is set but empty, as after a job script exports a variable that the scheduler has
// not defined. This program has no OpenMP in it.
// threads: default
#include "corpus.h"
#include <math.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  setenv("OMP_NUM_THREADS", "", 1);
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  relax(a, n);
  digest("relaxed", a, n * sizeof *a);
  return 0;
}
