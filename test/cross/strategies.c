// One loop for each strategy but speculation, on AArch64: with the runtime as assembly, and then as bitcode and with
// the largest pages.
// RUN: %compare %s %{link}
// RUN: env QEMU_PAGESIZE=65536 %compare %s %{link} -mbranch-protection=standard -mcpu=neoverse-n1
// threads: default
#include "corpus.h"
#include <fenv.h>
#include <math.h>

enum { SIDE = 60, N = SIDE * SIDE };

typedef struct node {
  struct node *next;
  double value;
} node;

static double refine(double x, int rounds) {
  for (int k = 0; k < rounds; k++)
    x = 3.7 * x * (1 - x);
  return x;
}

KERNEL void map(int n, double *restrict out, const double *in, int rounds) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = refine(in[i], rounds);
}

KERNEL void widen(int n, long double *out, const double *in, const char *text) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = (long double)text[i] / in[i];
}

KERNEL long total(int n, const int *in) {
  long sum = 0;
  for (int i = 0; i < n; i++) // expect: reduction
    sum += in[i];
  return sum;
}

KERNEL void count(int n, int *restrict bins, const int *in) {
  for (int i = 0; i < n; i++) // expect: privatized
    bins[in[i] & 15]++;
}

KERNEL void offsets(int n, long *start, const int *length) {
  long sum = 0;
  for (int i = 0; i < n; i++) { // expect: scan
    start[i] = sum;
    sum += length[i];
  }
}

KERNEL void relax(long n, long k, int *d) {
  for (long i = 0; i < n; i++) // expect: doall, before and after
    for (long j = 0; j < n; j++)
      if (d[i * n + k] + d[k * n + j] < d[i * n + j])
        d[i * n + j] = d[i * n + k] + d[k * n + j];
}

KERNEL long find(long n, const double *in, double least) {
  for (long i = 0; i < n; i++) // expect: search
    if (in[i] * in[i] > least)
      return i;
  return -1;
}

KERNEL void chains(int n, double *v) {
  for (int i = 3; i < n; i++) // expect: doacross
    v[i] = sin(v[i - 3] + v[i]);
}

KERNEL void wavefront(int n, double (*grid)[SIDE]) {
  for (int i = 1; i < n; i++) // expect: doacross
    for (int j = 1; j < SIDE; j++)
      grid[i][j] = sin(grid[i - 1][j] + grid[i][j - 1]);
}

KERNEL void follow(int n, double *v, const int *parent) {
  for (int i = 0; i < n; i++) // expect: wait, writers
    v[i] = sin(v[parent[i] % (i + 1)]);
}

KERNEL void scatter(int n, double *out, const int *at) {
  for (int i = 0; i < n; i++) // expect: inspector
    out[at[i]] = sin(out[at[i]] + i);
}

// What runs past the exit faults.
KERNEL void report(int n, node *const *nodes, const int *counts) {
  for (int i = 0; i < n; i++) { // expect: heap, prints, exits
    if (counts[i] < 0) {
      printf("stopped at %d\n", i);
      exit(0);
    }
    double *work = calloc((size_t)counts[i] + 1, sizeof *work);
    for (int k = 1; k <= counts[i]; k++)
      work[k] = cbrt(work[k / 2] + nodes[i]->value);
    printf("%a\n", work[counts[i]]);
    free(work);
  }
}

KERNEL double walk(node *first, int rounds) {
  double sum = 0;
  for (node *at = first; at; at = at->next) // expect: pipeline
    sum += at->value = refine(at->value, rounds);
  return sum;
}

KERNEL void multiply(int n, double *c, const double *a) {
  for (int i = 0; i < n; i++) // expect: tiled
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * n + k] * a[k * n + j];
}

int main(void) {
  static long double wide[N];
  static long start[N];
  static int at[N], bins[16], counts[N];
  static node nodes[N], *pointers[N];
  int n = (int)opaque(N), side = (int)opaque(SIDE);
  double *in = random_doubles(N), *v = random_doubles(N);
  for (int i = 0; i < N; i++) {
    at[i] = i * 11 % N;
    counts[i] = i == SIDE ? -1 : i % 9;
    nodes[i] = (node){i + 1 < N ? &nodes[i + 1] : NULL, in[i]};
    pointers[i] = i < SIDE ? &nodes[i] : NULL;
  }
  // The workers take the caller's modes, and hand back the flags that they raise.
  fesetround(FE_UPWARD);
  map(n, v, in, (int)opaque(100));
  fesetround(FE_TONEAREST);
  digest("map", v, N * sizeof *v);
  in[N - 1] = 0;
  widen(n, wide, in, (const char *)v + 1);
  digest("widen", wide, sizeof wide);
  printf("flags %d\n", fetestexcept(FE_DIVBYZERO));
  printf("total %ld\n", total(n, at));
  printf("found %ld, %ld\n", find(n, in, 2), find(opaque(1L << 40), in, 0.999));
  count(n, bins, at);
  digest("count", bins, sizeof bins);
  offsets(n, start, at);
  digest("offsets", start, sizeof start);
  chains(n, v);
  wavefront(side, (double (*)[SIDE])v);
  follow(n, v, at);
  scatter(n, v, at);
  multiply(side, v, in);
  digest("doubles", v, N * sizeof *v);
  relax(side, side / 2, at);
  digest("relax", at, sizeof at);
  printf("walk %a\n", walk(nodes, (int)opaque(100)));
  report(n, pointers, counts);
}
