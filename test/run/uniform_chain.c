// RUN: timeout 60 %clang -O3 -march=native %force -mllvm -loopdep-speculate=always -Rpass=loopdep -c %s -o %t.o 2>&1 | FileCheck %s
// LLVM's vectorizer takes time exponential in the length of the unrolled chain, if it gets to see it.
void mix(unsigned n, int m, unsigned char *bytes, unsigned *words) {
  for (unsigned i = n; i-- > 1;) {
    bytes[i - 1] = bytes[i] * 5;
    // CHECK: remark: parallelized
    for (long k = 0; k < m; k++) {
      unsigned x = words[i - 1];
      for (long round = 0; round < 40; round++)
        x = (x ^ x >> 3) * 2654435761U + round;
      *words ^= x;
    }
  }
}
