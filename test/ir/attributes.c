// What was inferred about a function no longer holds once it calls the runtime; nor about its callers.
// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s
// CHECK: define {{.*}} @fill(ptr noundef %{{.*}}) {{.*}}#[[FILL:[0-9]+]]
// CHECK: define {{.*}} @caller(ptr noundef %{{.*}}) {{.*}}#[[CALLER:[0-9]+]]
// CHECK-DAG: attributes #[[FILL]] = { noinline norecurse nounwind uwtable "
// CHECK-DAG: attributes #[[CALLER]] = { norecurse nounwind uwtable "
__attribute__((noinline)) void fill(int *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = i * i;
}

void caller(int *a, int n) { fill(a, n + 1); }
