// AArch64's vectorizer rounds the products of a sum apart, and the loop for the rest does not.
// RUN: %compare %s %{link}
// DEFINE: %{remarks} = %clang %{target} -O2 -Rpass=loopdep -Rpass-missed=loopdep -c %s -o %t.o
// RUN: %{remarks} 2>&1 | FileCheck %s
// RUN: %{remarks} -flto 2>&1 | FileCheck %s --check-prefix=LINK
// RUN: %{remarks} -ffp-contract=off 2>&1 | FileCheck %s --check-prefix=FREE
// RUN: %{remarks} -mllvm -force-ordered-reductions=false 2>&1 | FileCheck %s --check-prefix=FREE
#include "corpus.h"

KERNEL void in_variable(int rows, int columns, double *y, const double *a, const double *x) {
  // LINK: sums.c:[[@LINE+1]]:3: remark: left sequential: {{.*}} the link may yet learn more
  for (int i = 0; i < rows; i++) { // expect: doall
    double sum = 0;
    for (int j = 0; j < columns; j++)
      sum += a[i * columns + j] * x[j];
    y[i] = sum;
  }
}

KERNEL void in_cell(int rows, int columns, double *y, const double *a, const double *x) {
  // CHECK: sums.c:[[@LINE+2]]:3: remark: left sequential: the vectorizer may round apart {{.*}} -ffp-contract=off
  // FREE: sums.c:[[@LINE+1]]:3: remark: parallelized: doall
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      y[i] += a[i * columns + j] * x[j];
}

int main(void) {
  enum { ROWS = 200, COLUMNS = 40 };
  double *a = random_doubles((size_t)ROWS * COLUMNS), *x = random_doubles(COLUMNS), y[ROWS];
  for (int columns = (int)opaque(1); columns < COLUMNS; columns += 3) {
    in_variable((int)opaque(ROWS), columns, y, a, x);
    in_cell((int)opaque(ROWS), columns, y, a, x);
    digest("y", y, sizeof y);
  }
  free(a), free(x);
}
