// Where all pairs of very many accesses would have to be tested, the analysis gives up.
// RUN: %clang -O2 -Rpass-missed=loopdep -c %s -o %t.o 2>&1 | FileCheck %s
#define ONE(k) state[i * length + (k) * gap] += rate[i];
#define FOUR(k) ONE(k) ONE((k) + 1) ONE((k) + 2) ONE((k) + 3)
#define SIXTEEN(k) FOUR(k) FOUR((k) + 4) FOUR((k) + 8) FOUR((k) + 12)
#define MANY(k) SIXTEEN(k) SIXTEEN((k) + 16) SIXTEEN((k) + 32) SIXTEEN((k) + 48)

void advance(double *state, const double *rate, int n, int length, int gap) {
  // CHECK: :[[@LINE+1]]:3: remark: left sequential: {{.*}}would take too long
  for (int i = 0; i < n; i++) {
    MANY(0) MANY(64)
  }
}
