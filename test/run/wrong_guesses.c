// Callees that reach memory where the model has not expected them: a loop's bound, an inner loop's
// bound, and cells that the loop seems only to write. The loops must then go on as they were written.
// RUN: %compare %s
#include "corpus.h"

enum { N = 600, FAR = 300 * 977 * 625 + 156 };

typedef struct {
  int *limit;
  unsigned *cells;
} view;

int limit;
static long calls;
static unsigned results[N];

static unsigned shorten(int depth, unsigned key, view *v) {
  calls++;
  if (!depth) {
    if (key == FAR)
      *v->limit = N / 2 + 50;
    return key >> 3;
  }
  unsigned first = shorten(depth - 1, key * 5 + 1, v);
  return first ^ shorten(depth - 1, key * 7 + 3, v) * 3;
}

KERNEL void own_bound(view *v) {
  for (int i = 0; i < limit; i++) // expect itself: recursive
    results[i] = shorten(4, (unsigned)i * 977, v);
}

KERNEL void inner_bound(int n, view *v) {
  for (int i = 0; i < n; i++) { // expect itself: recursive
    unsigned value = shorten(4, (unsigned)i * 977, v);
    for (int k = 0; k < limit; k++)
      value = value * 3 + value / 7;
    results[i] = value;
  }
}

static unsigned look(int depth, unsigned key, const view *v) {
  if (!depth)
    return v->cells[key >> 3 & 3];
  unsigned first = look(depth - 1, key * 5 + 1, v);
  return first ^ look(depth - 1, key * 7 + 3, v) * 3;
}

KERNEL void seem_unread(int n, unsigned *cells) {
  view v = {.cells = cells};
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < 4; k++)
      cells[k] = (unsigned)(i ^ k);
    results[i] = look(4, (unsigned)i * 977, &v);
  }
}

// Each zero byte goes into the next record.
KERNEL void overlapping_fields(int n, char (*lines)[8], char *out) {
  for (int i = 0; i < n; i++)
    sscanf(lines[i], "%4s", out + 4 * i);
}

int main(void) {
  view *v = (view *)opaque((long)&(view){&limit});
  limit = N;
  own_bound(v);
  printf("%ld\n", calls);
  digest("results", results, sizeof results);
  limit = N;
  inner_bound((int)opaque(N), v);
  digest("results", results, sizeof results);
  seem_unread((int)opaque(N), zeroed(4, sizeof(unsigned)));
  digest("results", results, sizeof results);
  enum { LINES = 20000 };
  static char lines[LINES][8], out[4 * LINES + 1];
  for (int i = 0; i < LINES; i++)
    strcpy(lines[i], "word up");
  overlapping_fields((int)opaque(LINES), lines, out);
  printf("%zu\n", strlen(out));
}
