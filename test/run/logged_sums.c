// Sums and scatter-adds from inner loops, also under conditions and beside effects.
// RUN: %compare %s
#include "corpus.h"

KERNEL void twice(int n, int m, const double *x, const double *weights, double *sum) {
  for (int i = 0; i < n; i++) { // expect: logs
    unsigned hash = 1;
    for (unsigned digits = (unsigned)(x[i] * 1000); digits; digits >>= 2)
      hash = hash * 3 + (digits & 7);
    *sum += (double)(hash % 97) / 32;
    if (hash % 3) {
      double row = 0;
      for (int k = 0; k < m; k++)
        row += x[i * m + k] * weights[k] / 8;
      *sum += row;
    }
  }
}

KERNEL void flagged(int n, int m, const double *x, double *total, int *found) {
  double sum = 1;
  for (int i = 0; i < n; i++) { // expect: logs
    double row = 0;
    for (int k = 0; k < m; k++)
      row += x[i * m + k] * x[i * m + k];
    sum += row / 3;
    if (x[i] > 0.5) {
      *found = i;
      for (int k = 0; k < m; k++)
        row += x[i * m + k] * x[k];
      sum += row;
    }
  }
  *total = sum;
}

// LLVM keeps totals[group[i]] in a register for the inner loop.
KERNEL void by_group(int n, int m, const double *restrict x, const int *restrict group,
                     double *restrict totals) {
  for (int i = 0; i < n; i++) { // expect itself: logs
    for (unsigned digits = (unsigned)(x[i] * m * 100000); digits; digits = digits * 2 / 3)
      totals[group[i] & 7] += 1.0 / digits / (x[i] + 2) / (digits % 7 + 1);
    if (x[i] < 0.01)
      printf("%d\n", i);
  }
}

KERNEL void counted(int n, int m, const double *x, long *bins, double limit) {
  for (int i = 0; i < n; i++) { // expect itself: reduction, prints in order
    for (int k = 0; k < m; k++)
      bins[(unsigned)(x[i * m + k] * 1000) & 15]++;
    if (x[i] < 0.01)
      printf("%d\n", i);
    if (x[i] * i > limit)
      exit(3);
  }
}

static long bins[16];
static void report(void) { digest("bins", bins, sizeof bins); }

int main(void) {
  enum { N = 500, M = 40 };
  double sum = 1;
  twice((int)opaque(N), (int)opaque(M), random_doubles(N * M), random_doubles(M), &sum);
  printf("%a\n", sum);
  int found = -1;
  flagged((int)opaque(N), (int)opaque(M), random_doubles(N * M), &sum, &found);
  printf("%a %d\n", sum, found);
  static int group[N];
  for (int i = 0; i < N; i++)
    group[i] = (int)random_below(8);
  double *totals = random_doubles(8), *x = random_doubles(N * M);
  by_group((int)opaque(N), (int)opaque(M), x, group, totals);
  digest("totals", totals, 8 * sizeof *totals);
  atexit(report);
  counted((int)opaque(N), (int)opaque(M), x, bins, N);
  counted((int)opaque(N), (int)opaque(M), x, bins, 0.6 * N);
}
