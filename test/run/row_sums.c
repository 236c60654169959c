// Ordered sums along rows, which run a row in each vector lane, at all sizes around a block's.
// RUN: %compare %s
// RUN: %compare %s -ffp-contract=off
// RUN: %if x86_64 %{ %clang -O2 -march=skylake-avx512 -I%S/../support -S %s -o - | FileCheck %s %}
// CHECK-NOT: gather
// CHECK: vunpcklps
// CHECK-NOT: gather
#include "corpus.h"

KERNEL void in_floats(int rows, int n, const float *m, const float *x, float *y) {
  for (int i = 0; i < rows; i++) { // expect: parallelized, jammed
    float sum = 0;
    for (int k = 0; k < n; k++)
      sum += m[i * n + k] * x[k];
    y[i] = sum;
  }
}

KERNEL void in_doubles(int rows, int n, const double *a, const double *b, double *y) {
  for (int i = 0; i < rows; i++) // expect: parallelized, jammed
    for (int k = 1; k < n; k++)
      y[i] += (a[i * n + k] - b[i * n + k - 1]) * a[i * n + k];
}

KERNEL void mixed(int rows, int n, const float *m, const double *w, double *y) {
  for (int i = 0; i < rows; i++) // expect: parallelized
    for (int k = 0; k < n; k++)
      y[i] = y[i] * 0.5 + m[i * n + k] * w[i * n + k];
}

int main(void) {
  static const int sizes[] = {1, 2, 3, 5, 8, 15, 16, 17, 26, 41, 1030};
  enum { COUNT = sizeof sizes / sizeof *sizes };
  for (int turn = 0; turn < COUNT * COUNT; turn++) {
    int rows = sizes[turn / COUNT], n = sizes[turn % COUNT];
    long cells = (long)rows * n;
    float *m = zeroed(cells, sizeof *m), *y = zeroed(rows, sizeof *y);
    double *a = zeroed(cells, sizeof *a), *z = zeroed(rows, sizeof *z);
    for (long k = 0; k < cells; k++)
      m[k] = (float)(a[k] = random_unit() - 0.5);
    in_floats(rows, n, m, m, y);
    in_doubles(rows, n, a, a, z);
    mixed(rows, n, m, a, z);
    digest("y", y, rows * (long)sizeof *y);
    digest("z", z, rows * (long)sizeof *z);
    free(m), free(y), free(a), free(z);
  }
}
