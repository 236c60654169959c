// The example of the C API.
// RUN: %raw %s | opt -passes=mem2reg -S -o %t.ll
// RUN: list-dependences %t.ll | FileCheck %s
// RUN: not list-dependences %s 2>&1 | grep 'expected top-level entity'
double a[1000][100000];

// CHECK: shear, line [[@LINE+7]], depth 1: sequential
// CHECK-NEXT: must flow on a, line [[@LINE+8]] to line [[@LINE+8]], distance 2
// CHECK-NEXT: shear, line [[@LINE+6]], depth 2: doall
// CHECK-NEXT: total, line [[@LINE+11]], depth 1: reduction
// CHECK-NEXT: must flow on sum, line [[@LINE+11]] to line [[@LINE+11]], distance 1
// CHECK-NOT: {{.}}
void shear(int n) {
  for (int i = 2; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i - 2][j] / 3;
}

long total(const long *values, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++)
    sum += values[i];
  return sum;
}
