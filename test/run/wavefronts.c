// RUN: %compare %s
// Rows that depend on the one before are taken in blocks, and each is suspended between stretches.
#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { ROWS = 150, COLUMNS = 700 };
static double grid[ROWS][COLUMNS + 8], totals[ROWS], samples[ROWS][COLUMNS];

#define KERNEL __attribute__((noinline))

static double blend(double a, double b) { return a > b ? 0.5 * a + 0.25 * b : sin(a) + 0.5 * b; }

// A factor from before the inner loop, and a sum that goes through it.
KERNEL void with_state(int rows, int columns) {
  for (int i = 1; i < rows; i++) { // expect: doacross, pipeline
    double factor = 1 / (2 + totals[i] * totals[i]), sum = i;
    for (int j = 1; j < columns; j++)
      sum += grid[i][j] = factor * blend(grid[i - 1][j], grid[i][j - 1]) + 1e-4 * sum;
    totals[i] = sum;
  }
}

KERNEL void with_lag(int rows, int columns) {
  for (int i = 2; i < rows; i++) // expect: doacross, pipeline
    for (int j = 1; j < columns; j++)
      grid[i][j] = blend(grid[i - 1][j + 3] - grid[i - 2][j + 2], grid[i][j - 1]);
}

// Later rows end first, and the last ones are empty.
KERNEL long shrinking(int rows, double *last) {
  long count = 0;
  double final = 0;
  for (int i = 1; i < rows; i++) { // expect: doacross, pipeline
    double latest = i;
    for (int j = 1; j < 4 * (rows - 5 - i); j++) {
      latest = grid[i][j] = blend(grid[i - 1][j], grid[i][j - 1]);
      count += latest > 0.3;
    }
    final = latest;
  }
  *last = final;
  return count;
}

KERNEL void backwards(int rows, int columns) {
  for (int i = rows - 2; i >= 0; i--) // expect: doacross, pipeline
    for (int j = columns - 2; j >= 0; j--)
      grid[i][j] = blend(grid[i + 1][j], grid[i][j + 1] + 1);
}

// Such a row cannot be suspended.
KERNEL void with_local_array(int rows, int columns) {
  for (int i = 1; i < rows; i++) { // expect: doacross, pipeline
    double recent[7] = {0};
    for (int j = 1; j < columns; j++)
      recent[j % 7] = grid[i][j] = blend(grid[i - 1][j], recent[(i + j) % 7] + 1);
  }
}

// The earlier row's error is in a later column.
KERNEL void with_errors(int rows, int columns) {
  for (int i = 1; i < rows; i++) // expect: doacross, pipeline
    for (int j = 1; j < columns; j++) {
      double x = log(samples[i][j] + 1);
      grid[i][j] = blend(grid[i - 1][j], isfinite(x) ? x : grid[i][j - 1]);
    }
}

static void show(void) {
  double digest = 0;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++)
      digest = 0.999999 * digest + grid[i][j] + totals[i];
  printf("%a\n", digest);
}

int main(int argc, char **argv) {
  (void)argv;
  int rows = ROWS + 1 - argc, columns = COLUMNS + 1 - argc;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS + 8; j++)
      grid[i][j] = (i * 37 + j * j) % 101 / 50.0;
  samples[70][690] = -2;
  samples[71][2] = -1;
  for (int fewer = 0; fewer < 140; fewer += 139) {
    double last;
    with_state(rows - fewer, columns);
    show();
    with_lag(rows - fewer, columns);
    show();
    long count = shrinking(rows - fewer, &last);
    printf("%ld %a\n", count, last);
    show();
    backwards(rows - fewer, columns);
    show();
    with_local_array(rows - fewer, columns);
    show();
    errno = 0;
    with_errors(rows - fewer, columns);
    printf("%d\n", errno);
    show();
  }
}
