// The copy of a loop must not keep a request for vectors that its own checks make impossible:
// clang warns about that, and a build that was clean fails.
// flags: -Werror -fopenmp-simd
#include "corpus.h"

KERNEL void gather(int *out, const int *table, const int *index, int n) {
#pragma omp simd // expect: doall
  for (int i = 0; i < n; i++)
    out[i] = table[index[i]];
}

int main(void) {
  int n = (int)opaque(100000);
  int *out = zeroed(n, sizeof *out), *table = zeroed(n, sizeof *table);
  int *index = zeroed(n, sizeof *index);
  for (int i = 0; i < n; i++)
    table[i] = i, index[i] = (int)random_below(n);
  gather(out, table, index, n);
  digest("gathered", out, n * sizeof *out);
  return 0;
}
