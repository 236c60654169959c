// Where a loop's guard fails, the loops inside it run by plans of their own.
// REQUIRES: multicore
// RUN: clang -O2 -I%S/../support %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 -g -I%S/../support %force -Rpass=loopdep -Rpass-analysis=loopdep %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: env LOOPDEP_STATS=1 OMP_NUM_THREADS=2 %t 2> %t.stats | diff %t.expected -
// RUN: FileCheck %s < %t.stats
#include "corpus.h"

// REMARK: fallback.c:[[@LINE+5]]:3: remark: parallelized: doall
// REMARK: fallback.c:[[@LINE+5]]:5: remark: runs as part of the loop at line {{.*}} of its own (doall)
// CHECK-DAG: fallback.c:[[@LINE+3]]: in damp_rows {{.*}} 2 calls, {{.*}} 1 parallel; 1 guard failed
// CHECK-DAG: fallback.c:[[@LINE+3]]: in damp_rows {{.*}} 7 calls, {{.*}} 7 parallel
KERNEL void damp_rows(int rows, long columns, double *out, const double *in) {
  for (int row = 0; row < rows; row++)
    for (long k = 0; k < columns; k++)
      out[row * columns + k] = in[row * columns + k] / (1 + (double)k);
}

int main(void) {
  int rows = opaque(7);
  long columns = opaque(50000);
  double *grid = zeroed(2L * rows * columns, sizeof *grid);
  for (long k = 0; k < columns * rows; k++)
    grid[k] = (double)(k % 1000);
  damp_rows(rows, columns, grid + rows * columns, grid);
  // Each row is made from the one before.
  damp_rows(rows, columns, grid + columns, grid);
  digest("grid", grid, 2L * rows * columns * (long)sizeof *grid);
  free(grid);
}
