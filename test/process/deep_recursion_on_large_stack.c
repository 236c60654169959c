// A thread with a large stack recurses more deeply than the limit for main allows.
// threads: default
// flags: -pthread
#include "corpus.h"
#include <pthread.h>
#include <unistd.h>

static double descend(double x, long depth) {
  return depth ? x / (1 + descend(x + 1, depth - 1)) : x;
}

KERNEL void sweep(double *out, long n, long depth) {
  for (long i = 0; i < n; i++) // expect: doall
    out[i] = descend((double)i, depth);
}

static void *work(void *out) {
  usleep(20000);
  sweep(out, opaque(16), opaque(1500000));
  return NULL;
}

int main(void) {
  static double out[20000];
  sweep(out, opaque(20000), opaque(100));
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 20);
  if (pthread_create(&thread, &attributes, work, out) || pthread_join(thread, NULL))
    return 2;
  digest("fractions", out, sizeof out);
}
