// LLVM turns pow(2, x) into a call that seems to throw. The product in the recurrence stays variable,
// since that loop is too long to be unrolled and cannot be vectorized.
// RUN: %compare %s
#include "corpus.h"
#include <cmath>
#include <stdexcept>
#include <vector>

static double frequency(int key) {
  if (key < 0)
    throw std::out_of_range("no such key");
  return 440 * std::pow(2.0, key / 12.0);
}

KERNEL void play(const std::vector<int> &keys, std::vector<double> &energies) {
  for (size_t i = 0; i < keys.size(); i++) { // expect itself: doall
    std::vector<double> voice(20 + i % 7);
    double step = frequency(keys[i]), sum = 0;
    for (size_t k = 0; k < voice.size(); k++)
      voice[k] = std::sin(step * (double)k);
    for (double sample : voice)
      sum += sample * sample;
    energies[i] = sum;
  }
}

KERNEL void revert(int n, const double *shocks, double *rates) {
  for (int i = 0; i < n; i++) { // expect itself: parallelized
    double rate = 0.05;
    for (int month = 0; month < 360; month++)
      rate += 0.02 * (0.04 - rate) + shocks[i + month];
    rates[i] = rate;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): no key is negative
int main() {
  enum { N = 600 };
  std::vector<int> keys(opaque(N));
  std::vector<double> results(N);
  for (int &key : keys)
    key = (int)random_below(60);
  play(keys, results);
  digest("energies", results.data(), N * sizeof(double));
  revert((int)opaque(N), random_doubles(N + 360), results.data());
  digest("rates", results.data(), N * sizeof(double));
}
