// The program has an OpenMP region of its own after the loop, and a thread of it raises a signal.
// That thread must not be one in which the signal has been blocked.
// flags: -fopenmp
// threads: default
#include "corpus.h"
#include <math.h>
#include <signal.h>

int omp_get_thread_num(void);
static volatile sig_atomic_t caught;

static void on_signal(int number) { caught = 1; }

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  relax(a, n);
  digest("relaxed", a, n * sizeof *a);
  signal(SIGUSR1, on_signal);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1)
    raise(SIGUSR1);
  printf("caught %d\n", caught);
  return 0;
}
