// UBSan's checks are in the loops before the plugin sees them. It reports the same first fault,
// and a loop whose checks are folded away is still shared.
// DEFINE: %{checks} = -O2 -fsanitize=signed-integer-overflow
// RUN: clang %{checks} %s -o %t.plain && %t.plain > %t.expected 2>&1
// RUN: FileCheck %s --check-prefix=FAULT < %t.expected
// RUN: %clang %force %{remarks} %{checks} %s -o %t 2>&1 | FileCheck %s
// RUN: env OMP_NUM_THREADS=3 %t > %t.actual 2>&1 && diff %t.expected %t.actual
// FAULT: runtime error: signed integer overflow: 2148 * 1000000
#include <stdio.h>

enum { N = 5000 };

__attribute__((noinline)) void count(int *a, int n) {
  // CHECK: undefined.c:[[@LINE+1]]:3: remark: parallelized: doall
  for (int i = 0; i < n; i++)
    a[i] = i;
}

__attribute__((noinline)) void magnify(int *a, int n) {
  // CHECK: undefined.c:[[@LINE+1]]:3: remark: left sequential: {{.*}}{{ubsan|sanitizer}}
  for (int i = 0; i < n; i++)
    a[i] *= 1000000;
}

int main(void) {
  static int a[N];
  count(a, N);
  magnify(a, N);
  printf("%d\n", a[2000]);
}
