// The body declares two arrays and picks one of them through a pointer. The choice does not change in the loop.
#include "corpus.h"

KERNEL void pick_table(double *restrict cells, int n, int mode) {
  for (int i = 0; i < n; i++) { // expect: doall
    double rising[8], falling[8];
    for (int k = 0; k < 8; k++)
      rising[k] = cells[i] * k, falling[k] = cells[i] / (k + 1);
    const double *table = mode ? rising : falling;
    cells[i] = table[i & 7];
  }
}

int main(void) {
  int n = opaque(100000);
  double *cells = random_doubles(n);
  for (int mode = 0; mode < 2; mode++) {
    pick_table(cells, n, opaque(mode));
    digest("cells", cells, n * sizeof *cells);
  }
}
