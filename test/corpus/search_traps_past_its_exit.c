// The search ends at the marker, and never sees the negative numbers after it. With traps enabled,
// a thread that runs ahead into them must not kill the program.
#define _GNU_SOURCE 1
#include "corpus.h"
#include <fenv.h>
#include <math.h>

KERNEL long first_peak(const double *a, long n, double limit) {
  for (long i = 0; i < n; i++) {
    if (a[i] == 0)
      return i;
    if (sin(1 / a[i]) + cos(a[i] * 3) + sqrt(a[i]) > limit)
      return -i;
  }
  return -1;
}

int main(void) {
  long n = opaque(400000);
  double *a = random_doubles(n);
  for (long i = 0; i < n; i++)
    a[i] = i < n / 2 ? a[i] + 0.5 : -1;
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_INVALID);
  for (long round = 0; round < 12; round++) {
    a[n / 2 - 1 - 3001 * round] = 0;
    printf("%ld\n", first_peak(a, n, (double)opaque(10)));
  }
  return 0;
}
