// Long rows of a large matrix are prefetched, also past its end, and short ones are not.
// RUN: %compare %s -ffast-math
// RUN: %clang -O2 -ffast-math -I%S/../support -S -emit-llvm %s -o - | FileCheck %s
#include "corpus.h"

// CHECK-LABEL: define {{.*}} @long_rows.loopdep.0.body(
// CHECK: call void @llvm.prefetch
KERNEL void long_rows(int rows, int n, const float *m, const float *x, float *y) {
  for (int i = 0; i < rows; i++) { // expect: parallelized
    float sum = 0;
    for (int k = 0; k < n; k++)
      sum += m[i * n + k] * x[k];
    y[i] = sum;
  }
}

// CHECK-LABEL: define {{.*}} @short_rows.loopdep.0.body(
// CHECK-NOT: call void @llvm.prefetch
KERNEL void short_rows(int rows, int n, const float *m, const float *x, float *y) {
  n &= 31;
  for (int i = 0; i < rows; i++) { // expect: parallelized
    float sum = 0;
    for (int k = 0; k < n; k++)
      sum += m[i * n + k] * x[k];
    y[i] = sum;
  }
}

int main(void) {
  enum { CELLS = 3 << 19 };
  float *m = zeroed(CELLS, sizeof *m), *y = zeroed(CELLS, sizeof *y);
  // Small integers have the same sum in any order.
  for (int k = 0; k < CELLS; k++)
    m[k] = (float)(int)(random_unit() * 8);
  for (int n = 3; n < 5000; n *= 3) {
    long_rows(CELLS / n, n, m, m, y);
    digest("long", y, CELLS / n * (long)sizeof *y);
    short_rows(CELLS / n, n, m, m, y);
    digest("short", y, CELLS / n * (long)sizeof *y);
  }
  free(m), free(y);
}
