// The rounding mode changes after the workers have started, for both floating-point units.
// threads: default
#include "corpus.h"
#include <fenv.h>

enum { SIZE = 1500000 };

KERNEL void divide(double *out, const double *in, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    out[i] = 1 / (3 + in[i]) / (5 + in[i]) / (7 + in[i]);
}

KERNEL void divide_long(double *out, const double *in, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    out[i] = (double)(1 / (3.0L + in[i]) / (5.0L + in[i]));
}

int main(void) {
  double *in = random_doubles(SIZE), *out = random_doubles(SIZE);
  const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
  for (int k = 0; k < 10; k++) {
    fesetround(modes[k / 2]);
    for (int call = 0; call < 4; call++)
      (k % 2 ? divide_long : divide)(out, in, opaque(SIZE));
    fesetround(FE_TONEAREST);
    digest("quotients", out, SIZE * sizeof *out);
  }
  free(in);
  free(out);
}
