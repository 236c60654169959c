// Whether a * b + c is rounded once follows from the target of the function that it is written in,
// and not from that of the loop that calls it.
// flags: -mno-fma
#include "corpus.h"

__attribute__((target("fma"))) static double series(double x) {
  double sum = 0.1;
  for (int k = 0; k < 24; k++)
    sum = sum * x + 1.0 / (k + 3);
  return sum;
}

KERNEL long find(const double *a, long n, double wanted) {
  for (long i = 0; i < n; i++)
    if (series(a[i]) == wanted)
      return i;
  return -1;
}

int main(void) {
  long n = opaque(300000);
  double *a = random_doubles(n);
  puts("positions");
  for (int round = 1; round <= 12 && __builtin_cpu_supports("fma"); round++)
    printf("%ld\n", find(a, n, series(a[n - round])));
  return 0;
}
