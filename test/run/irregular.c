// RUN: %compare %s
// Sparse and irregular loops, each on data that allows threads and on data that does not.
#include "corpus.h"
#include <math.h>

static double dear(double x) {
  for (int k = 0; k < 40; k++)
    x = 3.9 * x * (1 - x);
  return x;
}

KERNEL void times_vector(double *y, const size_t *start, const unsigned *column,
                         const double *value, const double *x, size_t rows) {
  for (size_t i = 0; i < rows; i++) // expect: doall, checks
    for (size_t k = start[i]; k < start[i + 1]; k++)
      y[i] += value[k] * x[column[k]];
}

KERNEL long gather(int *out, const int *table, const int *at, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++) // expect: reduction, checks|range
    sum += out[i] = table[at[i]] + out[i] / 2;
  return sum;
}

KERNEL void slot_major(float *y, const int *length, const unsigned *column, const float *value,
                       const float *x, int rows) {
  for (int i = 0; i < rows; i++) // expect: interchanged
    for (int slot = 0; slot < length[i]; slot++)
      y[i] += value[(long)slot * rows + i] * x[column[(long)slot * rows + i]];
}

KERNEL void back_substitute(double *x, const size_t *start, const unsigned *column,
                            const double *value, int n) {
  for (int i = n - 1; i >= 0; i--) { // expect: doacross
    double sum = x[i];
    for (size_t k = start[i]; k < start[i + 1]; k++)
      sum -= 0.01 * value[k] * x[column[k]];
    x[i] = sum;
  }
}

KERNEL long scatter_add(double *out, const int *at, const double *x, int n) {
  long large = 0;
  for (int i = 0; i < n; i++) { // expect: inspector
    out[at[i]] = dear(0.5 * out[at[i]] + x[i]);
    large += x[i] > 0.5;
  }
  return large;
}

KERNEL void scatter_in_lanes(double *out, const int *at, const double *x, int n, int steps) {
  for (int i = 0; i < n; i++) { // expect: inspector, interchanged
    double value = x[i];
    for (int k = 0; k < steps; k++)
      value = 3.9 * value * (1 - value);
    out[at[i]] = value;
  }
}

// The index array has the type of what is written, and may be overwritten.
KERNEL void number_segments(int *out, const int *start, int n) {
  for (int i = 0; i < n; i++) // expect: inspector
    for (int k = start[i]; k < start[i + 1]; k++)
      out[k] = out[k] / 2 + i % 3;
}

KERNEL void multiply_rows(double **c, double **a, double **b, int n) {
  for (int i = 0; i < n; i++) // expect: doall, rows
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum / n;
    }
}

KERNEL void scale_ragged(double **row, const int *length, int n) {
  for (int i = 0; i < n; i++) // expect: doall, range
    for (int j = 0; j < length[i]; j++)
      row[i][j] = sqrt(row[i][j] + i);
}

enum { N = 6000, WIDEST = 8, SIDE = 60 };

static void sparse_rows(void) {
  size_t *start = zeroed(N + 1, sizeof *start);
  unsigned *column = zeroed(N * WIDEST, sizeof *column);
  double *value = random_doubles(N * WIDEST), *x = random_doubles(2 * N), *y = random_doubles(N);
  for (int i = 0; i < N; i++)
    start[i + 1] = start[i] + random_below(WIDEST + 1);
  for (int k = 0; k < N * WIDEST; k++)
    column[k] = (unsigned)random_below(N);
  times_vector(y, start, column, value, x, N);
  times_vector(x, start, column, value, x, N);
  times_vector(x + N - 1, start, column, value, x, N);
  times_vector(value + start[N] - 1 - N / 2, start, column, value, y, N);
  back_substitute(x, start, column, value, N);
  for (int i = 0; i < N; i++)
    for (size_t k = start[i]; k < start[i + 1]; k++)
      column[k] = (unsigned)(i + random_below(N - i));
  back_substitute(y, start, column, value, N);
  digest("x", x, 2 * N * sizeof *x);
  digest("y", y, N * sizeof *y);
  digest("value", value, N * WIDEST * sizeof *value);

  int *length = zeroed(N, sizeof *length);
  float *floats = zeroed(N * (WIDEST + 2), sizeof *floats), *in = floats + N * WIDEST;
  for (int k = 0; k < N * (WIDEST + 2); k++)
    floats[k] = (float)random_unit();
  for (int i = 0; i < N; i++)
    length[i] = (int)(start[i + 1] - start[i]);
  slot_major(in + N, length, column, floats, in, N - 3);
  slot_major(in + N - 2, length, column, floats, in, N - 3);
  digest("floats", floats, N * (WIDEST + 2) * sizeof *floats);
}

static void scatters(void) {
  int *at = zeroed(N, sizeof *at), *ints = zeroed(4 * N, sizeof *ints);
  double *x = random_doubles(N), *out = random_doubles(N);
  const int distinct[] = {N, N / 2, 100, 1};
  for (int kind = 0; kind < 4; kind++) {
    for (int i = 0; i < N; i++)
      at[i] = kind ? (int)random_below(distinct[kind]) : i * 7 % N;
    printf("%ld\n", scatter_add(out, at, x, N));
    digest("added", out, N * sizeof *out);
    scatter_in_lanes(out, at, x, N, (int)opaque(9));
    digest("scattered", out, N * sizeof *out);
    scatter_in_lanes(x, at, x, N, (int)opaque(9));
    printf("%ld %ld\n", gather(ints, at, at, N), gather(at, at, ints, 0));
    printf("%ld\n", gather(ints + N / 2, ints, at, N));
  }
  digest("x", x, N * sizeof *x);

  int *start = ints + 3 * N;
  for (int i = 0; i < N; i++)
    start[i] = 3 * i;
  number_segments(ints, start, N - 1);
  start[N / 2] = 5;
  number_segments(ints, start, N - 1);
  // The last segment but one overwrites the bounds of the last.
  start[N - 3] = 4 * N - 2, start[N - 2] = 4 * N - 2, start[N - 1] = 4 * N;
  number_segments(ints, start, N - 1);
  digest("ints", ints, 4 * N * sizeof *ints);
}

static void row_pointers(void) {
  double *cells = random_doubles(3 * SIDE * SIDE), *a[SIDE], *b[SIDE], *c[SIDE];
  int length[SIDE];
  for (int i = 0; i < SIDE; i++) {
    a[i] = cells + 3 * (i * 7 % SIDE) * SIDE;
    b[i] = a[i] + SIDE;
    c[i] = b[i] + SIDE;
    length[i] = (int)random_below(SIDE);
  }
  multiply_rows(c, a, b, (int)opaque(SIDE));
  scale_ragged(c, length, SIDE);
  multiply_rows(a, a, b, (int)opaque(SIDE));
  multiply_rows(b, a, b, (int)opaque(SIDE));
  c[40] = c[3] - 5;
  multiply_rows(c, a, b, (int)opaque(SIDE));
  scale_ragged(c, length, SIDE);
  digest("cells", cells, 3 * SIDE * SIDE * sizeof *cells);
}

KERNEL void packed_triangle(double *packed, const double *x, int n) {
  for (int i = 0; i < n; i++) // expect: inspector
    for (int j = 0; j <= i; j++)
      packed[i * (i + 1) / 2 + j] += x[i] * x[j];
}

static void try_packed_triangle(void) {
  enum { SIDE = 300, CELLS = SIDE * (SIDE + 1) / 2 };
  double *packed = random_doubles(CELLS), *x = random_doubles(SIDE);
  packed_triangle(packed, x, (int)opaque(SIDE));
  packed_triangle(packed, packed + CELLS / 2, (int)opaque(SIDE));
  digest("packed", packed, CELLS * sizeof *packed);
}

int main(void) {
  sparse_rows();
  scatters();
  row_pointers();
  try_packed_triangle();
}
