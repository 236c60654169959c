// llvm.fmuladd is pinned to what the code generator makes of it, so that nothing can fold it.
// RUN: %clang -O2 -march=haswell -S -emit-llvm %s -o - -Rpass-missed=loopdep 2> %t \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FUSED
// RUN: FileCheck %s --check-prefix=REMARK < %t
// RUN: %clang -O2 -march=x86-64 -S -emit-llvm %s -o - | FileCheck %s --check-prefixes=CHECK,PLAIN
// REQUIRES: x86_64

// CHECK-LABEL: define internal void @ramp.loopdep.{{.*}}.body(
// CHECK-NOT: fmuladd
// FUSED: @llvm.fma.
// PLAIN: fmul
// PLAIN: fadd
// CHECK-NOT: fmuladd
// CHECK: ret void
void ramp(double *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = i * 0.1 + a[i];
}

// REMARK: left sequential: it has a fused multiply-add whose rounding depends on whether a short
void short_ramps(double *a, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 128; j++)
      a[i * 128 + j] = j * 0.1 + a[i * 128 + j];
}
