// C++ containers, iterators, algorithms and members.
// RUN: %compare %s
// flags: -std=gnu++20
#include "corpus.h"
#include <algorithm>
#include <array>
#include <complex>
#include <numeric>
#include <span>
#include <string>
#include <vector>

KERNEL void by_index(std::vector<double> &a, const std::vector<double> &b) {
  for (size_t i = 0; i < a.size(); i++) // expect: doall
    a[i] += b[i];
}

KERNEL void by_int_index(std::vector<int> &a) {
  for (int i = 0; i < (int)a.size(); i++) // expect: doall
    a[i] += i * i;
}

// Its stores may change the vector itself, as far as types tell.
KERNEL void of_bytes(std::vector<unsigned char> &a, const std::vector<unsigned char> &b) {
  for (size_t i = 0; i < a.size(); i++) // expect: doall
    a[i] = (unsigned char)(a[i] * 3 + b[i] + i);
}

KERNEL void of_text(std::string &text) {
  for (size_t i = 0; i < text.size(); i++) // expect: doall
    text[i] = (char)('a' + (text[i] + i) % 26);
}

KERNEL void by_iterator(std::vector<double> &a) {
  for (auto at = a.rbegin(); at != a.rend(); ++at) // expect: doall
    *at *= 1.5;
}

KERNEL void by_span(std::span<double> a) {
  for (double &x : a) // expect: doall
    x = x * x - 1;
}

KERNEL void by_algorithm(std::vector<double> &a, const std::vector<double> &b) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::minus<>()); // expect: doall
}

KERNEL long accumulated(const std::vector<int> &a) {
  return std::accumulate(a.begin(), a.end(), 5L); // expect: reduction
}

KERNEL void with_local_array(std::vector<double> &a) {
  for (size_t i = 0; i < a.size(); i++) { // expect 22: doall
    std::array<double, 64> powers;
    powers[0] = 1;
    for (size_t k = 1; k < powers.size(); k++)
      powers[k] = powers[k - 1] * 0.9 + a[i];
    a[i] = powers[i % 64];
  }
}

KERNEL void complex_numbers(std::vector<std::complex<double>> &z, std::complex<double> by) {
  for (auto &value : z) // expect: doall
    value = value * by + 1.0;
}

struct Grid {
  int width, height;
  std::vector<int> cells, next;

  int &at(std::vector<int> &plane, int y, int x) { return plane[y * width + x]; }

  KERNEL void step() {
    for (int y = 0; y < height; y++) // expect: doall
      for (int x = 0; x < width; x++)
        at(next, y, x) =
            at(cells, std::max(y - 1, 0), x) + at(cells, y, std::min(x + 1, width - 1));
  }
};

int main() {
  int side = (int)opaque(60);
  size_t n = (size_t)side * side;
  std::vector<double> a(n), b(n);
  std::vector<int> whole(n);
  std::vector<unsigned char> bytes(n, 7), more(n, 9);
  std::vector<std::complex<double>> z(n, {0.3, 0.7});
  std::string text(n, 'c');
  for (size_t i = 0; i < n; i++)
    a[i] = random_unit(), b[i] = random_unit();
  by_index(a, b);
  by_int_index(whole);
  of_bytes(bytes, more);
  of_text(text);
  by_iterator(a);
  by_span(a);
  by_algorithm(a, b);
  with_local_array(a);
  complex_numbers(z, {a[0], b[0]});
  Grid grid = {side, side, whole, whole};
  grid.step();
  printf("%ld\n", accumulated(grid.next));
  digest("a", a.data(), n * sizeof a[0]);
  digest("z", z.data(), n * sizeof z[0]);
  digest("bytes", bytes.data(), n);
  digest("text", text.data(), n);
}
