// A sum that a pragma lets the vectorizer regroup is regrouped alike in every copy, or not copied.
// RUN: %compare %s
// RUN: %clang -O2 -fopenmp-simd -Rpass-missed=loopdep -c %s -o %t.o 2>&1 | FileCheck %s
// flags: -fopenmp-simd
#include "corpus.h"

KERNEL void norms(float *out, const float *a, int rows, int columns) {
  for (int i = 0; i < rows; i++) { // expect: doall
    float sum = 0;
#pragma clang loop vectorize(enable) interleave_count(2)
    for (int j = i % 3; j < columns; j++)
      sum += a[i * columns + j] * a[i * columns + j];
    out[i] = sum;
  }
}

KERNEL void short_rows(float *restrict out, const float *a, int rows, int columns) {
  // CHECK: :[[@LINE+1]]:3: remark: left sequential: a pragma lets {{.*}} it has few iterations
  for (int i = 0; i < rows; i++) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < (columns & 31); j++)
      sum += a[i * 32 + j];
    out[i] = sum;
  }
}

// Only the branch tells how short the sums are. Code for either loop would hide that.
KERNEL void behind_branch(float *out, const float *a, int rows, int columns) {
  if (rows < 1 || columns < 1 || columns > 7)
    return;
  // CHECK: :[[@LINE+1]]:3: remark: left sequential: a pragma lets {{.*}} it has few iterations
  for (int i = 0; i < rows; i++)
    out[i] = a[i] / (a[i + 1] + 1);
  // CHECK: :[[@LINE+1]]:3: remark: left sequential: a pragma lets {{.*}} it has few iterations
  for (int i = 0; i < rows; i++) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < columns; j++)
      sum += a[i + j];
    for (unsigned bits = (unsigned)i * 2654435761U; bits; bits >>= 1)
      sum = 1 / (2 + sum * sum);
    out[i] += sum;
  }
}

int main(void) {
  int rows = (int)opaque(300), columns = (int)opaque(413);
  float *a = zeroed((long)rows * columns, sizeof *a), *out = zeroed(rows, sizeof *out);
  for (int i = 0; i < rows * columns; i++)
    a[i] = (float)random_unit();
  norms(out, a, rows, columns);
  digest("norms", out, rows * sizeof *out);
  short_rows(out, a, rows, columns);
  digest("short rows", out, rows * sizeof *out);
  behind_branch(out, a, rows, (int)opaque(7));
  digest("behind a branch", out, rows * sizeof *out);
  free(a), free(out);
}
