// REQUIRES: multicore
// RUN: clang -O2 %s -o %t.plain -lm && %t.plain > %t.expected
// RUN: %clang -O2 -g %s -o %t -lm
// RUN: %t 2> %t.none | diff %t.expected - && count 0 < %t.none
// RUN: env LOOPDEP_STATS=0 %t 2>&1 | diff %t.expected -
// RUN: env LOOPDEP_STATS=1 OMP_NUM_THREADS=2 %t 2> %t.stats | diff %t.expected -
// RUN: FileCheck %s --check-prefixes=CHECK,TWO --implicit-check-not='in chain' < %t.stats
// RUN: env LOOPDEP_STATS=1 OMP_NUM_THREADS=1 %t 2>&1 | FileCheck %s --check-prefixes=CHECK,ONE
// RUN: %clang -O2 -g -mllvm -loopdep-time-all -mllvm -loopdep-disable=pipeline %s -o %t.all -lm
// RUN: env LOOPDEP_STATS=1 %t.all 2> %t.stats | diff %t.expected -
// RUN: FileCheck %s --check-prefixes=CHECK,ALL < %t.stats
// RUN: %clang -O2 %force %s -o %t.forced -lm
// RUN: env LOOPDEP_STATS=1 OMP_NUM_THREADS=2 %t.forced 2>&1 | FileCheck %s --check-prefix=FORCED
#include <math.h>
#include <setjmp.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline))

enum { N = 1 << 20 };
static double x[N + 1], y[N];
static int columns[N];
static jmp_buf back;

KERNEL void large(int n, double *to, const double *from) {
  // TWO-DAG: loopdep: {{.*}}stats.c:[[@LINE+2]]: in large (doall): 1 call, {{[0-9]+\.[0-9]+}} ms, {{[0-9]+\.[0-9]+}} ms alone; 1 parallel{{$}}
  // ONE-DAG: in large (doall): 1 call, [[TIME:[0-9.]+]] ms, [[TIME]] ms alone; 0 parallel; 1 no free threads{{$}}
  for (int i = 0; i < n; i++)
    to[i] = sin(from[i] + i) * cos(i) + exp(from[i]);
}

KERNEL void small(int n, double *to) {
  // CHECK-DAG: in small (doall): 1000 calls, {{.*}}; 0 parallel; 1000 too small{{$|; self}}
  for (int i = 0; i < n; i++)
    to[i] += 1;
}

KERNEL void overlapping(int n, double *to, const double *from) {
  // TWO-DAG: in overlapping (doall): 2 calls, {{.*}}; 0 parallel; 2 guard failed (needs '{{.*}}' and '{{.*}}' do not overlap){{$}}
  for (int i = 0; i < n; i++)
    to[i] = sin(from[i]);
}

KERNEL void gather(int n, double *to, const double *from, const int *at) {
  // FORCED: loopdep: in gather (doall): 2 calls, {{.*}}; 1 check failed; 1 parallel{{$}}
  for (int i = 0; i < n; i++)
    to[i] = from[at[i]] + 1;
}

KERNEL double chain(int n, double value) {
  // ALL-DAG: stats.c:[[@LINE+1]]: in chain (left sequential): 30 calls, {{.*}}; 0 parallel; 30 sequential
  for (int i = 0; i < n; i++) {
    value = cos(value);
    if (i == 500)
      longjmp(back, 1);
  }
  return value;
}

int main(int argc, char **argv) {
  int n = N - argc + !argv;
  large(n, y, x);
  for (int k = 0; k < 1000; k++)
    small(k % 9 + argc, y);
  overlapping(n, x + 1, x);
  overlapping(n, y + 1, y);
  gather(n, y, x, columns);
  gather(n, y, y + 7, columns);
  static int calls;
  setjmp(back);
  while (++calls <= 30)
    x[calls] = chain(100 * calls, calls);
  printf("%a %a\n", x[3], y[n / 2]);
}
