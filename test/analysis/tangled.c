// A box with clamped corners from memory must not stall the solver.
// RUN: timeout 60 %clang -O2 -mllvm -loopdep-disable=pipeline -c %s -o /dev/null -Rpass=loopdep -Rpass-missed=loopdep 2>&1 \
// RUN:   | FileCheck %s
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void boxes(float (*depth)[256], const int (*corners)[6], long n, float z) {
  // CHECK: tangled.c:[[@LINE+1]]:3: remark: left sequential: possible {{.*}} dependence on 'depth'
  for (long i = 0; i < n; i++) {
    const int *c = corners[i];
    int left = MAX((MIN(c[0], MIN(c[2], c[4])) + 7) >> 4, 0);
    int right = MIN((MAX(c[0], MAX(c[2], c[4])) + 7) >> 4, 256);
    int top = MAX((MIN(c[1], MIN(c[3], c[5])) + 7) >> 4, 0);
    int bottom = MIN((MAX(c[1], MAX(c[3], c[5])) + 7) >> 4, 256);
    // CHECK: tangled.c:[[@LINE+1]]:5: remark: parallelized: doall
    for (int y = top; y < bottom; y++)
      for (int x = left; x < right; x++)
        if (z >= depth[y][x])
          depth[y][x] = z;
  }
}
