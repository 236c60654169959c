// RUN: loopdep explain --code %s | FileCheck %s

// CHECK: runs as:
// CHECK-NEXT: parallel for tiles of i, of up to {{[0-9]+}}
// CHECK-NEXT:   parallel for tiles of j, of up to {{[0-9]+}}
// CHECK-NEXT:     for tiles of k, of up to {{[0-9]+}}
// CHECK-NEXT:       for j, {{[0-9]+}} at a time
// CHECK-NEXT:         for i, {{[0-9]+}} at a time
// CHECK-NEXT:           for k
// CHECK-NEXT:             update 'c' at line [[@LINE+5]], from packed operands
void multiply(int n, double (*restrict c)[n], double (*restrict a)[n], double (*restrict b)[n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

// CHECK: runs as:
// CHECK-NEXT: if no overlap among 'out', 'in'
// CHECK-NEXT:   parallel for at (doall)
// CHECK-NEXT: else
// CHECK-NEXT:   the loops in their original order
void scale(double *out, const double *in, int n) {
  for (int at = 1; at < n; at++)
    out[at] = in[at - 1] * 3;
}
