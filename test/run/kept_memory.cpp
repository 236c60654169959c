// Memory that outlives its iteration, and containers whose members are in the library.
// RUN: %compare %s -D_GLIBCXX_ASSERTIONS
#include "corpus.h"

#include <cmath>
#include <list>
#include <malloc.h>
#include <map>
#include <stdexcept>
#include <unordered_map>
#include <vector>

KERNEL void fill(std::vector<std::vector<double>> &rows, int steps, size_t bad) {
  for (size_t i = 0; i < rows.size(); i++) { // expect itself: doall, heap
    std::vector<double> row;
    for (size_t k = 0; k < i % 7 + 1; k++) {
      double x = static_cast<double>(i + k);
      for (int step = 0; step < steps; step++)
        x = std::cbrt(x + step);
      row.push_back(x);
    }
    if (i == bad)
      throw std::range_error("bad row");
    rows[i] = std::move(row);
  }
}

KERNEL void tally(size_t n, const int *keys, size_t width, long *out) {
  for (size_t i = 0; i < n; i++) { // expect itself: doall, heap
    std::map<int, int> counts;
    std::unordered_map<int, long> places;
    std::list<int> recent;
    for (size_t k = 0; k < width; k++) {
      int key = keys[i + k];
      places[key] += static_cast<long>(k);
      recent.push_back(key);
      if (++counts[key] > 2)
        counts.erase(counts.find(key));
      if (recent.size() > 5)
        recent.pop_front();
    }
    long sum = recent.front();
    for (auto at = counts.rbegin(); at != counts.rend(); ++at)
      sum = (sum * 3 + at->second * places[at->first]) % 1000003;
    out[i] = sum;
  }
}

int main() {
  size_t n = static_cast<size_t>(opaque(600)), in_use = 0;
  std::vector<std::vector<double>> rows(n);
  for (int round = 0; round < 12; round++) {
    try {
      fill(rows, 40 + round, round % 2 ? 37 * static_cast<size_t>(round) : n);
    } catch (const std::range_error &error) {
      puts(error.what());
    }
    double sum = 0;
    for (auto &row : rows) {
      row.push_back(round);
      sum = sum * 0.99 + row[row.size() / 2];
    }
    printf("%a\n", sum);
    in_use = round == 3 ? mallinfo2().uordblks : in_use;
  }
  printf("leaks: %d\n", mallinfo2().uordblks > in_use + 100000);
  std::vector<int> keys(2 * n);
  std::vector<long> out(n);
  for (int &key : keys)
    key = static_cast<int>(random_below(30));
  tally(n, keys.data(), n / 8, out.data());
  digest("out", out.data(), n * sizeof(long));
}
