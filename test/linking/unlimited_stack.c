// A loop that calls a recursive function gets threads whatever the limit on the stack is.
// REQUIRES: multicore, unlimited-stack
// RUN: both '' %s && shared 'ulimit -s unlimited; ./@' && shared 'ulimit -s 100; ./@'
#include <stdio.h>

static double descend(double x, int depth) {
  return depth ? x / (1 + descend(x / 2, depth - 1)) : x;
}

int main(int argc, char **argv) {
  static double out[200000];
  for (int i = 0; i < 200000; i++)
    out[i] = descend(i, 40 + argc);
  printf("%a\n", out[argc]);
}
