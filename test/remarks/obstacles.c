// Every loop left sequential says why, in the source's terms, with or without -g.
// DEFINE: %{flags} = -O2 -mllvm -loopdep-disable=rename,watch -Rpass-missed=loopdep
// RUN: %clang %{flags} -c %s -o /dev/null -fno-caret-diagnostics 2>&1 | FileCheck %s
// RUN: %clang %{flags} -g -c %s -o /dev/null -fno-caret-diagnostics 2>&1 | FileCheck %s
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

// CHECK: obstacles.c:[[@LINE+5]]:3: remark: left sequential: flow dependence on 'values':
// CHECK-SAME: written at line [[@LINE+6]] is read at line [[@LINE+5]],
// CHECK-SAME: 3 iterations later (distance 3);
// CHECK-SAME: compute each element from values that the loop does not write
void flow(double *values, int n) {
  for (int i = 3; i < n; i++) {
    double earlier = values[i - 3];
    values[i] = earlier / 3;
  }
}

// CHECK: anti dependence on 'values': {{.*}} (distance 1); write the results to a separate array
void anti(double *values, int n) {
  for (int i = 0; i < n; i++)
    values[i] = values[i + 1] / 3;
}

// A guard that holds only for two iterations is no way to parallelize.
// CHECK: possible flow dependence on 'values'
void conditional(int *values, int *other, int n) {
  for (int i = 2; i < n; i++)
    if (other[i] > 0)
      values[i] = values[i - 2] / 3;
}

// CHECK: possible output dependence on 'bins': {{.*}} its subscript is not known in advance
void scatter(double *bins, const int *at, int n) {
  for (int i = 0; i < n; i++)
    bins[at[i]] = i;
}

// CHECK: 'out', written at line [[@LINE+4]], may overlap 'table', read at line [[@LINE+4]],
// CHECK-SAME: as 'restrict' pointers
void gather(double *out, const double *table, const int *at, int n) {
  for (int i = 0; i < n; i++)
    out[i] = table[at[i]];
}

// CHECK: flow dependence on 'state': the value assigned at line [[@LINE+3]] {{.*}} (distance 1)
void recurrence(unsigned *out, unsigned state, int n) {
  for (int i = 0; i < n; i++) {
    state = state * state + 1;
    out[i] = state;
  }
}

// CHECK: flow dependence on 'total': the running value {{.*}} use it only after the loop
void running(double *values, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    total += values[i];
    values[i] = total;
  }
}

// CHECK: 'sum' is a floating-point reduction (+) {{.*}}#pragma clang fp reassociate(on)
double strict(const double *values, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += values[i];
  return sum;
}

// CHECK: it can exit early at line [[@LINE+3]]
int search(int *values, int n) {
  for (int i = 0; i < n; i++)
    if (values[i]-- < 0)
      return i;
  return -1;
}

// Threads would lose more by checking each character's address than they could gain.
// CHECK: obstacles.c:[[@LINE+2]]:3: remark: left sequential: it can exit early
int look_up(const char *const *names, int n, const char *key) {
  for (int i = 0; i < n; i++) {
    const char *a = names[i], *b = key;
    while (*a && *a == *b)
      a++, b++;
    if (*a == *b)
      return i;
  }
  return -1;
}

// CHECK: the number of its iterations is not known when it starts
void until_zero(int *values) {
  for (; *values; values++)
    *values += 1;
}

// CHECK: it calls 'puts' at line [[@LINE+3]]
void prints(char **lines, int n) {
  for (int i = 0; i < n; i++)
    puts(lines[i]);
}

// CHECK: it calls a function through a pointer
void indirect(double *values, double (*f)(double), int n) {
  for (int i = 0; i < n; i++)
    values[i] = f(values[i]);
}

// CHECK: it makes a volatile access at line [[@LINE+3]]
void device(volatile int *port, int n) {
  for (int i = 0; i < n; i++)
    port[i] = i;
}

__attribute__((noinline)) long mine(long x) { return x + (long)pthread_self(); }

// CHECK: it calls 'pthread_self', whose result depends on the thread, {{.*}} (inside 'mine')
void identity(long *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = mine(i);
}

// CHECK: left sequential: {{.*}}errno{{.*}} test errno after the loop
void inspects_errno(double *values, int n) {
  for (int i = 0; i < n; i++) {
    double result = log(values[i]);
    values[i] = errno ? 0 : result;
  }
}

// CHECK: it contains inline assembly
void assembly(int *values, int n) {
  for (int i = 0; i < n; i++)
    __asm__ volatile("" : "+r"(values[i]));
}

double table[100][100];

// CHECK: obstacles.c:[[@LINE+3]]:3: remark: left sequential: its iterations use different parts of
// CHECK-SAME: 'table' only if {{.*}}, and it is then too short for threads
void one_row(int i, int n) {
  for (int j = 0; j < n; j++)
    table[i][j] = table[i - 1][j] * 3;
}

// CHECK: it does too little work to pay for starting threads
void tiny(double *values) {
  for (int i = 0; i < 500; i++)
    values[i] *= 3;
}

// No value of k within its bounds would make the iterations independent.
// CHECK: left sequential: {{.*}} dependence on 'path'
void shortest_paths(int path[2800][2800]) {
  for (int k = 0; k < 2800; k++)
    for (int i = 0; i < 2800; i++)
      for (int j = 0; j < 2800; j++)
        path[i][j] = path[i][j] < path[i][k] + path[k][j] ? path[i][j] : path[i][k] + path[k][j];
}
