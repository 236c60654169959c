// RUN: clang -O2 -c %S/Inputs/callees.c -o %t.callees.o
// RUN: %compare %s %t.callees.o -fopenmp-simd -DQUIET -w
// RUN: %clang -fopenmp-simd -O2 -Rpass=loopdep -Rpass-missed=loopdep -fno-caret-diagnostics -c %s -o %t.o 2> %t.said
// RUN: grep remark: %t.said | sort -t: -k2n | FileCheck %s
// RUN: grep warning: %t.said | sort -t: -k2n | FileCheck %s --check-prefix=WARN --implicit-check-not=loopdep:
// Requests that are met make no warning, and neither does a build for debugging.
// RUN: %clang -fopenmp-simd -O2 -Werror -DQUIET -c %s -o %t.o
// RUN: %clang -fopenmp-simd -O0 -Werror -c %s -o %t.o
#include <stdio.h>

#define KERNEL __attribute__((noinline))
#define OFF __attribute__((annotate("loopdep.off")))
#define INDEPENDENT __attribute__((annotate("loopdep.independent")))

static inline void loopdep_independent(void) {}

double slow(double x);
void fill(double *cell, double x);

KERNEL void left_by_pragma(int n, double (*a)[8]) {
  // CHECK: :[[@LINE+3]]:3: remark: left sequential: a pragma or an annotation asks to leave it alone
  // CHECK: :[[@LINE+3]]:5: remark: left sequential: a pragma
#pragma clang loop distribute(disable)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n % 8; j++)
      a[i][j] += 1;
  // CHECK: :[[@LINE+2]]:3: remark: left sequential: a pragma
#pragma clang loop vectorize(disable)
  for (int i = 0; i < n; i++)
    a[i][0] *= 0.5;
}

OFF static void left_by_annotation(int n, double *a) {
  // CHECK-COUNT-2: :[[@LINE+1]]:3: remark: left sequential: a pragma
  for (int i = 0; i < n; i++)
    a[i] += 2;
}

KERNEL void inlines_it(int n, double *a) {
  left_by_annotation(n, a);
  // CHECK: :[[@LINE+1]]:3: remark: parallelized: doall
  for (int i = 0; i < n; i++)
    a[i] *= 0.3;
}

KERNEL void trusted_indices(int n, double *a, const int *to) {
  // CHECK: :[[@LINE+1]]:3: remark: parallelized: doall; trusts that the iterations are independent
  for (int i = 0; i < n; i++) { // expect: doall, trusts
    loopdep_independent();
    a[to[i]] += i;
  }
}

KERNEL void trusted_call(int n, double *a) {
  for (int i = 0; i < n; i++) { // expect: doall, trusts
    loopdep_independent();
    double own;
    fill(&own, a[i]);
    a[i] = slow(own);
  }
}

KERNEL INDEPENDENT void trusted_function(int n, double *a) {
  for (int i = 0; i < n; i++) // expect: doall, trusts
    fill(&a[i], i);
}

// A guard still checks what it can.
KERNEL void still_guarded(int n, int ahead, double *a) {
  for (int i = 0; i < n; i++) { // expect: doall, guard
    loopdep_independent();
    a[i] = a[i + ahead] + 1;
  }
}

KERNEL void simd_is_no_promise(int n, double *a, const int *to) {
  // CHECK: :[[@LINE+1]]:1: remark: parallelized: {{inspector|doacross}}
#pragma omp simd
  for (int i = 0; i < n; i++)
    a[to[i] / 2] = i;
}

// The pragma lets the vectorizer regroup the sums, which another order of the loops would not.
KERNEL void regrouped_by_pragma(int n, double *y, const double *a) {
  for (int i = 0; i < n; i++) { // expect: doall
    double sum = 0;
#pragma clang loop vectorize(enable)
    for (int j = 0; j < n; j++)
      sum += a[j * n + i];
    y[i] = sum;
  }
}

#ifndef QUIET
INDEPENDENT void contradicted(int n, double *a) {
  // WARN-DAG: :[[@LINE+1]]:3: warning: loopdep: a loop is marked as independent, but is left sequential: flow dependence on 'a'
  for (int i = 1; i < n; i++)
    a[i] = 1 / a[i - 1];
}

INDEPENDENT void leaves_early(int n, double *a) {
  // WARN-DAG: :[[@LINE+1]]:3: warning: loopdep: a loop is marked {{.*}} can exit early
  for (int i = 0; i < n && a[i] > 0; i++)
    a[i] = slow(i);
}
#endif

#if defined __OPTIMIZE__ && !defined QUIET
// WARN-DAG: warning: loopdep: {{.*}}loopdep_independent{{.*}}loop
void outside_a_loop(void) { loopdep_independent(); }

// WARN-DAG: warning: loopdep: the annotation 'loopdep.of' is unknown
__attribute__((annotate("loopdep.of"))) void misspelt(void) {}
#endif

int main(int argc, char **argv) {
  enum { N = 4096 };
  static double a[N + 64], y[64];
  static int to[N];
  int n = N - argc + !argv;
  for (int i = 0; i < n; i++)
    to[i] = i * 2 % n;
  trusted_function(n, a);
  left_by_pragma(n / 8, (double (*)[8])a);
  inlines_it(n, a);
  trusted_indices(n, a, to);
  trusted_call(n, a);
  regrouped_by_pragma(n / 64, y, a);
  still_guarded(n, argc - 1, a);
  still_guarded(n, 64 * argc, a);
  simd_is_no_promise(n / 2, a, to);
  for (int i = 0; i < n; i += 67)
    printf("%a %a\n", a[i], y[i % 63]);
}
