// A program's own OpenMP keeps its teams, settings and thread-private values around shared loops,
// and may call them from its regions and tasks.
// REQUIRES: omp-header
// RUN: clang -fopenmp -O2 %s -o %t.plain && env OMP_NUM_THREADS=3 %t.plain > %t.expected
// RUN: %clang -fopenmp %force %{remarks} -O2 %s -o %t 2>&1 | FileCheck %s
// RUN: env OMP_NUM_THREADS=3 %t > %t.actual && diff %t.expected %t.actual
#include <omp.h>
#include <stdio.h>

enum { ROWS = 8, N = 3000 };

static long table[ROWS][N];
static int mark;
#pragma omp threadprivate(mark)

__attribute__((noinline)) void add(long *a, int n, long by) {
  // CHECK-DAG: openmp.c:[[@LINE+1]]:3: remark: parallelized: doall
  for (int i = 0; i < n; i++)
    a[i] += by * i;
}

__attribute__((noinline)) long total(const long *a, int n) {
  long sum = 0;
  // CHECK-DAG: openmp.c:[[@LINE+1]]:1: remark: {{parallelized|left sequential}}
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += a[i] ^ i;
  return sum;
}

__attribute__((noinline)) void halve(long *a, int n) {
  // CHECK-DAG: openmp.c:[[@LINE+1]]:1: remark: parallelized: doall
#pragma omp simd
  for (int i = 0; i < n; i++)
    a[i] /= 2;
}

int main(void) {
  omp_set_dynamic(0);
  omp_set_num_threads(4);
#pragma omp parallel
  mark = 1 << omp_get_thread_num();
  add(table[0], N, 3);
  int marks = 0;
#pragma omp parallel reduction(+ : marks)
  marks += mark;
  printf("%d %d %d\n", marks, omp_get_max_threads(), omp_get_dynamic());

  omp_set_max_active_levels(2);
#pragma omp parallel for
  for (int row = 0; row < ROWS; row++)
    add(table[row], N, row);
#pragma omp parallel
#pragma omp single
  for (int row = 0; row < ROWS; row++) {
#pragma omp task
    halve(table[row], N);
  }
  for (int row = 0; row < ROWS; row++) {
    halve(table[row], N);
    printf("%ld\n", total(table[row], N));
  }
}
