// Blocks that outlive the loop go to the program's own delete, which is in another file.
// RUN: %compare %s %S/Inputs/aligned_new.cpp
#include "corpus.h"

#include <cmath>

struct alignas(64) line {
  double values[8];
};

static line *lines[2000];

KERNEL void make(int n, int steps) {
  for (int i = 0; i < n; i++) {
    line *own = new line{};
    for (int k = 0; k < steps; k++)
      own->values[k % 8] += std::cbrt(i + k);
    lines[i] = own;
  }
}

int main() {
  make(static_cast<int>(opaque(2000)), static_cast<int>(opaque(200)));
  double sum = 0;
  for (line *each : lines) {
    sum += each->values[3];
    delete each;
  }
  printf("%a\n", sum);
}
