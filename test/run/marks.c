// Scratch whose ends only the data keep: the marks and the queue of a graph search, and a table that
// each iteration clears behind itself.
// RUN: %compare %s
#include "corpus.h"

enum { NODES = 500, DEGREE = 4 };

// With `marked` below `n`, a search finds what the one before has left.
KERNEL void searches(int n, int marked, const int *edges, int *depth, int *queue, long *out) {
  for (int source = 0; source < n; source++) { // expect itself: doall, subscripts
    for (int k = 0; k < marked; k++)
      depth[k] = -1;
    int head = 0, tail = 1;
    long sum = 0;
    queue[0] = source;
    depth[source] = 0;
    while (head < tail) {
      int from = queue[head++];
      sum += depth[from];
      for (int k = 0; k < DEGREE; k++) {
        int to = edges[from * DEGREE + k];
        if (depth[to] < 0) {
          depth[to] = depth[from] + 1;
          queue[tail++] = to;
        }
      }
    }
    out[source] = sum;
  }
}

// The iteration `careless` leaves a count behind.
KERNEL void repeats(int n, int width, int careless, const int *keys, int *counts, long *out) {
  for (int i = 0; i < n; i++) { // expect itself: doall, written before
    long pairs = 0;
    int seen[NODES], key = i;
    for (int k = 0; k < width; k++) {
      seen[k] = key = keys[(key + pairs) % NODES];
      pairs += counts[key]++;
    }
    for (int k = 0; k < width; k++)
      counts[seen[k]] = 0;
    if (i == careless)
      counts[key] = 1;
    out[i] = pairs;
  }
}

KERNEL static void search_all(int marked, const int *edges, int *depth, int *queue, long *out) {
  searches((int)opaque(NODES), marked, edges, depth, queue, out);
  digest("sums", out, NODES * sizeof *out);
  digest("depth", depth, NODES * sizeof *depth);
  digest("queue", queue, NODES * sizeof *queue);
}

int main(void) {
  int n = (int)opaque(NODES);
  int *edges = zeroed((size_t)NODES * DEGREE, sizeof *edges), *depth = zeroed(NODES, sizeof *depth);
  int *queue = zeroed(NODES + 1, sizeof *queue), *pool = zeroed(2 * (size_t)NODES, sizeof *pool);
  long *out = zeroed(NODES, sizeof *out);
  for (int k = 0; k < NODES * DEGREE; k++)
    edges[k] = (int)random_below(NODES);
  search_all(n, edges, depth, queue, out);
  search_all(n - 9, edges, depth, queue, out);
  search_all(n, edges, depth, pool + 7, out);
  int *counts = zeroed(NODES, sizeof *counts);
  repeats(n, n / 2, -1, edges, counts, out);
  digest("pairs", out, NODES * sizeof *out);
  repeats(n, n / 2, 167, edges, counts, out);
  digest("pairs", out, NODES * sizeof *out);
  digest("counts", counts, NODES * sizeof *counts);
  free(edges);
  free(depth);
  free(queue);
  free(pool);
  free(counts);
  free(out);
  return 0;
}
