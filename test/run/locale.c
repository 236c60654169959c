// Threads follow a locale that the program sets after they have started.
// RUN: rm -rf %t && mkdir %t && localedef -f ISO-8859-1 -i de_DE %t/latin
// RUN: env LOCPATH=%t %compare %s
#include "corpus.h"
#include <ctype.h>
#include <locale.h>

KERNEL void classify(int n, int *kinds) {
  for (int i = 0; i < n; i++) // expect: doall
    kinds[i] = (isalpha)(i & 255) ? 1 : 0;
}

int main(void) {
  enum { N = 4000000 };
  static int kinds[N];
  for (int turn = 0; turn < opaque(2); turn++) {
    classify((int)opaque(N), kinds);
    digest("kinds", kinds, sizeof kinds);
    if (!setlocale(LC_ALL, "latin"))
      return puts("no locale");
  }
  return !kinds[0xe4];
}
