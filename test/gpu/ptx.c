// The PTX rounds as the host does, and has what each mapping needs.
// REQUIRES: x86_64
// RUN: %clang -O2 -Werror -c %s -o %t.o -mllvm -loopdep-gpu -mllvm -loopdep-gpu-ptx=%t.ptx
// RUN: FileCheck %s --input-file=%t.ptx -check-prefixes=CHECK,APART --implicit-check-not='{{\.approx|\.ftz|\.full|\.extern|call}}'
// RUN: %clang -O2 -mfma -c %s -o %t.o -mllvm -loopdep-gpu-ptx=%t.ptx
// RUN: FileCheck %s --input-file=%t.ptx -check-prefixes=CHECK,FUSED
// It is embedded, and needs nothing at the link.
// RUN: strings %t.o | FileCheck %s -check-prefix=EMBEDDED
// RUN: clang -shared %t.o -lm -Wl,--no-undefined -o %t.so
// EMBEDDED: .entry norms_loopdep
// RUN: not %clang -O2 -c %s -o %t.o -mllvm -loopdep-gpu-ptx=%t.missing/a.ptx 2>&1 | FileCheck %s -check-prefix=UNWRITABLE
// UNWRITABLE: loopdep: cannot write '{{.*}}a.ptx': No such file or directory
#include <math.h>

// CHECK: .target sm_70

// CHECK-LABEL: .entry norms_loopdep_0_1(
// CHECK: ld.global.{{[bf]}}32
// APART: mul.rn.f32
// APART: add.rn.f32
// FUSED: fma.rn.f32
// CHECK: sqrt.rn.f32
// CHECK: div.rn.f32
// CHECK: st.global.{{[bf]}}32
void norms(float *out, const float *x, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 7 / sqrtf(x[i] * x[i] + 3);
}

// CHECK-LABEL: .entry multiply_loopdep_0_3(
// CHECK: .shared .align 16 .b8
// CHECK: bar.sync 0;
// CHECK-COUNT-8: ld.shared.{{[bf]}}64
void multiply(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

// CHECK-LABEL: .entry sparse_loopdep_0_5(
// CHECK: bar.warp.sync
// CHECK-DAG: st.shared.{{[bf]}}64
// CHECK-DAG: ld.shared.{{[bf]}}64
void sparse(int n, const int *start, const int *column, const double *a, const double *x,
            double *y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = start[i]; k < start[i + 1]; k++)
      sum += a[k] * x[column[k]];
    y[i] = sum;
  }
}

// The device has no use for the pragma, and must not warn about it.
// CHECK-LABEL: .entry hinted_loopdep
void hinted(long n, int m, long *restrict a, const long *restrict b) {
  for (long i = 0; i < n; i++) {
    long sum = 0;
#pragma clang loop vectorize(enable)
    for (int k = 0; k < m; k++)
      sum += b[i * m + k];
    a[i] = sum;
  }
}
