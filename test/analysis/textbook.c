// The classic examples, straight after mem2reg, with every dependence through memory pinned.
// RUN: %raw %s | %analyze 2>&1 | FileCheck %s --implicit-check-not=' -> '
double a[1001], b[1001], c[1001], d[1001], e[1001], x[10000], y[10000], partial[10];

// CHECK-LABEL: function feeds_next_iteration{{$}}
// CHECK: flow S1 -> S1 a[i1 + 1] -> a[i1]: carried, must, direction (<), distance (1), by strong-siv
// CHECK: component {S1}: scan (in order)
void feeds_next_iteration(void) {
  for (int i = 0; i < 100; i++)
    a[i + 1] = a[i] + b[i];
}

// CHECK-LABEL: function counts_down{{$}}
// CHECK: anti S1 -> S1 x[999 - i1] -> x[999 - i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: component {S1}: parallel
void counts_down(double s) {
  for (int i = 999; i >= 0; i--)
    x[i] = x[i] + s;
}

// CHECK-LABEL: function two_recurrences{{$}}
// CHECK: flow S1 -> S1 a[i1 + 1] -> a[i1]: carried, must, direction (<), distance (1), by strong-siv
// CHECK: flow S1 -> S2 a[i1 + 1] -> a[i1 + 1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: flow S2 -> S2 b[i1 + 1] -> b[i1]: carried, must, direction (<), distance (1), by strong-siv
// CHECK: component {S1}: scan (in order)
// CHECK: component {S2}: scan (in order)
void two_recurrences(void) {
  for (int i = 0; i < 100; i++) {
    a[i + 1] = a[i] + c[i];
    b[i + 1] = b[i] + a[i + 1];
  }
}

// CHECK-LABEL: function carried_without_cycle{{$}}
// CHECK: anti S1 -> S1 a[i1] -> a[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: flow S2 -> S1 b[i1 + 1] -> b[i1]: carried, must, direction (<), distance (1), by strong-siv
// CHECK: component {S2}: parallel
// CHECK: component {S1}: parallel
void carried_without_cycle(void) {
  for (int i = 0; i < 100; i++) {
    a[i] = a[i] + b[i];
    b[i + 1] = c[i] + d[i];
  }
}

// CHECK-LABEL: function after_alignment{{$}}
// CHECK: flow S1 -> S2 b[i1 + 1] -> b[i1 + 1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: anti S2 -> S2 a[i1 + 1] -> a[i1 + 1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: component {S1}: parallel
// CHECK: component {S2}: parallel
void after_alignment(void) {
  a[0] = a[0] + b[0];
  for (int i = 0; i < 99; i++) {
    b[i + 1] = c[i] + d[i];
    a[i + 1] = a[i + 1] + b[i + 1];
  }
  b[100] = c[99] + d[99];
}

// CHECK-LABEL: function through_an_element{{$}}
// CHECK: flow S1 -> S2 a[i1] -> a[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: component {S1}: parallel
// CHECK: component {S2}: parallel
void through_an_element(void) {
  for (int i = 0; i < 100; i++) {
    a[i] = b[i] + c[i];
    d[i] = a[i] + e[i];
  }
}

// CHECK-LABEL: function through_a_temporary{{$}}
// CHECK: flow S1 -> S2 scalar t: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: flow S1 -> S3 scalar t: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: component {S1}: parallel
// CHECK: component {S2}: parallel
// CHECK: component {S3}: parallel
void through_a_temporary(void) {
  for (int i = 0; i < 100; i++) {
    double t = b[i] + c[i];
    a[i] = t;
    d[i] = t + e[i];
  }
}

// CHECK-LABEL: function running_total{{$}}
// CHECK: anti S1 -> S1 y[i1 + 1] -> y[i1 + 1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: flow S1 -> S1 y[i1 + 1] -> y[i1]: carried, must, direction (<), distance (1), by strong-siv
// CHECK: component {S1}: scan (in order)
void running_total(void) {
  for (int i = 1; i < 100; i++)
    y[i] = y[i - 1] + y[i];
}

// CHECK-LABEL: function odd_and_even{{$}}
// CHECK: component {S1}: parallel
// CHECK: no dependence between S1 x[2*i1] and S1 x[2*i1 + 3], by gcd
void odd_and_even(void) {
  for (int i = 0; i < 100; i++)
    x[2 * i + 3] = x[2 * i] * 5.0;
}

// CHECK-LABEL: function all_three_kinds{{$}}
// CHECK: anti S1 -> S2 x[i1] -> x[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: flow S1 -> S3 y[i1] -> y[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: flow S1 -> S4 y[i1] -> y[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: output S1 -> S4 y[i1] -> y[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: anti S2 -> S2 x[i1] -> x[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: anti S3 -> S4 y[i1] -> y[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: anti S4 -> S4 y[i1] -> y[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: component {S1}: parallel
// CHECK: component {S2}: parallel
// CHECK: component {S3}: parallel
// CHECK: component {S4}: parallel
void all_three_kinds(double k) {
  for (int i = 0; i < 100; i++) {
    y[i] = x[i] / k;
    x[i] = x[i] + k;
    a[i] = y[i] + k;
    y[i] = k - y[i];
  }
}

// CHECK-LABEL: function after_renaming{{$}}
// CHECK: flow S1 -> S3 b[i1] -> b[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: flow S1 -> S4 b[i1] -> b[i1]: loop-independent, must, direction (=), distance (0), by strong-siv
// CHECK: component {S1}: parallel
// CHECK: component {S2}: parallel
// CHECK: component {S3}: parallel
// CHECK: component {S4}: parallel
void after_renaming(double k) {
  for (int i = 0; i < 100; i++) {
    b[i] = x[i] / k;
    c[i] = x[i] + k;
    a[i] = b[i] + k;
    y[i] = k - b[i];
  }
}

// CHECK-LABEL: function dot_product{{$}}
// CHECK: flow S1 -> S1 scalar sum: carried, must, direction (<), distance (1), by ssa
// CHECK: component {S1}: reduction (in order)
double dot_product(void) {
  double sum = 0;
  for (int i = 9999; i >= 0; i--)
    sum = sum + x[i] * y[i];
  return sum;
}

double products[10000];

// CHECK-LABEL: function after_expansion{{$}}
// CHECK: component {S1}: parallel
void after_expansion(void) {
  for (int i = 9999; i >= 0; i--)
    products[i] = x[i] * y[i];
}

// CHECK-LABEL: function adds_the_products{{$}}
// CHECK: flow S1 -> S1 scalar total: carried, must, direction (<), distance (1), by ssa
// CHECK: component {S1}: reduction (in order)
double adds_the_products(void) {
  double total = 0;
  for (int i = 9999; i >= 0; i--)
    total = total + products[i];
  return total;
}

// CHECK-LABEL: function one_processors_share{{$}}
// CHECK: anti S1 -> S1 partial[p] -> partial[p]: loop-independent, must, direction (=), distance (0), by ziv
// CHECK: anti S1 -> S1 partial[p] -> partial[p]: carried, must, direction (<), distance (?), by ziv
// CHECK: flow S1 -> S1 partial[p] -> partial[p]: carried, must, direction (<), distance (?), by ziv
// CHECK: output S1 -> S1 partial[p] -> partial[p]: carried, must, direction (<), distance (?), by ziv
// CHECK: component {S1}: reduction (in order)
void one_processors_share(int p) {
  for (int i = 999; i >= 0; i--)
    partial[p] = partial[p] + products[i + 1000 * p];
}

// CHECK-LABEL: function two_back{{$}}
// CHECK: flow S1 -> S1 a[i1 + 2] -> a[i1]: carried, must, direction (<), distance (2), by strong-siv
// CHECK: component {S1}: recurrence of distance 2
void two_back(int n) {
  for (int i = 2; i < n; i++)
    a[i] = a[i - 2] + b[i] * c[i] + d[i] / e[i] + 1;
}

// CHECK-LABEL: function two_back_split{{$}}
// CHECK: flow S1 -> S1 a[i1 + 2] -> a[i1]: carried, must, direction (<), distance (2), by strong-siv
// CHECK: component {S1}: recurrence of distance 2
void two_back_split(int n) {
  for (int i = 2; i < n; i++) {
    double independent = b[i] * c[i] + d[i] / e[i] + 1;
    a[i] = a[i - 2] + independent;
  }
}
