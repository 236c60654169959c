// After the -O3 simplifier: rotated and unswitched loops, promoted and forwarded loads.
// RUN: clang -O3 -g -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<loopdep>' -disable-output %t.ll 2>&1 | FileCheck %s
// The printer changes nothing.
// RUN: %opt -passes='print<loopdep>' -S %t.ll -o %t.after.ll 2> /dev/null
// RUN: opt -S %t.ll | diff - %t.after.ll

// CHECK-LABEL: function wavefront
// CHECK: flow {{.*}} carried, must, direction (<, >), distance (1, -1)
// CHECK: verdict: left sequential
// CHECK: loop 2
// CHECK: verdict: parallelized: doall
void wavefront(int n, double a[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n - 1; j++)
      a[i][j] = 0.5 * a[i - 1][j + 1];
}

// The load of a[i - 1] has become a phi.
// CHECK-LABEL: function promoted
// CHECK: flow {{.*}} scalar {{.*}}: carried, must, direction (<), distance (1)
// CHECK: component {{.*}}: recurrence of distance 1
void promoted(double *a, int n) {
  for (int i = 1; i < n; i++)
    a[i] = 1 / a[i - 1];
}

// CHECK-LABEL: function forwarded
// CHECK: scalar {{.*}}: forwarded
// CHECK-NOT: recurrence
// CHECK: verdict: parallelized: doall
void forwarded(double *restrict out, const double *restrict in, int n) {
  double before = 0;
  for (int i = 0; i < n; i++) {
    out[i] = in[i] - before;
    before = in[i];
  }
}

struct text {
  int length;
  char *letters;
};

// CHECK-LABEL: function reloaded
// CHECK: counter i1: 0 to t->length - 1
// CHECK-NEXT: assumes {{.*}} is not overwritten
// CHECK: verdict: parallelized: doall; guard: no overlap
void reloaded(struct text *t) {
  for (int i = 0; i < t->length; i++)
    t->letters[i] ^= 32;
}

// CHECK: total store-load pairs: {{[0-9]+}} independent, 2 must, 2 may
