// What the last iteration leaves in a scratch array is seen by the next run of the loop.
// RUN: %compare %s
#include "corpus.h"
#include <math.h>

enum { WIDTH = 100 };

KERNEL void rounds(double *restrict out, int n, int count) {
  double terms[WIDTH] = {0};
  for (int round = 0; round < count; round++) {
    double carried = terms[round % WIDTH];
    for (int i = 0; i < n; i++) { // expect: doall, privatized
      for (int j = 0; j < WIDTH; j++)
        terms[j] = sin(out[i] + j + carried);
      out[i] = terms[i % WIDTH] + terms[(i + 7) % WIDTH];
    }
  }
}

int main(void) {
  int n = (int)opaque(2000);
  double *out = random_doubles(n);
  rounds(out, n, (int)opaque(3));
  digest("out", out, n * sizeof *out);
  free(out);
}
