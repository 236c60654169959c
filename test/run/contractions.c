// A sum over two indices, of a factor that lanes would have to gather, is packed in strips.
// RUN: %compare %s
#include "corpus.h"

KERNEL void contract(long p, long q, long m, long n, double to[q][p], const double left[p][m][n],
                     const double right[n][m][q]) {
  for (long i = 0; i < p; i++) // expect: jammed, packed
    for (long j = 0; j < q; j++)
      for (long k = 0; k < m; k++)
        for (long l = 0; l < n; l++)
          to[j][i] += left[i][k][l] * right[l][k][j];
}

int main(void) {
  enum { P = 91, Q = 45, M = 3, LONGEST = 300 };
  double *left = zeroed(P * M * LONGEST, sizeof *left), *to = zeroed(P * Q, sizeof *to),
         *right = zeroed(Q * M * LONGEST, sizeof *right);
  for (int k = 0; k < P * M * LONGEST; k++)
    left[k] = random_unit();
  for (int k = 0; k < Q * M * LONGEST; k++)
    right[k] = random_unit();
  static const int lengths[] = {1, 26, 128, 129, LONGEST};
  for (int k = 0; k < 5; k++) {
    contract(opaque(P), opaque(Q), opaque(M), lengths[k], (void *)to, (void *)left, (void *)right);
    digest("to", to, P * Q * sizeof *to);
  }
  return 0;
}
