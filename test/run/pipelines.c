// Loops with no trip count, and what running ahead of them must not show.
// RUN: %compare %s
// threads: default
#include "corpus.h"
#include <fenv.h>
#include <math.h>

typedef struct node {
  struct node *next;
  double value, *weight;
  unsigned step;
} node;

static double refine(double x, int rounds) {
  for (int k = 0; k < rounds; k++)
    x = 3.7 * x * (1 - x);
  return x;
}

KERNEL double walk(node *first, int rounds) {
  double sum = 0;
  for (node *at = first; at; at = at->next) // expect: pipeline
    sum += at->value = refine(at->value, rounds);
  return sum;
}

// LLVM makes two loops of it, and the inner one has few iterations.
KERNEL long until_enough(int wanted, int rounds, double *found) {
  long trial = 0;
  for (int count = 0; count < wanted;) { // expect: pipeline
    double x = refine(1.0 / (double)(++trial + 1), rounds);
    if (x > 0.8)
      found[count++] = x;
  }
  return trial;
}

// Past the last node that counts, the work would fault or never end.
KERNEL double stop_in_time(const node *first, double limit, int rounds) {
  double sum = 0;
  for (const node *at = first; sum < limit; at = at->next) { // expect: pipeline
    double x = at->value;
    for (unsigned left = 50; left; left -= at->step)
      x = refine(x, rounds) * *at->weight;
    sum += 1 + x / 1e6;
  }
  return sum;
}

// The stream's position and state end as they would have.
KERNEL void read_some(FILE *file, int rounds) {
  char line[40];
  while (fgets(line, sizeof line, file)) { // expect: pipeline
    double x = refine(strtod(line, NULL), rounds);
    printf("%a\n", x);
    if (x == 0)
      break;
  }
}

// The places are known only after the work.
KERNEL void scatter(int n, const double *from, int rounds, double *cells, unsigned size) {
  for (int i = 0; i < n; i++) { // expect: speculative
    double x = refine(from[i], rounds), *cell = &cells[(unsigned)(x * size)];
    x = refine((*cell + x) / 2, rounds);
    cells[(unsigned)(x * size)] = x;
  }
}

int main(void) {
  enum { N = 3000, CELLS = 5000 };
  static node nodes[N];
  static double found[N], one = 1;
  int rounds = (int)opaque(3000);
  for (int k = 0; k < N; k++)
    nodes[k] = (node){k + 1 < N ? &nodes[k + 1] : NULL, random_unit(), &one, 1};
  printf("%a\n", walk(nodes, rounds));
  printf("%ld\n", until_enough(300, rounds, found));
  digest("found", found, sizeof found);

  fesetround(FE_UPWARD);
  nodes[100].weight = NULL;
  printf("%a\n", stop_in_time(nodes, 100, 20));
  nodes[100] = (node){&nodes[101], 0.5, &one, 0};
  printf("%a\n", stop_in_time(nodes, 100, 20));
  nodes[99].next = (node *)opaque(8);
  printf("%a\n", stop_in_time(nodes, 100, 20));
  printf("%d %a %La\n", fegetround(), 1 / (double)opaque(3), 1 / (long double)opaque(3));

  FILE *file = tmpfile();
  for (int k = 0; k < N; k++)
    fprintf(file, "%f\n", k == 700 ? 0 : 0.1 + random_unit() / 2);
  fseek(file, 0, SEEK_SET);
  for (int part = 0; part < 2; part++) {
    read_some(file, (int)opaque(200));
    printf("%ld %d\n", ftell(file), feof(file));
  }

  double *cells = zeroed(CELLS, sizeof *cells);
  scatter(N, random_doubles(N), (int)opaque(200), cells, CELLS);
  digest("cells", cells, CELLS * sizeof *cells);
}
