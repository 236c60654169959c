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

unsigned words, letters;
int *distances, *text;

// The load of `letters` in the first inner loop is gone once that has generated code.
KERNEL void edit_distances(void) {
  for (unsigned w = 0; w < words; w++) {
    for (unsigned j = 0; j <= letters; j++)
      distances[w * 64 + j] = (int)j;
    for (unsigned i = 1; i <= letters; i++) {
      int *row = distances + w * 64, diagonal = row[0];
      row[0] = (int)i;
      for (unsigned j = 1; j <= letters; j++) {
        int best = diagonal + (text[w + i] % 4 != text[j] % 4);
        diagonal = row[j];
        best = diagonal + 1 < best ? diagonal + 1 : best;
        row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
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

  words = n / 2, letters = m, distances = whole + 2 * N, text = whole;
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

  unsigned char *bytes = zeroed(N * N, 1);
  for (int most = 9; most <= 13; most += 4) {
    for (int i = 0; i < N * N; i++)
      bytes[i] = (unsigned char)(whole[i] = (int)random_below(most));
    decay(b, whole, n * 4);
    halve(bytes + 4 * N, bytes, n * 4);
    bytes[N] = 200;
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
