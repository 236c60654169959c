// The kinds of loop that become kernels, and what the device finds out about their subscripts.
// RUN: %offload %s
#include "corpus.h"
#include <math.h>

enum { N = 30011, SIDE = 131 };
static const int WEIGHTS[] = {3, 1, 4, 1, 5, 9, 2, 6};
static double grid[SIDE][SIDE], smoothed[SIDE][SIDE];

KERNEL long count_and_mix(const int *a, int n, unsigned *mix) {
  long sum = 0;
  unsigned bits = 0;
  for (int i = 0; i < n; i++) { // gpu:
    sum += a[i] * WEIGHTS[a[i] & 7];
    bits ^= a[i];
  }
  *mix = bits;
  return sum;
}

KERNEL int first_greatest(const int *a, int n) {
  int most = -1, at = -1;
  for (int i = 0; i < n; i++) // gpu:
    if (a[i] % 100 > most)
      most = a[i] % 100, at = i;
  return at;
}

KERNEL double sum_in_order(const double *a, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}

KERNEL void scatter(double *a, const int *to, const double *b, int n) {
  for (int i = 0; i < n; i++) // cpu: 1 on gpu; 0 parallel; 1 on cpu (its iterations share elements)
    a[to[i]] = a[to[i]] * 0.5 + b[i];
}

KERNEL void histogram(long *counts, int *latest, const int *key, int n) {
  for (int i = 0; i < n; i++) { // gpu: atomic + on
    counts[key[i] / 16] -= 3;
    latest[key[i] & 63] = latest[key[i] & 63] > i ? latest[key[i] & 63] : i;
  }
}

KERNEL void gather(double *a, const int *from, const double *b, int n) {
  for (int i = 0; i < n; i++) // cpu: 1 on gpu; 0 parallel; 1 on cpu (its arrays overlap)
    a[i] = b[from[i]] + 1;
}

KERNEL void in_place(double *a, const double *b, int n) {
  for (int i = 0; i < n; i++) // gpu:
    a[i] = b[i] * 0.75;
}

// LLVM hands two of the loads from one iteration to the next.
KERNEL void smooth(void) {
  for (int i = 1; i < SIDE - 1; i++) // gpu: a grid of 2 loops
    for (int j = 1; j < SIDE - 1; j++)
      smoothed[i][j] = grid[i][j - 1] + grid[i][j] + grid[i][j + 1] + grid[i - 1][j];
}

KERNEL void by_rows(int n, double alpha, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++) // gpu: tiled
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
}

KERNEL void through_pointers(double **rows, double **from, int n) {
  for (int i = 0; i < n; i++) // gpu: a grid of 2 loops
    for (int j = 0; j < n; j++)
      rows[i][j] = from[i][j] * 2 + i;
}

KERNEL double sweep(int n, double (*to)[n][n], const double (*from)[n][n]) {
  double most = 0;
  for (int k = 0; k < n; k++) // gpu: a grid of 2 loops
    for (int j = 0; j < n; j++)
      for (int i = 1; i < n; i++) {
        to[k][j][i] = from[k][j][i] + from[k][j][i - 1];
        most = to[k][j][i] > most ? to[k][j][i] : most;
      }
  return most;
}

static __attribute__((noinline)) double median(const double *a) {
  double sorted[5];
  for (int i = 0; i < 5; i++) {
    int at = i;
    for (; at && sorted[at - 1] > a[i]; at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = a[i];
  }
  return sorted[2];
}

KERNEL void medians(double *out, const double *a, int n) {
  for (int i = 0; i < n - 4; i++) // gpu:
    out[i] = median(a + i);
}

KERNEL void extended(long double *a, int n) {
  for (int i = 0; i < n; i++) // cpu: stays on the CPU: it uses long double
    a[i] = a[i] * 3 + 1;
}

int main(void) {
  int n = (int)opaque(N), side = (int)opaque(SIDE), *index = zeroed(N, sizeof *index);
  double *a = random_doubles(N), *b = random_doubles(N), *c = random_doubles(N), *rows[SIDE];
  unsigned mix;
  for (int i = 0; i < n; i++)
    index[i] = (int)(opaque(i) * 7919 % N);
  printf("%ld", count_and_mix(index, n, &mix));
  printf(" %u %d %a\n", mix, first_greatest(index, n), sum_in_order(a, n));
  static long counts[N];
  static int latest[64];
  histogram(counts, latest, index, n);
  digest("counts", counts, sizeof counts);
  digest("latest", latest, sizeof latest);
  scatter(a, index, b, n);
  gather(c, index, a, n);
  gather(c, index, c, n);
  index[N - 1] = index[0];
  scatter(a, index, b, n);
  in_place(b, b, n);
  memcpy(grid, a, sizeof grid);
  smooth();
  by_rows(side, 1.5, a, b, c);
  for (int i = 0; i < side; i++)
    rows[i] = a + opaque(SIDE - i) * 200;
  through_pointers(rows, rows, side);
  printf("%a\n", sweep((int)opaque(31), (void *)c, (void *)a));
  medians(b, c, n);
  extended(zeroed(N, sizeof(long double)), n);
  digest("a", a, N * sizeof *a);
  digest("b", b, N * sizeof *b);
  digest("c", c, N * sizeof *c);
  digest("smoothed", smoothed, sizeof smoothed);
}
