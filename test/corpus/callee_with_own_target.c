// A function with target features of its own cannot be inlined into one that lacks them. The
// program picks it at run time, and is valid on any x86-64.
#include "corpus.h"
#include <nmmintrin.h>

__attribute__((target("sse4.2"))) static uint32_t stretch(uint64_t key) {
  uint64_t sum = 0;
  for (int round = 0; round < 16; round++)
    sum = _mm_crc32_u64(sum, key + round * sum);
  return (uint32_t)sum;
}

KERNEL long find(const uint64_t *keys, long n, uint32_t wanted) {
  for (long i = 0; i < n; i++)
    if (stretch(keys[i]) == wanted)
      return i;
  return -1;
}

int main(void) {
  long n = opaque(300000);
  uint64_t *keys = zeroed(n, sizeof *keys);
  for (long i = 0; i < n; i++)
    keys[i] = random_bits();
  printf("%ld\n", __builtin_cpu_supports("sse4.2") ? find(keys, n, stretch(keys[n - 5])) : 0);
  return 0;
}
