// Optimization records have the parts of a remark as named fields.
// RUN: %clang -O2 -fsave-optimization-record -foptimization-record-passes=loopdep \
// RUN:   -foptimization-record-file=%t.yaml -c -emit-llvm %s -o /dev/null
// RUN: FileCheck %s < %t.yaml

// CHECK: --- !Passed
// CHECK: - String: 'parallelized: doall; guard: no overlap among
// CHECK-NEXT: - WrittenIn: scale
// CHECK-NEXT: - Strategy: doall
// CHECK-NEXT: - Guard: 'no overlap among ''out'', ''in''
void scale(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 3;
}

// CHECK: --- !Missed
// CHECK: Function: caller
// CHECK: - WrittenIn: smooth
// CHECK-NEXT: - Strategy: sequential
// CHECK-NEXT: - Reason: dependence
// CHECK-NEXT: - Obstacle: 'flow dependence on ''a''
// CHECK-NEXT: - Remedy: 'compute each element
static void smooth(double *a, int n) {
  for (int i = 2; i < n; i++)
    a[i] = 1 / a[i - 2];
}

void caller(double *a, int n) { smooth(a, n); }
