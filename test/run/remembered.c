// What a guard has found out about rows and indices is kept only while they cannot change.
// RUN: %compare %s
#include "corpus.h"
#include <math.h>

enum { N = 200, WIDTH = 40 };

KERNEL void steps_on_rows(int steps, int n, int width, double **rows, int repeats) {
  for (int step = 0; step < steps; step++) {
    for (int sweep = 0; sweep < steps; sweep++)
      for (int i = 0; i < n; i++) // expect: doall
        for (int k = 0; k < width; k++)
          rows[i][k] = cbrt(rows[i][k] + i + sweep);
    if (step == repeats)
      rows[n - 1] = rows[0];
  }
}

KERNEL void steps_on_indices(int steps, int n, int *at, double *values, int reaches) {
  for (int step = 0; step < steps; step++) {
    for (int sweep = 0; sweep < steps; sweep++)
      for (int i = 0; i < n; i++) // expect: doall|doacross
        values[i] = cbrt(values[i] + values[at[i]]);
    if (step == reaches)
      at[n - 1] = n / 2 - 1;
  }
}

// In one step, it overwrites the indices.
KERNEL void steps_onto_indices(int steps, int n, int *at, int *values, int *result, int hit) {
  for (int step = 0; step < steps; step++) {
    int *target = step == hit ? at : result;
    for (int i = 0; i < n; i++) // expect: doall, range
      target[i] = n + (int)cbrt(values[at[i]] * 9999 + i * step) % n;
  }
}

// In one step, the factor is an element of a row.
KERNEL void steps_with_factors(int steps, int n, int width, double **rows, double **factors) {
  for (int step = 0; step < steps; step++) {
    const double *factor = factors[step];
    for (int i = 0; i < n; i++) // expect: doall
      for (int k = 0; k < width; k++)
        rows[i][k] = cbrt(rows[i][k] + *factor);
  }
}

int main(void) {
  double *values = random_doubles((size_t)N * WIDTH), *rows[N];
  static int at[N * WIDTH / 2];
  for (int i = 0; i < N; i++)
    rows[i] = values + (long)i * WIDTH;
  for (int i = 0; i < N * WIDTH / 2; i++)
    at[i] = N * WIDTH / 2 + (int)random_below(N * WIDTH / 2);
  static double constants[] = {1, 2};
  double *factors[] = {constants, constants + 1, &rows[N / 3][1], constants};
  steps_with_factors((int)opaque(4), (int)opaque(N), (int)opaque(WIDTH), rows, factors);
  steps_on_rows((int)opaque(3), (int)opaque(N), (int)opaque(WIDTH), rows, (int)opaque(1));
  steps_on_indices((int)opaque(3), (int)opaque(N * WIDTH / 2), at, values, (int)opaque(1));
  digest("values", values, (size_t)N * WIDTH * sizeof *values);
  free(values);

  static int cells[3 * N];
  for (int i = 0; i < N; i++)
    cells[i] = at[i] = (int)random_below(N);
  steps_onto_indices((int)opaque(5), (int)opaque(N), at, cells, cells + N + N / 2, (int)opaque(2));
  digest("cells", cells, sizeof cells);
}
