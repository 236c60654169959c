#include <stdio.h>

double slow(double x);
long total(const int *values, int n);

__attribute__((noinline)) void own(int n, int *values) {
  for (int i = 0; i < n; i++)
    values[i] = i * 5;
}

__attribute__((noinline)) void across(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] = slow(i);
}

__attribute__((noinline)) void around(int n, long *restrict sums, const int *values) {
  for (int i = 0; i < n; i++)
    sums[i] = total(values + i, n);
}

int main(int argc, char **argv) {
  static double a[500];
  static long sums[500];
  static int values[1000];
  int n = 500 - argc + !argv;
  own(2 * n, values);
  across(n, a);
  around(n, sums, values);
  for (int i = 0; i < n; i += 31)
    printf("%a %ld %ld\n", a[i], sums[i], total(values, i));
}
