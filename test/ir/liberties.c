// Under -ffast-math, a loop races only if it has given up the flags that could make its copies differ.
// RUN: %clang -O2 -ffast-math -S -emit-llvm -Rpass=loopdep %s -o %t.ll 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: FileCheck %s < %t.ll

// CHECK-LABEL: define {{.*}} @blend(
// CHECK-NOT: {{fast|reassoc}}
// CHECK: ld_runtime_finish{{.*}}.race
// CHECK-NOT: {{fast|reassoc}}
// CHECK: {{^}}}
void blend(float *a, const float *b, const float *c, int n) {
  for (int i = 0; i < n; i++)
    a[i] = a[i] + b[i] + c[i];
}

// CHECK-LABEL: define {{.*}} @dots(
// CHECK-NOT: .race
// CHECK: {{^}}}
// REMARK: liberties.c:[[@LINE+2]]:3: remark: parallelized: doall; guard
void dots(int rows, int n, const float *m, const float *x, float *y) {
  for (int i = 0; i < rows; i++) {
    float sum = 0;
    for (int k = 0; k < n; k++)
      sum += m[i * n + k] * x[k];
    y[i] = sum;
  }
}
