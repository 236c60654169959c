// A kernel must not loop for ever on a value that the program never has there.
// RUN: %offload %s
// RUN: %offload %s -ffast-math -DFLUSHES
#include "corpus.h"

enum { N = 20000 };
static unsigned values[2 * N + 2], steps[N];
static int first[N], second[N], seen[2 * N + 2];
static float sizes[N];

// It does not end for 0.
static inline unsigned collatz(unsigned value) {
  unsigned count = 0;
  for (; value != 1; count++)
    value = value & 1 ? 3 * value + 1 : value / 2;
  return count;
}

KERNEL void writes_ahead(unsigned *to, const unsigned *from, int n) {
  for (int i = 0; i < n; i++) { // cpu: stays on the CPU
    steps[i] = collatz(from[i]);
    to[first[i]] = i % 1000 + 1;
  }
}

KERNEL void skips_the_seen(int *restrict is_seen, int n) {
  for (int i = 0; i < n; i++) { // cpu: its course depends on elements that iterations may share
    steps[i] = is_seen[first[i]] ? 0 : collatz(values[i]);
    is_seen[first[i]] = is_seen[second[i]] = 1;
  }
}

KERNEL void shrinks(int n) {
  for (int i = 0; i < n; i++) {
    steps[i] = 0;
    // NOLINTNEXTLINE(bugprone-float-loop-counter)
    for (float size = sizes[i]; size > 0; size *= 0.75F)
      steps[i]++;
  }
}

int main(void) {
  for (int i = 0; i < N; i++)
    first[i] = i + 1, sizes[i] = (float)i;
  values[0] = 1;
  writes_ahead(values, values, (int)opaque(N));
  digest("ahead", steps, sizeof steps);
  for (int i = 0; i < N; i++)
    first[i] = 2 * i, second[i] = 2 * i + 1;
  first[1] = first[0], second[1] = first[2], values[2] = 0;
  skips_the_seen(seen, (int)opaque(N));
  digest("seen", steps, sizeof steps);
#ifdef FLUSHES
  shrinks((int)opaque(N));
  digest("shrunk", steps, sizeof steps);
#endif
}
