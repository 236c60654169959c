// Ordinary C whose IR looks irregular.
// RUN: %compare %s
#include "corpus.h"
#include <complex.h>
#include <math.h>

// The switch covers every value, so its default is unreachable.
KERNEL void exhaustive_switch(double *a, const unsigned *kind, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    switch (kind[i] & 3) {
    case 0:
      a[i] = sqrt(a[i]);
      break;
    case 1:
      a[i] /= 3;
      break;
    case 2:
      a[i] = exp(-a[i]);
      break;
    case 3:
      a[i] += 7;
      break;
    }
}

KERNEL void round_magnitudes(long *out, const double *a, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = lround(100 * cabs(a[i] + I));
}

KERNEL void unsigned_interior(double *out, const double *a, unsigned n) {
  for (unsigned i = 1; i < n - 1; i++) // expect: doall
    out[i] = (a[i - 1] + a[i + 1]) / 3;
}

int main(void) {
  int n = (int)opaque(20011);
  double *a = random_doubles(n), *b = random_doubles(n);
  unsigned *kind = zeroed(n, sizeof *kind);
  long *rounded = zeroed(n, sizeof *rounded);
  for (int i = 0; i < n; i++)
    kind[i] = (unsigned)random_below(100);
  exhaustive_switch(a, kind, n);
  round_magnitudes(rounded, a, n);
  unsigned_interior(b, a, n);
  digest("rounded", rounded, n * sizeof *rounded);
  digest("interior", b, n * sizeof *b);
}
