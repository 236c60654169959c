// Loops as people write them. Each marked loop is parallelized, with the same output.
// RUN: %compare %s
#include "corpus.h"
#include <math.h>

KERNEL void int_counter(double *a, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    a[i] += i;
}

KERNEL void unsigned_counter(double *a, unsigned first, unsigned end) {
  for (unsigned i = first; i < end; i++) // expect: doall
    a[i] += a[i] / (i + 1);
}

KERNEL void unsigned_inclusive(double *a, unsigned n) {
  for (unsigned i = 1; i <= n; i++) // expect: doall
    a[i - 1] += i;
}

KERNEL void short_counter(double *a, short n) {
  for (short i = 0; i < n; i++) // expect: doall
    a[i] += i;
}

KERNEL void size_down(double *a, size_t n) {
  for (size_t i = n; i-- > 0;) // expect: doall
    a[i] *= 1.25;
}

KERNEL void while_down(double *a, const double *b, int n) {
  while (n--) // expect: doall
    *a++ += *b++;
}

KERNEL void pointer_range(double *begin, const double *end) {
  for (double *p = begin; p != end; p++) // expect: doall
    *p = *p * 0.5 + 1;
}

KERNEL void pointer_below(double *begin, const double *end) {
  for (double *p = begin; p < end; p += 3) // expect: doall
    p[0] += p[1] * p[2];
}

KERNEL void variable_step(double *a, int n, int step) {
  for (int i = 0; i < n; i += step) // expect: doall
    a[i] -= 0.25;
}

KERNEL void variable_step_down(double *a, long n, long step) {
  for (long i = n - 1; i >= 0; i -= step) // expect: doall
    a[i] -= 0.125;
}

KERNEL void pointer_step(double *p, const double *end, size_t step) {
  for (; p < end; p += step) // expect: doall
    *p += 2;
}

KERNEL void bump_through_nest(double *out, const double *in, int rows, int columns) {
  for (int i = 0; i < rows; i++) // expect: doall
    for (int j = 0; j < columns; j++)
      *out++ += *in++ * i;
}

KERNEL void running_index(double *out, int rows, int columns) {
  int k = 0;
  for (int i = 0; i < rows; i++) // expect: doall
    for (int j = 0; j < columns; j++)
      out[k++] += i - j;
}

KERNEL void unsigned_flat(double *a, unsigned rows, unsigned columns) {
  for (unsigned i = 0; i < rows; i++) // expect: doall
    for (unsigned j = 0; j < columns; j++)
      a[i * columns + j] += i ^ j;
}

KERNEL void variable_length(int n, int m, double a[n][m], double b[m][n]) {
  for (int i = 0; i < n; i++) // expect: doall
    for (int j = 0; j < m; j++)
      a[i][j] += b[j][i];
}

KERNEL void mirrored_rows(double *a, const double *b, int rows, int columns) {
  for (int i = 0; i < rows; i++) // expect: doall
    for (int j = 0; j < columns; j++)
      a[(rows - 1 - i) * columns + (columns - 1 - j)] += b[i * columns + j];
}

KERNEL void three_dimensions(double *a, int n, int m, int p) {
  for (int i = 0; i < n; i++) // expect: doall
    for (int j = 0; j < m; j++)
      for (int k = 1; k < p; k++)
        a[(i * m + j) * p + k] += 0.5 * a[(i * m + j) * p + k - 1];
}

KERNEL void upper_triangle(double *a, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    for (int j = i + 1; j < n; j++) {
      double kept = a[i * n + j];
      a[i * n + j] = a[j * n + i];
      a[j * n + i] = kept;
    }
}

KERNEL void reverse(double *a, int n) {
  for (int i = 0; i < n / 2; i++) { // expect: doall
    double kept = a[i];
    a[i] = a[n - 1 - i];
    a[n - 1 - i] = kept;
  }
}

KERNEL void in_tiles(double *a, int n) {
  for (int first = 0; first < n; first += 32) // expect: doall
    for (int i = first; i < (first + 32 < n ? first + 32 : n); i++)
      a[i] += first;
}

KERNEL void tested_borders(double *out, const double *in, int h, int w, int r) {
  for (int y = 0; y < h; y++) // expect: doall
    for (int x = 0; x < w; x++) {
      double sum = 0;
      for (int dy = -r; dy <= r; dy++)
        for (int dx = -r; dx <= r; dx++)
          if (y + dy >= 0 && y + dy < h && x + dx >= 0 && x + dx < w)
            sum += in[(y + dy) * w + x + dx];
      out[y * w + x] = sum;
    }
}

KERNEL void skipped_borders(double *out, const double *in, int h, int w) {
  for (int y = 0; y < h; y++) // expect: doall
    for (int x = 0; x < w; x++) {
      if (y == 0 || y == h - 1 || x == 0 || x == w - 1)
        continue;
      out[y * w + x] = in[(y - 1) * w + x] + in[(y + 1) * w + x] + in[y * w + x - 1];
    }
}

KERNEL void periodic(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = in[(i + 1) % n] - in[(i + n - 1) % n];
}

KERNEL void wrapped_by_test(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = in[i == 0 ? n - 1 : i - 1] + in[i + 1 == n ? 0 : i + 1];
}

KERNEL void table_lookup(double *out, const double *table, const double *in, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = table[(unsigned char)(in[i] * 10)];
}

KERNEL void clamped_lookup(double *out, const double *table, const double *in, int n, int size) {
  for (int i = 0; i < n; i++) { // expect: doall
    int at = (int)(in[i] * 100);
    if (at < 0)
      at = 0;
    if (at >= size)
      at = size - 1;
    out[i] = table[at];
  }
}

KERNEL void either_source(double *out, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = out[i] > 1 ? a[i] : b[i];
}

KERNEL void differences(double *restrict out, const double *restrict in, int n) {
  for (int i = 1; i < n - 1; i++) // expect: doall
    out[i] = in[i - 1] - 2 * in[i] + in[i + 1];
}

KERNEL void previous_kept(double *out, const double *in, int n) {
  double before = 0.5, earlier = 0.25;
  for (int i = 0; i < n; i++) { // expect: doall
    out[i] = in[i] - before * earlier;
    earlier = before;
    before = in[i];
  }
}

KERNEL void collatz(double *out, int n) {
  for (int i = 0; i < n; i++) { // expect: doall
    int steps = 0;
    for (unsigned long x = (unsigned long)i + 1; x != 1; steps++)
      x = x % 2 ? 3 * x + 1 : x / 2;
    out[i] += steps;
  }
}

KERNEL void inner_break(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++) { // expect: doall
    int j = 0;
    for (; j < 40; j++)
      if (in[j] > in[i])
        break;
    out[i] += j;
  }
}

KERNEL void with_switch(double *a, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    switch (i % 5) {
    case 0:
      a[i] = sin(a[i]);
      break;
    case 1:
    case 3:
      a[i] = pow(fabs(a[i]), 0.3);
      break;
    default:
      continue;
    }
}

KERNEL void local_array(double *out, const double *in, int n) {
  for (int i = 0; i < n - 40; i++) { // expect: doall
    double window[40];
    for (int k = 0; k < 40; k++) {
      int at = k;
      for (; at > 0 && window[at - 1] > in[i + k]; at--)
        window[at] = window[at - 1];
      window[at] = in[i + k];
    }
    out[i] = window[20];
  }
}

KERNEL void local_with_library(double *a, int n) {
  for (int i = 0; i < n; i++) { // expect: doall
    int exponent;
    a[i] = frexp(a[i], &exponent) + exponent;
  }
}

KERNEL double used_after(double *a, int n, int *count) {
  double last = -1;
  int i = 0;
  for (; i < n; i += 2) { // expect: doall
    last = a[i] * 3;
    a[i] = last;
  }
  *count = i;
  return last;
}

KERNEL long last_match(const double *a, long n, double limit) {
  long found = -1;
  for (long i = 0; i < n; i++) // expect: doall
    if (a[i] > limit)
      found = i;
  return found;
}

KERNEL void growing_step(double *a, int n) {
  long total = 3;
  for (int i = 0; i < n; i++) { // expect: doall
    total += i;
    a[i] += (double)total;
  }
}

KERNEL void shifted_far(double *a, int n, int shift) {
  for (int i = 0; i < n; i++) // expect: doall
    a[i] += a[i + shift];
}

int main(void) {
  int side = (int)opaque(60), n = side * side, count = 0;
  /* Next to each other, so that a guard whose ranges are too wide fails. */
  double *a = random_doubles(3 * (size_t)n), *b = a + n, *c = b + n;
#define RUN(call) (call, digest(#call, a, 3 * (size_t)n * sizeof *a))
  RUN(int_counter(a, n));
  RUN(unsigned_counter(a, 3, n));
  RUN(unsigned_inclusive(a, n));
  RUN(short_counter(a, (short)n));
  RUN(size_down(a, n));
  RUN(while_down(a, b, n));
  RUN(pointer_range(a, a + n));
  RUN(pointer_below(a, a + n));
  RUN(variable_step(a, n, (int)opaque(7)));
  RUN(variable_step_down(a, n, opaque(7)));
  RUN(pointer_step(a, a + n - 10, opaque(7)));
  RUN(bump_through_nest(a, b, side, side));
  RUN(running_index(a, side, side));
  RUN(unsigned_flat(a, side, side));
  RUN(variable_length(side, side, (void *)a, (void *)b));
  RUN(mirrored_rows(a, b, side, side));
  RUN(three_dimensions(a, side / 6, 6, side));
  RUN(upper_triangle(a, side));
  RUN(reverse(a, n));
  RUN(in_tiles(a, n));
  RUN(tested_borders(a, b, side, side, (int)opaque(2)));
  RUN(tested_borders(c, b, side, side, (int)opaque(2)));
  RUN(skipped_borders(a, b, side, side));
  RUN(skipped_borders(c, b, side, side));
  RUN(periodic(c, b, n));
  RUN(wrapped_by_test(a, b, n));
  RUN(table_lookup(a, c, b, n));
  RUN(clamped_lookup(c, a, b, n, side));
  RUN(either_source(a, b, c, n));
  RUN(differences(a, b, n));
  RUN(previous_kept(c, b, n));
  RUN(collatz(a, n));
  RUN(inner_break(a, b, n));
  RUN(with_switch(a, n));
  RUN(local_array(c, b, n));
  RUN(local_with_library(a, n));
  RUN(printf("%a\n", used_after(a, n, &count)));
  printf("%d\n", count);
  RUN(printf("%ld %ld\n", last_match(b, n, 0.999), last_match(b, n, 2)));
  RUN(growing_step(a, n));
  RUN(shifted_far(a, n, n));
  free(a);
}
