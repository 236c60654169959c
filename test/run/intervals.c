// Reads whose addresses follow from a counter through floating point are checked once for a loop.
// RUN: %compare %s
// options: -loopdep-disable=interchange,vectorize
// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s
#include "corpus.h"
#include <math.h>

// No guard knows these.
float zoom[96];

// CHECK-LABEL: define {{.*}} @resample.loopdep.{{[0-9]+}}.body(
// CHECK: @llvm.fptosi.sat
KERNEL void resample(float *to, const float *from, unsigned n, unsigned m, float scale,
                     float shift) {
  for (unsigned y = 0; y < n; y++) // expect: doall, checks the addresses
    for (unsigned x = 0, own = (unsigned)zoom[y]; x < m; x++) {
      unsigned left = (unsigned)((float)x * scale + shift * (float)own);
      to[y * m + x] = to[y * m + x] / 2 + from[y / 2 * m + left] + from[y / 2 * m + left + 1];
    }
}

// CHECK-LABEL: define {{.*}} @rotate.loopdep.{{[0-9]+}}.body(
// CHECK: @llvm.fptosi.sat
KERNEL void rotate(float *to, const float *from, int n, double c, double s) {
  for (int y = 0; y < n; y++) // expect: doall, checks the addresses
    for (int x = 0, own = (int)zoom[y] * y; x < n; x++) {
      int row = (int)floor(c * own - s * x + 0.3 * n), column = (int)floor(s * own + c * x);
      to[y * n + x] += from[row * n + column];
    }
}

// What the loop over channels leaves of the checks is made once for a row.
// CHECK-LABEL: define {{.*}} @stretch.loopdep.{{[0-9]+}}.body(
// CHECK: @llvm.fptosi.sat
KERNEL void stretch(float *to, const float *from, int n, int m, int channels, float scale) {
  if (channels < 1)
    return;
  for (int y = 0; y < n; y++) // expect: doall, checks the addresses
    for (int x = 0, own = (int)zoom[y] * y; x < m; x++) {
      int row = (int)((float)own * scale), left = (int)((float)x * scale);
      for (int c = 0; c < channels; c++)
        to[(y * m + x) * channels + c] += from[(row * m + left) * channels + c] / 4;
    }
}

static float *image;
static int area;

static void show(void) { digest("at the exit", image, area * sizeof *image); }

// Each view goes over the block again, which is logged once.
// CHECK-LABEL: define {{.*}} @project.loopdep.{{[0-9]+}}.body(
// CHECK: @llvm.fptosi.sat
KERNEL void project(float *to, const float *from, const float *slopes, int n, int views, int bins) {
  for (int top = 0; top < n; top += 2) // expect: doall, checks the addresses
    for (int view = 0; view < views; view++)
      for (int y = top; y < top + 2; y++)
        for (int x = 0; x < n - 3; x++) {
          int bin = (int)((float)x * slopes[view] + (float)y);
          if (bin < 0 || bin >= bins)
            exit(3);
          to[y * n + x] += from[bin] / 8;
        }
}

int main(void) {
  enum { N = 96, AREA = N * N };
  int n = (int)opaque(N);
  float *cells = zeroed(4 * AREA, sizeof *cells), slopes[] = {0.25f, 1, 0.75f, 0};
  for (int i = 0; i < 4 * AREA; i++)
    cells[i] = (float)random_unit();
  for (int y = 0; y < N; y++)
    zoom[y] = 1;
  image = cells + 2 * AREA, area = AREA;
  // From far away, to reads of which only the last or the first meet the writes, and beyond.
  const int gaps[] = {2 * AREA, AREA, AREA / 2, AREA / 2 - N / 2, 2 * N, N + 50, 1, 0, 30 - AREA};
  for (unsigned k = 0; k < sizeof gaps / sizeof *gaps; k++) {
    resample(image, image - gaps[k], n, n, 0.7f, 0.5f);
    resample(image, image - gaps[k], n, n, -0.7f, 80);
    rotate(image, image - gaps[k], n, 0.4, 0.3);
    stretch(image, image - gaps[k], n, n / 3, (int)opaque(3), 0.7f);
    project(image, image - gaps[k], slopes, n, (int)opaque(4), 2 * n);
    digest("cells", cells, 4 * AREA * sizeof *cells);
  }
  atexit(show);
  project(image, cells, slopes, n, (int)opaque(4), n + 60);
}
