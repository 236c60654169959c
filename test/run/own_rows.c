// Iterations that only the data keep to their own rows, and what happens where one leaves its row.
// RUN: %compare %s
#include "corpus.h"

enum { N = 600, M = 200, ROOM = 24 };

struct lists {
  int n, room;
  int *count, *items;
};

// The stores could be to the sizes.
KERNEL void neighbours(struct lists *p, const double *x, double reach, int room) {
  for (int i = 0; i < p->n; i++) { // expect: doall, own
    p->count[i] = 0;
    for (int j = 0; j < p->n; j++)
      if ((x[i] - x[j]) * (x[i] - x[j]) < reach && p->count[i] < room)
        p->items[i * p->room + p->count[i]++] = j;
  }
}

KERNEL void spans(size_t n, size_t m, const double *x, int *stack, int *span) {
  for (size_t i = 0; i < n; i++) { // expect: doall, own
    size_t top = 0;
    for (size_t j = 0; j < m; j++) {
      while (top > 0 && x[i * m + stack[i * m + top - 1]] <= x[i * m + j])
        top--;
      span[i * m + j] = top ? (int)j - stack[i * m + top - 1] : -1;
      stack[i * m + top++] = (int)j;
    }
  }
}

KERNEL static void sift(double *heap, unsigned at) {
  for (; at && heap[(at - 1) / 2] < heap[at]; at = (at - 1) / 2) {
    double own = heap[at];
    heap[at] = heap[(at - 1) / 2];
    heap[(at - 1) / 2] = own;
  }
}

KERNEL void heaps(unsigned n, unsigned m, double **rows) {
  for (unsigned i = 0; i < n; i++) // expect: doall, own
    for (unsigned end = 1; end < m; end++)
      sift(rows[i], end);
}

KERNEL void tallies(int n, int m, int bins, const double *x, double *counts) {
  for (int i = n - 1; i >= 0; i--) // expect: doall, own
    for (int j = 0; j < m; j++) {
      double *cell = &counts[i * bins + (int)(x[i * m + j] * bins)];
      *cell = 0.5 * *cell + j;
    }
}

// Only a read is irregular.
KERNEL void lookups(int n, int m, const double *x, double *sums, double *found) {
  for (int i = 0; i < n; i++) { // expect: doall, own
    for (int j = 1; j < m; j++)
      sums[i * m + j] = sums[i * m + j - 1] / 2 + x[i * m + j];
    for (int j = 0; j < m; j++)
      found[i * m + j] = sums[i * m + (int)(x[i * m + j] * m)];
  }
}

int main(void) {
  int n = (int)opaque(N), m = (int)opaque(M);
  double *x = random_doubles(N * M), *counts = zeroed(N * ROOM, sizeof *counts), *rows[N];
  struct lists lists = {n, ROOM, zeroed(N, sizeof(int)), zeroed((N + 1) * ROOM, sizeof(int))};
  // With the second room, some lists run into the next.
  for (int room = ROOM; room <= ROOM + 9; room += 9) {
    neighbours(&lists, x, 2e-4, room);
    digest("lists", lists.items, (N + 1) * ROOM * sizeof(int));
    digest("counts", lists.count, N * sizeof(int));
  }

  int *stack = zeroed(N * M, sizeof *stack), *span = zeroed(N * M, sizeof *span);
  spans((size_t)n, (size_t)m, x, stack, span);
  digest("spans", span, N * M * sizeof *span);
  digest("stacks", stack, N * M * sizeof *stack);

  for (int i = 0; i < N; i++)
    rows[i] = random_doubles(M);
  heaps((unsigned)n, (unsigned)m, rows);
  for (int i = 0; i < N; i += 59)
    digest("heap", rows[i], M * sizeof **rows);

  const int strays[][2] = {{0, 0}, {N - 2, 3}, {N / 2, -40}, {N / 2 + 1, 200}, {1, -1}};
  for (int k = 0; k < 5; k++) {
    double *value = &x[strays[k][0] * M + M / 2];
    *value += strays[k][1];
    tallies(n, m, (int)opaque(ROOM), x, counts);
    double *sums = zeroed(N * M * 2, sizeof *sums), *found = zeroed(N * M, sizeof *found);
    lookups(n, m, x, sums, found);
    digest("found", found, N * M * sizeof *found);
    *value -= strays[k][1];
    digest("tallies", counts, N * ROOM * sizeof *counts);
  }
}
