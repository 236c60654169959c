// One loop for each strategy. It needs no system header, so that it compiles for any target.
#include "kernels.h"

static inline __attribute__((always_inline)) unsigned mix(unsigned x) {
  x = (x ^ x >> 15) * 40503U;
  return (x ^ x >> 13) % 65521U;
}

void scale(double *out, const double *in, int n) {
  // CHECK-DAG: kernels.c:[[@LINE+2]]:3: remark: parallelized: doall
  // LEFT-DAG: kernels.c:[[@LINE+1]]:3: remark: left sequential: {{.*}}[[REASON]]
  for (int i = 0; i < n; i++)
    out[i] = 2 * in[i];
}

long total(const int *a, int n) {
  long sum = 0;
  // CHECK-DAG: kernels.c:[[@LINE+2]]:3: remark: parallelized: {{[^;]*}}reduction
  // LEFT-DAG: kernels.c:[[@LINE+1]]:3: remark: left sequential: {{.*}}[[REASON]]
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}

void offsets(long *start, const int *length, int n) {
  long sum = 0;
  // CHECK-DAG: kernels.c:[[@LINE+2]]:3: remark: parallelized: {{[^;]*}}scan
  // LEFT-DAG: kernels.c:[[@LINE+1]]:3: remark: left sequential: {{.*}}[[REASON]]
  for (int i = 0; i < n; i++) {
    start[i] = sum;
    sum += length[i];
  }
}

void chains(unsigned *v, int n) {
  // CHECK-DAG: kernels.c:[[@LINE+2]]:3: remark: parallelized: {{[^;]*}}doacross
  // LEFT-DAG: kernels.c:[[@LINE+1]]:3: remark: left sequential: {{.*}}[[REASON]]
  for (int i = 3; i < n; i++)
    v[i] = mix(v[i - 3] + v[i]);
}

void scatter(unsigned *out, const int *at, int n) {
  // CHECK-DAG: kernels.c:[[@LINE+2]]:3: remark: parallelized: {{[^;]*}}inspector
  // LEFT-DAG: kernels.c:[[@LINE+1]]:3: remark: left sequential: {{.*}}[[REASON]]
  for (int i = 0; i < n; i++)
    out[at[i]] = mix(out[at[i]] + i);
}

void multiply(double *c, const double *a, const double *b, int n) {
  // CHECK-DAG: kernels.c:[[@LINE+2]]:3: remark: parallelized: doall; transformed: tiled
  // LEFT-DAG: kernels.c:[[@LINE+1]]:3: remark: left sequential: {{.*}}[[REASON]]
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
