// Forms into which LLVM turns tests for a border and loads of a size.
// RUN: %compare %s
#include "corpus.h"

enum { ROOM = 6 };

// The tests of the two signs become one. `force` lies right behind `mass`, so that the guard needs
// the range of the neighbours' counts.
KERNEL void attract(int side, const unsigned char *count, const int *mass, int *force) {
  for (int cell = 0; cell < side * side; cell++) // expect itself: doall, range
    for (int own = 0; own < count[cell]; own++) {
      int sum = 0;
      for (int y = cell / side - 1; y <= cell / side + 1; y++)
        for (int x = cell % side - 1; x <= cell % side + 1; x++)
          if (x >= 0 && y >= 0 && x < side && y < side)
            for (int k = 0; k < count[y * side + x]; k++)
              sum += mass[ROOM * (y * side + x) + k] * (own + x);
      force[ROOM * cell + own] = sum;
    }
}

typedef struct {
  unsigned most, kinds;
  const unsigned *sizes;
  int *before, *after;
} table;

// The load of `kinds` moves to the end of the iteration before, behind the exit test.
KERNEL void fill(table *t, int rounds) {
  for (int round = 0; round < rounds; round++) {
    const unsigned *sizes = t->sizes + round * t->kinds;
    for (unsigned room = 0; room <= t->most; room++) { // expect itself: doall
      int best = t->before[room];
      for (unsigned k = 0; k < t->kinds; k++)
        if (sizes[k] <= room && t->before[room - sizes[k]] + (int)k > best)
          best = t->before[room - sizes[k]] + (int)k;
      t->after[room] = best;
    }
    int *spare = t->before;
    t->before = t->after;
    t->after = spare;
  }
}

typedef struct node {
  int next;
  unsigned weight;
} node;

typedef struct list {
  int first, length;
} list;

static unsigned stir(unsigned sum, unsigned by) { return (sum ^ sum >> 7) * by + (sum >> 3); }

// The load behind the exit test has another type than the one before the walk, which a store to
// `later` may change.
KERNEL void walk(int n, const list *lists, list *later, const node *restrict nodes) {
  for (int k = 0; k < n; k++) {
    int at = lists[k].first;
    unsigned sum = k;
    if (k % 3)
      sum = 77777 / (sum + n);
    else
      sum %= n + k;
    for (;;) {
      unsigned weight = nodes[at].weight;
      if (weight % 5 == 1)
        sum = stir(sum / weight, weight);
      else
        sum %= weight + 9;
      sum = stir(stir(sum, weight), weight) + weight;
      if (weight % 16 == 0)
        break;
      at = nodes[at].next;
    }
    later[k].first = (later[k].first + sum + 7U * k) % 100;
  }
}

int main(void) {
  static node nodes[100];
  static list lists[1000001];
  for (int k = 0; k < 100; k++)
    nodes[k] = (node){(k + 1) % 100, 7 * k + 1};
  walk(opaque(1000000), lists, lists + opaque(1), nodes);
  digest("lists", lists, sizeof lists);

  int side = opaque(13), cells = side * side;
  unsigned char *count = zeroed(cells, 1);
  int *both = zeroed(2 * ROOM * cells, sizeof *both);
  for (int k = 0; k < ROOM * cells; k++) {
    count[k / ROOM] = random_below(ROOM + 1);
    both[k] = random_below(100);
  }
  attract(side, count, both, both + ROOM * cells);
  digest("force", both, 2 * ROOM * cells * sizeof *both);

  unsigned sizes[] = {3, 5, 11, 2, 7, 40, 1, 9, 4};
  table t = {opaque(300), opaque(3), sizes, zeroed(301, sizeof(int)), zeroed(301, sizeof(int))};
  fill(&t, opaque(3));
  digest("best", t.before, 301 * sizeof(int));
  free(t.before);
  free(t.after);
  free(count);
  free(both);
  return 0;
}
