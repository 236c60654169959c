// Reads in callees are checked like the loop's own, since a store may give memory another type.
// RUN: %compare %s
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))

typedef struct node {
  struct node *child[2];
  int key;
  float weight;
} node;

KERNEL static float weight_of(const node *at, int key) {
  while (at && at->key != key)
    at = at->child[key > at->key];
  return at ? at->weight : -1;
}

KERNEL void look_up(int n, double *out, const node *root) {
  for (int i = 0; i < n; i++) // expect: doall, checks the addresses
    out[i] = weight_of(root, i * 7 % n);
}

KERNEL static int follow(const int *next, int at) {
  for (int hops = at % 3; hops >= 0; hops--)
    at = next[at];
  return at;
}

KERNEL static float blend(const int *next, int at) {
  return (float)follow(next, at) * 0.3f + (float)follow(next, at + 1);
}

KERNEL void put(float *cell, float value) { *cell = value * 1.1f + 0.7f; }

KERNEL void two_deep(int n, float *out, const int *next) {
  for (int i = 0; i < n; i++) { // expect: doall, checks the addresses
    float own;
    put(&own, blend(next, i));
    put(&out[i], own);
  }
}

static void show(const void *data, size_t bytes) {
  unsigned long sum = 0;
  for (size_t k = 0; k < bytes; k++)
    sum = sum * 31 + ((const unsigned char *)data)[k];
  printf("%lx\n", sum);
}

int main(int argc, char **argv) {
  int n = 20001 - argc + !argv;
  node *nodes = calloc((size_t)n, sizeof *nodes);
  for (int i = 1; i < n; i++) {
    node **link = &nodes[0].child[1];
    nodes[i] = (node){.key = i * 7919 % n, .weight = (float)i};
    while (*link)
      link = &(*link)->child[nodes[i].key > (*link)->key];
    *link = &nodes[i];
  }
  double *weights = malloc((size_t)n * sizeof *weights);
  look_up(n, weights, nodes);
  show(weights, (size_t)n * sizeof *weights);

  // First apart, and then in place: each link is read before a later iteration overwrites it.
  int *next = malloc((size_t)(n + 400) * sizeof *next);
  float *apart = malloc((size_t)n * sizeof *apart);
  for (int i = 0; i < n + 400; i++)
    next[i] = i + 1 + i % 90;
  two_deep(n, apart, next);
  show(apart, (size_t)n * sizeof *apart);
  two_deep(n, (float *)next, next);
  show(next, (size_t)n * sizeof *next);
  free(nodes), free(weights), free(next), free(apart);
}
