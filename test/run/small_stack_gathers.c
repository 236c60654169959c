// The transposed copy of a row is larger than this thread's whole stack.
// RUN: %compare %s -pthread
// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s
#include "corpus.h"
#include <pthread.h>

enum { N = 20000, M = 40, SIZE = 20, STACK_BYTES = 24 << 10 };

// CHECK-LABEL: define {{.*}} @nearest.loopdep.{{[0-9]+}}.body(
// CHECK: alloca [{{[0-9]+}} x <{{[0-9]+}} x float>]
KERNEL void nearest(float *distance, const float *points, const float *centres, long n, long m,
                    long size) {
  for (long p = 0; p < n; p++) { // expect: doall
    float least = 1e30F;
    for (long c = 0; c < m; c++) {
      float sum = 0;
      for (long d = 0; d < size; d++)
        sum += (points[p * size + d] - centres[c * size + d]) *
               (points[p * size + d] - centres[c * size + d]);
      least = sum < least ? sum : least;
    }
    distance[p] = least;
  }
}

static float values[(N + M) * SIZE], distances[N];

static void *search(void *unused) {
  for (int turn = 0; turn < 5; turn++)
    nearest(distances, values, values + (long)N * SIZE, opaque(N), opaque(M), opaque(SIZE));
  return unused;
}

int main(void) {
  for (int k = 0; k < (N + M) * SIZE; k++)
    values[k] = (float)random_unit();
  pthread_attr_t attributes;
  pthread_t thread;
  if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, STACK_BYTES) ||
      pthread_create(&thread, &attributes, search, NULL) || pthread_join(thread, NULL))
    return 1;
  digest("distances", distances, sizeof distances);
  return 0;
}
