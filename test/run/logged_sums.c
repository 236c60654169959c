// A strict sum whose updates are logged, with a second update that a condition leads to.
// RUN: %compare %s
#include "corpus.h"

KERNEL double twice(int n, int m, const double *x, const double *weights) {
  double sum = 0;
  for (int i = 0; i < n; i++) { // expect: logs
    sum += x[i];
    if (x[i] > 0.3) {
      double row = 0;
      for (int k = 0; k < m; k++)
        row += x[i * m + k] / (1 + weights[k]);
      sum += row;
      for (int k = 0; k < m; k++)
        sum += weights[k] / (1 + row);
    }
  }
  return sum;
}

int main(void) {
  enum { N = 500, M = 40 };
  printf("%a\n", twice((int)opaque(N), (int)opaque(M), random_doubles(N * M), random_doubles(M)));
}
