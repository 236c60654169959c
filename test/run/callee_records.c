// Recursive and indirect callees that write the iteration's own record, or by mistake another's.
// RUN: %compare %s
#include "corpus.h"
#include <math.h>

enum { N = 900 };

struct ray {
  double light, length, weights[4];
};

struct colour {
  double parts[5];
};

KERNEL static void trace(struct ray *ray, double x, int depth) {
  ray->light += cbrt(x + ray->length);
  ray->length += 1;
  if (!depth)
    return;
  trace(ray, x * 0.5, depth - 1);
  trace(ray, x * 0.75, depth - 1);
  ray->light *= 0.99;
}

KERNEL void shine(int n, int depth, struct ray *rays) {
  for (int i = 0; i < n; i++) // expect: doall, iteration's part
    trace(&rays[i], i, depth);
}

KERNEL static void dim(struct ray *ray, int x) {
  for (int k = 0; k < 40; k++)
    ray->weights[k * x & 3] += cbrt(ray->light + k);
}

KERNEL static void leak(struct ray *ray, int x) { ray[x & 1 ? -1 : 1].light += x; }

KERNEL void shade(int n, void (*const *shaders)(struct ray *, int), struct ray *rays) {
  for (int i = 0; i < n; i++) // expect: doall, targets
    shaders[i](&rays[i], i);
}

// The call copies its argument.
KERNEL static double mix(struct colour colour, const double *const *tables, int depth) {
  colour.parts[depth % 5] += cbrt(tables[depth & 1][depth]);
  return depth ? mix(colour, tables, depth - 1) * colour.parts[depth % 3] : colour.parts[0];
}

KERNEL static double paint(struct colour colour, const double *const *tables, const int *at) {
  return mix(colour, tables, 20) + tables[0][*at] + colour.parts[*at % 5];
}

KERNEL void blend(int n, const struct colour *colours, const double *const *tables, const int *at,
                  double *out) {
  for (int i = 0; i < n; i++) // expect: doall, recursive
    out[i] = paint(colours[i], tables, &at[i]);
}

// Only the data keep the updates within the variable. LLVM makes exp2 of the power.
static double tallies[16][4];

KERNEL void tally(int n, const struct colour *colours, const double *const *tables, const int *at) {
  for (int i = 0; i < n; i++) { // expect: logs, recursive
    double x = mix(colours[i], tables, 20) * pow(2, i / 900.0);
    for (int k = 0; k < 4; k++)
      tallies[at[i] / 60][k] += x + k;
  }
}

int main(void) {
  int n = (int)opaque(N);
  static struct ray rays[N];
  static void (*shaders[N])(struct ray *, int);
  static int at[N];
  shine(n, (int)opaque(4), rays);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < n; i++)
      shaders[i] = round && i % 301 == 150 ? leak : dim;
    shade(n, shaders, rays);
    digest("rays", rays, sizeof rays);
  }
  double *values = random_doubles(5 * (size_t)N), *out = random_doubles(N);
  for (int i = 0; i < n; i++)
    at[i] = (int)random_below(N);
  blend(n, (struct colour *)values, (const double *[]){values, values + 1}, at, out);
  digest("out", out, N * sizeof *out);
  tally(n, (struct colour *)values, (const double *[]){values, values + 1}, at);
  digest("tallies", tallies, sizeof tallies);
  free(values);
  free(out);
  return 0;
}
