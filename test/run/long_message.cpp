// A check whose exception takes loops and calls to build.
// RUN: %compare %s
#include "corpus.h"

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

static double rate(const std::vector<double> &table, int age) {
  if (age < 0 || age >= static_cast<int>(table.size()))
    throw std::out_of_range("no rate for age " + std::to_string(age) + " in this table");
  return table[static_cast<size_t>(age)];
}

KERNEL void project(int n, int years, const int *ages, const std::vector<double> &table,
                    double *out) {
  for (int i = 0; i < n; i++) { // expect itself: doall
    double value = 1;
    for (int year = 0; year < years; year++)
      value = std::cbrt(value + rate(table, ages[i] + year));
    out[i] = value;
  }
}

int main() {
  enum { N = 1000 };
  static int ages[N];
  static double out[N];
  std::vector<double> table(100);
  for (double &each : table)
    each = random_unit();
  for (int &age : ages)
    age = static_cast<int>(random_below(50));
  try {
    project(static_cast<int>(opaque(N)), static_cast<int>(opaque(29)), ages, table, out);
    ages[777] = 80;
    project(static_cast<int>(opaque(N)), static_cast<int>(opaque(30)), ages, table, out);
  } catch (const std::out_of_range &error) {
    puts(error.what());
  }
  digest("out", out, sizeof out);
}
