// Only a few pages of a 128 MiB table are ever counted into, so the program needs a few MiB. Private
// copies that are cleared and folded whole make all of it resident, and once more for each thread.
#include "corpus.h"
#include <math.h>
#include <sys/resource.h>

KERNEL void tally(int *counts, int bins, long n) {
  for (long i = 0; i < n; i++) { // expect: parallelized
    int bin = (int)(bins / 2 + 1000 * cos((double)i));
    if (bin >= 0 && bin < bins)
      counts[bin]++;
  }
}

int main(void) {
  int bins = (int)opaque(1 << 25);
  int *counts = calloc(bins, sizeof *counts);
  tally(counts, bins, opaque(80000000));
  digest("middle", counts + bins / 2 - 1000, 2000 * sizeof *counts);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  fprintf(stderr, "resident %ld MiB\n", usage.ru_maxrss >> 10);
  printf("fits_into_64_MiB %d\n", usage.ru_maxrss < 64 << 10);
  return 0;
}
