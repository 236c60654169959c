// Recursive callees that use scratch and counters which all iterations share.
// RUN: %compare %s
#include "corpus.h"

enum { SIDE = 8, NODES = 300, EDGES = 2 };

static char column[SIDE], rising[2 * SIDE], falling[2 * SIDE];
int side = SIDE;
static long solutions;
static unsigned char steps;

static void place(int row) {
  steps++;
  if (row == SIDE) {
    solutions++;
    return;
  }
  for (int c = 0; c < side; c++)
    if (!column[c] && !rising[row + c] && !falling[row - c + SIDE]) {
      column[c] = rising[row + c] = falling[row - c + SIDE] = 1;
      place(row + 1);
      column[c] = rising[row + c] = falling[row - c + SIDE] = 0;
    }
}

KERNEL void queens(int n) {
  for (int k = 0; k < n; k++) { // expect itself: written before it is read, recursive
    column[k % SIDE] = 1;
    place(1 + k % 3);
    column[k % SIDE] = 0;
  }
}

typedef struct {
  int (*next)[EDGES];
  char *seen;
} graph;

static int visit(int (*next)[EDGES], int node, char *seen, long *visits) {
  if (seen[node])
    return 0;
  seen[node] = 1;
  ++*visits;
  int first = visit(next, next[node][0], seen, visits);
  return 1 + (first ^ visit(next, next[node][1], seen, visits));
}

KERNEL long through_arguments(int n, int (*next)[EDGES], char *seen, int *sizes) {
  long visits = 5;
  for (int k = 0; k < n; k++) { // expect itself: recursive
    memset(seen, 0, (size_t)n);
    sizes[k] = visit(next, k, seen, &visits);
  }
  return visits;
}

static int spread(const graph *g, int node) {
  if (g->seen[node])
    return 0;
  g->seen[node] = 1;
  int first = spread(g, g->next[node][0]);
  return 1 + (first ^ spread(g, g->next[node][1]));
}

// If `cleared` is too few, the callee leaves what the iteration has filled.
KERNEL void through_object(int n, int cleared, int (*next)[EDGES], char *seen, int *sizes) {
  graph g = {next, seen};
  for (int k = 0; k < n; k++) { // expect itself: recursive
    memset(seen, 0, (size_t)cleared);
    sizes[k] = spread(&g, k);
  }
}

static double samples[64];

static double pairwise(const double *from, int count) {
  return count == 1 ? *from
                    : pairwise(from, count / 2) + pairwise(from + count / 2, count - count / 2);
}

KERNEL void only_read(int n, double *sums) {
  for (int k = 0; k < n; k++) { // expect itself: recursive
    for (int at = 0; at < 64; at++)
      samples[at] = 1.0 / (k + at + 1);
    sums[k] = pairwise(samples, 40 + k % 24);
  }
}

static struct {
  union {
    uint32_t whole;
    uint8_t bytes[4];
  } count;
  int best, trail[12];
} solver;

// Now and then it reads the count, or overwrites a part of it.
static int search(int depth, unsigned key, int manner) {
  solver.count.whole++;
  solver.trail[depth] = (int)(key % 1000);
  if (depth) {
    int first = search(depth - 1, key * 5 + 1, manner);
    return (first ^ search(depth - 1, key * 7 + 3, manner)) + solver.trail[depth];
  }
  if (solver.trail[0] + solver.trail[3] > solver.best)
    solver.best = solver.trail[0] + solver.trail[3];
  if (manner == 1 && key % 4001 == 0)
    return (int)solver.count.whole;
  if (manner == 2 && key % 4001 == 0)
    solver.count.bytes[1] = 7;
  if (manner == 3 && key % 4001 == 0)
    exit(4);
  return 1;
}

KERNEL void in_one_object(int n, int manner, int *results) {
  for (int k = 0; k < n; k++) // expect itself: written before it is read, recursive
    results[k] = search(6, (unsigned)k * 977 + 1, manner);
}

static void report(void) { digest("solver", &solver, sizeof solver); }

int main(void) {
  static int next[NODES][EDGES], sizes[NODES];
  static double sums[NODES];
  int n = (int)opaque(NODES);
  char *seen = zeroed(NODES, 1);
  for (int k = 0; k < NODES * EDGES; k++)
    next[k / EDGES][k % EDGES] = (int)random_below(NODES);
  queens((int)opaque(48));
  printf("%ld %d\n", solutions, steps);
  printf("%ld\n", through_arguments(n, next, seen, sizes));
  digest("sizes", sizes, sizeof sizes);
  for (int cleared = n; cleared > n - 20; cleared -= 10) {
    through_object(n, cleared, next, seen, sizes);
    digest("sizes", sizes, sizeof sizes);
    digest("seen", seen, NODES);
  }
  only_read(n, sums);
  digest("sums", sums, sizeof sums);
  digest("samples", samples, sizeof samples);
  atexit(report);
  for (int manner = 0; manner < opaque(4); manner++) {
    in_one_object(n, manner, sizes);
    digest("results", sizes, sizeof sizes);
    report();
  }
}
