// Which loop of a nest gets which plan, where several could have one.
// RUN: %clang -O2 -Rpass=loopdep -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s
#include <math.h>

// Three sums share a root, which loops of their own would each compute.
void attract(double *pull, const double *at, long n) {
  // CHECK: :[[@LINE+2]]:3: remark: parallelized: doall
  // CHECK-NOT: distributed
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      double x = at[3 * j] - at[3 * i], y = at[3 * j + 1] - at[3 * i + 1],
             z = at[3 * j + 2] - at[3 * i + 2];
      double strength = 1 / sqrt(x * x + y * y + z * z + 0.5);
      pull[3 * i] += strength * x;
      pull[3 * i + 1] += strength * y;
      pull[3 * i + 2] += strength * z;
    }
}

// Every step has the same addresses, so an inspector could only find that they meet.
void grow(double *slots, const int *count, int cells, int steps) {
  // CHECK-NOT: :[[@LINE+2]]:3: remark: parallelized
  // CHECK: :[[@LINE+2]]:5: remark: parallelized
  for (int step = 0; step < steps; step++)
    for (int cell = 0; cell < cells; cell++)
      for (int k = 0; k < count[cell]; k++)
        slots[24 * cell + k] = exp(-slots[24 * cell + k]);
}
