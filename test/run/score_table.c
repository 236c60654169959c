// RUN: %clang -O2 %force -S -emit-llvm %s -o - | FileCheck %s
// RUN: %compare %s
// The minima that fill a table are kept from becoming branches, and the original loop is left alone.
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

int main(int argc, char **argv) {
  (void)argv;
  for (unsigned j = 0; j < COLUMNS; j++)
    cost[0][j] = j << 22;
  edit(ROWS + 1 - argc, COLUMNS + 1 - argc);
  unsigned digest = 0;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++)
      digest = digest * 31 + cost[i][j];
  printf("%u\n", digest);
}
