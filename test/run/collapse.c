// RUN: %compare %s
// RUN: %clang -O2 %s -o %t -lm && env LOOPDEP_STATS=1 OMP_NUM_THREADS=2 %t 2>&1 | FileCheck %s
// REQUIRES: multicore
// Threads share the loop inside an outer one that turns out to be short.
#include "corpus.h"
#include <errno.h>
#include <math.h>

// CHECK: in one_batch (doall): 1 call, {{.*}}; 1 parallel
KERNEL void one_batch(int batches, long n, double *to, const double *from) {
  for (int b = 0; b < batches; b++)
    for (long i = 0; i < n; i++)
      to[b * n + i] = sin(from[i] + b) * exp(cos(from[i]));
}

KERNEL void planes(int count, int height, int width, float *image, const double *gains) {
  for (int c = 0; c < count; c++) { // expect: doall
    float gain = (float)gains[c];
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++)
        image[(c * height + y) * width + x] += gain * sqrtf((float)(x + y - c));
  }
}

// Each part would see another first element.
KERNEL void by_first(int rows, int n, double *a) {
  for (int r = 0; r < rows; r++) { // expect: doall
    double first = a[r * n] + 1;
    for (int i = 0; i < n; i++)
      a[r * n + i] /= first;
  }
}

int main(void) {
  enum { N = 1 << 20 };
  double *x = random_doubles(N), *y = zeroed(N, sizeof *y);
  one_batch((int)opaque(1), N, y, x);
  digest("batch", y, N * sizeof *y);
  memset(y, 0, N * sizeof *y);
  for (int count = (int)opaque(1); count < 50; count += count / 2 + 1) {
    errno = 0;
    planes(count, 130 / count, 77, (float *)y, x);
    by_first(count, 5000 / count, x);
    printf("%d ", errno);
    digest("rows", x, 5000 * sizeof *x);
  }
  for (int i = 0; i < 12000; i++)
    ((float *)y)[i] = isnan(((float *)y)[i]) ? 0 : ((float *)y)[i];
  digest("planes", y, 12000 * sizeof(float));
  free(x);
  free(y);
}
