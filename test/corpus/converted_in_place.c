// A store gives allocated memory a new type, so samples may be converted where they lie. Each is
// read once, as an int, before it becomes a float; reading it again later gives the float's bits.
#include "corpus.h"
#include <math.h>

KERNEL void differences(float *out, const int *in, long n) {
  int previous = 0;
  for (long i = 0; i < n; i++) {
    int sample = in[i];
    out[i] = cbrtf((float)(sample - previous));
    previous = sample;
  }
}

int main(void) {
  long n = opaque(1000000);
  int *samples = zeroed(n, sizeof *samples);
  for (long i = 0; i < n; i++)
    samples[i] = (int)random_below(1000);
  differences((float *)samples, samples, n);
  digest("differences", samples, n * sizeof *samples);
  return 0;
}
