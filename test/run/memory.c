// Storage that is not what its type or its declaration suggests.
// RUN: %compare %s
#include "corpus.h"

// Each float lands on a double that was read earlier: legal C, since a store retypes the heap.
KERNEL void narrow(float *out, const double *in, long n) {
  for (long i = 0; i < n; i++)
    out[i] = (float)in[i];
}

// The pointer into the local array goes through an integer mask.
KERNEL void aligned_scratch(double *a, int n, int m) {
  for (int i = 0; i < n; i++) {
    double buffer[80];
    double *scratch = __builtin_align_up(&buffer[0], 64);
    for (int j = 0; j < m; j++)
      scratch[j] = i + j;
    a[i] = scratch[i % m];
  }
}

struct record {
  long key, slots[5];
};

KERNEL static long spoil_copy(struct record copy, int i) {
  copy.slots[i % 5] = i;
  return copy.slots[2] + copy.key;
}

// The callee writes its own copy of the argument, not the caller's.
KERNEL void by_value(long *restrict out, const struct record *record, int n) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = spoil_copy(*record, i);
}

// The copy of an argument is a read of it.
KERNEL void by_value_chained(struct record *records, int n) {
  for (int i = 1; i < n; i++)
    records[i].key = spoil_copy(records[i - 1], i);
}

int main(void) {
  int n = (int)opaque(3001);
  double *a = random_doubles(n);
  narrow((float *)a, a, n);
  digest("narrow", a, n * sizeof(float));
  aligned_scratch(a, n, (int)opaque(50));
  digest("scratch", a, n * sizeof *a);
  struct record *records = zeroed(n, sizeof *records);
  long *out = zeroed(n, sizeof *out);
  records[0].key = 1;
  by_value(out, records, n);
  digest("by value", out, n * sizeof *out);
  by_value_chained(records, n);
  digest("chained", records, n * sizeof *records);
}
