// Bounds and base pointers that live in memory which the loop's stores might change, and calls.
// RUN: %compare %s
// RUN: %compare %s -fno-strict-aliasing
#include "corpus.h"

struct bytes {
  int count;
  unsigned char *data;
};

struct matrix {
  size_t rows, columns;
  double *cells;
};

struct inline_text {
  int length;
  char letters[5000];
};

struct holder {
  struct bytes *inner;
};

int global_count;
int *global_values;

KERNEL void invert(struct bytes *b) {
  for (int i = 0; i < b->count; i++) // expect: doall
    b->data[i] = (unsigned char)~b->data[i];
}

KERNEL void threshold(struct bytes *out, const unsigned char *in) {
  for (int i = 0; i < out->count; i++) // expect: doall
    if (in[i] > 100)
      out->data[i] = 255;
}

KERNEL void two_levels(struct holder *h, const struct bytes *other) {
  for (int i = 0; i < h->inner->count; i++) // expect: doall
    h->inner->data[i] += other->data[i];
}

KERNEL void rotate_letters(struct inline_text *text) {
  for (int i = 0; i < text->length; i++) // expect: doall
    text->letters[i] = (char)('a' + (text->letters[i] + i) % 26);
}

KERNEL void through_globals(void) {
  for (int i = 0; i < global_count; i++) // expect: doall
    global_values[i] += 3 * i;
}

KERNEL void add_transposed(struct matrix *to, const struct matrix *from) {
  for (size_t i = 0; i < to->rows; i++) // expect: parallelized
    for (size_t j = 0; j < to->columns; j++)
      to->cells[i * to->columns + j] += from->cells[j * from->columns + i];
}

KERNEL void update_row(double *row, int n) {
  for (int j = 1; j < n; j++)
    row[j] += 0.5 * row[j - 1];
}

KERNEL void all_rows(double *a, int rows, int n) {
  for (int i = 0; i < rows; i++) // expect: doall
    update_row(a + i * n, n);
}

KERNEL void update_column(double *column, int rows, int stride) {
  for (int i = 1; i < rows; i++)
    column[i * stride] -= column[(i - 1) * stride];
}

KERNEL void all_columns(double *a, int rows, int n) {
  for (int j = 0; j < n; j++) // expect: doall
    update_column(a + j, rows, n);
}

KERNEL double get(const struct matrix *m, size_t i, size_t j) {
  return m->cells[i * m->columns + j];
}

KERNEL void put(struct matrix *m, size_t i, size_t j, double value) {
  m->cells[i * m->columns + j] = value;
}

KERNEL void through_accessors(struct matrix *to, const struct matrix *from) {
  for (size_t i = 0; i < to->rows; i++) // expect: doall
    for (size_t j = 0; j < to->columns; j++)
      put(to, i, j, get(from, i, j) * get(to, i, j));
}

KERNEL void split(double x, double *whole, double *fraction) {
  *whole = (double)(long)x;
  *fraction = x - *whole;
}

KERNEL void results_by_pointer(double *a, int n) {
  for (int i = 0; i < n; i++) { // expect: doall
    double whole, fraction;
    split(a[i] * 10, &whole, &fraction);
    a[i] = whole - fraction;
  }
}

KERNEL static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL void recursive_helper(int *out, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] += fibonacci(i % 10);
}

int main(void) {
  int side = (int)opaque(60), n = side * side;
  unsigned char *raw = zeroed(2 * (size_t)n, 1);
  for (int i = 0; i < 2 * n; i++)
    raw[i] = (unsigned char)random_below(256);
  struct bytes first = {n, raw}, second = {n, raw + n};
  invert(&first);
  threshold(&first, second.data);
  two_levels(&(struct holder){&second}, &first);
  digest("bytes", raw, 2 * (size_t)n);

  static struct inline_text text;
  text.length = n;
  rotate_letters(&text);
  digest("text", &text, sizeof text);

  global_count = n;
  global_values = zeroed(n, sizeof *global_values);
  through_globals();
  recursive_helper(global_values, n);
  digest("globals", global_values, n * sizeof *global_values);

  double *cells = random_doubles(2 * (size_t)n);
  struct matrix a = {side, side, cells}, b = {side, side, cells + n};
  add_transposed(&a, &b);
  all_rows(cells, side, side);
  all_columns(cells, side, side);
  through_accessors(&b, &a);
  results_by_pointer(cells, n);
  digest("cells", cells, 2 * (size_t)n * sizeof *cells);
  free(raw), free(global_values), free(cells);
}
