// RUN: %clang -O2 %force -mllvm -loopdep-disable=interchange -S -emit-llvm %s -o - | FileCheck %s
// RUN: %compare %s
// The minima that fill a table or end a search are kept from becoming branches, and the original
// loop is left alone.
#include <stdio.h>

enum { ROWS = 300, COLUMNS = 700 };
static unsigned cost[ROWS][COLUMNS];

static unsigned least(unsigned a, unsigned b) { return a < b ? a : b; }

// CHECK-LABEL: define {{.*}} @edit(
// CHECK-NOT: !unpredictable
// CHECK: define {{.*}} @edit.loopdep.
// CHECK: select {{.*}} !unpredictable
__attribute__((noinline)) void edit(int rows, int columns) {
  for (int i = 1; i < rows; i++) // expect: doacross
    for (int j = 1; j < columns; j++)
      cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                         cost[i - 1][j - 1] + (i * i % 7 != j * j % 5));
}

// CHECK: define {{.*}} @cheapest.loopdep.{{[0-9]+}}.body(
// CHECK: select {{.*}} !unpredictable
__attribute__((noinline)) void cheapest(int rows, int steps, unsigned *restrict best) {
  for (int i = 0; i < rows; i++) { // expect: doall
    unsigned found = -1;
    for (unsigned at = i, k = 0; k < steps && at; k++, at = cost[i][at % COLUMNS] % 97)
      found = least(found, cost[i][at % COLUMNS] ^ k);
    best[i] = found;
  }
}

int main(int argc, char **argv) {
  (void)argv;
  for (unsigned j = 0; j < COLUMNS; j++)
    cost[0][j] = j << 22;
  edit(ROWS + 1 - argc, COLUMNS + 1 - argc);
  static unsigned best[ROWS];
  cheapest(ROWS + 1 - argc, 19 + argc, best);
  unsigned digest = best[ROWS / 2];
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++)
      digest = digest * 31 + cost[i][j];
  printf("%u\n", digest);
}
