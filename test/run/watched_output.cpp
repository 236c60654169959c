// Output is not put off where the program could tell.
// RUN: %compare %s
// flags: -std=c++20
#include "corpus.h"
#include <cerrno>
#include <cmath>
#include <csignal>
#include <iostream>
#include <locale>
#include <sstream>
#include <unistd.h>

enum { N = 600 };
static double out[N];

static double dear(int i) {
  double x = i;
  for (int k = 0; k < 20; k++)
    x = std::cbrt(x + k);
  return x;
}

KERNEL void print_to(FILE *file, int n) {
  for (int i = 0; i < n; i++) { // expect: prints
    fprintf(file, "%d\n", i);
    out[i] = dear(i) + std::log(n - 1.5 - i);
  }
}

KERNEL void print_and_ask(FILE *file, int n) {
  for (int i = 0; i < n; i++) {
    fprintf(file, "%a\n", dear(i));
    out[i] = ferror_unlocked(file);
  }
}

KERNEL void stream_to(std::ostream &stream, int n) {
  for (int i = 0; i < n; i++) { // expect: prints
    out[i] = dear(i);
    stream << long{i} << ' ';
  }
}

KERNEL void stream_and_ask(std::ostringstream &stream, int n) {
  for (int i = 0; i < n; i++) {
    stream << dear(i);
    out[i] = static_cast<double>(stream.view().size());
  }
}

struct Peeking : std::num_put<char> {
  iter_type do_put(iter_type to, std::ios_base &base, char fill, long number) const override {
    return std::num_put<char>::do_put(to, base, fill, number + (out[N / 2] > 0));
  }
};

static volatile sig_atomic_t seen;

static void look(int) { seen = seen + (out[N / 2] > 0); }

static void show(const char *name) {
  out[N - 1] = 0;
  digest(name, out, sizeof out);
  memset(out, 0, sizeof out);
}

int main() {
  int n = static_cast<int>(opaque(N)), ends[2];
  FILE *full = fopen("/dev/full", "w");
  if (!full || pipe(ends))
    return 1;
  setvbuf(full, nullptr, _IONBF, 0);
  print_and_ask(full, n);
  show("flags");
  print_to(full, n);
  printf("errno %d\n", errno);
  show("values");
  fclose(full);

  close(ends[0]);
  FILE *broken = fdopen(ends[1], "w");
  if (!broken)
    return 1;
  setvbuf(broken, nullptr, _IONBF, 0);
  signal(SIGPIPE, look);
  print_to(broken, n);
  signal(SIGPIPE, SIG_DFL);
  printf("seen %d\n", seen);
  show("values");
  fclose(broken);

  std::ostringstream text;
  stream_and_ask(text, n);
  show("sizes");
  stream_to(std::cout, n);
  show("plain");
  std::cout.imbue(std::locale(std::cout.getloc(), new Peeking));
  stream_to(std::cout, n);
  show("imbued");
}
