// Floating-point reductions on inexact data give the same bits on any number of threads: forced or
// not, while the loop is being measured, and from call to call.
// RUN: %clang -O2 -ffast-math %s -o %t -Rpass=loopdep 2>&1 | FileCheck %s
// RUN: %clang -O2 -ffast-math %force %s -o %t.forced
// RUN: env OMP_NUM_THREADS=1 %t > %t.expected
// RUN: for n in 1 2 3 7; do for p in %t %t.forced; do \
// RUN:   OMP_NUM_THREADS=$n $p | diff %t.expected - || exit 1; done; done
// RUN: sort -u %t.expected | count 1
// RUN: grep ' close$' %t.expected
#include "corpus.h"
#include <math.h>

typedef struct {
  double sum, product, low, high;
} summary;

KERNEL summary summarize(const double *a, int n) {
  double sum = 0, product = 1, low = a[0], high = a[0];
  // CHECK: regrouped.c:[[@LINE+1]]:3: remark: parallelized: reduction
  for (int i = 0; i < n; i++) {
    sum += a[i] / 3;
    product *= 1 + (a[i] - 0.5) / 1000;
    low = a[i] < low ? a[i] : low;
    high = fmax(high, a[i]);
  }
  return (summary){sum, product, low, high};
}

int main(void) {
  int n = (int)opaque(1000003);
  double *a = random_doubles(n);
  volatile double sum = 0, product = 1, low = 1, high = 0;
  for (int i = 0; i < n; i++) {
    sum += a[i] / 3, product *= 1 + (a[i] - 0.5) / 1000;
    low = fmin(low, a[i]), high = fmax(high, a[i]);
  }
  for (int call = 0; call < 40; call++) {
    summary s = summarize(a, n);
    int close = fabs(s.sum / sum - 1) < 1e-9 && fabs(s.product / product - 1) < 1e-9 &&
                s.low == low && s.high == high;
    printf("%a %a %a %a %s\n", s.sum, s.product, s.low, s.high, close ? "close" : "wrong");
  }
  free(a);
}
