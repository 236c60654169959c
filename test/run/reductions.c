// Each reduction operator, alone, under conditions, through inner loops and several at once.
// RUN: %compare %s
#include "corpus.h"

KERNEL long sum(const int *a, int n) {
  long total = 17;
  for (int i = 0; i < n; i++) // expect: reduction
    total += a[i];
  return total;
}

KERNEL int difference(const int *a, int n) {
  int left = 1000;
  for (int i = 0; i < n; i++) // expect: reduction
    left -= a[i];
  return left;
}

KERNEL uint64_t product(const int *a, int n) {
  uint64_t total = 3;
  for (int i = 0; i < n; i++) // expect: reduction
    total *= (uint64_t)a[i] | 1;
  return total;
}

KERNEL unsigned bitwise(const int *a, int n) {
  unsigned all = ~4U, any = 1U << 30, odd = 77;
  for (int i = 0; i < n; i++) { // expect: reduction
    all &= (unsigned)a[i] | 0xff0;
    any |= (unsigned)a[i] & 0x5555;
    odd ^= (unsigned)a[i];
  }
  return all * 31 + any * 7 + odd;
}

KERNEL long extremes(const int *a, int n) {
  int low = a[0], high = a[0];
  unsigned unsigned_low = ~0U, unsigned_high = 0;
  for (int i = 1; i < n; i++) { // expect: reduction
    if (a[i] < low)
      low = a[i];
    high = a[i] > high ? a[i] : high;
    if ((unsigned)a[i] < unsigned_low)
      unsigned_low = (unsigned)a[i];
    if ((unsigned)a[i] >= unsigned_high)
      unsigned_high = (unsigned)a[i];
  }
  return (long)low * 3 + (long)high * 5 + (long)unsigned_low * 7 + unsigned_high;
}

KERNEL long conditional(const int *a, const int *b, int n) {
  long total = 0;
  int count = 0;
  for (int i = 0; i < n; i++) // expect: reduction
    if (a[i] > 0) {
      total += b[i] / a[i];
      count++;
    } else if (a[i] % 3 == 0) {
      total -= 2;
    }
  return total * 10000 + count;
}

KERNEL long nested(const int *a, int rows, int columns) {
  long total = 0;
  for (int i = 0; i < rows; i++) // expect: reduction
    for (int j = 0; j < columns; j++)
      total += (long)a[i * columns + j] * j;
  return total;
}

KERNEL int narrow(const int *a, int n) {
  unsigned char small = 9;
  short medium = -30000;
  for (int i = 0; i < n; i++) { // expect: reduction
    small = (unsigned char)(small + a[i]);
    medium = (short)(medium ^ a[i]);
  }
  return small + 256 * medium;
}

KERNEL int any_above(const int *a, int n, int limit) {
  int found = 0;
  for (int i = 0; i < n; i++) // expect: parallelized
    if (a[i] > limit)
      found = 1;
  return found;
}

KERNEL _Bool all_below(const int *a, int n, int limit) {
  _Bool all = 1;
  for (int i = 0; i < n; i++) // expect: parallelized
    all &= a[i] < limit;
  return all;
}

KERNEL __int128 wide(const int *a, int n) {
  __int128 total = 0;
  for (int i = 0; i < n; i++) // expect: reduction
    total += (__int128)a[i] * ((__int128)1 << 70);
  return total;
}

// The running sum stays in range, but the sum of the second half alone does not.
KERNEL int partial_sums_overflow(int n) {
  int total = -2147483647;
  for (int i = 0; i < n; i++) // expect: reduction
    total += i < n / 2 ? i % 2 : 2000000 + i % 7;
  return total;
}

int main(void) {
  int side = (int)opaque(61), n = side * side;
  int *a = zeroed(2 * (size_t)n, sizeof *a);
  for (int i = 0; i < 2 * n; i++)
    a[i] = (int)random_below(2001) - 1000;
  printf("%ld %d %llu\n", sum(a, n), difference(a, n), (unsigned long long)product(a, n));
  printf("%u %ld %ld\n", bitwise(a, n), extremes(a, n), conditional(a, a + n, n));
  printf("%ld %d\n", nested(a, side, side), narrow(a, n));
  printf("%d %d\n", any_above(a, n, 999), any_above(a, n, 1000));
  printf("%d %d\n", all_below(a, n, 1000), all_below(a, n, 1001));
  printf("%ld %d\n", (long)(wide(a, n) >> 70), partial_sums_overflow(n));
  free(a);
}
