// Only the outermost call of a recursion asks for threads.
// RUN: %compare %s
// RUN: %clang -O2 %force %s -o %t
// RUN: env OMP_NUM_THREADS=2 LOOPDEP_STATS=1 %t 2>&1 | FileCheck %s
// CHECK-DAG: in count_paths ({{.*}}): 1 call,
// CHECK-DAG: in maximize ({{.*}}): 1 call,
#include "corpus.h"

int width = 9;
static long leaves;
static int path[8];

KERNEL void count_paths(int depth) {
  if (depth == 5) {
    leaves += path[0] < path[4];
    return;
  }
  for (int k = 0; k < width; k++) { // expect itself: recursive
    path[depth] = k;
    count_paths(depth + 1);
  }
}

int maximize(unsigned key, int depth);

KERNEL int minimize(unsigned key, int depth) {
  int first = maximize(key * 3 + 1, depth - 1), second = maximize(key * 5 + 2, depth - 1);
  return first < second ? first : second;
}

KERNEL int maximize(unsigned key, int depth) {
  int best = (int)(key % 101);
  for (int k = 0; depth && k < width; k++) { // expect itself: parallelized
    int value = minimize(key + (unsigned)k, depth) + k;
    best = value > best ? value : best;
  }
  return best;
}

int main(void) {
  count_paths((int)opaque(0));
  printf("%ld %d\n", leaves, maximize(1, (int)opaque(4)));
  digest("path", path, sizeof path);
}
