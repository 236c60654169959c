// The arithmetic around calls of libm goes into vector lanes, and each lane makes its own calls. errno
// ends as the last call in the order of the source has left it, and idle lanes raise no flag.
// RUN: %compare %s -O2
// RUN: %compare %s -O3 -march=native
#include "corpus.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>

enum { N = 203, TERMS = 5 };

KERNEL static double weigh(double x) { return exp(x) / (1 + x * x); }

KERNEL void chain(int n, const double *a, const double *b, double *out) {
  for (int i = 0; i < n; i++) { // expect: vectorized
    double d = log(a[i]) / sqrt(b[i]) + 1 / b[i];
    out[i] = weigh(a[i] / (3 + b[i] * b[i])) / (2 + d * d) + sqrt(b[i] + 1) / (5 + b[i]);
  }
}

KERNEL void some(int n, const double *a, const double *b, double *out) {
  for (int i = 0; i < n; i++) { // expect: vectorized
    double x = sqrt(b[i]) / (3 + b[i]) + 1 / (7 + b[i]) + 2 / (9 + b[i]) + 3 / (11 + b[i]);
    if (a[i] != 0)
      x += pow(a[i], 2.5) / (1 + x) / (2 + x) / (3 + x);
    out[i] = x / (4 + x) / (5 + x);
  }
}

KERNEL void series(int n, const double *a, const double *b, double *out) {
  for (int i = 0; i < n; i++) { // expect: interchanged
    double sum = 0;
    for (int k = 0; k < n / 40; k++)
      sum += sqrt(b[i] + k) * log(a[n - 1 - k]);
    out[i] = sum;
  }
}

int main(void) {
  static const double odd[] = {0, -2, 1e300};
  void (*const kernels[])(int, const double *, const double *, double *) = {chain, some, series};
  double a[N], b[N], out[N];
  for (int trial = 0; trial < 150; trial++) {
    for (int i = 0; i < N; i++) {
      a[i] = 1 + random_unit();
      b[i] = 1 + random_unit();
    }
    for (int k = 0; k < trial % 4; k++) {
      long at = trial % 5 ? 2 * k + random_below(12) : N - 1 - random_below(TERMS);
      a[at] = odd[random_below(3)];
      b[random_below(12)] = random_below(2) ? -0.5 : 2;
    }
    feclearexcept(FE_ALL_EXCEPT);
    errno = EINTR;
    kernels[trial % 3](opaque(N), a, b, out);
    printf("errno %d, flags %x, ", errno, fetestexcept(FE_ALL_EXCEPT));
    for (int i = 0; i < N; i++)
      out[i] = isnan(out[i]) ? -1 : out[i];
    digest("out", out, sizeof out);
  }
}
