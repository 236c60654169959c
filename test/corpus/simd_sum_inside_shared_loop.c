// The directive has the compiler sum each row in vector lanes. A copy of the loop must do so in the
// same way, or both the bits and the speed change.
// flags: -fopenmp-simd
#include "corpus.h"

KERNEL void product(float *y, const float *a, const float *x, int rows, int columns) {
  for (int i = 0; i < rows; i++) { // expect: doall
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < columns; j++)
      sum += a[i * columns + j] * x[j];
    y[i] = sum;
  }
}

int main(int argc, char **argv) {
  int rows = (int)opaque(512), columns = (int)opaque(1024);
  long rounds = argument(argc, argv, 1, 20);
  float *a = zeroed(rows * columns, sizeof *a), *x = zeroed(columns, sizeof *x);
  float *y = zeroed(rows, sizeof *y);
  for (int i = 0; i < rows * columns; i++)
    a[i] = (float)random_unit(), x[i % columns] = (float)random_unit();
  double start = now();
  for (long round = 0; round < rounds; round++) {
    product(y, a, x, rows, columns);
    x[round % columns] = y[0] / 512;
  }
  report_seconds(start);
  digest("y", y, rows * sizeof *y);
  return 0;
}
