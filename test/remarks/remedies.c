// Each loop is left sequential with a remedy. With -DFIX, the source follows that remedy, and the
// loop is parallelized. Strategies that would take these small examples as they are, are off.
// DEFINE: %{flags} = -O2 -fno-caret-diagnostics -S -emit-llvm -o /dev/null
// RUN: %clang %{flags} -mllvm -loopdep-disable=rename,watch,privatize -Rpass-missed=loopdep %s 2>&1 \
// RUN:   | FileCheck %s
// RUN: %clang %{flags} -DFIX -DNDEBUG -Rpass=loopdep %s 2>&1 | FileCheck %s --check-prefix=FIXED
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef FIX
#define FIXED 1
#define RESTRICT restrict
static inline void loopdep_independent(void) {}
#else
#define FIXED 0
#define RESTRICT
#define loopdep_independent()
#endif

// CHECK: :[[@LINE+3]]:3: {{.*}}; compute each element from values that the loop does not write
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void dependence(double *a, const double *before, int n) {
  for (int i = 2; i < n; i++)
    a[i] = 1 / (FIXED ? before : a)[i - 2];
}

// CHECK: :[[@LINE+3]]:3: {{.*}}; write the results to a separate array
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void reuse(double *a, double *results, int n) {
  for (int i = 0; i < n; i++)
    (FIXED ? results : a)[i] = a[i + 1] / 3;
}

double scratch[64];

// CHECK: :[[@LINE+3]]:3: {{.*}}writes 'scratch' before it reads it, declare it inside the loop
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void scratched(double *restrict a, const int *count, int n) {
  for (int i = 0; i < n; i++) {
#ifdef FIX
    double scratch[64];
#endif
    for (int k = 0; k < 64; k++)
      scratch[k] = a[i] * k;
    a[i] = scratch[count[i] & 63];
  }
}

// CHECK: :[[@LINE+3]]:3: {{.*}} as 'restrict' pointers
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void overlap(double *RESTRICT out, const double *RESTRICT table, const int *at, int n) {
  for (int i = 0; i < n; i++)
    out[i] = table[at[i]];
}

// CHECK: :[[@LINE+3]]:3: {{.*}}say so with a call of loopdep_independent() in its body
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void scatter(double *bins, const int *at, int n) {
  for (int i = 0; i < n; i++) {
    loopdep_independent();
    bins[at[i]] = i;
  }
}

// CHECK: :[[@LINE+3]]:3: {{.*}}; store the terms in an array, and add them up in a loop after
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void accumulate(double *restrict bins, double *terms, const double *x, int n) {
  for (int i = 0; i < n; i++)
    if (FIXED)
      terms[i] = x[i] * 3;
    else
      bins[i % 7] += x[i] * 3;
  for (int i = 0; FIXED && i < n; i++)
    bins[i % 7] += terms[i];
}

// CHECK: :[[@LINE+5]]:3: {{.*}}; compute its values first, into an array that the loop reads
// FIXED: :[[@LINE+4]]:3: remark: parallelized
void recurrence(unsigned *out, unsigned *states, unsigned state, int n) {
  for (int i = 0; FIXED && i < n; i++)
    states[i] = state = state * state + 1;
  for (int i = 0; i < n; i++) {
    state = FIXED ? states[i] : state * state + 1;
    out[i] = state * 3;
  }
}

// CHECK: :[[@LINE+4]]:3: {{.*}}; store each iteration's candidate in an array, and pick the best
// FIXED: :[[@LINE+3]]:3: remark: parallelized
double minimum(const double *x, double *candidates, int n) {
  double best = 1e30;
  for (int i = 0; i < n; i++) {
    double d = x[i] * x[i];
    if (FIXED)
      candidates[i] = d;
    else if (d < best - 1e-9)
      best = d;
  }
  for (int i = 0; FIXED && i < n; i++)
    best = candidates[i] < best - 1e-9 ? candidates[i] : best;
  return best;
}

// CHECK: :[[@LINE+6]]:3: {{.*}}compute the running values in a loop of their own
// FIXED: :[[@LINE+5]]:3: remark: parallelized
void running(double *a, double *totals, int n) {
  double total = 0;
  for (int i = 0; FIXED && i < n; i++)
    totals[i] = total += a[i];
  for (int i = 0; i < n; i++) {
    total = FIXED ? totals[i] : total + a[i];
    a[i] = total * 3;
  }
}

// CHECK: :[[@LINE+7]]:3: {{.*}}#pragma clang fp reassociate(on)
// FIXED: :[[@LINE+6]]:3: remark: parallelized
double strict(const double *a, int n) {
#ifdef FIX
#pragma clang fp reassociate(on)
#endif
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}

// CHECK: :[[@LINE+6]]:3: {{.*}}; find the last iteration first
// FIXED: :[[@LINE+5]]:3: remark: parallelized
void early(int *a, int n) {
  int end = FIXED ? 0 : n;
  while (end < n && a[end] >= 0)
    end++;
  for (int i = 0; i < end; i++) {
    if (!FIXED && a[i] < 0)
      return;
    a[i] *= 3;
  }
}

// CHECK: :[[@LINE+6]]:3: {{.*}}; find that number first
// FIXED: :[[@LINE+5]]:3: remark: parallelized
void uncounted(int *a) {
  long n = 0;
  while (FIXED && a[n])
    n++;
  for (long i = 0; FIXED ? i < n : a[i]; i++)
    a[i] *= 3;
}

double elsewhere(double);

// CHECK: :[[@LINE+3]]:3: {{.*}}see its definition{{.*}} call of loopdep_independent()
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void external(double *a, int n) {
  for (int i = 0; i < n; i++) {
    loopdep_independent();
    a[i] = elsewhere(a[i]);
  }
}

static double cube(double x) { return x * x * x; }

// CHECK: :[[@LINE+3]]:3: {{.*}}; call the function by its name
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void indirect(double *a, double (*f)(double), int n) {
  for (int i = 0; i < n; i++)
    a[i] = (FIXED ? cube : f)(a[i]);
}

// CHECK: :[[@LINE+4]]:3: {{.*}}; allocate one block before the loop
// FIXED: :[[@LINE+3]]:3: remark: parallelized
void allocates(double **rows, int n) {
  double *all = FIXED ? malloc(8 * sizeof(double) * n) : NULL;
  for (long i = 0; i < n; i++) {
    rows[i] = FIXED ? all + 8 * i : malloc(8 * sizeof(double));
    rows[i][0] = (double)i;
  }
}

// CHECK: :[[@LINE+5]]:3: {{.*}}; draw the numbers into an array before the loop
// FIXED: :[[@LINE+4]]:3: remark: parallelized
void draws(double *a, int *drawn, int n) {
  for (int i = 0; FIXED && i < n; i++)
    drawn[i] = rand();
  for (int i = 0; i < n; i++)
    a[i] *= FIXED ? drawn[i] : rand();
}

// CHECK: :[[@LINE+5]]:3: {{.*}}do the input before the loop and the output after it
// FIXED: :[[@LINE+4]]:3: remark: parallelized
void reads(double *a, int *input, FILE *file, int n) {
  for (int i = 0; FIXED && i < n; i++)
    input[i] = getc(file);
  for (int i = 0; i < n; i++)
    a[i] *= FIXED ? input[i] : getc(file);
}

// CHECK: :[[@LINE+3]]:3: {{.*}}build without the check
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void checks(double *a, int n) {
  for (int i = 0; i < n; i++) {
    assert(a[i] > 0);
    a[i] *= 3;
  }
}

// CHECK: :[[@LINE+4]]:3: {{.*}}; use a plain variable in the loop and publish the result after it
// FIXED: :[[@LINE+3]]:3: remark: parallelized
void publishes(volatile int *total, const int *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    if (FIXED)
      sum += a[i];
    else
      *total += a[i];
  *total += sum;
}

__attribute__((noinline)) long mine(long x) { return x + (long)pthread_self(); }

// CHECK: :[[@LINE+4]]:3: {{.*}}; do that before the loop, and keep the result in a local variable
// FIXED: :[[@LINE+3]]:3: remark: parallelized
void identity(long *out, int n) {
  long self = FIXED ? (long)pthread_self() : 0;
  for (int i = 0; i < n; i++)
    out[i] = FIXED ? i + self : mine(i);
}

// CHECK: :[[@LINE+3]]:3: {{.*}}; test errno after the loop
// FIXED: :[[@LINE+2]]:3: remark: parallelized
int errors(double *a, int n) {
  for (int i = 0; i < n; i++) {
    double result = log(a[i]);
    a[i] = !FIXED && errno ? 0 : result;
  }
  return errno;
}

// CHECK: :[[@LINE+6]]:3: {{.*}}; remove the pragma or the annotation
// FIXED: :[[@LINE+5]]:3: remark: parallelized
void requested(double *a, int n) {
#ifndef FIX
#pragma clang loop distribute(disable)
#endif
  for (int i = 0; i < n; i++)
    a[i] *= 3;
}

struct node {
  struct node *next;
  double value;
};

// CHECK: :[[@LINE+3]]:3: {{.*}}; collect the list's elements in an array first
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void list(struct node *at, struct node *const *all, double *restrict out, int n) {
  for (int i = 0; i < n; i++) {
    at = FIXED ? all[i] : at->next;
    out[i] = at->value;
  }
}

void missing(void);

// Jump threading gives this loop a second exit.
// CHECK: :[[@LINE+5]]:3: {{.*}}has copied its exit test{{.*}}; count the events in an integer
// CHECK-NOT: exit early
// FIXED: :[[@LINE+3]]:3: remark: parallelized
void flags(double *values, const int *keys, int key, int n) {
  int found = 0;
  for (int i = 0; i < n; i++)
    if (keys[i] == key) {
      values[i] = 1;
      found = FIXED ? found + 1 : 1;
    }
  if (!found)
    missing();
}

// So it does to this one, for the sake of the test after it.
// CHECK: :[[@LINE+6]]:3: {{.*}}has copied its exit test{{.*}}; run it only if the loops inside it
// FIXED: :[[@LINE+5]]:3: remark: parallelized
void threaded(unsigned *restrict image, int width) {
  if (FIXED && width <= 0)
    return;
  // Each row has its own part of the image.
  for (int y = 0; y < 600; y++)
    for (int x = 0; x < width; x++)
      image[y * width + x] = image[y * width + x] * 3 + 1;
  if (width > 0)
    missing();
}

int depth;

static int walk(int k) {
  if (!FIXED)
    depth++;
  return k < 2 ? k : walk(k - 1) * walk(k - 2) + 1;
}

// CHECK: :[[@LINE+3]]:3: {{.*}}; have it write only its own variables
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void recurses(int *restrict a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = walk(a[i]);
}

// No remedy would be true of this one.
// CHECK: :[[@LINE+2]]:3: {{.*}}; nothing needs to change: it does too little work for threads
void tiny(double *a) {
  for (int i = 2; i < 300; i++)
    a[i] = 1 / a[i - 2];
}
