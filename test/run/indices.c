// Ways to spell an index, each with inputs that meet the guard, and some that do not.
// RUN: %compare %s
#include "corpus.h"

KERNEL void numbered(double *cells, int rows, int columns, int pitch) {
  for (int t = 0; t < rows * columns; t++) // expect: doall
    cells[t / columns * pitch + t % columns] += t;
}

KERNEL void periodic(double *to, const double *from, int n, int m) {
  for (int i = 0; i < n; i++) // expect: doall
    for (int j = 0; j < m; j++)
      to[i * m + j] = from[(i + 1) % n * m + j] - from[i * m + (j + m - 1) % m];
}

KERNEL void bordered(double *to, const double *from, int n, int m) {
  for (int i = 0; i < n; i++) // expect: doall
    for (int j = 0; j < m; j++)
      to[i * m + j] += (j > 0 ? from[i * m + j - 1] : 1) + (j + 2 < m ? from[i * m + j + 2] : 2);
}

KERNEL void set_bits(uint64_t *set, const double *values, long first, long end) {
  for (long i = first; i < end; i++) // expect: doall, groups
    if (values[i] > 0.5)
      set[i / 64] ^= (uint64_t)1 << i % 64;
}

KERNEL void mark(char *seen, const int *at, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    seen[at[i]] = 1;
}

KERNEL void slots(double *cells, const int *count, int n) {
  for (int cell = 0; cell < n; cell++) // expect: parallelized
    for (int k = 0; k < count[cell]; k++)
      cells[8 * cell + k] = cells[8 * cell + k] / 2 + k;
}

KERNEL void rank_in_row(int *keys, int *counts, long rows, long n, long bins) {
  for (long row = 0; row < rows; row++) { // expect: doall, range
    for (long k = 0; k < n; k++)
      counts[row * bins + keys[row * n + k]]++;
    for (long k = 0; k < n; k++)
      keys[row * n + k] = counts[row * bins + keys[row * n + k]];
  }
}

KERNEL void rank_in_image(int *keys, int *counts, int images, int n, int m, int bins) {
  for (int image = 0; image < images; image++) { // expect: doall, range
    for (int y = 0; y < n; y++)
      for (int x = 0; x < m; x++)
        counts[image * bins + keys[(image * n + y) * m + x]]++;
    for (int y = 0; y < n; y++)
      for (int x = 0; x < m; x++)
        keys[(image * n + y) * m + x] = counts[image * bins + keys[(image * n + y) * m + x]] % bins;
  }
}

/* Where lines overlap, it reads keys that it has changed. */
KERNEL void rank_in_lines(int *keys, int *counts, int images, int n, int m, int pitch, int bins) {
  for (int image = 0; image < images; image++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < m; x++) {
        int *key = &keys[image * 4 * m + y * pitch + x];
        counts[image * bins + *key] = counts[image * bins + *key] / 2 + image;
        *key += 2;
      }
}

KERNEL void padded_rows(double *to, const double *from, const int *count, const int *at, size_t n,
                        size_t width, int steps) {
  for (int step = 0; step < steps; step++) {
    for (size_t row = 0; row < n; row++) { // expect: doall, range
      double sum = 0;
      for (size_t k = 0; k < (size_t)count[row]; k++)
        sum += from[at[row * width + k]];
      to[row] = sum / 64;
    }
    const double *old = from;
    from = to;
    to = (double *)old;
  }
}

/* The indices that it uses are not those that it was given. */
KERNEL void count_moved(int *keys, int *counts, long rows, long n, long bins) {
  for (long row = 0; row < rows; row++) {
    for (long k = 0; k < n; k++)
      keys[row * n + k] += 3;
    for (long k = 0; k < n; k++)
      counts[row * bins + keys[row * n + k]] = counts[row * bins + keys[row * n + k]] / 2 + row;
  }
}

KERNEL void nearest(int *label, const float *points, const float *centres, unsigned n, unsigned m,
                    unsigned d, unsigned start) {
  for (unsigned p = 0; p < n; p++) { // expect: doall
    float least = 1e30f;
    for (unsigned c = 0; c < m; c++) {
      float sum = 0;
      for (unsigned k = 0; k < d; k++)
        sum += points[start + p * d + k] * centres[c * d + k];
      if (sum < least)
        least = sum, label[p] = (int)c;
    }
  }
}

KERNEL double least_of(const double *values, int n) {
  double least = 2;
  for (int i = 0; i < n; i++) // expect: reduction
    least = least < values[i] ? least : values[i];
  return least;
}

int main(void) {
  enum { N = 90, M = 130, AREA = N * M, BINS = 12 };
  int n = (int)opaque(N), m = (int)opaque(M);
  double *a = random_doubles(AREA), *b = random_doubles(AREA);
  uint64_t *set = zeroed(AREA / 64 + 1, sizeof *set);
  for (int width = 1; width <= m; width += width < 4 ? 1 : 63) {
    periodic(a, b, n, width);
    bordered(b, a, n, width);
    numbered(a, n, width, (width + 1) / 2);
    numbered(a, n, width, width);
    set_bits(set, b, width, AREA - width);
  }
  digest("set", set, (AREA / 64 + 1) * sizeof *set);

  int *keys = zeroed(AREA, sizeof *keys), *counts = zeroed((N + 2) * BINS, sizeof *counts);
  char seen[2 * BINS] = {0};
  for (int most = 8; most <= 2 * BINS; most += 8) {
    for (int i = 0; i < AREA; i++)
      keys[i] = (int)random_below(most);
    mark(seen, keys, n * m);
    slots(a, keys, n * 10);
    rank_in_row(keys, counts, n, m, opaque(BINS));
    digest("keys", keys, AREA * sizeof *keys);
    for (int i = 0; i < AREA; i++)
      keys[i] = (int)random_below(BINS);
    padded_rows(a, b, keys, keys + n, n, opaque(BINS), opaque(3));
    count_moved(keys, counts, n, m, opaque(BINS));
    rank_in_image(keys, counts, n / 4, opaque(4), m, opaque(BINS));
    rank_in_lines(keys, counts, n / 4, opaque(4), m, opaque(most % 16 ? m : 0), opaque(BINS));
  }
  digest("seen", seen, sizeof seen);
  digest("counts", counts, (N + 2) * BINS * sizeof *counts);

  float *points = zeroed(AREA, sizeof *points);
  for (int i = 0; i < AREA; i++)
    points[i] = (float)random_unit();
  nearest(keys, points, points, n * 10, opaque(9), opaque(11), opaque(5));
  digest("labels", keys, AREA * sizeof *keys);
  digest("a", a, AREA * sizeof *a);
  digest("b", b, AREA * sizeof *b);

  for (int at = 0; at < AREA; at += AREA / 3 - 1) {
    b[at] = __builtin_nan("");
    printf("%a %a\n", least_of(b, n * m), least_of(b, at + 1));
  }
  free(a), free(b), free(set), free(keys), free(counts), free(points);
}
