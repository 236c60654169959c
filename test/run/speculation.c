// RUN: %compare %s
// options: -loopdep-speculate=always
// Iterations that have read stale data must not fault, trap, loop for ever or leave a trace.
#include "corpus.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdbool.h>

enum { N = 3000 };

struct node {
  struct node *next;
  long value;
};

// Each pointer is wild until an earlier iteration has repaired it.
KERNEL void wild_pointers(long **slots, const int *repair, long *cells, long *out, int n) {
  for (int i = 0; i < n; i++) { // expect: speculative
    out[i] = *slots[i];
    slots[repair[i]] = cells + i;
  }
}

KERNEL void zero_divisors(int *divisors, const int *repair, int *out, int n) {
  for (int i = 0; i < n; i++) { // expect: speculative
    out[i] = 1000000 / divisors[i];
    divisors[repair[i]] = i + 1;
  }
}

// Each list is a cycle until an earlier iteration has cut it.
KERNEL void endless_lists(struct node *nodes, const int *repair, long *out, int n) {
  for (int i = 0; i < n; i++) { // expect: speculative
    long sum = 0;
    for (const struct node *at = &nodes[i]; at; at = at->next)
      sum += at->value;
    out[i] = sum;
    nodes[repair[i]].next = NULL;
  }
}

// A stale value is negative, which would set errno and raise the invalid flag.
KERNEL void negative_logarithms(double *values, const int *repair, int n) {
  for (int i = 0; i < n; i++) // expect: speculative
    values[repair[i]] = 2 + log(values[i]);
}

// Loads that straddle the iteration's own stores, and others' too.
KERNEL long mixed_widths(unsigned char *bytes, const int *at, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++) { // expect: speculative, reduction
    uint64_t word;
    bytes[at[i] + 3] = (unsigned char)i;
    memcpy(&word, bytes + at[n - 1 - i] % 2 + at[i], sizeof word);
    memset(bytes + word % n, (int)(word >> 24), word % 24);
    sum += (long)(word % 1000);
  }
  return sum;
}

KERNEL void either_array(long *small, long *large, const int *at, int n) {
  for (int i = 0; i < n; i++) { // expect: speculative
    long value = small[at[i]] + large[at[i] / 2];
    (value % 3 ? small : large)[value % n] = value % 1000 + i;
  }
}

int main(void) {
  static long *slots[N + 1], cells[N], out[N], more[N];
  static int repair[N], divisors[N + 1], quotients[N], at[N];
  static struct node nodes[N + 1];
  static double values[N + 1];
  static unsigned char bytes[N + 32];
  int n = (int)opaque(N);
  for (int i = 0; i < n; i++) {
    bool is_broken = i % 50 == 49;
    repair[i] = i % 50 == 48 ? i + 1 : i % 7 ? i : n;
    cells[i] = more[i] = at[i] = (int)random_below(n);
    slots[i] = is_broken ? (long *)(uintptr_t)(8 * i) : cells + at[i];
    divisors[i] = !is_broken;
    nodes[i] = (struct node){is_broken ? &nodes[i] : NULL, i};
    values[i] = is_broken ? -1 : 1 + random_unit();
  }
  wild_pointers(slots, repair, cells, out, n);
  digest("wild", out, sizeof out);
  zero_divisors(divisors, repair, quotients, n);
  digest("quotients", quotients, sizeof quotients);
  endless_lists(nodes, repair, out, n);
  digest("lists", out, sizeof out);

  errno = 0;
  feclearexcept(FE_ALL_EXCEPT);
  negative_logarithms(values, repair, n);
  printf("%d %d\n", errno, fetestexcept(FE_INVALID));
  digest("values", values, sizeof values);

  printf("%ld\n", mixed_widths(bytes, at, n));
  digest("bytes", bytes, sizeof bytes);
  either_array(cells, more, at, n);
  digest("small", cells, sizeof cells);
  digest("large", more, sizeof more);
}
