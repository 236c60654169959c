// RUN: %compare %s
// A store through an index overwrites the element that one iteration hands to the next.
#include "corpus.h"

KERNEL void running_maximum(long n, uint64_t *best, uint64_t *out, const int *at) {
  for (long i = 1; i < n; i++) { // expect: doacross
    uint64_t x = (uint64_t)i;
    for (int k = 0; k < n % 50; k++)
      x = (x ^ x >> 7) * 2654435761U;
    best[i] = best[i - 1] > x ? best[i - 1] : x;
    out[at[i]] = x % 1000;
  }
}

int main(void) {
  long n = opaque(1040);
  uint64_t *best = zeroed(2 * n, sizeof *best);
  int *at = zeroed(n, sizeof *at);
  for (long i = 0; i < n; i++)
    at[i] = (int)(i % 97 == 50 ? i : n + i);
  running_maximum(n, best, best, at);
  digest("best", best, 2 * n * sizeof *best);
  free(best);
  free(at);
}
