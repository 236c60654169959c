// Strings that an iteration builds or parses, and the sign that lgamma leaves behind.
// RUN: %compare %s -D_GNU_SOURCE
#include "corpus.h"
#include <dlfcn.h>
#include <errno.h>
#include <math.h>

enum { N = 800, WIDTH = 48 };

struct entry {
  char name[16], label[WIDTH];
  double value;
};

KERNEL void label(int n, int rounds, struct entry *entries, const char *prefix) {
  for (int i = 0; i < n; i++) { // expect itself: doall
    char text[WIDTH];
    double x = entries[i].value;
    for (int k = 0; k < rounds; k++) {
      snprintf(text, sizeof text, "%.6f/%s", x, entries[i].name);
      x = cbrt(x + text[7]) + (strncmp(text, prefix, 3) > 0);
    }
    strncat(text, prefix, 4);
    strncpy(entries[i].label, text, WIDTH - 1);
  }
}

KERNEL void gammas(int n, int terms, const double *in, double *out) {
  for (int i = 0; i < n; i++) { // expect itself: parallelized
    double sum = 0;
    for (int k = 0; k < terms; k++)
      sum += lgamma(in[i] - k);
    out[i] = sum;
  }
}

KERNEL void parse(int n, char *const *lines, double *out) {
  for (int i = 0; i < n; i++) { // expect itself: doall
    double sum = 0;
    for (const char *at = lines[i]; *at; at = strchr(at, ';') + 1) {
      char *end;
      sum += strtod(at, &end);
      sum += (double)strtol(end + 1, NULL, 10);
    }
    out[i] = sum;
  }
}

int main(void) {
  int n = (int)opaque(N);
  static struct entry entries[N];
  for (int i = 0; i < n; i++) {
    snprintf(entries[i].name, sizeof entries[i].name, "n%ld", random_below(100000));
    entries[i].value = random_unit();
  }
  // The second prefix changes while the loop runs.
  const char *prefixes[] = {"3.70", entries[N / 2].label};
  double *in = random_doubles(N), *out = random_doubles(N);
  for (int round = 0; round < 2; round++) {
    label(n, n / 100 + round, entries, prefixes[round]);
    digest("entries", entries, sizeof entries);
    gammas(n, n / 20 + round, in, out);
    digest("out", out, N * sizeof *out);
    printf("%d\n", *(int *)dlsym(RTLD_DEFAULT, "signgam"));
  }
  static char *lines[N];
  for (int i = 0; i < n; i++)
    lines[i] = i == 444 ? "1e-999,3;" : &"1.5,2;0.25,77;3e4,5;6.125,1;"[i % 2 * 6];
  errno = 0;
  parse(n, lines, out);
  printf("%d\n", errno);
  digest("sums", out, N * sizeof *out);
  free(in);
  free(out);
  return 0;
}
