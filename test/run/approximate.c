// Under -ffast-math, vector code divides by an estimated reciprocal and scalar code does not, so the
// bits depend on where each block starts. That must follow from the trip count alone.
// RUN: %clang -O2 -ffast-math %s -o %t -Rpass=loopdep 2>&1 | FileCheck %s
// RUN: %clang -O2 -ffast-math %force %s -o %t.forced
// RUN: for n in 1 2 3; do for p in %t %t.forced; do OMP_NUM_THREADS=$n $p; done; done > %t.out
// RUN: count 120 < %t.out
// RUN: sort -u %t.out | count 1
#include "corpus.h"

enum { SIZE = 500017 };
float quotients[SIZE], dividends[SIZE], divisors[SIZE];

KERNEL void divide(int n) {
  // CHECK: approximate.c:[[@LINE+1]]:3: remark: parallelized: doall
  for (int i = 0; i < n; i++)
    quotients[i] = dividends[i] / divisors[i];
}

int main(void) {
  for (int i = 0; i < SIZE; i++) {
    dividends[i] = (float)(i % 977 + 1);
    divisors[i] = (float)(i % 1013 + 3);
  }
  for (int call = 0; call < 20; call++) {
    divide((int)opaque(SIZE));
    digest("quotients", quotients, sizeof quotients);
  }
}
