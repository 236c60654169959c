// The second loop's guard must not use the size that the first one reloads, since it may be bypassed.
// RUN: %clang -O3 -march=native -fverify-intermediate-code -c %s -o %t.o
// RUN: %compare %s
#include "corpus.h"
#include <math.h>

unsigned rows, words, steps;
int *counts;
float *rarity, *scores;

KERNEL void weigh(void) {
  for (unsigned t = 0; t < steps; t++) { // expect: doall
    for (unsigned w = 0; w < words; w++) {
      int found = 0;
      for (unsigned d = 0; d < rows; d++)
        found += counts[d * words + w] > 20 + 2 * (int)t;
      rarity[w] = logf((1.0f + rows) / (1.0f + found));
    }
    for (unsigned d = 0; d < rows; d++) {
      float sum = 0;
      int most = 1;
      for (unsigned w = 0; w < words; w++) {
        sum += counts[d * words + w] * rarity[w];
        if (counts[d * words + w] > most)
          most = counts[d * words + w];
      }
      scores[d * steps + t] = sum / most;
    }
  }
}

int main(void) {
  rows = words = (unsigned)opaque(90);
  steps = (unsigned)opaque(3);
  counts = zeroed(rows * words, sizeof *counts);
  rarity = zeroed(words, sizeof *rarity);
  scores = zeroed(rows * steps, sizeof *scores);
  for (unsigned k = 0; k < rows * words; k++)
    counts[k] = (int)random_below(100);
  weigh();
  digest("scores", scores, rows * steps * sizeof *scores);
}
