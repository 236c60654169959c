// Kinds of storage for the kernels of spellings.py, and the inputs that they are run on.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <vector>

#define KERNEL __attribute__((noinline))
#define SETUP __attribute__((noinline, optnone))

enum { ROWS = 37, COLUMNS = 53, CELLS = ROWS * COLUMNS, PITCH = COLUMNS + 3, ROOM = ROWS * PITCH };

static std::string mode;

// Where an array lies. All three are in one pool, so that any overlap stays inside it.
template <class T> struct Place {
  T *start;
  int rows;
  bool is_written;

  SETUP T *row(int i) const {
    if (mode == "repeated" && is_written && i % 9 == 8)
      i -= 5;
    return start + (mode == "shuffled" ? i * 7 % ROWS : i) * PITCH;
  }
};

template <class T, class I> struct Flat {
  T *data;
  I pitch;
  Flat(Place<T> place) : data(place.start), pitch(mode == "repeated" ? 20 : PITCH) {}
  T &operator()(I i, I j) { return data[i * pitch + j]; }
  size_t length(I) { return COLUMNS; }
  void visit(std::function<void(T)>) {}
};

template <class T, class I> struct Behind {
  Flat<T, I> *inner;
  Behind(Place<T> place) : inner(new Flat<T, I>(place)) {}
  T &operator()(I i, I j) { return inner->data[i * inner->pitch + j]; }
  size_t length(I) { return COLUMNS; }
  void visit(std::function<void(T)>) {}
};

template <class T, class I> struct Asserted : Flat<T, I> {
  I rows, columns = COLUMNS;
  Asserted(Place<T> place) : Flat<T, I>(place), rows(place.rows) {}
  T &operator()(I i, I j) {
    assert(i >= 0 && i < rows && j >= 0 && j < columns);
    return Flat<T, I>::operator()(i, j);
  }
};

template <class T, class I> struct Rows {
  T **rows = new T *[ROWS];
  SETUP Rows(Place<T> place) {
    for (int i = 0; i < ROWS; i++)
      rows[i] = place.row(i);
  }
  T &operator()(I i, I j) { return rows[i][j]; }
  size_t length(I) { return COLUMNS; }
  void visit(std::function<void(T)>) {}
};

template <class T, class I> struct Nested {
  std::vector<std::vector<T>> rows;
  SETUP Nested(Place<T> place) {
    for (int i = 0; i < ROWS; i++)
      rows.emplace_back(place.row(i), place.row(i) + COLUMNS +
                                          (mode == "ragged" && !place.is_written ? i % 3 : 0));
    if (mode == "ragged" && place.is_written)
      rows[ROWS / 2].pop_back();
  }
  T &operator()(I i, I j) { return rows[i][j]; }
  size_t length(I i) { return rows[i].size(); }
  SETUP void visit(std::function<void(T)> action) {
    for (auto &row : rows)
      for (T value : row)
        action(value);
  }
};

template <class T, class I> struct Checked : Nested<T, I> {
  Checked(Place<T> place) : Nested<T, I>(place) { this->rows.resize(place.rows); }
  T &operator()(I i, I j) { return this->rows.at(i).at(j); }
  size_t length(I i) { return this->rows.at(i).size(); }
};

struct Extras {
  int colours, *words, *at, *table;
};

static std::function<void()> show;

SETUP static void show_and_exit(int) {
  show();
  _exit(3);
}

template <class Array, class I, void run(I, I, Array &, Array &, Array &, Extras &)>
SETUP void try_kernel() {
  using T = std::remove_reference_t<decltype(std::declval<Array>()(0, 0))>;
  std::vector<T> pool(3 * ROOM);
  std::vector<int> numbers(4 * CELLS);
  uint64_t state = 1;
  auto next = [&] { return (state = state * 6364136223846793005 + 1) >> 40; };
  for (T &value : pool)
    value = mode == "nan" && next() % 300 == 0 && T(0.5) ? T(NAN) : T(int(next() % 800) - 400) / 8;
  for (int &value : numbers)
    value = int(next() % (CELLS - 1));
  T *first = pool.data();
  Array a({first, ROWS, false}), c({first + 2 * ROOM, ROWS, false});
  Array own(
      {first + (mode == "shifted" ? PITCH + 1 : ROOM), mode == "short" ? ROWS - 5 : ROWS, true});
  int *at = numbers.data(), *table = at + 2 * CELLS;
  Extras x = {2,
              mode == "same"      ? at
              : mode == "shifted" ? table - CELLS / 4
                                  : at + CELLS,
              at, table};
  show = [&] {
    uint64_t hash = 0;
    auto add = [&](double value) {
      uint64_t bits = 1;
      if (value == value)
        memcpy(&bits, &value, sizeof bits);
      hash = (hash ^ hash >> 29) * 1099511628211 + bits;
    };
    std::for_each(pool.begin(), pool.end(), add);
    std::for_each(numbers.begin(), numbers.end(), add);
    a.visit(add);
    own.visit(add);
    printf("%llx\n", (unsigned long long)hash);
    fflush(stdout);
  };
  signal(SIGABRT, show_and_exit);
  try {
    run(ROWS, COLUMNS, a, mode == "same" ? a : own, c, x);
  } catch (const std::out_of_range &error) {
    puts(error.what());
  }
  show();
}

static std::map<int, void (*)()> &tests() {
  static std::map<int, void (*)()> all;
  return all;
}

struct Test {
  Test(int number, void (*action)()) { tests()[number] = action; }
};

int main(int, char **argv) {
  mode = argv[2];
  tests().at(atoi(argv[1]))();
}
