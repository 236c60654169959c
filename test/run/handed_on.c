// What one iteration hands to the next must be complete by then: a variable that takes another's
// value, a block that is filled after its address is known, and a table that is freed at the end.
// RUN: %compare %s
#include "corpus.h"

enum { N = 1200, WORDS = 8 };

static inline __attribute__((always_inline)) uint64_t stir(uint64_t x) {
  for (uint64_t round = 0; round < 10 + (x & 7); round++)
    for (uint64_t y = (x = x * 6364136223846793005U + 1) >> 40 | 1; y != 1; x++)
      y = y & 1 ? 3 * y + 1 : y / 2;
  return x >> 8;
}

KERNEL uint64_t two_variables(int n, uint64_t *out) {
  uint64_t a = 1, b = 2;
  for (int i = 0; i < n; i++) {
    out[i] = stir(a + (uint64_t)i);
    if (out[i] % 500 == 0)
      printf("%d\n", i);
    a = b;
    b = (b * b >> 3) + out[i];
  }
  return a ^ b;
}

static uint64_t *latest[4], *blocks[N];

KERNEL void filled_late(int n) {
  for (int i = 0; i < n; i++) {
    uint64_t *block = calloc(WORDS, sizeof *block), *before = latest[i * i % 7 & 3];
    blocks[i] = latest[i * i % 7 & 3] = block;
    uint64_t x = stir((uint64_t)i);
    x = stir(x + before[x % WORDS]);
    for (uint64_t k = 0; k < WORDS; k++)
      block[k] = x + k;
  }
}

KERNEL void freed_last(int n, double *table, void **garbage, uint64_t *out) {
  for (int i = 0; i < n; i++) { // expect itself: logs, heap
    out[i] = stir((uint64_t)i);
    table[out[i] & 1023] += (double)out[i];
    free(garbage[i]);
  }
}

int main(void) {
  int n = (int)opaque(N);
  static uint64_t out[N], first[WORDS];
  printf("%llu\n", (unsigned long long)two_variables(n, out));
  latest[0] = latest[1] = latest[2] = latest[3] = first;
  filled_late(n);
  digest("last", blocks[N - 1], sizeof first);
  free(blocks[N - 1]);
  double *table = calloc(1 << 20, sizeof *table);
  blocks[N - 1] = (uint64_t *)table;
  freed_last(n, table, (void **)blocks, out);
  digest("out", out, sizeof out);
  return 0;
}
