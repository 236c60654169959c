// Runs each kernel. The doubles are small whole numbers, so that regrouping changes nothing.
#include "corpus.h"
#include "kernels.h"

enum { SIDE = 70, N = SIDE * SIDE };

static double a[N], b[N], c[N];
static long start[N];
static int at[N];
static unsigned v[N];

int main(void) {
  for (int i = 0; i < N; i++) {
    a[i] = (double)random_below(100);
    at[i] = i * 11 % N;
    v[i] = (unsigned)i;
  }
  scale(b, a, N);
  scale(a + 1, a, 9);
  multiply(c, a, b, SIDE);
  digest("c", c, sizeof c);
  printf("total %ld\n", total(at, N));
  offsets(start, at, N);
  digest("start", start, sizeof start);
  chains(v, N);
  scatter(v, at, N);
  at[N - 1] = at[0];
  scatter(v, at, N);
  digest("v", v, sizeof v);
  return 0;
}
