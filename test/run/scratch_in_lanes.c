// Each vector lane gets its own scratch arrays, and the lanes take turns at a histogram.
// RUN: %compare %s -O2
// RUN: %compare %s -O3 -march=native
#include "corpus.h"

enum { ROOM = 40000 };

// The caller's arrays, whose last contents stay visible. Long lines leave the lanes no room.
KERNEL void solve_lines(long lines, long n, const double *a, double *x, double *upper,
                        double *rest) {
  for (long s = 0; s < lines; s++) { // expect: interchanged, privatized
    upper[0] = 1 / (4 + a[s * n]);
    rest[0] = a[s];
    for (long i = 1; i < n; i++) {
      upper[i] = 1 / (4 + a[s * n + i] - upper[i - 1]);
      rest[i] = (a[i] + rest[i - 1]) * upper[i];
    }
    double sum = 0;
    for (long i = n - 1; i >= 0; i--)
      sum = rest[i] - upper[i] * sum;
    x[s] = sum;
  }
}

// LLVM makes calls of memset and memcpy here.
KERNEL void fold_rows(int rows, int n, const float *a, float *out) {
  for (int s = 0; s < rows; s++) { // expect: interchanged
    float row[40], sums[41];
    memset(sums, 0, sizeof sums);
    memcpy(row, a + (long)s * n, n * sizeof *row);
    for (int pass = 0; pass < n; pass++)
      for (int k = 0; k < n; k++)
        sums[k + 1] = (sums[k + 1] + row[k]) / (2 + sums[k]);
    memcpy(out + (long)s * n, sums + 1, n * sizeof *out);
  }
}

// Lanes differ in their subscripts, and in how long they go on.
KERNEL void wander(int count, int steps, const double *a, double *out) {
  for (int s = 0; s < count; s++) { // expect: interchanged
    double seen[8], x = a[s];
    for (int k = 0; k < 8; k++)
      seen[k] = k + x;
    seen[(int)(x * 8) & 7] = 2;
    for (int k = 0; k < steps + (s & 3); k++)
      x = 1 / (2 + 1 / (3 + 1 / (4 + 1 / (x + seen[k & 7]))));
    out[s] = x + seen[s & 7];
  }
}

// Most lanes of a strip meet in one bin.
KERNEL void tally(int count, int steps, const double *a, long *bins, int *least) {
  for (int s = 0; s < count; s++) { // expect: reduction, interchanged
    double x = a[s];
    for (int k = 0; k < steps; k++)
      x = 3.7 * x * (1 - x);
    if (x > 0.4)
      bins[(int)(x * 4) & 3] += s;
    least[s & 1] = least[s & 1] < (int)(x * 1e6) ? least[s & 1] : (int)(x * 1e6);
  }
}

// The passes depend on each other through an array that the model leaves out.
KERNEL void smooth(int count, int n, const double *a, double *out) {
  for (int s = 0; s < count; s++) { // expect: doall
    double row[n];
    for (int k = 0; k < n; k++)
      row[k] = a[s];
    for (int pass = 0; pass < 64; pass++)
      for (int k = 1; k < n; k++)
        row[k] = row[k - 1] / (row[k] * row[k] + 2) + 1;
    out[s] = row[s % n];
  }
}

int main(void) {
  static const int counts[] = {1, 7, 16, 33, 130, 997};
  static double x[ROOM], upper[ROOM], rest[ROOM];
  static float narrow[ROOM], out[ROOM];
  double *a = random_doubles(5L * ROOM);
  long bins[4] = {0};
  int least[2] = {1 << 30, 1 << 30};
  for (int i = 0; i < ROOM; i++)
    narrow[i] = (float)a[i];
#pragma clang loop distribute(disable)
  for (int trial = 0; trial < 24; trial++) {
    int count = counts[trial % 6], n = 1 + (int)random_below(40);
    solve_lines(count, count == 33 && trial > 12 ? 4096 + trial / 18 : n, a, x, upper, rest);
    digest("lines", x, sizeof x);
    digest("scratch", rest, sizeof rest);
    fold_rows(count, n, narrow, out);
    digest("rows", out, sizeof out);
    wander(count, n, a, x);
    digest("wandered", x, sizeof x);
    smooth(count, n, a, x);
    digest("smoothed", x, sizeof x);
    tally(count * 9, n, a, bins, least);
    printf("%ld %ld %ld %d %d\n", bins[1], bins[2], bins[3], least[0], least[1]);
  }
}
