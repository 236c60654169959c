// The status flags, errno and the rounding mode are as without a GPU, which has none of them.
// RUN: %offload %s
// RUN: %offload %s -O3 -march=native
#include "corpus.h"
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <math.h>

enum { N = 20000 };
static double a[N], b[N], c[N];
static float narrow[N];

KERNEL void whole_numbers(long n) {
  for (long i = 0; i < n; i++) // gpu:
    c[i] = (a[i] * b[i] + (double)i) / 4 + sqrt(a[i] * a[i]);
}

KERNEL void one_inexact(long n) {
  for (long i = 0; i < n; i++) // gpu:
    c[i] = a[i] * b[i] + 1;
}

KERNEL void overflows(long n) {
  for (long i = 0; i < n; i++) // cpu: infinity or a NaN
    c[i] = 1 / (a[i] * b[i] + 1);
}

KERNEL void negative_root(long n) {
  for (long i = 0; i < n; i++) // cpu: infinity or a NaN
    c[i] = (sqrt(a[i]), b[i]);
}

KERNEL void divides_by_zero(long n) {
  for (long i = 0; i < n; i++) // cpu: infinity or a NaN
    c[i] = fmin(b[i] / a[i], 5);
}

KERNEL void underflows(long n) {
  for (long i = 0; i < n; i++) // cpu: 1 on gpu; 0 parallel; 1 on cpu (it may underflow)
    c[i] = a[i] * b[i];
}

KERNEL void narrows(long n) {
  for (long i = 0; i < n; i++) // cpu: it may underflow
    narrow[i] = (float)a[i];
}

KERNEL void adds_subnormals(long n) {
  for (long i = 0; i < n; i++) // gpu:
    c[i] = a[i] + b[i];
}

KERNEL void rounds_upward(long n) {
  for (long i = 0; i < n; i++) // cpu: modes are not the default
    c[i] = a[i] / (b[i] + 7);
}

static double chosen(double x, double y) { return y > 0 ? x * y : 0; }

KERNEL void skips_product(long n) {
  for (long i = 0; i < n; i++) // cpu: it may be inexact
    c[i] = chosen(a[i], b[i]);
}

KERNEL void negates(long n) {
  for (long i = 0; i < n; i++) // cpu: infinity or a NaN
    c[i] = -a[i];
}

// One element of each operand is special.
static void try(const char *name, void (*kernel)(long), int raised, double x, double y) {
  for (int i = 0; i < N; i++) {
    ((volatile double *)a)[i] = 1 + i % 5;
    b[i] = i % 3;
  }
  a[N - 77] = x;
  b[N - 77] = y;
  errno = 0;
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(raised);
  kernel(opaque(N));
  printf("%s: flags %x, errno %d, ", name, fetestexcept(FE_ALL_EXCEPT), errno);
  digest("c", c, sizeof c);
}

int main(void) {
  try("exact", whole_numbers, 0, 3, 4);
  try("inexact", one_inexact, 0, 1, 0x1p-60);
  try("skipped", skips_product, 0, 0.1, -0.3);
  try("sign of a NaN", negates, FE_INEXACT, NAN, 0);
  try("overflow", overflows, FE_INEXACT, DBL_MAX, 4);
  try("invalid", negative_root, FE_INEXACT, -1, 0);
  try("division by zero", divides_by_zero, FE_INEXACT, 0, 1);
  try("underflow", underflows, FE_INEXACT, 1e-160, 1e-160);
  try("underflow again", underflows, FE_INEXACT | FE_UNDERFLOW, 1e-160, 1e-160);
  try("narrowing", narrows, FE_INEXACT, 1e-42, 0);
  digest("narrow", narrow, sizeof narrow);
  try("subnormal", adds_subnormals, FE_INEXACT, 3e-320, 4e-321);
  fesetround(FE_UPWARD);
  try("upward", rounds_upward, FE_INEXACT, 1, 1);
}
