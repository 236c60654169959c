// Containers, streams, virtual calls and exceptions in the iterations.
// RUN: %compare %s
#include "corpus.h"
#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area(double scale) const = 0;
};

struct Disc : Shape {
  double area(double scale) const override { return std::cbrt(scale); }
};

struct Square : Shape {
  double area(double scale) const override {
    if (scale < 0)
      throw std::domain_error("a negative scale");
    return std::sin(scale);
  }
};

struct Witness {
  const std::vector<double> &values;
  ~Witness() { digest("seen", values.data(), values.size() * sizeof(double)); }
};

KERNEL void measure(const std::vector<std::unique_ptr<Shape>> &shapes,
                    const std::vector<double> &scales, std::vector<double> &areas) {
  Witness witness{areas};
  for (size_t i = 0; i < areas.size(); i++) { // expect: doall, targets, heap, exits
    std::vector<double> parts;
    for (int k = 1; k < 20; k++)
      parts.push_back(shapes[i]->area(scales[i] * k));
    std::sort(parts.begin(), parts.end());
    areas[i] += parts[parts.size() / 2];
  }
}

KERNEL void shout(const std::vector<std::string> &words) {
  for (size_t i = 0; i < words.size(); i++) { // expect: doall, prints
    std::string loud = words[i] + " and then some more";
    for (char &letter : loud)
      letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    std::cout << i << ' ' << loud << ' ' << std::cbrt(static_cast<double>(i)) << '\n';
  }
}

KERNEL void walks(std::mt19937 &engine, std::vector<double> &ends, int steps) {
  for (size_t i = 0; i < ends.size(); i++) { // expect: doall, privatized
    engine.seed(i);
    double place = 0;
    for (int k = 0; k < steps; k++)
      place += static_cast<double>(engine() % 7) - 3;
    ends[i] = place;
  }
}

// The distribution calls itself, with the engine.
KERNEL void rolls(std::vector<double> &sums, int sides) {
  std::mt19937 engine;
  for (size_t i = 0; i < sums.size(); i++) { // expect: doall
    engine.seed(i);
    std::uniform_int_distribution<int> die(1, sides);
    sums[i] = 0;
    for (size_t k = 0; k <= i % 20; k++)
      sums[i] += die(engine);
  }
}

KERNEL void sort_rows(const std::vector<long> &starts, std::vector<double> &values,
                      std::vector<double> &middles) {
  for (size_t i = 0; i < middles.size(); i++) { // expect: inspector
    double *begin = values.data() + starts[i], *end = values.data() + starts[i + 1];
    std::sort(begin, end);
    middles[i] = begin[(end - begin) / 2];
  }
}

int main() {
  const size_t n = opaque(900);
  std::vector<std::unique_ptr<Shape>> shapes;
  std::vector<std::string> words;
  std::vector<double> scales(n), areas(n), values;
  std::vector<long> starts{0};
  for (size_t i = 0; i < n; i++) {
    shapes.emplace_back(i % 3 ? static_cast<Shape *>(new Square) : new Disc);
    words.emplace_back(random_below(30), static_cast<char>('a' + i % 26));
    scales[i] = random_unit();
    for (long k = random_below(60); k >= 0; k--)
      values.push_back(random_unit());
    starts.push_back(static_cast<long>(values.size()));
  }
  for (size_t bad : {n, n - 1, n / 2 + 1, size_t{1}}) {
    if (bad < n)
      scales[bad] = -1;
    try {
      measure(shapes, scales, areas);
    } catch (const std::domain_error &error) {
      std::cout << error.what() << '\n';
    }
  }
  shout(words);
  std::mt19937 engine(opaque(1));
  walks(engine, areas, static_cast<int>(opaque(700)));
  std::cout << engine() << '\n';
  digest("walks", areas.data(), n * sizeof(double));
  rolls(areas, static_cast<int>(opaque(20)));
  digest("rolls", areas.data(), n * sizeof(double));
  sort_rows(starts, values, areas);
  digest("middles", areas.data(), n * sizeof(double));
  digest("sorted", values.data(), values.size() * sizeof(double));
}
