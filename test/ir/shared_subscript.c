// RUN: timeout 60 %clang -O3 %force -Rpass=loopdep -S -emit-llvm %s -o %t.ll 2>&1 | FileCheck %s
// Once the rounds are unrolled, each uses the one before several times. A subscript is then a short
// expression with too many paths through it to walk.
enum { BINS = 16, ROUNDS = 40 };

void remainders(int n, const long *keys, long *bins, long *out) {
  for (int i = 0; i < n; i++) { // CHECK: :[[@LINE]]:3: remark: parallelized
    long x = keys[i] % 1000;
#pragma clang loop unroll(full)
    for (long round = 0; round < ROUNDS; round++)
      x = (x % 1000 * 31 + round) % 997;
    bins[(unsigned)x & (BINS - 1)]++;
    out[i] = bins[i & (BINS - 1)];
  }
}

void folds(int n, long *bins, long *out) {
  for (int i = 0; i < n; i++) { // CHECK: :[[@LINE]]:3: remark: parallelized
    long x = i;
#pragma clang loop unroll(full)
    for (long round = 0; round < ROUNDS; round++)
      x = (x > round ? x / 2 : x + 7) + x % 5;
    bins[x % BINS] += out[i];
  }
}

void before_the_loop(int n, long x, long *out) {
  for (int i = 0; i < n; i++) {
#pragma clang loop unroll(full)
    for (long round = 0; round < ROUNDS; round++)
      x = (x % 1000 * 31 + round) % 997;
    for (int k = 0; k < n - 1000; k++)
      out[k + x] = out[k] / 3 + i;
  }
}
