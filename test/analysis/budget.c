// The solver's budget is for each outermost loop, and only work in vain counts against it.
// RUN: timeout 120 %clang -O2 -c %s -o /dev/null -Rpass=loopdep -fno-caret-diagnostics 2>&1 \
// RUN:   | FileCheck %s
void show(void);

#define TWICE(code) code code
#define SIXTEEN_TIMES(code) TWICE(TWICE(TWICE(TWICE(code show();))))

#define ELIMINATE                                                                                  \
  for (int k = 0; k < n; k++)                                                                      \
    for (int i = k + 1; i < n; i++) {                                                              \
      a[i][k] /= a[k][k];                                                                          \
      for (int j = k + 1; j < n; j++)                                                              \
        a[i][j] -= a[i][k] * a[k][j];                                                              \
    }

void many_kernels(int steps, int n, double a[n][n]) {
  for (int t = 0; t < steps; t++) {
    // CHECK-COUNT-16: budget.c:[[@LINE+1]]:{{[0-9]+}}: remark: {{.*}}transformed: tiled
    SIXTEEN_TIMES(ELIMINATE)
  }
}

#define TANGLE                                                                                     \
  for (int i = 0; i < 20; i++)                                                                     \
    for (int j = 0; j < n; j++)                                                                    \
      for (unsigned char h = n; h-- > 0;)                                                          \
        bytes[i + h] = ((unsigned *)bytes)[(signed char)(h * 8 + t) / 3];

void after_the_budget(int steps, int n, unsigned char *bytes, double a[n][n]) {
  for (int t = 0; t < steps; t++) {
    SIXTEEN_TIMES(TANGLE)
    // CHECK: budget.c:[[@LINE+1]]:5: remark: parallelized: doall
    for (int i = 0; i < n; i++)
      a[0][i] += a[1][i];
  }
  show();
  // CHECK: budget.c:[[@LINE+1]]:3: remark: {{.*}}transformed: tiled
  ELIMINATE
}
