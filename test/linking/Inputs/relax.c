#include <math.h>
#include <stdlib.h>

double relax(long n) {
  double *a = calloc(n, sizeof *a);
  for (long i = 0; i < n; i++)
    a[i] = cos(a[i] + (double)i);
  double picked = a[n / 2];
  free(a);
  return picked;
}
