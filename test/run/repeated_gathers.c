// Lanes gather a row once for all passes over it, unless it may change in between.
// RUN: %compare %s
// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s
#include "corpus.h"

// CHECK-LABEL: define {{.*}} @nearest.loopdep.{{[0-9]+}}.body(
// CHECK: alloca [{{[0-9]+}} x <{{[0-9]+}} x float>]
KERNEL void nearest(int *label, float **points, const float *centres, unsigned n, unsigned m,
                    unsigned size) {
  for (unsigned p = 0; p < n; p++) { // expect: doall
    float least = 1e30F;
    for (unsigned c = 0; c < m; c++) {
      float sum = 0;
      for (unsigned d = 0; d < size; d++)
        sum += (points[p][d] - centres[c * size + d]) * (points[p][d] - centres[c * size + d]);
      if (sum < least) {
        least = sum;
        label[p] = (int)c;
      }
    }
  }
}

// Each pass is longer than the one before.
// CHECK-LABEL: define {{.*}} @prefixes.loopdep.{{[0-9]+}}.body(
// CHECK: alloca [{{[0-9]+}} x <{{[0-9]+}} x float>]
KERNEL void prefixes(float *best, const float *rows, const float *weights, long n, long size) {
  for (long p = 0; p < n; p++) { // expect: doall
    float most = 0;
    for (long c = 0; c < size; c++) {
      float sum = 0;
      for (long d = 0; d <= c; d++)
        sum += rows[p * size + d] * weights[c + d];
      most = sum > most ? sum : most;
    }
    best[p] = most;
  }
}

// Each pass starts elsewhere.
KERNEL void windows(float *best, const float *rows, const float *weights, long n, long size) {
  for (long p = 0; p < n; p++) { // expect: doall
    float most = 0;
    for (long c = 0; c < size / 2; c++) {
      float sum = 0;
      for (long d = 0; d < size / 2; d++)
        sum += rows[p * size + c + d] * weights[d];
      most = sum > most ? sum : most;
    }
    best[p] = most;
  }
}

// Called with one array for both, each pass changes the row.
KERNEL void feedback(float *to, const float *rows, const float *weights, long n, long size) {
  for (long p = 0; p < n; p++) // expect: doall
    for (long c = 0; c < size; c++) {
      float sum = 0;
      for (long d = 0; d < size; d++)
        sum += rows[p * size + d] * weights[c * size + d];
      to[p * size + c] = sum / (float)size;
    }
}

int main(void) {
  enum { N = 150, LONGEST = 2100, M = 7, SIZE = 40 };
  static float values[N * LONGEST], weights[M * LONGEST], out[N * SIZE], *points[N];
  static int label[N];
  for (int k = 0; k < N * LONGEST; k++)
    values[k] = (float)(k * 37 % 1013) / 1013;
  for (int k = 0; k < M * LONGEST; k++)
    weights[k] = (float)(k * 91 % 509) / 509;
  for (int p = 0; p < N; p++)
    points[p] = values + (long)(p * 7 % N) * LONGEST;
  // The longest rows do not fit into the copy.
  static const unsigned sizes[] = {1, 20, 255, 256, 257, 513, 1025, LONGEST};
  for (int k = 0; k < 8; k++) {
    nearest(label, points, weights, N, opaque(M), sizes[k]);
    digest("nearest", label, sizeof label);
  }
  prefixes(out, values, weights, opaque(N), opaque(600));
  digest("prefixes", out, sizeof out);
  windows(out, values, weights, opaque(N), opaque(SIZE));
  digest("windows", out, sizeof out);
  feedback(out, values, weights, opaque(N), opaque(SIZE));
  digest("apart", out, sizeof out);
  feedback(out, out, weights, opaque(N), opaque(SIZE));
  digest("in place", out, sizeof out);
  return 0;
}
