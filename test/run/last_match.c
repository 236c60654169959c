// The last value for which a test holds: in the first chunk, the last one, or none.
// RUN: %compare %s
#include "corpus.h"

KERNEL int place(const int *v, int n, int x) {
  int last = -1;
  for (int k = 0; k < n; k++) // expect: parallelized
    if (v[k] == x)
      last = k;
  return last;
}

KERNEL long scaled(const int *v, long n, int x, long last) {
  for (long k = n - 1; k >= 0; k -= 3) // expect: parallelized
    last = v[k] != x ? last : 5 * k - 7;
  return last;
}

KERNEL const int *address(const int *v, const int *end, int x) {
  const int *last = end;
  for (; v != end; v++) // expect: parallelized
    if (*v == x)
      last = v;
  return last;
}

int main(void) {
  enum { N = 100003 };
  int *v = zeroed(N, sizeof *v);
  v[0] = 1;
  v[N - 1] = 2;
  v[777] = v[50001] = v[50004] = 3;
  for (int x = 0; x < 5; x++)
    printf("%d %ld %ld\n", place(v, opaque(N), x), scaled(v, opaque(N), x, -99),
           address(v, v + opaque(N), x) - v);
  free(v);
}
