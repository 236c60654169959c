// A thread is asked to stop before it reaches a loop that has no cancellation point. So it finishes
// the loop, and is cancelled where it says. Starting the workers must not be such a point.
// flags: -pthread
// threads: default
#include "corpus.h"
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { size = 3000000 };
static atomic_int asked, finished;

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

static void *work(void *a) {
  for (double start = now(); !asked || now() - start < 0.05;) /* Until main waits. */
    continue;
  relax(a, opaque(size));
  finished = 1;
  pthread_testcancel();
  return NULL;
}

int main(void) {
  alarm(5);
  double *a = zeroed(size, sizeof(double));
  pthread_t worker;
  if (pthread_create(&worker, NULL, work, a) || pthread_cancel(worker))
    return 2;
  asked = 1;
  pthread_join(worker, NULL);
  printf("finished %d\n", finished);
  digest("relaxed", a, size * sizeof *a);
  fflush(stdout);
  return 0;
}
