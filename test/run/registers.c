// Wide vectors that are live across a parallel loop keep their upper halves.
// RUN: %compare %s
#include "corpus.h"

double a[400000], weights[8], rates[8] = {1, 2, 3, 4, 5, 6, 7, 8};

KERNEL void decay(int steps, int n, double scale) {
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) // expect: doall
      a[i] = a[i] * 0.5 + weights[i & 7];
    for (int j = 0; j < 8; j++)
      weights[j] += rates[j] * scale;
  }
}

int main(void) {
  decay((int)opaque(5), (int)opaque(400000), (double)opaque(3) / 2);
  digest("weights", weights, sizeof weights);
  digest("a", a, sizeof a);
}
