// Scratch that only the running program can show to be written before it is read.
// RUN: %compare %s
#include "corpus.h"
#include <math.h>

enum { N = 400, WIDTH = 64 };

KERNEL static void pass(int span, int count, const double *from, double *to) {
  for (int group = 0; group < count / (2 * span); group++)
    for (int k = 0; k < span; k++) {
      to[2 * group * span + k] = from[group * span + k] + from[group * span + k + count / 2];
      to[(2 * group + 1) * span + k] = from[group * span + k] - 0.5;
    }
}

// Unless `filled` is all, an iteration reads what the one before has left.
KERNEL void mix(int n, int levels, int filled, const double *in, double *out, double *first,
                double *second) {
  for (int i = 0; i < n; i++) { // expect: doall, privatized, written
    for (int k = 0; k < filled; k++)
      first[k] = in[(long)i * WIDTH + k];
    for (int level = 0; level < levels; level += 2) {
      pass(1 << level, 1 << levels, first, second);
      pass(2 << level, 1 << levels, second, first);
    }
    for (int k = 0; k < WIDTH; k++)
      out[(long)i * WIDTH + k] = first[k];
  }
}

static double kept[WIDTH];

KERNEL static int keep_large(const double *row) {
  int count = 0;
  for (int k = 0; k < WIDTH; k++)
    if (row[k] > 0.4)
      kept[count++] = cbrt(row[k]);
  return count;
}

// With `extra`, some iterations read one element too many.
KERNEL void select_rows(int n, const double *in, const int *extra, double *out) {
  for (int i = 0; i < n; i++) { // expect: doall, privatized, written
    int count = keep_large(in + (long)i * WIDTH) + extra[i];
    double sum = 0;
    for (int k = 0; k < count; k++)
      sum = sum / 2 + kept[count - 1 - k];
    out[i] = sum;
  }
}

double shared_row[WIDTH];

KERNEL static void load_row(const double *row) {
  for (int k = 0; k < WIDTH; k++)
    shared_row[k] = cbrt(row[k]);
}

KERNEL void reverse_rows(int n, double *rows) {
  for (int i = 0; i < n; i++) { // expect: doall, privatized
    load_row(rows + (long)i * WIDTH);
    for (int k = 0; k < WIDTH; k++)
      rows[(long)i * WIDTH + k] = shared_row[WIDTH - 1 - k];
  }
}

struct pair {
  double first, second;
};

KERNEL static double spread(const struct pair *p, const struct pair **kept_at) {
  *kept_at = p;
  return cbrt(p->first - p->second);
}

// Each iteration fills it, but it is read afterwards through an address that a callee has kept.
KERNEL double last_pair(int n, const double *in, double *out, const struct pair **addresses) {
  struct pair own;
  for (int i = 0; i < n; i++) {
    own = (struct pair){in[i], in[i + 1]};
    out[i] = spread(&own, addresses + i);
  }
  return addresses[0]->second;
}

int main(void) {
  int n = (int)opaque(N), levels = (int)opaque(6);
  size_t count = (size_t)(N + 1) * WIDTH;
  double *in = random_doubles(count), *out = random_doubles(count), *work = random_doubles(200);
  const struct {
    int filled;
    double *out, *second;
  } cases[] = {{WIDTH, out, work + WIDTH},        {WIDTH, in, work + WIDTH},
               {WIDTH, in + WIDTH, work + WIDTH}, {WIDTH - 1, out, work + WIDTH},
               {WIDTH, out, work + WIDTH - 1},    {WIDTH, out, in + 9L * WIDTH}};
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    mix(n, levels, (int)opaque(cases[k].filled), in, cases[k].out, work, cases[k].second);
    digest("mixed", cases[k].out, (size_t)N * WIDTH * sizeof *out);
    digest("work", work, 200 * sizeof *work);
  }
  static int extra[N];
  free(in);
  in = random_doubles(count);
  for (int round = 0; round < 2; round++) {
    extra[N / 2] = extra[N - 3] = (int)opaque(round);
    select_rows(n, in, extra, out);
    digest("selected", out, N * sizeof *out);
    digest("kept", kept, sizeof kept);
  }
  static const struct pair *addresses[N];
  printf("%a\n", last_pair(n, in, out, addresses));
  reverse_rows(n, in);
  digest("reversed", in, count * sizeof *in);
  digest("row", shared_row, sizeof shared_row);
  free(in);
  free(out);
  free(work);
}
