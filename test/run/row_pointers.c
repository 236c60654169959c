// Arrays of rows: apart, in any order, overlapping, and partly missing.
// RUN: %compare %s
#include "corpus.h"

enum layout { ASCENDING, SHUFFLED, REPEATED, OVERLAPPING, LAYOUTS };

static double **rows_in(double *cells, int rows, int columns, enum layout layout) {
  double **table = zeroed(rows, sizeof *table);
  for (int i = 0; i < rows; i++)
    table[i] = cells + (layout == OVERLAPPING ? i * (columns - 1)
                        : layout == SHUFFLED  ? i * 7 % rows * columns
                                              : i * columns);
  if (layout == REPEATED)
    table[rows - 2] = table[1];
  return table;
}

KERNEL void multiply(double **c, double **a, double **b, int n) {
  for (int i = 0; i < n; i++) // expect: doall, tiled, rows
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

KERNEL void smooth(double **to, double **from, int n) {
  for (int i = 1; i < n - 1; i++) // expect: doall, rows
    for (int j = 1; j < n - 1; j++)
      to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

KERNEL void lower_half(double **triangle, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    for (int j = 0; j <= i; j++)
      triangle[i][j] = triangle[i][j] / 2 + j;
}

KERNEL void planes(double ***to, double ***from, int depth, int rows, int columns) {
  for (int k = 1; k < depth; k++) // expect: doall, rows
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++)
        to[k][i][j] += from[k - 1][i][j] / 3;
}

KERNEL void marked_rows(double **table, const char *is_there, int n) {
  for (int i = 0; i < n; i++) // expect: parallelized
    if (is_there[i])
      for (int j = 0; j < n; j++)
        table[i][j] *= 0.75;
}

KERNEL void shortest_paths(double **length, int n) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++) // expect: doall, before
      for (int j = 0; j < n; j++)
        if (length[i][k] + length[k][j] < length[i][j])
          length[i][j] = length[i][k] + length[k][j];
}

KERNEL void scattered(double **rows, int count, int width) {
  for (int i = 0; i < count; i++) // expect: doall
    for (int j = 0; j < width; j++)
      rows[i][j] = rows[i][j] / 3 + i;
}

int main(void) {
  int n = (int)opaque(120);
  size_t area = (size_t)n * n;
  for (enum layout layout = 0; layout < LAYOUTS; layout++) {
    double *cells = random_doubles(3 * area);
    double **a = rows_in(cells, n, n, layout), **b = rows_in(cells + area, n, n, ASCENDING),
           **c = rows_in(cells + 2 * area, n, n, layout);
    multiply(c, a, b, n);
    smooth(a, b, n);
    smooth(b, b, n);
    shortest_paths(a, n);
    double **of_a[12], **of_c[12];
    for (int k = 0; k < 12; k++)
      of_a[k] = a + k * 10, of_c[k] = c + k * 10;
    planes(of_c, of_a, (int)opaque(12), (int)opaque(10), n);
    planes(of_a, of_a, (int)opaque(12), (int)opaque(10), n);
    char is_there[120];
    for (int i = 0; i < n; i++) {
      is_there[i] = (char)(i % 3);
      c[i] = is_there[i] ? c[i] : NULL;
      b[i] = cells + area + i * (i + 1) / 2 - (layout == OVERLAPPING ? i : 0);
    }
    marked_rows(c, is_there, n);
    lower_half(b, n);
    digest("cells", cells, 3 * area * sizeof *cells);
    free(cells), free(a), free(b), free(c);
  }
  // Many rows in no order: all apart, two the same at the far end, and two at the start.
  for (int round = 0; round < 3; round++) {
    int count = (int)opaque(30000);
    double *cells = random_doubles(4L * count), **rows = zeroed(count, sizeof *rows);
    for (int i = 0; i < count; i++) {
      long other = random_below(i + 1);
      rows[i] = rows[other];
      rows[other] = cells + 4L * i;
    }
    if (round)
      rows[round == 1 ? count - 1 : 7] = rows[0] + 1;
    scattered(rows, count, (int)opaque(3));
    digest("scattered", cells, 4L * count * sizeof *cells);
  }
}
