// RUN: %compare %s
// Dependences that come from sharing storage: cells, histograms and scratch arrays.
#include "corpus.h"
#include <math.h>

long events;
int changed;

struct summary {
  long total, count;
  const long *values;
};

KERNEL void sum_through_pointer(long *sum, const long *a, int n) {
  for (int i = 0; i < n; i++) // expect: reduction
    *sum += a[i];
}

KERNEL void sum_of_rows(long *sum, const long *a, int rows, int n) {
  for (int i = 0; i < rows; i++) // expect: reduction
    for (int j = 0; j < n; j++)
      *sum += a[i * n + j];
}

KERNEL void count_in_global(const long *a, int n) {
  for (int i = 0; i < n; i++) // expect: reduction
    if (a[i] % 3 == 0)
      events++;
}

KERNEL void sums_in_fields(struct summary *s, int n) {
  for (int i = 0; i < n; i++) { // expect: reduction
    s->total += s->values[i];
    s->count += s->values[i] & 1;
  }
}

KERNEL void flag_and_last(int *a, int *where, int n) {
  for (int i = 0; i < n; i++) // expect: doall, privatized
    if (a[i] % 1000 == 7) {
      a[i] = 0;
      changed = 1;
      *where = i;
    }
}

KERNEL void bytes_histogram(int *bins, const unsigned char *pixels, long n) {
  for (long i = 0; i < n; i++) // expect: reduction
    bins[pixels[i]]++;
}

KERNEL void two_histograms(unsigned *sums, short *counts, int *label, const int *a, int n) {
  for (int i = 0; i < n; i++) { // expect: reduction
    int bin = a[i] & 63;
    label[i] = bin;
    sums[bin] += (unsigned)a[i];
    counts[bin]++;
  }
}

KERNEL void remainder_histogram(long *bins, unsigned count, const unsigned *keys, int n) {
  for (int i = 0; i < n; i++) // expect: reduction
    bins[keys[i] * 2654435761U % count] ^= i;
}

KERNEL void unbounded_histogram(int *bins, const int *keys, int n) {
  for (int i = 0; i < n; i++) // expect: reduction
    bins[keys[i]]++;
}

KERNEL void greatest_in_bin(int *most, const int *a, int n) {
  for (int i = 0; i < n; i++) // expect: reduction
    if (a[i] > most[i & 15])
      most[i & 15] = a[i];
}

// The additions keep their order, and the bins have no known bounds.
KERNEL void weighted_histogram(double *bins, int count, const double *x, int n) {
  for (int i = 0; i < n; i++) // expect: doacross
    bins[(int)(fabs(sin(x[i] * 7)) * count) % count] += exp(x[i]);
}

KERNEL void regrouped_histogram(double *bins, const int *a, int n) {
#pragma clang fp reassociate(on)
  for (int i = 0; i < n; i++) // expect: reduction
    bins[a[i] & 31] += a[i];
}

KERNEL void scratch_outside(double *out, const double *a, int n) {
  double window[16];
  for (int i = 0; i < n; i++) { // expect: privatized
    for (int k = 0; k < 16; k++)
      window[k] = a[i] * k;
    out[i] = window[i % 16];
  }
}

KERNEL void scratch_when_needed(double *out, const double *a, int n, int width) {
  double *work = malloc(width * sizeof *work);
  for (int i = 0; i < n; i++) { // expect: privatized
    if (a[i] < 0.5)
      continue;
    for (int k = 0; k < width; k++)
      work[k] = a[i] + k;
    for (int k = 0; k < width; k++)
      out[i] += work[k] / work[width - 1 - k];
  }
  free(work);
}

KERNEL static void fill(double *work, int width, double seed) {
  for (int k = 0; k < width; k++)
    work[k] = seed * k;
}

// A scratch array that a callee fills, and a sum that must keep its order.
KERNEL double scratch_and_sum(double *work, const double *a, int n, int width) {
  double total = 0;
  for (int i = 0; i < n; i++) { // expect: doacross, privatized
    fill(work, width, a[i]);
    double product = 1;
    for (int k = width - 1; k >= 0; k--)
      product = product * 0.5 + work[k];
    total += product;
  }
  return total;
}

KERNEL void scratch_matrix(double *out, double *work, const double *a, int n, int m) {
  for (int i = 0; i < n; i++) { // expect: privatized
    for (int j = 0; j < m; j++)
      for (int k = 0; k < m; k++)
        work[j * m + k] = a[i] * j - k;
    for (int j = 0; j < m; j++)
      out[i] = out[i] * 0.5 + work[j * m + j];
  }
}

// The scratch is read in the parallel stage, and what was read is recalled in the ordered one.
KERNEL long scratch_then_compact(double *restrict work, const double *restrict a,
                                 double *restrict out, int n) {
  double *next = out;
  for (int i = 0; i < n; i++) { // expect: scan|doacross, privatized
    double x = a[i];
    for (int k = 0; k < 128; k++)
      work[k] = x = 3.9 * x * (1 - x);
    double picked = work[70];
    for (int k = 0; k < 128; k++)
      x += work[k];
    if (x + picked > 76)
      *next++ = picked;
  }
  return next - out;
}

// One array holds both a cell that is only stored to, and scratch storage.
KERNEL void scratch_beside_cell(double *restrict work, const double *restrict a,
                                double *restrict out, int n) {
  for (int i = 0; i < n; i++) { // expect: doall, privatized
    double x = a[i];
    for (int k = 1; k < 128; k++)
      work[k] = x = 3.9 * x * (1 - x);
    out[i] = work[70];

    work[200] = x;
  }
}

int main(void) {
  int n = (int)opaque(20000), where = -1;
  long *longs = zeroed(n, sizeof *longs), sum = 3, wide[97] = {0};
  int *ints = zeroed(n + 256, sizeof *ints), *label = zeroed(2 * n, sizeof *label), bins[256] = {0};
  double *x = random_doubles(n), *out = random_doubles(n), *work = random_doubles(400);
  for (int i = 0; i < n; i++)
    ints[i] = (int)(longs[i] = random_below(1000000));
  sum_through_pointer(&sum, longs, n);
  sum_through_pointer(longs + n / 2, longs, n);
  sum_of_rows(&sum, longs, n / 50, 50);
  sum_of_rows(NULL, longs, n, (int)opaque(0));
  count_in_global(longs, n);
  struct summary s = {1, 2, longs};
  sums_in_fields(&s, n);
  flag_and_last(ints, &where, n);
  flag_and_last(ints, NULL, n);
  printf("%ld %ld %ld %ld %d %d\n", sum, events, s.total, s.count, changed, where);

  unsigned sums[64] = {0};
  short counts[64] = {0};
  bytes_histogram(bins, (unsigned char *)ints, n);
  two_histograms(sums, counts, label, ints, n);
  remainder_histogram(wide, (unsigned)opaque(97), (unsigned *)ints, n);
  greatest_in_bin(bins, ints, n);
  unbounded_histogram(bins, label, n);
  unbounded_histogram(ints + n + 64, label, n);
  // These keys are counted in the array that holds them, and then with negative keys.
  unbounded_histogram(label + n - 64, label, n - 60);
  label[n / 2] = -5;
  unbounded_histogram(bins + 8, label, n - 64);
  digest("bins", bins, sizeof bins);
  digest("sums", sums, sizeof sums);
  digest("counts", counts, sizeof counts);
  digest("wide", wide, sizeof wide);
  digest("label", label, n * sizeof *label);
  digest("ints", ints, (n + 256) * sizeof *ints);

  double whole[32] = {0};
  regrouped_histogram(whole, ints, n);
  digest("whole", whole, sizeof whole);
  weighted_histogram(work, 100, x, n);
  digest("weighted", work, 400 * sizeof *work);
  weighted_histogram(out + n / 2, 3, out, n / 2 + 3);
  digest("onto its input", out, n * sizeof *out);

  scratch_outside(out, x, n);
  scratch_when_needed(out, x, n, (int)opaque(24));
  printf("%a\n", scratch_and_sum(work, x, n, (int)opaque(30)));
  digest("work", work, 400 * sizeof *work);
  scratch_matrix(out, work, x, n / 10, (int)opaque(20));
  digest("work", work, 400 * sizeof *work);
  digest("out", out, n * sizeof *out);
  printf("%ld\n", scratch_then_compact(work, x, out, n));
  digest("compacted", out, n * sizeof *out);
  scratch_beside_cell(work, x, out, n);
  digest("work", work, 400 * sizeof *work);
  digest("out", out, n * sizeof *out);
}
