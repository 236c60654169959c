// The subscript is linear in i, through steps that each use both values of the step before.
#include "corpus.h"

KERNEL void sample(long *out, const long *table, const long *pick, long n, long k) {
  for (long i = 0; i < n; i++) { // expect: doall
    long a = i, b = i * k;
    for (int step = 0; step < 24; step++) {
      a += b * k;
      b += a;
    }
    out[i] = table[b] + table[pick[i]];
  }
}

int main(void) {
  long n = opaque(10000);
  long *out = zeroed(n, sizeof *out), *table = zeroed(24 * n, sizeof *table);
  long *pick = zeroed(n, sizeof *pick);
  for (long i = 0; i < 24 * n; i++)
    table[i] = random_below(1000), pick[i % n] = random_below(n);
  sample(out, table, pick, n, opaque(0));
  digest("out", out, n * sizeof *out);
  return 0;
}
