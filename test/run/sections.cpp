// Ordered sections: one generator for all iterations, and the best result so far.
// RUN: %compare %s
#include "corpus.h"

#include <cmath>
#include <random>
#include <stdexcept>
#include <vector>

KERNEL void restarts(int n, size_t steps, int bad, std::mt19937 &engine, double *record,
                     double *kept) {
  double best = 0;
  for (int i = 0; i < n; i++) { // expect itself: doacross, take turns
    std::vector<double> path(steps);
    double x = static_cast<double>(engine() % 1000);
    for (size_t k = 0; k < steps; k++)
      for (int again = 0; again < 20 && x > 0.01; again++)
        path[k] = x = std::cbrt(x + 1) + std::sin(x * 50) * 0.3;
    if (i == bad)
      throw std::range_error("bad start");
    if (x > best) {
      best = x;
      kept[0] = path[0];
      kept[1] += path[steps / 2];
    }
    record[i] = best;
  }
}

int main() {
  int n = static_cast<int>(opaque(300));
  std::mt19937 engine;
  std::vector<double> record(300), kept(2);
  for (int bad : {-1, 0, 131, 299, -1}) {
    try {
      restarts(n, static_cast<size_t>(n / 20), bad, engine, record.data(), kept.data());
    } catch (const std::range_error &error) {
      puts(error.what());
    }
    digest("record", record.data(), 300 * sizeof(double));
    printf("%a %a %lu\n", kept[0], kept[1], engine());
  }
}
