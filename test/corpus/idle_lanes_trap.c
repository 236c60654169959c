// A point that has escaped is iterated no further, so nothing here overflows. A program that asks
// for a signal on overflow must not get one, and the status flags must stay clear.
#define _GNU_SOURCE 1
#include "corpus.h"
#include <fenv.h>

KERNEL void escape(int *restrict out, long width, long height, int most) {
  for (long y = 0; y < height; y++) // expect: doall
    for (long x = 0; x < width; x++) {
      double cr = -2 + 3.0 * x / width, ci = -1 + 2.0 * y / height, r = 0, i = 0;
      int steps = 0;
      for (; steps < most && r * r + i * i < 4; steps++) {
        double next = r * r - i * i + cr;
        i = 2 * r * i + ci;
        r = next;
      }
      out[y * width + x] = steps;
    }
}

int main(void) {
  enum { BAD = FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO };
  long width = opaque(400), height = opaque(300);
  int *out = zeroed(width * height, sizeof *out);
  feclearexcept(FE_ALL_EXCEPT);
  escape(out, width, height, (int)opaque(200));
  printf("flags %#x\n", fetestexcept(BAD));
  fflush(stdout);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(BAD);
  escape(out, width, height, (int)opaque(200));
  digest("steps", out, width * height * sizeof *out);
  return 0;
}
