// Problems on which isl's numbers explode. The time limit only turns a hang into a failure.
// RUN: timeout 120 %clang -O2 -c %s -o /dev/null -Rpass=loopdep -Rpass-missed=loopdep \
// RUN:   -fno-caret-diagnostics 2>&1 | FileCheck %s
//
// libLLVM has an isl of its own, which no symbol may be left to.
// RUN: llvm-nm -D $LOOPDEP_PLUGIN | not grep -E ' (isl|mp)_'

void wrapping(unsigned char *b, int m, int k) {
  // CHECK-DAG: quota.c:[[@LINE+1]]:3: remark: left sequential
  for (int i = 0; i < 20; i++)
    for (int j = 0; j < m; j++)
      for (unsigned char h = m; h-- > 0;)
        b[i + h] = ((unsigned *)b)[(signed char)(h * 8 + k) / 3];
}

#define STAR(a)                                                                                    \
  (a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k] + a[i][j + 1][k] + a[i][j][k - 1] +            \
   a[i][j][k + 1] - 6 * a[i][j][k])

void four_dimensions(double a[120][120][120], double b[120][120][120]) {
  for (int t = 0; t < 500; t++) {
    // CHECK-DAG: quota.c:[[@LINE+1]]:5: remark: parallelized: doall
    for (int i = 1; i < 119; i++)
      for (int j = 1; j < 119; j++)
        for (int k = 1; k < 119; k++)
          b[i][j][k] = STAR(a) / 8;
    for (int i = 1; i < 119; i++)
      for (int j = 1; j < 119; j++)
        for (int k = 1; k < 119; k++)
          a[i][j][k] = STAR(b) / 8;
  }
}
