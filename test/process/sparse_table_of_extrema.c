// The neutral element of a maximum is not zero, and still the copies' unused pages stay untouched.
// threads: default
#include "corpus.h"
#include <math.h>
#include <sys/resource.h>

KERNEL void highest(int *best, int bins, long n) {
  for (long i = 0; i < n; i++) { // expect: privatized
    int bin = (int)(bins / 2. + 1000 * cos((double)i)), score = (int)(i * 7919 % 100003) - 50000;
    if (bin >= 0 && bin < bins)
      best[bin] = score > best[bin] ? score : best[bin];
  }
}

int main(void) {
  int bins = (int)opaque(1 << 23), *best = calloc(bins, sizeof *best);
  for (int call = 0; call < 2; call++)
    highest(best, bins, opaque(call ? 1000 : 40000000));
  digest("middle", best + bins / 2 - 1000, 2000 * sizeof *best);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("fits %d\n", usage.ru_maxrss < 30 << 10);
  free(best);
}
