// `explain` lists all obstacles of a loop, of the copy that does the work, in the source's names.
// RUN: loopdep explain %s -- -O3 -mllvm -loopdep-disable=pipeline > %t
// RUN: FileCheck %s < %t
// RUN: not grep -E 'value[0-9]|argument[0-9]|\bi[0-9]\b|unnamed|attribute' %t
// RUN: %clang -O3 -g -mllvm -loopdep-report=%t.json -c -emit-llvm %s -o /dev/null
// RUN: FileCheck %s --check-prefix=JSON < %t.json
// RUN: not grep -E 'value[0-9]|argument[0-9]|\bi[0-9]\b|unnamed' %t.json
#include <stdio.h>

double elsewhere(double);
double scratch[64];

// The scratch array is none: each thread would get a copy.
// CHECK: :[[@LINE+12]]:3: in many: left sequential
// CHECK: obstacle: it calls 'elsewhere'
// CHECK-NEXT: remedy: let the compiler see its definition
// CHECK-NEXT: obstacle: 'sum' is a floating-point reduction
// CHECK-NEXT: remedy: if other rounding is acceptable
// CHECK-NEXT: obstacle: flow dependence on 'a'
// CHECK-NEXT: obstacle: flow dependence on 'b'
// CHECK-NEXT: remedy: compute each element
// CHECK-EMPTY:
// JSON: "obstacles"
double many(double *restrict a, double *restrict b, const int *restrict at, int n) {
  double sum = 0;
  for (int i = 2; i < n; i++) {
    for (int k = 0; k < 64; k++)
      scratch[k] = a[i - 2] * k;
    a[i] = scratch[at[i] & 63];
    b[i] = 1 / b[i - 2];
    sum += elsewhere(a[i]);
  }
  return sum;
}

double table[100][100];

// CHECK: in rows: left sequential
// CHECK: obstacle: it calls 'printf'
// CHECK: in rows: left sequential
// CHECK: obstacle: its iterations use different parts of 'table' only if n*m <= 99
// JSON: "written_in": "rows"
// JSON: "text": "table[100*row + column]"
static void rows(int n, int m) {
  for (int row = 1; row < n; row++) {
    printf("row\n");
    for (int column = 0; column < n * m + 1; column++)
      table[row][column] = table[row - 1][column] * 3;
  }
}

void calls_rows(int n, int m) { rows(n, m); }

// The optimizer makes a copy of the outer loop for m <= 0, which is a scan.
// CHECK: :[[@LINE+4]]:3: in iterates: left sequential
// CHECK-NOT: copies
// CHECK: obstacle: flow dependence on 'out'
void iterates(double *restrict out, const double *in, int n, int m) {
  for (int i = 1; i < n; i++) {
    double x = out[i - 1];
    for (int j = 0; j < m; j++)
      x = x * x + in[j] / (x + in[j + 1]) + in[j + 2];
    out[i] = x;
  }
}
