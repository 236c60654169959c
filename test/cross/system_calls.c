// System calls go by the target's numbers. On x86-64, 97 is harmless and 56 is clone.
// RUN: %clang %{target} -O2 -S -emit-llvm %s -o - | FileCheck %s
int unshare(int flags);
long syscall(long number, ...);

// CHECK-LABEL: define {{.*}} @by_name(
// CHECK: call {{.*}}ld_runtime_before_call(i64 97,
int by_name(void) { return unshare(0); }

// CHECK-LABEL: define {{.*}} @by_number(
// CHECK: call {{.*}}ld_runtime_before_call(i64 97,
long by_number(void) { return syscall(97, 0); }

// CHECK-LABEL: define {{.*}} @open_at(
// CHECK-NOT: before_call
// CHECK: ret i64
long open_at(int folder, const char *name) { return syscall(56, folder, name, 0); }
