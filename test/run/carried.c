// RUN: %compare %s
// Positions of extrema, scans, and true cycles.
#include "corpus.h"
#include <math.h>

static double dear(double x) {
  for (int k = 0; k < 200 && x < 0.999; k++)
    x = 3.9 * x * (1 - x);
  return x;
}

KERNEL int first_least(const double *a, int n) {
  double best = a[0];
  int where = 0;
  for (int i = 1; i < n; i++) // expect: reduction
    if (a[i] < best)
      best = a[i], where = i;
  return where;
}

KERNEL int last_greatest(const float *a, int n, float *value) {
  float best = -1;
  int where = -1;
  for (int i = 0; i < n; i++) // expect: reduction
    if (a[i] >= best)
      best = a[i], where = i;
  *value = best;
  return where;
}

KERNEL int least_unvisited(const int *distance, const char *visited, int n) {
  int best = INT32_MAX, where = -1;
  for (int i = 0; i < n; i++) // expect: reduction
    if (!visited[i] && distance[i] < best)
      best = distance[i], where = i;
  return where;
}

KERNEL long closest_pair(const double *a, int n) {
  double best = INFINITY;
  int first = 0, second = 0;
  for (int i = 0; i < n; i++) // expect: reduction
    for (int j = 0; j < i; j++) {
      double gap = fabs(a[i] - a[j]);
      if (gap < best)
        best = gap, first = i, second = j;
    }
  return first * 100000L + second;
}

KERNEL void running_extremes(int *high, double *low, const int *a, const double *x, int n) {
  int most = -1;
  double least = 2;
  for (int i = 0; i < n; i++) { // expect: scan
    high[i] = most = a[i] > most ? a[i] : most;
    low[i] = least = x[i] < least ? x[i] : least;
  }
}

KERNEL void offsets(long *start, const int *length, int n) {
  long total = 0;
  for (int i = 0; i < n; i++) { // expect: scan
    start[i] = total;
    total += length[i];
  }
}

KERNEL void segment_sums(unsigned *out, const int *a, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) // expect: scan
    out[i] = sum = a[i] % 50 ? sum + (unsigned)a[i] : 0;
}

KERNEL void fill_forward(int *a, int n) {
  int last = 0;
  for (int i = 0; i < n; i++) { // expect: scan
    if (a[i] % 700 == 0)
      last = a[i];
    a[i] = last ^ i;
  }
}

KERNEL uint32_t horner(const char *text, long n) {
  uint32_t hash = 17;
  for (long i = 0; i < n; i++) // expect: scan
    hash = 31 * hash + (uint32_t)text[i];
  return hash;
}

// Whole numbers, so that regrouping changes nothing.
KERNEL void regrouped_prefix(double *out, const int *a, int n) {
#pragma clang fp reassociate(on)
  double sum = 0;
  for (int i = 0; i < n; i++) // expect: scan
    out[i] = sum += a[i];
}

KERNEL int keep_odd(int *out, const int *a, int n) {
  int count = 0;
  for (int i = 0; i < n; i++) // expect: scan
    if (a[i] & 1)
      out[count++] = a[i];
  return count;
}

KERNEL size_t remove_small(double *a, size_t n) {
  size_t count = 0;
  for (size_t i = 0; i < n; i++) // expect: scan
    if (dear(a[i]) > 0.2)
      a[count++] = a[i];
  return count;
}

KERNEL double *keep_by_pointer(double *out, const double *a, int n) {
  for (int i = 0; i < n; i++) // expect: parallelized
    if (dear(a[i]) > 0.5)
      *out++ = a[i];
  return out;
}

KERNEL double strict_sum(const double *a, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) // expect: doacross
    sum += exp(a[i]) * sin(a[i]);
  return sum;
}

// Work before the cycle and after it.
KERNEL void smooth(double *out, const double *a, int n) {
  double level = 0;
  for (int i = 0; i < n; i++) { // expect: doacross
    level = 0.9 * level + 0.1 * dear(a[i]);
    out[i] = dear(level);
  }
}

KERNEL void three_chains(double *v, int n) {
  for (int i = 3; i < n; i++) // expect: doacross, chains
    v[i] = dear(0.5 * (v[i - 3] + v[i]));
}

KERNEL void shift_left(double *v, int n) {
  for (int i = 0; i + 5 < n; i++) // expect: renamed
    v[i] = dear(v[i + 5]);
}

KERNEL double differences(double *out, const double *a, int n) {
  double previous = 0;
  for (int i = 0; i < n; i++) { // expect: aligned
    double now = dear(a[i]);
    out[i] = now - previous;
    previous = now;
  }
  return previous;
}

KERNEL int common_subsequence(int *table, const char *a, const char *b, int n) {
  for (int i = 1; i < n; i++) // expect: pipeline
    for (int j = 1; j < n; j++)
      if (a[i] == b[j])
        table[i * n + j] = table[(i - 1) * n + j - 1] + 1;
      else if (table[(i - 1) * n + j] > table[i * n + j - 1])
        table[i * n + j] = table[(i - 1) * n + j];
      else
        table[i * n + j] = table[i * n + j - 1];
  return table[n * n - 1];
}

// Each cell needs the one above and to its right.
KERNEL void dither(int n, double image[n][n]) {
  for (int i = 1; i < n; i++) // expect: pipeline
    for (int j = 1; j < n - 2; j++)
      image[i][j] = dear(0.3 * (image[i][j - 1] + image[i - 1][j + 2] + image[i][j]));
}

int main(void) {
  int n = (int)opaque(40000), side = (int)opaque(200);
  int *a = zeroed(n, sizeof *a), *ints = zeroed(n, sizeof *ints);
  long *longs = zeroed(n, sizeof *longs);
  float *floats = zeroed(n, sizeof *floats), value;
  char *text = zeroed(n, 1);
  double *x = random_doubles(n), *ties = zeroed(n, sizeof *ties), *out = zeroed(n, sizeof *out);
  for (int i = 0; i < n; i++) {
    a[i] = (int)random_below(3000);
    text[i] = (char)random_below(4);
    ties[i] = i % 97 == 5 ? NAN : (double)random_below(50) * (i % 2 ? 0.0 : -0.0);
    floats[i] = (float)ties[i];
  }
  printf("%d %d\n", first_least(x, n), first_least(ties, n));
  printf("%d\n", first_least(ties + 5, n - 5));
  printf("%d\n", last_greatest(floats, n, &value));
  digest("value", &value, sizeof value);
  printf("%d %ld\n", least_unvisited(a, text, n), closest_pair(x, 1000));

  running_extremes(ints, out, a, x, n);
  digest("high", ints, n * sizeof *ints);
  digest("low", out, n * sizeof *out);
  running_extremes(ints, out, a, ties, n);
  digest("zeros", out, n * sizeof *out);
  offsets(longs, a, n);
  digest("offsets", longs, n * sizeof *longs);
  segment_sums((unsigned *)ints, a, n);
  fill_forward(ints, n);
  digest("segments", ints, n * sizeof *ints);
  regrouped_prefix(out, a, n);
  digest("prefix", out, n * sizeof *out);
  printf("%u %d\n", horner(text, n), keep_odd(ints, a, n));
  digest("odd", ints, n * sizeof *ints);
  printf("%td\n", keep_by_pointer(out, x, n) - out);
  printf("%zu\n", remove_small(out, n / 4));
  digest("kept", out, n * sizeof *out);

  printf("%a\n", strict_sum(x, n));
  smooth(out, x, n);
  three_chains(out, n);
  shift_left(out, n);
  printf("%a\n", differences(x, out, n));
  digest("x", x, n * sizeof *x);
  memset(ints, 0, n * sizeof *ints);
  printf("%d\n", common_subsequence(ints, text, text + side, side));
  dither(side, (double (*)[side])out);
  digest("out", out, n * sizeof *out);
}
