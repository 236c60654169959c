// RUN: %compare %s
// flags: -std=c++20
// The standard library's algorithms and views, and vectors of vectors.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <span>
#include <vector>

#define KERNEL __attribute__((noinline))

using row = std::vector<double>;
using matrix = std::vector<row>;

KERNEL void by_iterators(row &to, const row &from) {
  auto source = from.begin();
  for (auto at = to.begin(); at != to.end(); ++at, ++source) // expect: doall
    *at = std::exp(*source);
}

KERNEL void by_spans(std::span<double> to, std::span<const double> from) {
  for (size_t i = 0; i < to.size(); i++) // expect: doall
    to[i] += 0.3 * from[i];
}

KERNEL void transformed(row &to, const row &from, double factor) {
  auto scaled = [factor](double x) { return std::sin(x) * factor; };
  std::transform(from.rbegin(), from.rend(), to.begin(), scaled); // expect: doall
}

KERNEL long accumulated(const std::vector<int> &all) {
  auto add_square = [](long sum, long x) { return sum + x * x; };
  return std::accumulate(all.begin(), all.end(), 0L, add_square); // expect: reduction
}

KERNEL void each_row(matrix &all) {
  for (row &each : all) // expect: inspector
    for (double &x : each)
      x = std::sqrt(x + 2);
}

KERNEL void times_vector(row &y, const matrix &a, const row &x) {
  for (size_t i = 0; i < a.size(); i++) // expect: doall
    y[i] = std::inner_product(a[i].begin(), a[i].end(), x.begin(), 0.0);
}

int main(int argc, char ** /*argv*/) {
  const size_t n = 300 + argc;
  row x(n), y(n);
  std::vector<int> keys(n);
  std::iota(keys.begin(), keys.end(), -7);
  std::iota(x.begin(), x.end(), 0.5);
  transformed(y, x, 0.7);
  by_iterators(x, y);
  by_spans(y, x);
  by_spans(std::span(y).subspan(1), y);
  matrix a(n, x);
  a[5].resize(3);
  each_row(a);
  times_vector(x, a, y);
  times_vector(y, a, y);
  for (size_t i = 0; i < n; i += 17)
    printf("%a %a\n", x[i], y[i]);
  printf("%ld\n", accumulated(keys));
}
