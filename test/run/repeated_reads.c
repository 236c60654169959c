// A read that an inner loop repeats leaves that loop only if the loop's stores keep clear of it.
// RUN: %compare %s
// RUN: %clang -O2 %force -S -emit-llvm -o - %s | FileCheck %s
// CHECK-LABEL: define {{.*}} @clear.loopdep.{{[0-9]+}}.body(
// CHECK: [[FACTOR:%.*]] = fdiv double
// CHECK: insertelement <2 x double> poison, double [[FACTOR]]
#include "corpus.h"

KERNEL void clear(int n, int k, double scale, double *a) {
  for (int i = 0; i < k; i++) { // expect: doall
    a[i * n + k] /= scale;
    for (int j = 0; j < k; j++)
      a[i * n + j] += a[i * n + k] * a[k * n + j];
  }
}

KERNEL void overwritten(int n, int k, double scale, double *a, const double *b) {
  for (int i = 0; i < n; i++) { // expect: doall
    a[i * n + k] /= scale;
    for (int j = 0; j <= k; j++)
      a[i * n + j] += a[i * n + k] * b[j];
  }
}

int main(void) {
  enum { N = 150 };
  int n = (int)opaque(N);
  double *a = random_doubles(N * N), *b = random_doubles(N);
  clear(n, n - 3, n, a);
  overwritten(n, n / 2, n, a, b);
  digest("a", a, N * N * sizeof *a);
}
