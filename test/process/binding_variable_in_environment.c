// OMP_PROC_BIND is set for every job, as on many clusters. This program has no OpenMP in it,
// so the threads and processes that it starts after its loop may still use every processor.
// flags: -D_GNU_SOURCE
// threads: default
#include "corpus.h"
#include <math.h>
#include <sched.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

static int processors(void) {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return CPU_COUNT(&mask);
}

int main(void) {
  setenv("OMP_PROC_BIND", "true", 1);
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  int before = processors();
  relax(a, n);
  digest("relaxed", a, n * sizeof *a);
  printf("processors_kept %d\n", processors() == before);
  return 0;
}
