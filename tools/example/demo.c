/* The program of scripts/demo: ordinary C, with no directives and no `restrict`. It computes the
 * electric potential on a grid, and counts the points where that is positive. */
#include <math.h>
#include <stdio.h>

enum { SIDE = 600, CHARGES = 600 };

struct charge {
  double x, y, amount;
};

void add_potentials(double *grid, int side, const struct charge *charges, int count) {
  for (int row = 0; row < side; row++)
    for (int column = 0; column < side; column++)
      for (int k = 0; k < count; k++) {
        double dx = charges[k].x - column, dy = charges[k].y - row;
        grid[row * side + column] += charges[k].amount / sqrt(dx * dx + dy * dy + 1);
      }
}

int main(void) {
  static struct charge charges[CHARGES];
  static double grid[SIDE * SIDE];
  unsigned seed = 1;
  for (int k = 0; k < CHARGES; k++) {
    seed = seed * 69069 + 1;
    charges[k] = (struct charge){(seed >> 8) % SIDE, (seed >> 20) % SIDE, k % 2 ? 1 : -1};
  }
  add_potentials(grid, SIDE, charges, CHARGES);
  int positive = 0;
  for (int at = 0; at < SIDE * SIDE; at++)
    positive += grid[at] > 0;
  printf("%d points are positive; the centre has %a\n", positive, grid[SIDE * (SIDE + 1) / 2]);
}
