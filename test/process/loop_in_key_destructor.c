// A thread runs the loop, and runs it again from the destructor of its thread-specific data, as a
// per-thread buffer that is flushed at the end would. By then libomp may have forgotten the thread.
// flags: -pthread
// threads: default
#include "corpus.h"
#include <math.h>
#include <pthread.h>
#include <unistd.h>

enum { size = 1500000 };
static pthread_key_t key;

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

static void flush(void *a) { relax(a, opaque(size)); }

static void *work(void *a) {
  usleep(20000); /* Until main waits. */
  relax(a, opaque(size));
  if (pthread_key_create(&key, flush) || pthread_setspecific(key, a))
    exit(2);
  return NULL;
}

int main(void) {
  double *a = zeroed(size, sizeof(double));
  pthread_t worker;
  if (pthread_create(&worker, NULL, work, a) || pthread_join(worker, NULL))
    return 2;
  digest("relaxed", a, size * sizeof *a);
  return 0;
}
