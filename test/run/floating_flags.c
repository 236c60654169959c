// Generated code raises no flag that the original does not, and does not run once traps are on.
// RUN: %compare %s
// RUN: %clang -O3 -march=native -g %force %s -lm -o %t
// RUN: env LOOPDEP_STATS=1 OMP_NUM_THREADS=3 %t 2>&1 | FileCheck %s
// CHECK: in ratios (doall): 2 calls{{.*}}1 traps enabled
// flags: -fno-math-errno
#define _GNU_SOURCE 1
#include "corpus.h"
#include <fenv.h>
#include <math.h>

enum { BAD = FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO };

KERNEL void ratios(double *out, const double *top, const double *bottom, const int *at, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    out[i] = bottom[at[i]] != 0 ? top[i] / bottom[at[i]] : 0;
}

KERNEL void halvings(int *steps, const double *from, long n) {
  for (long i = 0; i < n; i++) { // expect: doall
    int count = 0;
    for (double x = from[i]; x > 1e-3; count++)
      x = sqrt(x - 1e-3) * x * 0.7;
    steps[i] = count;
  }
}

// The divisions get a stage of their own, and two floats do not fill a register.
KERNEL double series(double x, long n) {
  double sum = 0;
  for (long k = 0; k < n; k++) // expect: doacross
    sum = sum * x + 1.0f / (float)(k + 3);
  return sum;
}

// In its stage, nothing else keeps the product under its condition, or in the loop.
KERNEL void capped(unsigned char *out, const unsigned char *scale, const unsigned char *in,
                   long n) {
  for (long k = 1; k < n; k++) { // expect: doacross
    float x = scale[0] - 2;
    unsigned least = (unsigned)(x * x < 4 ? x * 2e38f * 1e-38f + 4 : 1.0f / (1 + in[k]));
    out[k] = (unsigned char)(out[k - 1] * out[k - 1] + least + 1000 / (1 + in[k]));
  }
}

int main(void) {
  long n = opaque(50000);
  double *top = random_doubles(n), *bottom = random_doubles(n), *out = zeroed(n, sizeof *out);
  int *at = zeroed(n, sizeof *at), *steps = zeroed(n, sizeof *steps);
  for (long i = 0; i < n; i++) {
    at[i] = (int)random_below(n);
    bottom[i] = i % 5 ? bottom[i] + 1 : 0;
  }
  for (int traps = 0; traps < 2; traps++) {
    feclearexcept(FE_ALL_EXCEPT);
    if (traps)
      feenableexcept(BAD);
    ratios(out, top, bottom, at, n);
    halvings(steps, top, n);
    printf("%a\n", series(top[0], n));
    capped((unsigned char *)steps, (unsigned char[]){(unsigned char)opaque(9)}, (unsigned char *)at,
           n);
    printf("flags %#x\n", fetestexcept(BAD));
    digest("ratios", out, n * sizeof *out);
    digest("steps", steps, n * sizeof *steps);
  }
  free(top), free(bottom), free(out), free(at), free(steps);
}
