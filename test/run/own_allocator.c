// A program that has its own malloc sees all the calls, in their order.
// RUN: %compare %s
#include "corpus.h"
#include <math.h>

static _Alignas(16) char pool[1 << 24];
static size_t used;
static uint64_t history;
static int is_watching;

KERNEL void *malloc(size_t size) {
  char *block = pool + used;
  used += (size + 15) / 16 * 16;
  if (is_watching)
    history = history * 31 + size;
  return block;
}

KERNEL void free(void *block) { history += is_watching && block; }
void *calloc(size_t count, size_t size) { return malloc(count * size + (size_t)opaque(0)); }

void *realloc(void *block, size_t size) {
  void *larger = malloc(size);
  return block ? memmove(larger, block, size) : larger;
}

KERNEL void with_heap(int n, double *out) {
  for (int i = 0; i < n; i++) {
    int count = 2 + i % 90;
    double *work = malloc((size_t)count * sizeof *work);
    work[0] = i;
    for (int k = 1; k < count; k++)
      work[k] = cbrt(work[k / 2] + k);
    out[i] = work[count - 1];
    free(work);
  }
}

int main(void) {
  static double out[3000];
  is_watching = (int)opaque(1);
  with_heap((int)opaque(3000), out);
  is_watching = (int)opaque(0);
  digest("out", out, sizeof out);
  printf("%llx\n", (unsigned long long)history);
}
