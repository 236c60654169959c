// A generated update of 160 fields in each record, whose length is known only at run time.
#include "corpus.h"

#define ONE(k) state[i * length + (k)] += rate[i * length + (k) * 7 % 160];
#define TEN(k)                                                                                     \
  ONE(k)                                                                                           \
  ONE(k + 1) ONE(k + 2) ONE(k + 3) ONE(k + 4) ONE(k + 5) ONE(k + 6) ONE(k + 7) ONE(k + 8) ONE(k + 9)

KERNEL void advance(double *state, const double *rate, int n, int length) {
  for (int i = 0; i < n; i++) { // expect: doall
    TEN(0)
    TEN(10)
    TEN(20)
    TEN(30)
    TEN(40)
    TEN(50) TEN(60) TEN(70) TEN(80) TEN(90) TEN(100) TEN(110) TEN(120) TEN(130) TEN(140) TEN(150)
  }
}

int main(void) {
  int n = (int)opaque(1000), length = (int)opaque(160);
  double *state = random_doubles(n * length), *rate = random_doubles(n * length);
  advance(state, rate, n, length);
  digest("state", state, n * length * sizeof *state);
  return 0;
}
