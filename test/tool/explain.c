// RUN: loopdep explain %s -- -DSTEP=2 -O3 | FileCheck %s --implicit-check-not=explain.c:
// RUN: loopdep explain %s --color=always -- -DSTEP=2 | grep -c $'\033' | not grep -x 0
// RUN: loopdep explain %s -- -DSTEP=2 | not grep $'\033'

// Inlined three times and unswitched, yet listed once.
// CHECK: explain.c:[[@LINE+3]]:3: in scale: parallelized: doall{{.*}}; guard: no overlap among
// CHECK-NEXT: [[@LINE+2]] |   for (int i = 0; i < n; i++)
static inline void scale(double *out, const double *in, int n, int halve) {
  for (int i = 0; i < n; i++)
    out[i] = halve ? in[i] / 2 : in[i] * 3 + 1;
}

void thrice(double *a, double *b, int n, int halve) {
  scale(a, b, n, halve);
  scale(b, a, n, !halve);
  scale(a, b, n, 1);
}

// CHECK: explain.c:[[@LINE+7]]:3: in smooth: left sequential
// CHECK-NEXT: [[@LINE+6]] |   for (int i = STEP; i < n; i++) {
// CHECK-NEXT: [[@LINE+6]] |     double earlier = signal[i - STEP];
// CHECK-NEXT: [[@LINE+6]] |     signal[i] = 1 / earlier;
// CHECK-NEXT: obstacle: flow dependence on 'signal': {{.*}} (distance 2)
// CHECK-NEXT: remedy: compute each element
void smooth(double *signal, int n) {
  for (int i = STEP; i < n; i++) {
    double earlier = signal[i - STEP];
    signal[i] = 1 / earlier;
  }
}

// CHECK: explain.c:[[@LINE+2]]:3: in clear: removed by the optimizer
void clear(int *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = 0;
}

// CHECK: 3 loops: 1 transformed, 0 inside those, 1 left sequential, 1 removed
