// A strict sum whose updates are logged, with a second update that a condition leads to.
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
      sum += x[i * m + k];
    sum += x[i] / 3;
    if (x[i] > 0.5) {
      *found = i;
      for (int k = 0; k < m; k++)
        row += x[i * m + k] * x[k];
      sum += row;
    }
  }
  *total = sum;
}

int main(void) {
  enum { N = 500, M = 40 };
  double sum = 1;
  twice((int)opaque(N), (int)opaque(M), random_doubles(N * M), random_doubles(M), &sum);
  printf("%a\n", sum);
  int found = -1;
  flagged((int)opaque(N), (int)opaque(M), random_doubles(N * M), &sum, &found);
  printf("%a %d\n", sum, found);
}
