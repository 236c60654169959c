// Loops that were blocked by hand get the order that they would have had without blocks.
// RUN: %compare %s
#include "corpus.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

KERNEL void ragged(int n, const double *a, const double *b, double *c) {
  for (int ii = 0; ii < n; ii += 32) // expect: jammed, packed
    for (int kk = 0; kk < n; kk += 48)
      for (int jj = 0; jj < n; jj += 64)
        for (int i = ii; i < MIN(ii + 32, n); i++)
          for (int k = kk; k < MIN(kk + 48, n); k++)
            for (int j = jj; j < MIN(jj + 64, n); j++)
              c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void whole(size_t blocks, const double *a, const double *b, double *c) {
  size_t n = blocks * 40;
  for (size_t kk = 0; kk < blocks; kk++) // expect: tiled
    for (size_t jj = 0; jj < blocks; jj++)
      for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < 40; j++)
          for (size_t k = 0; k < 40; k++)
            c[i * n + 40 * jj + j] += a[i * n + 40 * kk + k] * b[(40 * kk + k) * n + 40 * jj + j];
}

// Here the blocks matter: a cell sees its upper right neighbour's old value at a block's edge.
KERNEL void in_place(int n, double *a) {
  for (int ii = 0; ii < n; ii += 16)
    for (int jj = 0; jj < n; jj += 16)
      for (int j = jj; j < MIN(jj + 16, n); j++)
        for (int i = ii; i < MIN(ii + 16, n); i++)
          a[(i + 1) * (n + 1) + j] = 0.5 * a[i * (n + 1) + j + 1] + 0.25 * a[(i + 1) * (n + 1) + j];
}

// These blocks overlap, and those leave gaps.
KERNEL void uneven(int n, int extra, const double *a, const double *b, double *c) {
  for (int ii = 0; ii + 20 <= n; ii += 16)
    for (int jj = 0; jj < n; jj += 16)
      for (int i = ii; i < ii + 20; i++)
        for (int j = jj; j < MIN(jj + 16, n - extra); j++)
          for (int k = 0; k < n; k++)
            c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(void) {
  static const int SIZES[] = {1, 31, 64, 97, 200};
  for (int k = 0; k < 5; k++) {
    int n = (int)opaque(SIZES[k]);
    size_t cells = (size_t)(n + 1) * (n + 1);
    double *a = random_doubles(cells), *b = random_doubles(cells), *c = random_doubles(cells);
    ragged(n, a, b, c);
    whole(n / 40, a, b, c);
    uneven(n, (int)opaque(3), a, b, c);
    in_place(n, c);
    digest("c", c, cells * sizeof *c);
  }
}
