// Text that an iteration splits and scans.
// RUN: %compare %s
#include "corpus.h"

KERNEL void fields(int n, long *sums) {
  for (int i = 0; i < n; i++) { // expect itself: doall
    char line[64], *rest, word[8] = "";
    long sum = 0;
    snprintf(line, sizeof line, "%s%d,%d;x;%dab%s", i % 3 ? ";;" : "", i, i * 7, i % 11,
             i % 2 ? ";" : "");
    for (char *token = strtok_r(line, ";", &rest); token; token = strtok_r(NULL, ";", &rest)) {
      int first = 0;
      short second = 0;
      sum = sum * 3 + sscanf(token, "%d,%hd", &first, &second) + first + second;
      sum += sscanf(token, "%*d%7s", word) + word[0] + (rest - line);
    }
    sums[i] = sum;
  }
}

int main(void) {
  static long sums[2000];
  fields((int)opaque(2000), sums);
  digest("sums", sums, sizeof sums);
}
