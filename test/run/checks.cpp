// Checks join the guard. Where one fails, the handler sees what the sequential program would leave.
// RUN: %compare %s
// RUN: %compare %s -D_GLIBCXX_ASSERTIONS
#include "corpus.h"
#include <cassert>
#include <cmath>
#include <stdexcept>
#include <vector>

using Matrix = std::vector<std::vector<double>>;

struct Image {
  int width, height;
  std::vector<unsigned char> bytes;
  unsigned char &operator()(int x, int y) {
    assert(x >= 0 && x < width && y >= 0 && y < height);
    return bytes[y * width + x];
  }
};

KERNEL void roots(std::vector<double> &values, size_t count) {
  for (size_t i = 0; i < count; i++) // expect: doall, never
    values.at(i) = std::cbrt(values.at(i) + 1);
}

KERNEL void halve(Matrix &m, size_t columns) {
  for (size_t i = 0; i < m.size(); i++) // expect: doall, never
    for (size_t j = 0; j < columns; j++)
      m.at(i).at(j) = m.at(i).at(j) / 2 + 1;
}

KERNEL void shortest_paths(Matrix &m) {
  for (size_t k = 0; k < m.size(); k++)
    for (size_t i = 0; i < m.size(); i++) // expect: doall
      for (size_t j = 0; j < m[i].size(); j++)
        if (m[i][k] + m[k][j] < m[i][j])
          m[i][j] = m[i][k] + m[k][j];
}

KERNEL void brighten(Image &image, int tile) {
  for (int top = 0; top < image.height; top += tile) // expect: doall, never
    for (int left = 0; left < image.width; left += tile)
      for (int y = top; y < top + tile && y < image.height; y++)
        for (int x = left; x < left + tile && x < image.width; x++)
          image(x, y) += x ^ y;
}

static void show(const Matrix &m) {
  for (size_t i = 0; i < m.size(); i += 7)
    digest("row", m[i].data(), m[i].size() * sizeof(double));
}

int main() {
  std::vector<double> values(opaque(100000), 2.0);
  for (size_t excess : {0, 1}) {
    try {
      roots(values, values.size() + excess);
    } catch (const std::out_of_range &error) {
      puts(error.what());
    }
    digest("values", values.data(), values.size() * sizeof(double));
  }

  size_t n = opaque(100);
  Matrix m(n, std::vector<double>(n));
  for (auto &row : m)
    for (double &cell : row)
      cell = random_unit();
  shortest_paths(m);
  for (size_t short_row : {n, n - 2, size_t{8}}) {
    if (short_row < n)
      m[short_row].resize(n / 2);
    try {
      halve(m, n);
    } catch (const std::out_of_range &error) {
      puts(error.what());
    }
    show(m);
  }

  Image image{(int)opaque(301), 203, std::vector<unsigned char>(301 * 203)};
  brighten(image, (int)opaque(16));
  digest("image", image.bytes.data(), image.bytes.size());
}
