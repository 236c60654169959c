/* Both subscripts come out of the expensive work, so only speculation can share this loop. */
#include "events.h"

#ifndef FACTOR
#define FACTOR 0x2545f491
#endif

void apply(long count, const uint32_t *tickets, int rounds, uint64_t *cells) {
  for (long i = 0; i < count; i++) {
    uint64_t pair = tickets[i];
    for (int r = 0; r < rounds; r++) {
      pair = (pair * FACTOR + r) % PAIRS;
      pair ^= pair >> 7;
    }
    uint64_t state = cells[2 * pair] + cells[2 * pair + 1] + i;
    for (int r = 0; r < rounds; r++)
      state = (state ^ state >> 29) * 0x9e3779b97f4a7c15U + 1;
    cells[2 * pair + (state >> 63)] = state;
  }
}
