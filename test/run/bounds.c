// Subscripts whose bounds follow from an inner loop, from a count, or from indices in rows.
// RUN: %compare %s
#include "corpus.h"
#include <assert.h>
#include <math.h>

KERNEL void sort_rows(int *a, int n, int m, int pitch) {
  for (int i = 0; i < n; i++) // expect: doall
    for (int j = 1; j < m; j++) {
      int key = a[i * pitch + j], k = j;
      for (; k > 0 && a[i * pitch + k - 1] > key; k--)
        a[i * pitch + k] = a[i * pitch + k - 1];
      a[i * pitch + k] = key;
    }
}

// LLVM knows j * n where j is 0, and joins the two.
KERNEL void factor(double *a, int n) {
  for (int j = 0; j < n; j++) { // expect: tiled
    for (int k = 0; k < j; k++)
      a[j * n + j] -= a[j * n + k] * a[j * n + k];
    a[j * n + j] = sqrt(a[j * n + j]);
    for (int i = j + 1; i < n; i++) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; k++)
        sum -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = sum / a[j * n + j];
    }
  }
}

struct graph {
  int n, *distance;
};

KERNEL void relax_through(struct graph *g, int k) {
  for (int i = 0; i < g->n; i++) { // expect: doall
    if (i == k)
      continue;
    for (int j = 0; j < g->n; j++)
      if (g->distance[i * g->n + k] + g->distance[k * g->n + j] < g->distance[i * g->n + j])
        g->distance[i * g->n + j] = g->distance[i * g->n + k] + g->distance[k * g->n + j];
  }
}

unsigned words, letters, pitch;
int *distances, *text;

// The load of `letters` in the first inner loop is gone once that has generated code.
KERNEL void edit_distances(void) {
  for (unsigned w = 0; w < words; w++) { // expect: doall
    for (unsigned j = 0; j <= letters; j++)
      distances[w * pitch + j] = (int)j;
    for (unsigned i = 1; i <= letters; i++) {
      int diagonal = distances[w * pitch];
      distances[w * pitch] = (int)i;
      for (unsigned j = 1; j <= letters; j++) {
        int best = diagonal + (text[w * letters + i - 1] % 4 != text[j - 1] % 4);
        diagonal = distances[w * pitch + j];
        if (diagonal + 1 < best)
          best = diagonal + 1;
        if (distances[w * pitch + j - 1] + 1 < best)
          best = distances[w * pitch + j - 1] + 1;
        distances[w * pitch + j] = best;
      }
    }
  }
}

// exp may set errno, so the count is loaded again after each call.
KERNEL void decay(double *slots, const int *count, int n) {
  for (int cell = 0; cell < n; cell++) { // expect: doall, range
    assert(count[cell] <= 12);
    for (int k = 0; k < count[cell]; k++)
      slots[8 * cell + k] = exp(-slots[8 * cell + k]);
  }
}

KERNEL void halve(unsigned char *slots, const unsigned char *count, int n) {
  for (int cell = 0; cell < n; cell++) // expect: doall, range
    for (int k = 0; k < count[cell]; k++)
      slots[8 * cell + k] = (unsigned char)(slots[8 * cell + k] / 2 + k % 2);
}

KERNEL void gather(double *to, const double *from, int **at, int n, int first, int end) {
  for (int step = 0; step < end; step += 16) {
    for (int i = 0; i < n; i++) { // expect: doall, range
      double sum = 0;
      for (int k = first; k < end; k++)
        sum += from[at[i][k]];
      to[i] = sum / 64;
    }
    const double *old = from;
    from = to;
    to = (double *)old;
  }
}

KERNEL void count_in_rows(int **counts, int **keys, int n, int m) {
  for (int i = 0; i < n; i++) // expect: doall, range
    for (int j = 0; j < m; j++)
      counts[i][keys[i][j] / 4]++;
}

// The rows have no room for the greatest length, so the second version has to run.
KERNEL void ragged(double **rows, const int *length, int n) {
  for (int i = 0; i < n; i++) // expect: parallelized
    for (int j = 0; j < length[i]; j++)
      rows[i][j] = 1 / (2 + rows[i][j]);
}

KERNEL void halving(double *a, size_t n, size_t m, size_t pitch) {
  for (size_t i = 0; i < n; i++) // expect: doall
    for (size_t half = m / 2; half >= 1; half /= 2)
      for (size_t j = 0; j < 2 * half; j++)
        a[i * pitch + j] = a[i * pitch + j] / 2 + a[i * pitch + j / 2] / 4;
}

KERNEL void within(double *to, const double *from, const double *where, int n, int m) {
  for (int i = 0; i < n; i++) { // expect: doall
    double x = where[i] * 3 * m - m;
    if (x >= 0 && x < m)
      to[i] += from[(int)x];
  }
}

KERNEL void chequered(double *a, unsigned n, unsigned m, unsigned colour) {
  for (unsigned y = 1; y + 1 < n; y++) // expect: doall
    for (unsigned x = (y ^ colour) & 1 ? 1 : 2; x < m; x += 2)
      a[y * m + x] = (a[(y - 1) * m + x] + a[(y + 1) * m + x] + a[y * m + x - 1]) / 3;
}

KERNEL void by_kind(double *to, const double *table, const unsigned char *kind, int kinds, int n) {
  for (int i = 0; i < n; i++) { // expect: doall
    assert(kind[i] < kinds);
    to[i] += table[kind[i]];
  }
}

KERNEL void from_behind(double *to, const double *from, int n, int m, int shift) {
  for (int i = 0; i < n; i++) { // expect: doall
    int row = (i - shift) % n;
    row = row < 0 ? row + n : row;
    for (int j = 0; j < m; j++)
      to[i * m + j] += from[row * m + j];
  }
}

int main(void) {
  enum { N = 120, M = 40 };
  int n = (int)opaque(N), m = (int)opaque(M);
  int *whole = zeroed(N * N, sizeof *whole);
  for (int pitch = m; pitch > m - 2; pitch--) {
    for (int i = 0; i < N * N; i++)
      whole[i] = (int)random_below(100);
    sort_rows(whole, n, m, pitch);
    digest("sorted", whole, N * N * sizeof *whole);
  }
  for (int k = 0; k < n; k += 17)
    relax_through(&(struct graph){n, whole}, k);
  digest("distances", whole, N * N * sizeof *whole);

  words = n / 2, letters = m, pitch = m + 1, distances = whole + N * M, text = whole;
  edit_distances();
  digest("edits", whole, N * N * sizeof *whole);

  double *a = random_doubles(N * N), *b = random_doubles(N * N);
  for (int i = 0; i < n; i++)
    a[i * n + i] += N;
  factor(a, n);
  digest("factor", a, N * N * sizeof *a);
  for (int shift = -200; shift < 300; shift += 101) {
    from_behind(b, a, n, m, shift);
    from_behind(b, b + m * (n - 1), n, m, shift);
  }

  double *where = random_doubles(N * N);
  for (int overlap = 0; overlap < 2; overlap++) {
    halving(b, n, m, m - overlap);
    within(b + m - overlap, b, where, n * m, m);
    chequered(b, n, m + overlap, overlap);
  }
  free(where);

  unsigned char *bytes = zeroed(N * N, 1);
  for (int most = 9; most <= 13; most += 4) {
    for (int i = 0; i < N * N; i++)
      bytes[i] = (unsigned char)(whole[i] = (int)random_below(most));
    decay(b, whole, n * 4);
    halve(bytes + 4 * N, bytes, n * 4);
    bytes[N] = 200;
    by_kind(b, a, bytes, (int)opaque(201), n * 2);
    halve(bytes + 4 * N, bytes, n * 4);
    halve(bytes, bytes + 8, n * 4);
    digest("bytes", bytes, N * N);
  }

  double *rows[N];
  for (int i = 0, used = 0; i < N; used += whole[i++])
    rows[i] = b + used;
  ragged(rows, whole, n);

  int *keys[N], *counts[N], *tallies = zeroed(N * N, sizeof *tallies);
  for (int most = M; most <= 2 * M; most += M) {
    for (int i = 0; i < N; i++) {
      keys[i] = whole + (N - 1 - i) * M;
      counts[i] = tallies + i * M / 4;
      for (int j = 0; j < M; j++)
        keys[i][j] = (int)random_below(most);
    }
    gather(a + M, a, keys, n, 3, m);
    gather(a + M, a, keys, n, m, m);
    count_in_rows(counts, keys, n, m);
    count_in_rows(keys, keys, n, m / 8);
  }
  digest("tallies", tallies, N * N * sizeof *tallies);
  digest("keys", whole, N * N * sizeof *whole);
  digest("a", a, N * N * sizeof *a);
  digest("b", b, N * N * sizeof *b);
  free(whole), free(a), free(b), free(bytes), free(tallies);
}
