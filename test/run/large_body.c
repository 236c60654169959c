// More accesses than can be tested in pairs.
// RUN: %compare %s
#include "corpus.h"

enum { N = 300, SIZE = 200 };

#define ONE(k) to[k] = (to[k] ^ from[SIZE - 1 - (k)]) * 2654435761U + to[(k) * 7 % SIZE];
#define FIVE(k) ONE(k) ONE((k) + 1) ONE((k) + 2) ONE((k) + 3) ONE((k) + 4)
#define FORTY(k)                                                                                   \
  FIVE(k)                                                                                          \
  FIVE((k) + 5)                                                                                    \
  FIVE((k) + 10) FIVE((k) + 15) FIVE((k) + 20) FIVE((k) + 25) FIVE((k) + 30) FIVE((k) + 35)

KERNEL static void stir(unsigned *to,
                        const unsigned *from){FORTY(0) FORTY(40) FORTY(80) FORTY(120) FORTY(160)}

KERNEL void stir_all(long n, long stride, unsigned *to, const unsigned *from) {
  for (long i = 0; i < n; i++) // expect: doall
    stir(to + i * stride, from + i * SIZE);
}

// The records share one element.
KERNEL void stir_chain(long n, unsigned *to, const unsigned *from) {
  for (long i = 0; i < n; i++)
    stir(to + i * (SIZE - 1), from);
}

int main(void) {
  unsigned *to = (unsigned *)random_doubles((size_t)N * SIZE);
  unsigned *from = (unsigned *)random_doubles((size_t)N * SIZE);
  stir_all(opaque(N), opaque(SIZE), to, from);
  stir_all(opaque(N), opaque(SIZE - 1), to, from);
  stir_all(opaque(N), opaque(SIZE), to + SIZE, to);
  stir_chain(opaque(N), to, from);
  digest("to", to, (size_t)N * SIZE * sizeof *to);
  free(to);
  free(from);
}
