// LLVM takes these operations out of their conditions, and only its code generator or a store keeps
// them from running. They must not run in a copy either, where they would raise a flag.
// RUN: %compare %s
// flags: -fno-math-errno
#include "corpus.h"
#include <fenv.h>
#include <math.h>

enum { N = 50003, TERMS = 10 };

long found;
double last;

#define RECURRENCE(call) out[i] = out[i - 1] * 0.5 + (x > 0 ? (call) : y) + 1 / y

KERNEL void log_in_stage(int n, double *out, const double *a, const double *b) {
  for (int i = 1; i < n; i++) { // expect: doacross
    double x = a[i], y = b[i];
    RECURRENCE(log(x));
  }
}

KERNEL void fmod_in_stage(int n, double *out, const double *a, const double *b) {
  for (int i = 1; i < n; i++) { // expect: doacross
    double x = a[i], y = b[i];
    RECURRENCE(fmod(y, x));
  }
}

KERNEL void pow_in_rows(int n, double *out, const double *a, const double *b) {
  for (int i = 0; i < n; i++) { // expect: doall
    double sum = 0, y = b[i];
    for (int k = 0; k < n / 5000; k++) {
      double x = a[i + 7 * k];
      sum += x > 0 ? pow(x, y) : y;
    }
    out[i] = sum;
  }
}

KERNEL void log_in_cell(int n, double *out, const double *a, const double *b) {
  for (int i = 0; i < n; i++) { // expect: doall, privatized
    double x = a[i];
    if (x > 0)
      last = log(x);
  }
}

static long rounded(double x) { return x > -1e9 && x < 1e9 ? (long)(x * 256) : 7; }

KERNEL void conversion_in_test(int n, double *out, const double *a, const double *b) {
  for (int i = 0; i < n; i++) { // expect: doall, privatized
    double x = a[i] > 0 ? erfc(b[i]) : b[i] * 1e30;
    if (rounded(x) % 2 == 0)
      found = 1;
  }
}

KERNEL void division_in_test(int n, double *out, const double *a, const double *b) {
  for (int i = 1; i < n; i++) { // expect: doacross
    double x = a[i], y = b[i];
    out[i] = out[i - 1] * 0.5 + 1 / y;
    if (x > 0 && y / x > 0.9)
      out[i] += b[i + 1];
  }
}

KERNEL void two_variables(int n, double *out, const double *a, const double *b) {
  for (int i = 0; i < n; i++) { // expect: parallelized
    double x = a[i], y = b[i] - 1;
    out[i] = x > y ? y / x : y;
    found += (long)(out[i] * out[i]) / (i + 1);
  }
}

// With AVX-512, LLVM finds vectors just worthwhile for the copy, and not for the original.
KERNEL void close_call(int n, double *out, const double *a, const double *b) {
  for (int i = 1; i < n; i++) { // expect: doall
    double x = a[i], y = b[i];
    if (x > 0)
      out[i] = fmod(y, x);
  }
}

// Here the source makes the call regardless, and so does LLVM's vector loop.
KERNEL void call_before_test(int n, double *out, const double *a, const double *b) {
  for (int i = 0; i < n; i++) { // expect: doall
    double x = *a++, y = *b++, t = exp(-900 * x);
    out[i] = x > 0 ? t : y;
  }
}

int main(void) {
  void (*const kernels[])(int, double *, const double *, const double *) = {
      log_in_stage,     fmod_in_stage, pow_in_rows, log_in_cell,     conversion_in_test,
      division_in_test, two_variables, close_call,  call_before_test};
  static double a[N + 7 * TERMS], b[N + 1], out[N];
  for (int i = 0; i < N + 7 * TERMS; i++)
    a[i] = i % 5 == 0 ? 0 : i % 5 == 1 ? -2 : 1 + random_unit();
  for (int i = 0; i <= N; i++)
    b[i] = 1.1 + random_unit();
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    found = 0;
    feclearexcept(FE_ALL_EXCEPT);
    kernels[k](opaque(N), out, a, b);
    int flags = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    printf("kernel %u: flags %#x, %ld, %a, ", k, flags, found, last);
    digest("out", out, sizeof out);
  }
}
