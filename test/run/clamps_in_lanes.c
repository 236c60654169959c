// Clamped subscripts whose arithmetic may wrap around, and integer intrinsics, in vector lanes.
// RUN: %compare %s
// options: -loopdep-disable=tile,distribute,pipeline
#include "corpus.h"

KERNEL void smooth(size_t n, size_t taps, size_t reach, size_t shift, const float *in, float *out) {
  for (size_t x = 0; x < n; x++) { // expect: doall, interchanged
    float sum = 0;
    for (size_t k = 0; k < taps; k++) {
      size_t at = x + k + shift < reach ? 0 : x + k + shift - reach;
      sum = sum / 2 + in[at < n ? at : n - 1];
    }
    out[x] = sum;
  }
}

// No guard can tell whether the sum wraps around. Where it does, only a few lanes are clamped.
KERNEL void smooth_ints(int rows, int n, int taps, int low, const float *restrict in,
                        float *restrict out) {
  for (int row = 0; row < rows; row++) { // expect: doall, interchanged
    unsigned shift = INT32_MAX - (row * row * row * row) % 251;
    for (int x = 0; x < n; x++) {
      float sum = 0;
      for (int k = 0; k < taps; k++) {
        int at = (int)(x + k + shift);
        sum = sum / 2 + in[(unsigned)(at < low ? low : at) - shift];
      }
      out[row * n + x] = sum;
    }
  }
}

KERNEL void scramble(int n, int rounds, unsigned *words) {
  for (int k = 0; k < n; k++) { // expect: doall, interchanged
    unsigned word = words[k];
    for (int round = 0; round < rounds; round++) {
      word = __builtin_bswap32(word << 7 | word >> 25) * 2654435761U + round;
      word ^= word > 1U << 31 ? word - (1U << 31) : 0;
    }
    words[k] = word;
  }
}

int main(void) {
  int n = opaque(500);
  float *in = zeroed(2 * n, sizeof *in), *out = zeroed(20 * n, sizeof *out);
  for (int k = 0; k < 2 * n; k++)
    in[k] = (float)random_unit();
  for (int shift = -70; shift <= 70; shift += 7) {
    smooth(n, opaque(5), opaque(2), shift, in, out);
    digest("smooth", out, n * sizeof *out);
  }
  smooth_ints(opaque(20), n, opaque(5), opaque(INT32_MIN + 3), in, out);
  digest("ints", out, 20 * n * sizeof *out);
  scramble(n, opaque(9), (unsigned *)in);
  digest("words", in, n * sizeof *in);
  free(in);
  free(out);
  return 0;
}
