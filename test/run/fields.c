// Text that an iteration splits and scans.
// RUN: %compare %s
#include "corpus.h"
#include <ctype.h>
#include <locale.h>

KERNEL void fields(int n, long *sums) {
  for (int i = 0; i < n; i++) { // expect itself: doall
    char line[64], *rest, word[8] = "";
    long sum = 0;
    snprintf(line, sizeof line, "%s%d,%d;x;%dab%s", i % 3 ? ";;" : "", i, i * 7, i % 11,
             i % 2 ? ";" : "");
    for (char *token = strtok_r(line, ";", &rest); token; token = strtok_r(NULL, ";", &rest)) {
      int first = 0;
      short second = 0;
      // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): that call is under test
      sum = sum * 3 + sscanf(token, "%d,%hd", &first, &second) + first + second;
      // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
      sum += sscanf(token, "%*d%7s", word) + word[0] + (rest - line);
    }
    sums[i] = sum;
  }
}

static KERNEL int value_of(int c) {
  return isdigit(c) ? c - '0' : isalpha(c) ? toupper(c) - tolower(c) : 1;
}

KERNEL void classes(int n, long *sums) {
  for (int i = 0; i < n; i++) // expect itself: doall
    for (int k = 0; k < i % 50; k++)
      sums[i] = sums[i] % 1000003 * 3 + value_of((i + k * 7) & 255);
}

int main(void) {
  static long sums[2000];
  fields((int)opaque(2000), sums);
  digest("sums", sums, sizeof sums);
  for (int turn = 0; turn < opaque(2); turn++) {
    classes((int)opaque(2000), sums);
    digest("sums", sums, sizeof sums);
    uselocale(newlocale(LC_ALL_MASK, "C.UTF-8", NULL));
  }
}
