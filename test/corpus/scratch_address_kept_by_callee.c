// A callee keeps the address of the scratch array, so what the last iteration left there is seen
// after the loop, although this function never reads it again.
#include "corpus.h"
#include <math.h>

enum { m = 400 };

struct result {
  double score;
  const double *detail;
};

KERNEL static void record(struct result *result, double score, const double *detail) {
  *result = (struct result){score, detail};
}

KERNEL void evaluate(struct result *restrict results, const double *restrict a, long n) {
  double *terms = malloc(m * sizeof *terms);
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < m; j++)
      terms[j] = sin(a[i] + j);
    double score = 0;
    for (long j = 0; j < m; j++)
      score += terms[m - 1 - j] * j;
    record(&results[i], score, terms);
  }
}

int main(void) {
  long n = opaque(2000);
  struct result *results = zeroed(n, sizeof *results);
  evaluate(results, random_doubles(n), n);
  digest("last terms", results[n - 1].detail, m * sizeof(double));
  free((void *)results[n - 1].detail);
  return 0;
}
