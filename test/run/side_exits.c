// A side exit that is really taken leaves memory and output as the sequential program would.
// RUN: %compare %s
#include "corpus.h"
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 4000, WIDTH = 24 };

struct node {
  struct node *next;
  double weight;
};

static double *in, *out, *table, total;
static struct node **lists;

static void show(void) {
  digest("out", out, (size_t)N * WIDTH * sizeof *out);
  digest("table", table, WIDTH * sizeof *table);
  printf("total %a\n", total);
}

KERNEL void roots(int n, int width, const double *from, double *to) {
  for (int i = 0; i < n; i++) // expect: doall, exits
    for (int k = 0; k < width; k++) {
      if (from[i * width + k] < 0) {
        printf("negative at %d, %d\n", i, k);
        exit(3);
      }
      to[i * width + k] += cbrt(from[i * width + k]);
    }
}

KERNEL static double checked_root(double x) {
  if (x < 0)
    exit(4);
  return cbrt(x);
}

KERNEL void tally(int n, int width, const double *from, double *to, double *sums) {
  for (int i = 0; i < n; i++) { // expect: logs, prints, exits
    double row = 0;
    for (int k = 0; k < width; k++)
      row += to[i * width + k] = checked_root(from[i * width + k]);
    sums[(int)(row * 1000) % WIDTH] += row;
    if (i % 500 == 0)
      printf("row %d %a\n", i, row);
  }
}

// The iterations after the exit would fault, or never end.
KERNEL void walk(int n, const double *from, struct node *const *heads, double *to) {
  for (int i = 0; i < n; i++) { // expect: doall, exits
    if (from[(long)i * WIDTH] < 0)
      exit(5);
    double sum = heads[i]->weight;
    for (const struct node *at = heads[i]; at; at = at->next)
      sum += cbrt(at->weight + i);
    to[i] = sum;
  }
}

static void spoil_lists(int first, int with_cycles) {
  static struct node cycle = {&cycle, 1};
  for (int i = first; i < N; i++)
    lists[i] = with_cycles ? &cycle : (struct node *)opaque(8);
}

static void try_kernel(int kernel, int first, int second) {
  fflush(stdout);
  if (fork()) {
    int status;
    wait(&status);
    printf("kernel %d, %d and %d: status %d\n", kernel, first, second, status);
    return;
  }
  atexit(show);
  if (first >= 0)
    in[first * WIDTH + (kernel < 2 ? 7 : 0)] = in[(long)second * WIDTH] = -1;
  if (first >= 0 && kernel >= 2)
    spoil_lists(first + 1, kernel == 3);
  if (kernel == 0)
    roots((int)opaque(N), (int)opaque(WIDTH), in, out);
  else if (kernel == 1)
    tally((int)opaque(N), (int)opaque(WIDTH), in, out, table);
  else
    walk((int)opaque(N), in, lists, out);
  exit(0);
}

int main(void) {
  static struct node nodes[WIDTH];
  in = random_doubles((size_t)N * WIDTH);
  out = random_doubles((size_t)N * WIDTH);
  table = random_doubles(WIDTH);
  lists = (struct node **)zeroed(N, sizeof *lists);
  for (int k = 0; k < WIDTH; k++)
    nodes[k] = (struct node){k + 1 < WIDTH ? &nodes[k + 1] : NULL, random_unit()};
  for (int i = 0; i < N; i++)
    lists[i] = &nodes[random_below(WIDTH)];
  const int places[][2] = {{-1, -1}, {0, 1}, {N - 1, N - 1}, {N / 2 - 1, N / 2 + 260}, {700, 3100}};
  for (int kernel = 0; kernel < 4; kernel++)
    for (size_t k = 0; k < sizeof places / sizeof *places; k++)
      try_kernel(kernel, places[k][0], places[k][1]);
  roots((int)opaque(N), (int)opaque(WIDTH), in, out);
  tally((int)opaque(N), (int)opaque(WIDTH), in, out, table);
  walk((int)opaque(N), in, lists, out);
  show();
}
