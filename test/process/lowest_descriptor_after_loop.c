// Once its helper is joined the program has one thread, so close and open give back the same number,
// and a descriptor stays open until the program closes it. No hidden thread may open files meanwhile.
// flags: -pthread
// threads: default
#include "corpus.h"
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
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
  double *a = zeroed(size, sizeof(double));
  pthread_t helper;
  if (pthread_create(&helper, NULL, help, a) || pthread_join(helper, NULL))
    return 2;
  int always_zero = 1;
  for (double start = now(); always_zero && now() - start < 1;) {
    close(0);
    always_zero = open("/dev/null", O_RDONLY) == 0;
  }
  printf("reopened_as_standard_input %d\n", always_zero);
  digest("relaxed", a, size * sizeof *a);
  return 0;
}
