// Lanes that read from rows of their own load each element, even where the target has gathers.
// REQUIRES: x86_64
// RUN: %clang -O2 -march=skylake-avx512 -Rpass=loopdep -S %s -o - 2>&1 | FileCheck %s --implicit-check-not=vgather
// CHECK: remark: parallelized: {{.*}} interchanged
void distances(int rows, int columns, int n, double **left, double **right, double **out) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += (left[i][k] - right[j][k]) * (left[i][k] - right[j][k]);
      out[i][j] = sum;
    }
}
