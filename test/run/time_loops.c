// A time loop that adds to a large array leaves the threads to the loops inside it.
// RUN: %compare %s
#include "corpus.h"

KERNEL void expose(int frames, int n, int m, int *image, const int *raw, const int *gain) {
  for (int f = 0; f < frames; f++)
    for (int y = 0; y < n; y++) // expect: doall
      for (int x = 0; x < m; x++)
        image[y * m + x] += raw[y * m + x] * gain[f] / (x + 1);
}

// Only one of the two tests bounds z, and so the reads.
KERNEL void march(int n, int depth, float *shade, int *reached, const float *volume) {
  for (int ray = 0; ray < n; ray++) { // expect: doall
    float light = 1;
    int z = 0;
    while (z < depth && light > 0.01F)
      light *= 1 - volume[ray * depth + z++] / 8;
    shade[ray] += light;
    reached[ray] = z;
  }
}

// The top plane's pointer is loaded far ahead, and each row's is handed to the next level.
KERNEL void descend(int steps, int levels, int n, int m, double ***p, int **ground) {
  for (int t = 0; t < steps; t++)
    for (int y = 0; y < n; y++) // expect: doall
      for (int x = 0; x < m; x++) {
        p[levels - 1][y][x] = t;
        for (int z = levels - 1; z > ground[y][x]; z--)
          p[z - 1][y][x] = p[z][y][x] / 3 + z;
      }
}

int main(void) {
  enum { N = 700, M = 900, RAYS = 3000, DEPTH = 70, LEVELS = 9, SIDE = 60 };
  static int image[N * M], raw[N * M], gain[] = {3, 5, 7}, reached[RAYS];
  for (int k = 0; k < N * M; k++)
    raw[k] = (int)random_below(5000);
  expose(opaque(3), opaque(N), opaque(M), image, raw, gain);
  digest("image", image, sizeof image);

  static float volume[RAYS * DEPTH + RAYS];
  float *last = volume + (long)RAYS * DEPTH;
  for (int k = 0; k < RAYS * DEPTH; k++)
    volume[k] = (float)random_unit();
  for (int overlap = 0; overlap < 2; overlap++) {
    march(opaque(RAYS), opaque(DEPTH), last - (long)overlap * RAYS, reached, volume);
    digest("volume", volume, sizeof volume);
    digest("reached", reached, sizeof reached);
  }

  static double cells[LEVELS][SIDE][SIDE], *rows[LEVELS][SIDE], **planes[LEVELS];
  static int *ground[SIDE];
  for (int k = 0; k < LEVELS * SIDE; k++) {
    rows[k / SIDE][k % SIDE] = cells[k / SIDE][k % SIDE];
    planes[k / SIDE] = rows[k / SIDE];
    ground[k % SIDE] = raw + (long)(k % SIDE) * SIDE;
  }
  for (int k = 0; k < SIDE * SIDE; k++)
    raw[k] %= LEVELS;
  for (int shares = 0; shares < 2; shares++) {
    descend(opaque(2), opaque(LEVELS), opaque(SIDE), opaque(SIDE), planes, ground);
    digest("cells", cells, sizeof cells);
    rows[LEVELS - 1][5] = rows[2][40];
  }
  return 0;
}
