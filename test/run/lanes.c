// RUN: %compare %s
// options: -loopdep-disable=tile,distribute,pipeline
// Iterations in vector lanes: masks, square roots, clamps, strides, and reductions behind them.
#include "corpus.h"
#include <errno.h>
#include <math.h>

KERNEL void escape(int width, int height, int limit, int *times) {
  for (int y = 0; y < height; y++) // expect: doall, interchanged
    for (int x = 0; x < width; x++) {
      double re = 0, im = 0;
      int time = 0;
      for (; time < limit && re * re + im * im <= 4; time++) {
        double next = re * re - im * im + 3.0 * x / width - 2;
        im = 2 * re * im + 1.0 * y / height;
        re = next;
      }
      times[y * width + x] = time;
    }
}

KERNEL void roots(long n, double *to, const double *from) {
  for (long i = 0; i < n; i++) // expect: doall, vectorized
    to[i] = sqrt(from[i]);
}

KERNEL void some_roots(long n, double *to, const double *from, int rounds) {
  for (long i = 0; i < n; i++) { // expect: doall
    double x = from[i];
    for (int k = 0; k < rounds && x > 0; k++)
      x = sqrt(x) - 0.3;
    to[i] = x;
  }
}

KERNEL void blur(int width, int height, int radius, uint8_t *to, const uint8_t *from) {
  for (int y = 0; y < height; y++) // expect: doall, interchanged
    for (int x = 0; x < width; x++) {
      int sum = 0;
      for (int k = -radius; k <= radius; k++)
        sum += from[y * width + (x + k < 0 ? 0 : x + k >= width ? width - 1 : x + k)];
      to[y * width + x] = (uint8_t)sum;
    }
}

// The ends of a strip are as far apart as if nothing were left out between them.
KERNEL void with_hole(int n, int taps, int hole, float *to, const float *from) {
  for (int i = 0; i < n; i++) { // expect: doall, interchanged
    float sum = 0;
    for (int k = 0; k < taps; k++)
      sum += from[i + k == hole ? 0 : i + k];
    to[i] = sum;
  }
}

KERNEL long nearest(long n, int size, const double *points, const double *query) {
  double least = INFINITY;
  long found = -1;
  for (long i = 0; i < n; i++) { // expect: reduction, interchanged
    double sum = 0;
    for (int k = 0; k < size; k++)
      sum += fabs(points[i * size + k] - query[k]);
    if (sum < least)
      least = sum, found = i;
  }
  return found;
}

int main(void) {
  enum { ROOM = 20000 };
  double *x = random_doubles(ROOM), *y = zeroed(ROOM, sizeof *y);
  float *singles = zeroed(ROOM, sizeof *singles);
  int *times = zeroed(ROOM, sizeof *times);
  for (int i = 0; i < ROOM / 2; i++)
    singles[i] = (float)x[i];
  for (int n = (int)opaque(1); n < 1200; n = 3 * n + 1) {
    escape(n, 9, 40, times);
    digest("escape", times, ROOM * sizeof *times);
    blur(n, 9, n % 7, (uint8_t *)times, (const uint8_t *)x);
    digest("blur", times, ROOM * sizeof *times);
    with_hole(n, n % 5 + 2, n / 3, singles + ROOM / 2, singles);
    digest("hole", singles, ROOM * sizeof *singles);
    errno = 0;
    roots(n, y, x);
    some_roots(n, y + n, x, n);
    digest("roots", y, ROOM * sizeof *y);
    printf("%d %ld", errno, nearest(n, n % 9 + 1, x, x + 77));
    y[n / 2] = -1;
    roots(n, y, y);
    printf(" %d %d\n", errno, isnan(y[n / 2]) != 0);
    y[n / 2] = 0;
  }
  free(x);
  free(y);
  free(singles);
  free(times);
}
