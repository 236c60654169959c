// A callee that is built without fused multiply-adds must not get them in a pipeline's copy.
// RUN: %compare %s
#include "corpus.h"

typedef struct node {
  struct node *next;
  float value;
} node;

KERNEL __attribute__((target("no-fma"))) float apart(float x, int rounds) {
  for (int k = 0; k < rounds; k++)
    x = x * (3.7f - 3.7f * x) + 1e-3f;
  return x;
}

KERNEL void walk(node *first, int rounds) {
  for (node *at = first; at; at = at->next) {
    float x = apart(at->value, rounds);
    for (int k = 0; k < rounds; k++)
      x = 0.5f * x + 0.4f * x * x + 0.1f * (k % 2 ? x : 0);
    at->value = x;
  }
}

int main(void) {
  enum { N = 300 };
  static node nodes[N];
  for (int k = 0; k < N; k++)
    nodes[k] = (node){k + 1 < N ? &nodes[k + 1] : NULL, (float)random_unit() / 2};
  walk(nodes, (int)opaque(50));
  for (int k = 0; k < N; k++)
    printf("%a\n", nodes[k].value);
}
