// RUN: %compare %s
// Searches run ahead of their exit. What lies beyond it would fault, trap, or never end.
#include "corpus.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <sys/mman.h>

KERNEL long find(const int *a, long n, int key) {
  for (long i = 0; i < n; i++) // expect: search
    if (a[i] == key)
      return i;
  return -1;
}

KERNEL long count_until(const int *a, long n, int key, long *odd) {
  long i = 0, count = 0;
  for (; i < n && a[i] != key; i++) // expect: search, reduction
    count += a[i] & 1;
  *odd = count;
  return i;
}

KERNEL static int steps_to_one(uint64_t x) {
  int steps = 0;
  for (; x != 1; steps++)
    x = x & 1 ? 3 * x + 1 : x / 2;
  return steps;
}

KERNEL long first_long_way(const int *a, long n) {
  for (long i = 0; i < n; i++) // expect: search
    if (steps_to_one((uint64_t)a[i]) > 300)
      return i;
  return -1;
}

KERNEL long first_divisor(const int *a, long n, int product) {
  for (long i = 0; i < n; i++) // expect: search
    if (product % a[i] == 0)
      return i;
  return -1;
}

KERNEL long first_pointing_at(int *const *pointers, long n, int key) {
  for (long i = 0; i < n; i++) // expect: search
    if (*pointers[i] == key)
      return i;
  return -1;
}

KERNEL long first_large_logarithm(const int *a, long n) {
  for (long i = 0; i < n; i++) // expect: search
    if (log(a[i]) > 10)
      return i;
  return -1;
}

int main(void) {
  long readable = opaque(1 << 16), n = 4 * readable, exit = readable / 2 + 77, odd;
  int *a = mmap(NULL, n * sizeof *a, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (a == MAP_FAILED || mprotect(a, readable * sizeof *a, PROT_READ | PROT_WRITE))
    return 2;
  int **pointers = zeroed(readable, sizeof *pointers);
  for (long i = 0; i <= exit; i++) {
    a[i] = i < exit ? 2 + (int)random_below(500) : 77031;
    pointers[i] = a + i;
  }
  a[readable - 1] = -1;
  printf("%ld %ld %ld\n", find(a, n, 77031), find(a, n, -1), find(a, readable, -2));
  printf("%ld %ld\n", find(a, n, a[0]), find(a, exit + 1, 77031));
  printf("%ld\n", count_until(a, n, 77031, &odd));
  printf("%ld %ld\n", odd, first_long_way(a, n));
  a[exit] = 77041;
  printf("%ld\n", first_divisor(a, n, 77041));
  printf("%ld\n", first_pointing_at(pointers, readable, 77041));
  errno = 0;
  feclearexcept(FE_ALL_EXCEPT);
  long found = first_large_logarithm(a, n);
  printf("%ld %d %d\n", found, errno, fetestexcept(FE_DIVBYZERO | FE_INVALID));
}
