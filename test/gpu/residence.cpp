// Data stay on the device through a time loop, and the host still sees and changes them.
// RUN: %offload %s | FileCheck %s -check-prefixes=CHECK%if cuda-toolkit %{,PTX%}
// CHECK: simulator: {{.*}} in relax{{.*}} on gpu
// An array has 160 kB, and relax runs 165 times.
// PTX: driver: fake cuda: {{.*}} launches, {{[1-6].{6} }}bytes up
#include "corpus.h"
#include <utility>

enum { N = 20000 };

KERNEL void relax(const double *from, double *to, int n) {
  for (int i = 1; i < n - 1; i++) // gpu:
    to[i] = (from[i - 1] + from[i] + from[i + 1]) / 3;
}

KERNEL void swaps(double *a, double *b, int n, int steps) {
  for (int t = 0; t < steps; t++) {
    relax(a, b, n);
    std::swap(a, b);
    if (t % 16 == 7)
      a[n / 2] = b[n / 3] + t;
    if (t == 40)
      printf("%a\n", a[17]);
  }
}

KERNEL void copies(double *a, double *b, int n, int steps) {
  for (int t = 0; t < steps; t++) {
    memset(b, 0, n * sizeof *b);
    relax(a, b, n);
    memcpy(a, b, n * sizeof *a);
  }
}

KERNEL double total(const double *a, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}

KERNEL double reads(double *a, double *b, int n, int steps) {
  double all = 0;
  for (int t = 0; t < steps; t++) {
    relax(a, b, n);
    all += total(b, n);
    relax(b, a, n);
  }
  return all;
}

KERNEL void through_local(double *a, int n) {
  double local[N];
  local[0] = local[n - 1] = 0;
  relax(a, local, n);
  relax(local, a, n);
}

// It uses the same stack.
KERNEL double other_local(const double *a, int n) {
  volatile double local[N];
  for (int i = 0; i < n; i++)
    local[i] = i;
  return a[5] + local[n / 2];
}

KERNEL void throws(double *a, double *b, int n, int last) {
  for (int t = 0;; t++) {
    relax(a, b, n);
    relax(b, a, n);
    if (t == last)
      throw 1;
  }
}

int main() {
  int n = (int)opaque(N);
  double *a = random_doubles(N), *b = random_doubles(N), sum = 0;
  swaps(a, b, n, (int)opaque(64));
  copies(a, b, n, (int)opaque(45));
  printf("%a\n", reads(a, b, n, (int)opaque(10)));
  for (long t = opaque(3); t; t--) {
    through_local(a, n);
    sum += other_local(a, n);
  }
  try {
    throws(a, b, n, (int)opaque(14));
  } catch (int) {
    printf("%a %a\n", sum, a[9]);
  }
  digest("a", a, N * sizeof *a);
  digest("b", b, N * sizeof *b);
}
