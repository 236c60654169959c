// The chosen doubles are narrowed into the front of their own allocation. Each is read before a
// float takes its place, which is an anti dependence between accesses of different types.
#include "corpus.h"
#include <math.h>

KERNEL void narrow(float *out, const double *in, const long *chosen, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    out[i] = (float)exp(in[chosen[i]]);
}

int main(void) {
  long size = opaque(1000000), n = 0;
  double *values = random_doubles(size);
  long *chosen = zeroed(size, sizeof *chosen);
  for (long i = 0; i < size; i++)
    if (random_below(8))
      chosen[n++] = i;
  float *apart = zeroed(n, sizeof *apart);
  narrow(apart, values, chosen, n);
  digest("apart", apart, n * sizeof *apart);
  free(apart);
  narrow((float *)values, values, chosen, n);
  digest("narrowed", values, n * sizeof(float));
  return 0;
}
