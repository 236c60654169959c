// The shape of the generated code.
// RUN: %raw %s | opt -passes='function(mem2reg,instcombine)' -o %t.bc
// RUN: %opt -passes=loopdep -S %t.bc | FileCheck %s
// A second run finds nothing new.
// RUN: %opt -passes=loopdep,loopdep -S %t.bc | grep -c '^define.*\.body' | grep -x 1
// The outlined loop is vectorized with no checks of its own, and keeps its lines.
// RUN: %clang -O2 -g -S -emit-llvm %s -o - | FileCheck %s --check-prefix=VECTOR

// CHECK-LABEL: define {{.*}} @scale(
// CHECK: br i1 %{{.*}}, label %loopdep.try, label %[[ORIGINAL:[0-9a-z.]+]]
// CHECK: loopdep.try:
// CHECK: call preserve_mostcc {{.*}} @scale.loopdep.[[@LINE+21]](
// CHECK: br i1 %{{.*}}, label %loopdep.done, label %[[ORIGINAL]]

// CHECK-LABEL: define internal void @scale.loopdep.{{[0-9]+}}.body(
// CHECK: load double, {{.*}} !alias.scope
// CHECK: store double {{.*}} !noalias

// CHECK-LABEL: define internal preserve_mostcc {{.*}} @scale.loopdep.
// CHECK: call i1 @__loopdep.{{.*}}.ld_runtime_wanted(
// CHECK: store ptr @scale.loopdep.{{[0-9]+}}.body,
// CHECK: call i64 @__loopdep.{{.*}}.ld_runtime_run(

// CHECK: define linkonce_odr hidden {{.*}}.ld_team_run({{.*}} comdat

// VECTOR-LABEL: define internal void @scale.loopdep.{{[0-9]+}}.body(
// VECTOR-NOT: memcheck
// VECTOR: store <{{[0-9]+}} x double> {{.*}} !dbg ![[STORE:[0-9]+]]
// VECTOR: ![[STORE]] = !DILocation(line: [[@LINE+5]],

// No `restrict`: the guard finds out.
void scale(double *out, const double *in, double by, long n) {
  for (long i = 0; i < n; i++)
    out[i] = by * in[i + 1];
}
