// A thread that only counts is given the least stack that POSIX allows. glibc takes thread-local
// storage out of it, so whatever is kept for each of the program's 256 loops must not be that.
// flags: -pthread
#include "corpus.h"
#include <limits.h>
#include <pthread.h>

#define ONE(k)                                                                                     \
  void step##k(float *a, long n) {                                                                 \
    for (long i = 0; i < n; i++)                                                                   \
      a[i] /= 0x##k;                                                                               \
  }
#define FOUR(k) ONE(k##0) ONE(k##1) ONE(k##2) ONE(k##3)
#define SIXTEEN(k) FOUR(k##0) FOUR(k##1) FOUR(k##2) FOUR(k##3)
#define MANY(k) SIXTEEN(k##0) SIXTEEN(k##1) SIXTEEN(k##2) SIXTEEN(k##3)
MANY(1)
MANY(2)
MANY(3)
MANY(4)

static void *count(void *counter) {
  ++*(int *)counter;
  return NULL;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  int counter = 0;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  int error = pthread_create(&thread, &attributes, count, &counter);
  if (!error)
    pthread_join(thread, NULL);
  printf("error %d counter %d\n", error, counter);
  return 0;
}
