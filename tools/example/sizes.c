/* The benchmark of scripts/bench-sizes. This file is compiled three times: for the kernels without
 * the plugin, for the same kernels with it, and for the program that times both on the same data.
 */
typedef void kernel(int n, double *a, double *b, double *c);

struct entry {
  const char *name;
  kernel *run;
  int depth;
};

#ifdef TABLE

static void multiply(int n, double *a, double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

static void multiply_by_rows(int n, double *a, double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void eliminate(int n, double *a, double *b, double *c) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      c[i * n + k] = a[i * n + k] / (n + c[k * n + k] * c[k * n + k] + b[k]);
      for (int j = k + 1; j < n; j++)
        c[i * n + j] -= c[i * n + k] * c[k * n + j];
    }
}

static void diffuse(int n, double *a, double *b, double *c) {
  (void)c;
  for (int step = 0; step < 4 + n % 2; step++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        b[i * n + j] =
            (a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j]) / 4;
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        a[i * n + j] =
            (b[i * n + j - 1] + b[i * n + j + 1] + b[(i - 1) * n + j] + b[(i + 1) * n + j]) / 4;
  }
}

static void relax(int n, double *a, double *b, double *c) {
  (void)c;
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      a[i * n + j] =
          (a[i * n + j - 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j] + b[i * n + j]) / 4;
}

static void transpose(int n, double *a, double *b, double *c) {
  (void)c;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[i * n + j] = a[j * n + i];
}

static void times_vector(int n, double *a, double *b, double *c) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += a[i * n + j] * b[j];
    c[i] = sum;
  }
}

static void two_passes(int n, double *a, double *b, double *c) {
  for (int i = 0; i < n * n; i++)
    b[i] = 2 * a[i] + 1;
  for (int i = 0; i < n * n; i++)
    c[i] = b[i] * a[i];
}

#define ENTRY(name, depth) {#name, name, depth}
const struct entry TABLE[] = {ENTRY(multiply, 3),
                              ENTRY(multiply_by_rows, 3),
                              ENTRY(eliminate, 3),
                              ENTRY(diffuse, 2),
                              ENTRY(relax, 2),
                              ENTRY(transpose, 2),
                              ENTRY(times_vector, 2),
                              ENTRY(two_passes, 2),
                              {0}};

#else

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 9, STEPS_PER_ROUND = 10000000, SIZES = 9 };

extern const struct entry plain[], with_loopdep[];

static double seconds(kernel *run, int n, double *data, long repeats) {
  struct timespec start, end;
  long cells = (long)n * n + 88;
  clock_gettime(CLOCK_MONOTONIC, &start);
  while (repeats--)
    run(n, data, data + cells, data + 2 * cells);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}

static double speed_up(int k, int n) {
  long cells = 3 * ((long)n * n + 88), steps = (long)n * n * (plain[k].depth == 3 ? n : 2);
  double *data = malloc((size_t)cells * sizeof *data), best[2] = {1e9, 1e9};
  for (long at = 0; data && at < cells; at++)
    data[at] = (double)(at * 7919 % 1000 + 1) / 1000;
  for (int round = 0; data && round < 2 * ROUNDS; round++) {
    double time =
        seconds((round % 2 ? with_loopdep : plain)[k].run, n, data, 1 + STEPS_PER_ROUND / steps);
    best[round % 2] = time < best[round % 2] ? time : best[round % 2];
  }
  free(data);
  return best[0] / best[1];
}

int main(void) {
  static const int sizes[2][SIZES] = {{8, 20, 50, 90, 150, 300, 520, 1100, 3000},
                                      {8, 12, 17, 24, 33, 50, 100, 250, 600}};
  for (int k = 0; plain[k].name; k++) {
    printf("%-17s", plain[k].name);
    for (int s = 0; s < SIZES; s++)
      printf(" %4d: %5.2f", sizes[plain[k].depth - 2][s],
             speed_up(k, sizes[plain[k].depth - 2][s]));
    putchar('\n');
    fflush(stdout);
  }
}

#endif
