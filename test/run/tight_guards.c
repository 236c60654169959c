// Guards that hold only if the bounds are exact, since the arrays lie side by side.
// RUN: %compare %s
#include "corpus.h"

KERNEL void edges(size_t height, size_t width, const float *image, float *out) {
  for (size_t t = 0; t < height * width; t++) { // expect: doall
    size_t y = t / width, x = t % width;
    if (y == 0 || x == 0 || y == height - 1 || x == width - 1)
      out[y * width + x] = 0;
    else
      out[y * width + x] = image[(y - 1) * width + x - 1] - image[(y + 1) * width + x + 1];
  }
}

KERNEL void causal(size_t heads, size_t length, const float *query, float *weights) {
  for (size_t t = 0; t < heads * length; t++) { // expect: doall
    size_t h = t / length, i = t % length;
    for (size_t j = 0; j <= i; j++)
      weights[(h * length + i) * length + j] = query[h * length + i] * query[h * length + j];
  }
}

// Some cells are empty.
KERNEL void drift(size_t cells, const int *count, float *x, const float *v) {
  for (size_t cell = 0; cell < cells; cell++) // expect: doall, range
    for (size_t k = 0; k < (size_t)count[cell]; k++)
      x[20 * cell + k] += v[20 * cell + k];
}

KERNEL void histograms(size_t n, size_t m, size_t bins, const float *x, int *counts) {
  for (size_t i = 0; i < n; i++) // expect: doall
    for (size_t j = 0; j < m; j++) {
      size_t bin = (size_t)(x[i * m + j] * 40);
      counts[i * bins + (bin < bins ? bin : bins - 1)]++;
    }
}

// Repeating it needs no copies of its results.
KERNEL void repeat(int times, int n, int m, const float *x, float *out) {
  for (int t = 0; t < times; t++)
    for (int i = 0; i < n; i++) { // expect: doall
      for (int j = 0; j < m; j++)
        out[i * m + j] = x[i * m + j] * x[j];
      for (int j = 1; j < m; j++)
        out[i * m + j] += out[i * m + j - 1] / 2;
    }
}

int main(void) {
  size_t n = opaque(600), m = opaque(700), cells = n * m;
  float *all = zeroed(3 * cells, sizeof *all), *middle = all + cells;
  int *counts = zeroed(cells, sizeof *counts);
  for (size_t k = 0; k < cells; k++) {
    middle[k] = (float)random_unit();
    counts[k] = (int)random_below(21);
  }
  edges(n, m, middle, all);
  edges(n, m, middle, middle + cells);
  digest("edges", all, 3 * cells * sizeof *all);
  causal(opaque(10), opaque(200), middle, middle + 2000);
  drift(cells / 20, counts, all, middle);
  digest("drift", all, 3 * cells * sizeof *all);
  for (size_t k = 0; k < cells; k++)
    middle[k] = (float)random_unit();
  histograms(n, m, opaque(32), middle, counts);
  digest("histograms", counts, cells * sizeof *counts);
  repeat((int)opaque(3), (int)n, (int)m, middle, all);
  digest("repeat", all, cells * sizeof *all);
}
