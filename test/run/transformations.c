// Each transformation has a remark and a switch, and the bits are the same with and without it.
// DEFINE: %{name} =
// DEFINE: %{word} =
// DEFINE: %{build} = %clang -O2 %force %s -o %t -Rpass=loopdep -fno-caret-diagnostics
// DEFINE: %{check} = grep 'transformed: [a-z, ]*%{word}' %t.all && \
// DEFINE:   %{build} -mllvm -loopdep-disable=%{name} 2> %t.remarks && \
// DEFINE:   not grep %{word} %t.remarks && grep parallelized %t.remarks && %t | diff %t.expected -
// RUN: clang -O2 -I%support %s -o %t && %t > %t.expected
// RUN: %{build} 2> %t.all && %t | diff %t.expected -
// REDEFINE: %{name} = tile
// REDEFINE: %{word} = tiled
// RUN: %{check}
// REDEFINE: %{name} = interchange
// REDEFINE: %{word} = interchanged
// RUN: %{check}
// REDEFINE: %{name} = fuse
// REDEFINE: %{word} = fused
// RUN: %{check}
// REDEFINE: %{name} = distribute
// REDEFINE: %{word} = distributed
// RUN: %{check}
// REDEFINE: %{name} = skew
// REDEFINE: %{word} = skewed
// RUN: %{check}
// REDEFINE: %{name} = jam
// REDEFINE: %{word} = jammed
// RUN: %{check}
// REDEFINE: %{name} = pack
// REDEFINE: %{word} = packed
// RUN: %{check}
// RUN: not %{build} -mllvm -loopdep-disable=tiles 2>&1 | grep "Cannot find option named 'tiles'"
#include "corpus.h"

KERNEL void multiply(double *c, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[j * n + k];
      c[i * n + j] = sum;
    }
}

KERNEL void two_passes(double *c, double *b, const double *a, int n) {
  for (int i = 0; i < n; i++)
    b[i] = 2 * a[i] + 1;
  for (int i = 0; i < n; i++)
    c[i] += b[i] * a[i];
}

KERNEL void opposite_walks(double *a, double *b, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      a[i * n + j] += 1;
      b[j * n + i] *= 0.75;
    }
}

KERNEL void relax(double *a, int n, int steps) {
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        a[i * n + j] = (a[i * n + j - n] + a[i * n + j - 1] + a[i * n + j + 1]) / 3;
}

int main(void) {
  int n = (int)opaque(157);
  double *a = random_doubles(n * n), *b = random_doubles(n * n), *c = random_doubles(n * n);
  multiply(c, a, b, n);
  two_passes(c, b, a, n * n);
  opposite_walks(b, c, n);
  relax(c, n, (int)opaque(9));
  digest("b", b, n * n * sizeof *b);
  digest("c", c, n * n * sizeof *c);
}
