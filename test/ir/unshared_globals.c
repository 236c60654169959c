// Generated code takes the address of `sums`. The program's own code still knows that its arguments
// do not point there.
// RUN: %clang -O2 %force -S -emit-llvm %s -o - | FileCheck %s
#include <math.h>
#include <stdio.h>

static double sums[4096];

// CHECK-LABEL: define {{.*}} @add_pair
// CHECK: load <2 x double>, {{.*}} !noalias
// CHECK: store <2 x double>
void add_pair(const double *pair, long at) {
  sums[at] += pair[0];
  sums[at + 1] += pair[1];
}

// CHECK: @fill.loopdep
double fill(int n, const double *in) {
  for (int i = 0; i < n; i++) {
    sums[i] = cbrt(in[i] + sums[i]);
    if (sums[i] > 9)
      printf("%d\n", i);
  }
  return sums[1];
}
