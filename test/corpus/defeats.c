/* Loops whose data defeats the plan that they are given, so that they should run as fast as before.
   Arguments: which loop (all if negative), iterations, calls. */
// check-args: -1 3000 2
#include "corpus.h"
#include <math.h>

KERNEL void scatter(double *out, const int *at, const double *x, long n) {
  for (long i = 0; i < n; i++) // expect: inspector
    out[at[i]] = exp(-x[i] * out[at[i]]);
}

KERNEL void segments(double *value, const int *start, long n) {
  for (long i = 0; i < n; i++) // expect: inspector
    for (int k = start[i]; k < start[i + 1]; k++)
      value[k] = 1 / (1 + value[k]);
}

KERNEL void times_vector(double *y, const int *at, const double *x, long n, int width) {
  for (long i = 0; i < n; i++) { // expect: parallelized
    double sum = 0;
    for (int k = 0; k < width; k++)
      sum += x[at[i * width + k]];
    y[i] = sum / width;
  }
}

KERNEL void solve(double *x, const int *at, long n, int width) {
  for (long i = 0; i < n; i++) { // expect: doacross
    double sum = 0;
    for (int k = 0; k < width; k++)
      sum += x[at[i * width + k]];
    x[i] = sum / width;
  }
}

enum { ONE_CELL, OVERLAPPING_SEGMENTS, IN_PLACE, ONE_CHAIN, KINDS, WIDTH = 8 };

static void run(int kind, long n, int calls) {
  int *at = zeroed(n * WIDTH + 1, sizeof *at);
  double *x = random_doubles(n), *y = random_doubles(n);
  for (long i = 0; i < n * WIDTH; i++) {
    long choices[] = {0, i % 2 * 40, random_below(n), i < WIDTH ? 0 : i / WIDTH - 1};
    at[i] = (int)choices[kind];
  }
  double start = now();
  for (int call = 0; call < calls; call++)
    if (kind == ONE_CELL)
      scatter(y, at, x, n);
    else if (kind == OVERLAPPING_SEGMENTS)
      segments(y, at, n);
    else if (kind == IN_PLACE)
      times_vector(y, at, y, n, (int)opaque(WIDTH));
    else
      solve(y, at, n, (int)opaque(WIDTH));
  report_seconds(start);
  digest("y", y, n * sizeof *y);
  free(at), free(x), free(y);
}

int main(int argc, char **argv) {
  for (int kind = 0; kind < KINDS; kind++)
    if (argument(argc, argv, 1, -1) < 0 || argument(argc, argv, 1, -1) == kind)
      run(kind, argument(argc, argv, 2, 200000), (int)argument(argc, argv, 3, 100));
}
