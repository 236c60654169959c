// The bound is a small graph, but a tree of 2^32 leaves: each step uses the one before it twice.
#include "corpus.h"

static inline uint64_t whole_root(uint64_t x) {
  uint64_t root = x / 2 + 1;
  for (int step = 0; step < 32; step++)
    root = (root + x / root) / 2;
  return root;
}

KERNEL void halve_first_row(double *square, uint64_t cells) {
  uint64_t side = whole_root(cells);
  for (uint64_t i = 0; i < side; i++) // expect: doall
    square[i] *= 0.5;
}

int main(void) {
  long cells = opaque(1000000);
  double *square = random_doubles(cells);
  halve_first_row(square, cells);
  digest("square", square, cells * sizeof *square);
  return 0;
}
