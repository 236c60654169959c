// A module with nothing to transform compiles to the same code as without the plugin.
// RUN: clang -O3 -g -S %s -o %t.plain.s
// RUN: %clang -O3 -g -S %s -o %t.s && diff %t.plain.s %t.s
int printf(const char *, ...);

__attribute__((noinline)) double smooth(double *a, int n) {
  double sum = 0;
  for (int i = 1; i < n; i++)
    sum += a[i] = a[i - 1] / a[i];
  return sum;
}

void report(double *a, int n) {
  for (int i = 0; i < n; i++)
    printf("%f\n", smooth(a, i));
}
