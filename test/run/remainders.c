// An unsigned remainder bounds a subscript, whatever the data, so its reads need no checks.
// RUN: %compare %s
// RUN: %clang -O2 -c -Rpass=loopdep %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not="checks the"
#include "corpus.h"

// CHECK: remainders.c:[[#@LINE+3]]:3: remark: parallelized: doall
KERNEL void embed(unsigned n, unsigned buckets, unsigned width, float *to, const int *keys,
                  const float *table) {
  for (unsigned i = 0; i < n; i++) // expect: doall
    for (unsigned k = 0; k < width; k++)
      to[i * width + k] += table[(unsigned)keys[i] % buckets * width + k];
}

int main(void) {
  enum { N = 5000, BUCKETS = 37, WIDTH = 12 };
  static float cells[(N + BUCKETS) * WIDTH];
  static int keys[N];
  for (int k = 0; k < N; k++)
    keys[k] = (int)random_below(2000) - 1000;
  for (int k = 0; k < (N + BUCKETS) * WIDTH; k++)
    cells[k] = (float)random_unit();
  // The second time, the table's last row is the first that is written.
  for (long overlap = 0; overlap < 2; overlap++) {
    embed(opaque(N), opaque(BUCKETS), opaque(WIDTH), cells + (BUCKETS - overlap) * WIDTH, keys,
          cells);
    digest("cells", cells, sizeof cells);
  }
  return 0;
}
