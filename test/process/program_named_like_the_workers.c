// The program is called "loopdep", as after `-o loopdep` beside `-o plain`. A helper thread runs the
// loop and ends; the main thread, which has the workers' name, must be allowed to finish.
// flags: -pthread
// threads: default
#include "corpus.h"
#include <math.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { size = 3000000 };

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

static void *help(void *a) {
  usleep(20000); /* Until main waits. */
  relax(a, opaque(size));
  return NULL;
}

int main(void) {
  prctl(PR_SET_NAME, "loopdep"); /* What exec does for a file of that name. */
  double *a = zeroed(size, sizeof(double));
  pthread_t helper;
  if (pthread_create(&helper, NULL, help, a) || pthread_join(helper, NULL))
    return 2;
  usleep(300000);
  digest("relaxed", a, size * sizeof *a);
  return 0;
}
