// Which test decides, and what the answer assumes.
// RUN: %raw %s | %analyze 2>&1 | sed '/^function update_row/,$d' | FileCheck %s --implicit-check-not=' -> '
#include <string.h>
int v[1000], grid[100][100];

// CHECK-LABEL: function ziv{{$}}
// CHECK: output S1 -> S1 v[3] -> v[3]: carried, must, direction (<), distance (?), by ziv{{$}}
// CHECK: no dependence between S1 v[4] and S1 v[3], by ziv{{$}}
void ziv(int n) {
  for (int i = 0; i < n; i++)
    v[3] = v[4] + i;
}

// CHECK-LABEL: function strong_siv{{$}}
// CHECK: no dependence between S1 v[i1] and S1 v[i1 + 10], by strong-siv{{$}}
void strong_siv(void) {
  for (int i = 0; i < 10; i++)
    v[i + 10] = v[i];
}

// CHECK-LABEL: function weak_zero_siv{{$}}
// CHECK: no dependence between S1 v[10] and S1 v[i1], by weak-zero-siv{{$}}
void weak_zero_siv(void) {
  for (int i = 0; i < 10; i++)
    v[i] = v[10];
}

// CHECK-LABEL: function weak_crossing_siv{{$}}
// CHECK: no dependence between S1 v[19 - i1] and S1 v[i1], by weak-crossing-siv{{$}}
void weak_crossing_siv(void) {
  for (int i = 0; i < 10; i++)
    v[i] = v[19 - i];
}

// CHECK-LABEL: function banerjee{{$}}
// CHECK: no dependence between S1 v[i1] and S1 v[2*i1 + 100], by banerjee{{$}}
void banerjee(void) {
  for (int i = 0; i < 100; i++)
    v[2 * i + 100] = v[i];
}

// CHECK-LABEL: function coupled{{$}}
// CHECK: no dependence between S1 grid[101*i1 + 102] and S1 grid[101*i1], by exact{{$}}
void coupled(void) {
  for (int i = 0; i < 50; i++)
    grid[i][i] = grid[i + 1][i + 2];
}

// CHECK-LABEL: function triangular{{$}}
// CHECK: no dependence between S1 a[i2*n + i1] and S1 a[i1*n + i2], by exact{{$}}
void triangular(int n, int a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      a[i][j] = a[j][i];
}

// CHECK-LABEL: function symbolic_distance{{$}}
// CHECK: anti S1 -> S1 a[i1] -> a[i1 + k]: loop-independent, may, direction (=), distance (0), by exact{{$}}
// CHECK: anti S1 -> S1 a[i1] -> a[i1 + k]: carried, may, direction (<), distance (?), by exact{{$}}
// CHECK: flow S1 -> S1 a[i1 + k] -> a[i1]: carried, may, direction (<), distance (?), by exact{{$}}
void symbolic_distance(int *a, int n, int k) {
  for (int i = 0; i < n; i++)
    a[i + k] = a[i];
}

// CHECK-LABEL: function symbolic_stride{{$}}
// CHECK: assumes stride >= 1
// CHECK: anti S1 -> S1 a[i1*stride] -> a[i1*stride]: loop-independent, must, direction (=), distance (0), by ziv{{$}}
// CHECK-NEXT: component {S1}: parallel
void symbolic_stride(int *a, int n, int stride) {
  for (int i = 0; i < n; i++)
    a[i * stride] += 1;
}

// CHECK-LABEL: function flat_with_pitch{{$}}
// CHECK: assumes pitch >= m{{$}}
// CHECK: flow S1 -> S1 a[i1*pitch + i2 + pitch] -> a[i1*pitch + i2 + 1]: carried, must, direction (<, >), distance (1, -1), by strong-siv if pitch + 1 >= m && pitch >= m{{$}}
// CHECK: assumes pitch >= m{{$}}
void flat_with_pitch(int *a, int n, int m, int pitch) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m - 1; j++)
      a[i * pitch + j] = a[(i - 1) * pitch + j + 1];
}

// CHECK-LABEL: function four_dimensions{{$}}
// CHECK: flow S1 -> S1 a[i1*m*p*q + i2*p*q + i3*q + i4 + 2*q] -> a[i1*m*p*q + i2*p*q + i3*q + i4]: carried, must, direction (=, =, <, =), distance (0, 0, 2, 0), by exact{{$}}
void four_dimensions(int *a, int n, int m, int p, int q) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 2; k < p; k++)
        for (int l = 0; l < q; l++)
          a[((i * m + j) * p + k) * q + l] = a[((i * m + j) * p + k - 2) * q + l];
}

// CHECK-LABEL: function mixed_sizes{{$}}
// CHECK: flow S1 -> S1 words[i1 + 1] -> words[8*i1 + 7]: carried, must, direction (<), distance (1), by strong-siv{{$}}
void mixed_sizes(long *words, int n) {
  for (int i = 1; i < n; i++)
    words[i] = ((char *)words)[8 * i - 1];
}

// CHECK-LABEL: function moves_rows{{$}}
// CHECK: anti S1 -> S1 a[@16*i1 + 40] -> a[@16*i1]: carried, must, direction (<), distance (?), by exact{{$}}
void moves_rows(char *a, int n) {
  for (int i = 0; i < n; i++)
    memmove(a + 16 * i, a + 16 * i + 40, 16);
}

// CHECK-LABEL: function indirect{{$}}
// CHECK: anti S1 -> S1 a[i1] -> a[?]: loop-independent, may, direction (=), distance (0), by exact{{$}}
// CHECK: anti S1 -> S1 a[i1] -> a[?]: carried, may, direction (<), distance (?), by banerjee{{$}}
// CHECK: flow S1 -> S1 a[?] -> a[i1]: carried, may, direction (<), distance (?), by banerjee{{$}}
// CHECK: output S1 -> S1 a[?] -> a[?]: carried, may, direction (<), distance (?), by banerjee{{$}}
void indirect(int *restrict a, const int *restrict at, int n) {
  for (int i = 0; i < n; i++)
    a[at[i]] = a[i];
}

// CHECK-LABEL: function unrelated_pointers{{$}}
// CHECK: anti S1 -> S1 b[i1] -> a[i1]: loop-independent, may, direction (=), distance (0), by alias{{$}}
// CHECK: anti S1 -> S1 b[i1] -> a[i1]: carried, may, direction (<), distance (?), by alias{{$}}
// CHECK: flow S1 -> S1 a[i1] -> b[i1]: carried, may, direction (<), distance (?), by alias{{$}}
void unrelated_pointers(int *a, const int *b, int n) {
  for (int i = 0; i < n; i++)
    a[i] = b[i];
}

static void update_row(int *row, const int *above, int n) {
  for (int j = 0; j < n; j++)
    row[j] = above[j];
}

// CHECK-LABEL: function through_a_call{{$}}
// CHECK: flow S1 -> S1 a[i1*n + i2 + n] -> a[i1*n + i2]: carried, must, direction (<), distance (1), by exact{{$}}
void through_a_call(int *a, int n) {
  for (int i = 1; i < n; i++)
    update_row(a + i * n, a + (i - 1) * n, n);
}
