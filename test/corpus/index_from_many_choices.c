// The bin is found a bit at a time. Each choice has the one before it in both of its arms.
#include "corpus.h"

static inline uint64_t whole_root(uint64_t x) {
  uint64_t root = 0;
  for (int bit = 31; bit >= 0; bit--) {
    uint64_t trial = root + (1ULL << bit);
    if (trial * trial <= x)
      root = trial;
  }
  return root;
}

KERNEL void by_distance(int *bins, const uint64_t *squared, long n) {
  for (long i = 0; i < n; i++) // expect: reduction
    bins[whole_root(squared[i])]++;
}

int main(void) {
  long n = opaque(100000);
  uint64_t *squared = zeroed(n, sizeof *squared);
  int *bins = zeroed(1000, sizeof *bins);
  for (long i = 0; i < n; i++)
    squared[i] = random_below(1000000);
  by_distance(bins, squared, n);
  digest("bins", bins, 1000 * sizeof *bins);
  return 0;
}
