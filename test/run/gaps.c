// Reads that are checked against several arrays at once, and stores with gaps that are undone.
// RUN: %compare %s
#include "corpus.h"

enum { N = 240, M = 101, ALL = N * M };

// Neighbouring iterations write alternate cells of one row.
KERNEL void alternate(size_t n, size_t m, int *level, int *age, const int *at, const int *table) {
  for (size_t i = 0; i < n; i++) // expect: checks
    for (size_t k = i % 2; k < m; k += 2) {
      if (at[i * m + k] % 5)
        age[i * m + k] += table[at[i * m + k]];
      level[(i - i % 2) * m + k] = level[(i - i % 2) * m + k] / 2 + (int)k;
    }
}

KERNEL void coloured(unsigned n, unsigned m, int *level, int *age, const int *table) {
  for (unsigned i = 0; i < n; i++) // expect: checks
    for (unsigned k = i % 2; k < m; k += 2) {
      age[i * m + k] += 3;
      level[i * m + k] = table[level[i * m + k]] % 50;
    }
}

int main(void) {
  static int memory[2 * ALL + 64], at[ALL];
  int *level = memory, *table = memory + ALL, *age = table + 64;
  // Inside the table; into the array before it; into the one after it.
  const int strays[] = {7, -3 * M - 1, 64 + (N - 9) * M + 1};
  for (int s = 0; s < 3; s++) {
    for (int k = 0; k < 2 * ALL + 64; k++)
      memory[k] = (int)random_below(50);
    for (int k = 0; k < ALL; k++)
      at[k] = (int)random_below(64);
    at[N / 3 * M + 4] = strays[s];
    alternate((size_t)opaque(N), (size_t)opaque(M), level, age, at, table);
    digest("alternate", memory, sizeof memory);
    for (int k = 0; k < ALL; k++)
      level[k] %= 50;
    level[N / 3 * M + 4] = strays[s];
    coloured((unsigned)opaque(N), (unsigned)opaque(M), level, age, table);
    digest("coloured", memory, sizeof memory);
  }
}
