// The pragma promises what vectors need: no two of any few consecutive iterations meet. It says
// nothing about iterations that are far apart, or about what a call does.
#include "corpus.h"
#include <math.h>

KERNEL void relax(double *cells, const int *where, const double *load, long n) {
#pragma clang loop vectorize(assume_safety) vectorize_width(4) interleave_count(1)
  for (long i = 0; i < n; i++)
    cells[where[i]] = sqrt(cells[where[i]] + load[i]) + cells[where[i]];
}

KERNEL void draw(int *out, long n) {
#pragma clang loop vectorize(assume_safety)
  for (long i = 0; i < n; i++)
    out[i] = rand() % 100;
}

int main(void) {
  long n = opaque(400000);
  double *cells = zeroed(1024, sizeof *cells), *load = random_doubles(n);
  int *where = zeroed(n, sizeof *where);
  for (long i = 0; i < n; i++)
    where[i] = (int)(i * 7 % 1024);
  relax(cells, where, load, n);
  digest("cells", cells, 1024 * sizeof *cells);
  draw(where, n);
  digest("draws", where, n * sizeof *where);
  return 0;
}
