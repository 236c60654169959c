// One loop for each thing that `loopdep report` can show.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void brighten(int n, double *to, const double *from) {
  for (int i = 0; i < n; i++)
    to[i] = pow(from[i] + 1, 0.45);
}

__attribute__((noinline)) void smooth(int n, double *signal) {
  for (int i = 1; i < n; i++)
    signal[i] = sqrt(signal[i - 1] + signal[i]);
}

__attribute__((noinline)) void settle(int n, double *cells, int spread) {
  for (int i = 0; i < n; i++) {
    double x = cells[i];
    for (int k = 0; k < 100; k++)
      x = 3.9 * x * (1 - x);
    cells[i + (x * 1000 < spread)] = x;
  }
}

int main(int argc, char **argv) {
  enum { N = 1 << 22 };
  static double image[N + 1], result[N];
  for (int i = 0; i < N; i++)
    image[i] = (i % 997 + 1) / 1000.0;
  settle(N / 100, image, argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
  brighten(N, result, image);
  brighten(N, image + 1, image);
  smooth(N, result);
  printf("%a %a\n", image[N / 2], result[N / 2]);
}
