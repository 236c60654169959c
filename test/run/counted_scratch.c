// Scratch of which each cell uses as much as the data say.
// RUN: %compare %s
#include "corpus.h"
#include <setjmp.h>

KERNEL void drain(int n, int m, int most, const int *layers, double *water) {
  double *flux = malloc((most + 1) * sizeof *flux);
  for (int j = 0; j < n; j++) // expect itself: doall, privatized
    for (int i = 0; i < m; i++) {
      int count = layers[j * m + i];
      flux[0] = 0;
      for (int k = 1; k <= count; k++)
        flux[k] = (flux[k - 1] + water[(j * m + i) * most + k - 1]) / (2 + k);
      for (int k = 1; k <= count; k++)
        water[(j * m + i) * most + k - 1] = flux[count + 1 - k];
    }
  free(flux);
}

// Each cell also reads one element that an earlier cell has left.
KERNEL void leak(int n, int m, int most, const int *layers, double *water) {
  double *flux = calloc(most + 2, sizeof *flux);
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++) {
      int count = layers[j * m + i];
      for (int k = 1; k <= count; k++)
        flux[k] = water[(j * m + i) * most + k - 1] / (2 + k);
      for (int k = 1; k <= count; k++)
        water[(j * m + i) * most + k - 1] = flux[count + 2 - k];
    }
  free(flux);
}

// The second copy of the unswitched nest does not read what the first leaves in `row`.
KERNEL void blur(int n, int m, int is_heavy, double *image) {
  double *row = malloc(m * sizeof *row);
  for (int j = 0; j < n; j++) { // expect itself: doall, privatized
    for (int i = 0; i <= j % m; i++)
      row[i] = is_heavy ? image[j * m + i] / (1 + i) : image[j * m + i] + i;
    for (int i = 0; i <= j % m; i++)
      image[j * m + i] = row[j % m - i];
  }
  free(row);
}

static jmp_buf back;
KERNEL void leave(void) { longjmp(back, 1); }

// No branch leads from the nest to the read of `row`.
KERNEL void mirror(int n, int m, double *image) {
  double *row = calloc(m, sizeof *row);
  if (setjmp(back)) {
    printf("left %a\n", row[5]);
    free(row);
    return;
  }
  for (int j = 0; j < n; j++) { // expect itself: doall, privatized
    for (int i = 0; i < m; i++)
      row[i] = image[j * m + i] + i;
    for (int i = 0; i < m; i++)
      image[j * m + i] = row[m - 1 - i];
  }
  leave();
}

// LLVM widens `b`, and masks it for the test.
KERNEL void agree(size_t n, size_t length, char **words, int **same) {
  for (unsigned a = 0; a < n; a++) // expect itself: doall
    // NOLINTNEXTLINE(bugprone-too-small-loop-variable)
    for (unsigned short b = 0; b < n; b++) {
      int count = 0;
      for (size_t k = 0; k < length; k++)
        count += words[a][k] == words[b][k];
      same[a][b] = count;
    }
}

int main(void) {
  int n = opaque(50), m = opaque(30), most = opaque(9);
  int *layers = zeroed(n * m, sizeof *layers);
  double *water = random_doubles(n * m * most);
  for (int k = 0; k < n * m; k++)
    layers[k] = random_below(most + 1);
  drain(n, m, most, layers, water);
  leak(n, m, most, layers, water);
  blur(n, m, opaque(1), water);
  blur(n, m, opaque(0), water);
  mirror(n, m, water);
  digest("water", water, n * m * most * sizeof *water);

  char *words[50];
  int *same[50];
  for (int k = 0; k < n; k++) {
    words[k] = zeroed(m, 1);
    same[k] = zeroed(n, sizeof **same);
    for (int at = 0; at < m; at++)
      words[k][at] = (char)random_below(4);
  }
  agree(n, m, words, same);
  for (int k = 0; k < n; k++) {
    digest("same", same[k], n * sizeof **same);
    free(words[k]);
    free(same[k]);
  }
  free(layers);
  free(water);
  return 0;
}
