// No value beats its record, so the loop stores nothing, and the table may be read-only.
#include "corpus.h"
#include <sys/mman.h>

KERNEL void keep_records(int *best, const unsigned char *key, const int *value, long n) {
  for (long i = 0; i < n; i++) // expect: reduction
    if (value[i] > best[key[i]])
      best[key[i]] = value[i];
}

int main(void) {
  long n = opaque(2000000);
  int *best = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned char *key = zeroed(n, 1);
  int *value = zeroed(n, sizeof *value);
  for (long i = 0; i < n; i++)
    key[i] = (unsigned char)random_bits(), value[i] = (int)random_below(1000);
  keep_records(best, key, value, n);
  mprotect(best, 4096, PROT_READ);
  for (int round = 0; round < 6; round++)
    keep_records(best, key, value, n);
  digest("records", best, 256 * sizeof *best);
  return 0;
}
