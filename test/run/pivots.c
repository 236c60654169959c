// The pivot's iteration runs first. Where it changes its row, those before it still see the old one.
// RUN: %compare %s
// options: -loopdep-disable=tile
#include "corpus.h"

KERNEL void relax(long n, int *d) {
  for (long k = 0; k < n; k++)
    for (long i = 0; i < n; i++) // expect: doall, before and after
      for (long j = 0; j < n; j++) {
        int through = d[i * n + k] + d[k * n + j];
        if (through < d[i * n + j])
          d[i * n + j] = through;
      }
}

KERNEL void mix(int rows, int width, int k, unsigned *a) {
  for (int i = 0; i < rows; i++) // expect: doall, before and after
    for (int j = 0; j < width; j++)
      a[i * width + j] = a[i * width + j] * 3 + a[k * width + j];
}

int main(void) {
  enum { N = 120, WIDE = 9000 };
  int *d = zeroed(N * N, sizeof *d);
  for (int cycles = 0; cycles < 2; cycles++) {
    for (int k = 0; k < N * N; k++)
      d[k] = 100000 + (int)random_below(100000);
    // A loop of negative length at the last node changes its row.
    d[N * N - 1] = -cycles;
    relax(opaque(N), d);
    digest("distances", d, N * N * sizeof *d);
  }
  unsigned *a = zeroed(N * WIDE, sizeof *a);
  for (int k = 0; k < N * WIDE; k++)
    a[k] = (unsigned)k;
  static const int pivots[] = {0, 1, 57, N - 2, N - 1};
  for (int k = 0; k < 10; k++) {
    mix(opaque(N - 1), opaque(k < 5 ? 300 : WIDE), pivots[k % 5], a);
    digest("mixed", a, N * WIDE * sizeof *a);
  }
  return 0;
}
