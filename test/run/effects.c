// The heap, output, library functions, recursion, calls through pointers, and sums in order.
// RUN: %compare %s
#include "corpus.h"
#include <errno.h>
#include <math.h>

enum { N = 1500, WIDTH = 32 };

KERNEL void with_heap(int n, const size_t *counts, double *out) {
  for (int i = 0; i < n; i++) { // expect: doall, heap
    double *work = calloc(counts[i], sizeof *work);
    out[i] = -1;
    if (!work)
      continue;
    for (size_t k = 1; k < counts[i]; k++)
      work[k] = cbrt(work[k / 2] + i);
    out[i] = work[counts[i] - 1];
    free(work);
  }
}

KERNEL void report(int n, const double *in, char (*names)[8], FILE *file) {
  for (int i = 0; i < n; i++) { // expect: doall, prints
    double sum = 0;
    for (int k = 0; k < WIDTH; k++)
      sum += cbrt(in[i * WIDTH + k]);
    fprintf(file, "%s %a\n", names[i], sum);
    if (sum > 25.5)
      putchar('!');
  }
}

static int compare(const void *a, const void *b) {
  return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

KERNEL void medians(int n, int count, int *out) {
  for (int i = 0; i < n; i++) { // expect: doall, exits
    int sample[WIDTH];
    unsigned seed = (unsigned)i;
    for (int k = 0; k < count; k++)
      sample[k] = rand_r(&seed);
    qsort(sample, (size_t)count, sizeof *sample, compare);
    if (sample[0] > sample[1])
      abort();
    out[i] = sample[count / 2];
  }
}

KERNEL void draws(int n, int steps, double *out) {
  for (int i = 0; i < n; i++) { // expect: doacross
    double x = drand48();
    for (int k = 0; k < steps; k++)
      x = cbrt(x + k);
    out[i] = x;
  }
}

struct body {
  double place, force;
};

KERNEL static double pull(const struct body *bodies, const double *field, int low, int high) {
  if (high - low == 1)
    return cbrt(bodies[low].place - *field);
  int middle = (low + high) / 2;
  return pull(bodies, field, low, middle) * 0.5 + pull(bodies, field, middle, high) * 0.75;
}

// With `back`, a callee reads what an earlier iteration has written.
KERNEL void forces(int n, struct body *bodies, int back) {
  for (int i = WIDTH; i < n; i++) // expect: doall, recursive
    bodies[i].force = pull(bodies, &bodies[i - back].force, i - WIDTH, i + 1);
}

static int calls;
static double root(double x) { return cbrt(x); }
static double wave(double x) { return sin(x); }
static double counted(double x) { return x + calls++; }

KERNEL void apply(int n, double (*const *functions)(double), double *values) {
  for (int i = 0; i < n; i++) // expect: doall, targets
    for (int k = 0; k < WIDTH; k++)
      values[i] = functions[i](values[i] + k);
}

KERNEL double scatter(int n, int width, const double *in, const int *at, double *out) {
  double energy = 0;
  for (int i = 0; i < n; i++) // expect: logs
    for (int k = 0; k < width; k++) {
      double part = cbrt(in[i * width + k]);
      if (part > 0.5)
        energy += part;
      out[at[i * width + k]] += part;
    }
  return energy;
}

// The stores to *total stay in the loop, since it may exit.
KERNEL void running_total(int n, const double *restrict in, double *restrict total) {
  for (int i = 0; i < n; i++) { // expect: logs, exits
    if (in[i] < 0)
      exit(1);
    *total += cbrt(in[i]) + cbrt(in[i] + 1);
  }
}

// A list may be errno itself.
KERNEL void through_lists(int n, const int *const *lists, const int *at, double *out) {
  for (int i = 0; i < n; i++) // expect: doall
    out[i] = log(i - 700.0) * 0 + cbrt(*lists[at[i]]) > 0 ? 1 : cbrt(*lists[at[i]]);
}

KERNEL void changes(int n, size_t bytes, unsigned char *rows) {
  for (int i = 1; i < n; i++)
    rows[i * bytes] = memcmp(rows + (i - 1) * bytes, rows + i * bytes + 1, bytes - 1) > 0 ? 0 : 255;
}

int main(void) {
  int n = (int)opaque(N);
  static size_t counts[N];
  static char names[N][8];
  static int at[N * WIDTH];
  static struct body bodies[N];
  static double (*functions[N])(double);
  double *in = random_doubles((size_t)N * WIDTH), *out = random_doubles(N);
  for (int i = 0; i < n; i++) {
    counts[i] = 1 + (size_t)random_below(100);
    snprintf(names[i], sizeof *names, "r%d", i);
    bodies[i] = (struct body){random_unit(), random_unit()};
    functions[i] = random_below(2) ? root : wave;
  }
  for (int i = 0; i < N * WIDTH; i++)
    at[i] = (int)random_below(50);
  for (int is_unusual = 0; is_unusual < 2; is_unusual++) {
    counts[N / 2] = is_unusual ? (size_t)1 << 58 : 300000;
    with_heap(n, counts, out);
    digest("heap", out, N * sizeof *out);
    forces(n, bodies, (int)opaque(is_unusual));
    digest("forces", bodies, sizeof bodies);
    functions[N / 3] = functions[N - 9] = is_unusual ? counted : root;
    apply(n, functions, out);
    digest("applied", out, N * sizeof *out);
    static char text[N * 40];
    FILE *file = is_unusual ? fmemopen(text, sizeof text, "w") : stdout;
    report(n, in, names, file);
    fflush(file);
    digest("text", text, sizeof text);
  }
  printf("%a\n", scatter(n, (int)opaque(WIDTH), in, at, out));
  digest("scattered", out, N * sizeof *out);
  running_total(n, in, out);
  printf("%a\n", *out);
  const int *lists[] = {at, at + 1, &errno};
  for (int kinds = 2; kinds <= 3; kinds++) {
    static int chosen[N];
    for (int i = 0; i < n; i++)
      chosen[i] = i % kinds;
    errno = 0;
    through_lists(n, lists, chosen, out);
    digest("listed", out, N * sizeof *out);
  }
  draws(n, (int)opaque(WIDTH), out);
  digest("draws", out, N * sizeof *out);
  medians(n, (int)opaque(WIDTH), at);
  digest("medians", at, sizeof at);
  changes(n, (size_t)opaque(WIDTH), (unsigned char *)in);
  digest("changes", in, (size_t)N * WIDTH);
  printf("%a %d\n", drand48(), calls);
  free(in);
  free(out);
}
