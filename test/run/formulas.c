// Subscripts from floating-point arithmetic on counters, whose ranges the guard finds.
// RUN: %compare %s
// RUN: %clang -O2 -g -I%S/../support %force %s -o %t -lm
// RUN: env LOOPDEP_STATS=1 OMP_NUM_THREADS=2 %t 2>&1 >/dev/null | FileCheck %s
#include "corpus.h"
#include <fenv.h>
#include <math.h>

// Of three calls, one reads up to the first result, and one has a scale that is no number.
// CHECK-DAG: formulas.c:[[@LINE+2]]: in stretch {{.*}} 3 calls, {{.*}} 1 parallel; 2 guard failed
KERNEL void stretch(unsigned n, float scale, const float *in, float *out) {
  for (unsigned x = 0; x < n; x++) { // expect: doall
    float place = (x + 0.5F) * scale;
    out[x] = isnan(place) ? -1 : in[(unsigned)place] + x;
  }
}

typedef struct {
  double cosine, sine, shift;
} turn;

// CHECK-DAG: formulas.c:[[@LINE+2]]: in rotate {{.*}} 4 calls, {{.*}} 4 parallel
KERNEL void rotate(int n, const turn *by, int **from, int **to) {
  for (int y = 0; y < n; y++) // expect: doall, rows
    for (int x = 0; x < n; x++)
      to[y][x] = from[(int)floor(by->shift + y * by->cosine - x * by->sine)]
                     [(int)round(y * by->sine + x * by->cosine)];
}

// The program itself is exact, and so raises no flag.
// CHECK-DAG: formulas.c:[[@LINE+2]]: in halve {{.*}} 1 call, {{.*}} 1 parallel
KERNEL void halve(int n, double by, const float *in, float *out) {
  for (int x = 0; x < n; x++) // expect: doall
    out[x] = in[(int)(2 * x / by)];
}

int main(void) {
  int n = opaque(400), side = opaque(30);
  float *line = zeroed(3 * n, sizeof *line);
  for (int k = 0; k < n; k++)
    line[k] = (float)k;
  stretch(2 * n, 0.4999F, line, line + n);
  digest("apart", line, 3 * n * sizeof *line);
  stretch(2 * n, 0.5007F, line, line + n);
  digest("touching", line, 3 * n * sizeof *line);
  stretch(2 * n, NAN, line, line + n);
  digest("none", line, 3 * n * sizeof *line);

  int *from[60], *to[30];
  for (int k = 0; k < 2 * side; k++) {
    from[k] = zeroed(2 * side, sizeof **from);
    for (int at = 0; at < 2 * side; at++)
      from[k][at] = random_below(1000);
  }
  for (int k = 0; k < side; k++)
    to[k] = zeroed(side, sizeof **to);
  static const int MODES[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
  for (int k = 0; k < 4; k++) {
    fesetround(MODES[k]);
    rotate(side, &(turn){0.8, 0.6, 20}, from, to);
    for (int row = 0; row < side; row++)
      digest("turned", to[row], side * sizeof **to);
  }

  feclearexcept(FE_ALL_EXCEPT);
  halve(n, opaque(2), line, line + n);
  printf("flags %d\n", fetestexcept(FE_ALL_EXCEPT));
  for (int k = 0; k < 2 * side; k++)
    free(from[k]);
  for (int k = 0; k < side; k++)
    free(to[k]);
  free(line);
  return 0;
}
