// RUN: source %S/Inputs/folders.sh && enter %t && cp %s a.c
// RUN: loopdep suggest a.c > a.diff 2> why
// RUN: FileCheck %s --check-prefix=WHY < why
// RUN: patch -p0 < a.diff && grep -v '^ *//' a.c | FileCheck %s --implicit-check-not=pragma
// RUN: gcc -O1 %s -o plain && gcc -O1 -fopenmp a.c -o patched
// RUN: diff <(./plain) <(OMP_NUM_THREADS=3 ./patched)
// RUN: loopdep suggest a.c | count 0
// RUN: cp %s a.c && loopdep suggest --regroup --trust a.c | grep '^+' |\
// RUN:   FileCheck %s --check-prefix=MORE
#include <stdio.h>

enum { N = 600 };
static double grid[N][N], line[N * N];
static _Thread_local int own;

static double old_style(int n) {
  int i, j;
  double t, last = -1;
  // CHECK: pragma omp parallel for private(j, t) firstprivate(last) lastprivate(last)
  // CHECK-SAME: schedule(dynamic, 4)
  for (i = 0; i < N; i++) {
    for (j = 0; j <= i; j++) {
      t = i * 0.5 + j + n;
      grid[i][j] = t * t;
    }
    last = grid[i][0];
  }
  return last;
}

static void add(double *to, const double *from, int n) {
  // CHECK: tests that {{.*}} do not overlap
  // CHECK-NEXT: pragma omp parallel for if({{.*}}(long long)n
  for (int i = 0; i < n; i++)
    to[i] = from[i] + 1;
}

static long reductions(void) {
  long sum = 0;
  int most = 0;
  // CHECK: pragma omp parallel for reduction(+: sum) reduction(max: most)
  for (int i = N * N - 1; i >= 0; i -= 1) {
    int value = (int)line[i];
    sum += value;
    if (value > most)
      most = value;
  }
  return sum + most;
}

static void scratch(void) {
  double row[N];
  // CHECK: pragma omp parallel for private(row)
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++)
      row[j] = grid[i][j];
    for (int j = 0; j < N; j++)
      grid[i][j] = row[N - 1 - j];
  }
}

static int short_outer(void) {
  int count = 0;
  // CHECK: pragma omp parallel for collapse(2) reduction(+: count)
  for (int k = 0; k < 3; k++)
    for (int i = 0; i < 100000; i++) {
      line[k * 100000 + i] += k;
      count++;
    }
  // CHECK: pragma omp parallel for{{$}}
  for (int k = 0; k < 3; k++) {
    for (int i = 0; i < 100000; i++)
      line[k * 100000 + i] += k;
    grid[k][0] += 1;
  }
  return count;
}

void rows(double **a, int n) {
  // MORE: Right only if {{.*}}rows
  // WHY: a.c:[[@LINE+1]]: no directive: {{.*}}--trust
  for (int i = 0; i < n; i++)
    for (int j = 0; j != n; j++)
      a[i][j] = i;
}

#define EACH(i) for (int i = 0; i < N * N; i++)

static double refused(void) {
  double sum = 0, seen = 0, unused;
  int k;
  // MORE: reduction(+: sum)
  // WHY: a.c:[[@LINE+1]]: no directive: {{.*}}--regroup
  for (int i = 0; i < N * N; i++)
    sum += line[i];
  // WHY: a.c:[[@LINE+1]]: no directive:
  for (int i = 1; i < N * N; i++)
    line[i] = line[i - 1] / 2;
  // The optimizer would remove this race.
  // WHY: a.c:[[@LINE+1]]: no directive:
  for (int i = 1; i < N * N; i++) {
    unused = line[i - 1];
    line[i] = i;
  }
  // WHY: a.c:[[@LINE+1]]: no directive: 'seen' is read after it, but not assigned in every
  for (int i = 0; i < N * N; i++)
    if (line[i] < 7)
      seen = line[i];
  // WHY: a.c:[[@LINE+1]]: no directive: its counter 'k' is read after it
  for (k = 0; k < N * N; k++)
    line[k] += 1;
  // WHY: a.c:[[@LINE+1]]: no directive: {{.*}}macro
  EACH(i) line[i] += 1;
  // WHY: a.c:[[@LINE+1]]: no directive: its start
  for (int i = (int)line[1]; i < N * N; i++)
    line[i] += 1;
  own = 3;
  // WHY: a.c:[[@LINE+1]]: no directive: {{.*}}thread-local variable
  for (int i = 0; i < N * N; i++)
    line[i] += own;
  return sum + seen + k;
}

int main(void) {
  printf("%a %a\n", old_style(1), old_style(2));
  scratch();
  printf("%d\n", short_outer());
  add(line + 1, line, N * N - 1);
  add(line, line, N * N);
  printf("%ld %a\n", reductions(), grid[N - 1][3]);
  printf("%a\n", refused());
}
