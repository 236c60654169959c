#include <stdio.h>

double slow(double x);

// The compiler transforms the inner loop, and only the linker can take the outer one.
int main(int argc, char **argv) {
  int n = 300 - argc + !argv;
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double start = slow(i);
    for (int k = 0; k < 100 * n; k++) {
      double x = start + k;
      sum += 1 / (1 + 1 / (2 + 1 / (3 + 1 / (4 + 1 / (5 + x)))));
    }
  }
  printf("%a\n", sum);
}
