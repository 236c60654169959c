// Matrix products at all sizes around those of the kernels and tiles. The last vector of a row overlaps
// the one before it, which must change no result and raise no flag.
// RUN: %compare %s -O2
// RUN: %compare %s -O3 -march=native
#include "corpus.h"
#include <fenv.h>
#include <float.h>

KERNEL void update(int m, int n, int k, const double *a, const double *b, double *c) {
  for (int i = 0; i < m; i++) // expect: tiled
    for (int l = 0; l < k; l++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * k + l] * b[l * n + j];
}

KERNEL void batch(long count, int m, int n, int k, const float *a, const float *b, float *c) {
  for (long q = 0; q < count; q++) // expect: tiled
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int l = 0; l < k; l++)
          sum += a[(q * m + i) * k + l] * b[(q * n + j) * k + l];
        c[(q * m + i) * n + j] = sum;
      }
}

enum { ROOM = 1 << 18 };

int main(void) {
  static const int large[] = {70, 129, 145, 150, 200, 290};
  static float x[ROOM], y[ROOM], z[ROOM];
  double *a = random_doubles(ROOM), *b = random_doubles(ROOM), *c = random_doubles(ROOM);
  for (int i = 0; i < ROOM; i++) {
    x[i] = (float)a[i];
    y[i] = (float)b[i];
  }
  for (int trial = 0; trial < opaque(90); trial++) {
    int m = trial % 7 ? 1 + (int)random_below(20) : large[random_below(6)];
    int n = trial < 60 ? trial + 1 : large[trial % 6] + trial % 5;
    int k = trial % 5 ? 1 + (int)random_below(9) : large[random_below(6)];
    update(m, n, k, a, b, c);
    batch(1 + trial % 3, m, n, k, x, y, z);
    digest("c", c, (size_t)(m * n + 64) * sizeof *c);
    digest("z", z, (size_t)(3 * m * n) * sizeof *z);
  }
  /* Adding the same again would overflow. */
  for (int n = 1; n < 40; n++) {
    for (int i = 0; i < 9 * n; i++) {
      a[i] = 1;
      b[i] = DBL_MAX / 1.5;
      c[i] = 0;
    }
    feclearexcept(FE_ALL_EXCEPT);
    update(9, n, (int)opaque(1), a, b, c);
    printf("%d", !!fetestexcept(FE_OVERFLOW));
  }
}
