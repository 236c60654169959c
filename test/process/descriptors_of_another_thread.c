// One thread opens files while another only computes, and so always gets the lowest descriptor.
// flags: -pthread
#include "corpus.h"
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int done;

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    a[i] = cos(a[i] + (double)i);
}

static void *compute(void *a) {
  for (int call = 0; call < 30; call++)
    relax(a, opaque(500000));
  done = 1;
  return NULL;
}

int main(void) {
  static double a[500000];
  pthread_t thread;
  int lowest = open("/dev/null", O_RDONLY), others = 0;
  pthread_create(&thread, NULL, compute, a);
  while (!done && !others) {
    close(lowest);
    others = open("/dev/null", O_RDONLY) != lowest;
  }
  pthread_join(thread, NULL);
  printf("others %d\n", others);
}
