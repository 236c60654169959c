#ifndef EVENTS_H
#define EVENTS_H

#include <stdint.h>
#include <stdlib.h>

#ifdef CHEAP
enum { EVENTS = 1000000, PAIRS = 1 << 20, ROUNDS = 1 };
#else
enum { EVENTS = 10000, PAIRS = 1 << 14, ROUNDS = 200 };
#endif

typedef void kernel(long count, const uint32_t *tickets, int rounds, uint64_t *cells);

kernel apply;

/* The last event of each `period` repeats the ticket of the one `distance` before it, and no other
 * events meet. A period of 0 has no repeats. Returns a digest of the cells. */
static inline uint64_t run_events(kernel *function, long period, long distance) {
  uint32_t *tickets = malloc(EVENTS * sizeof *tickets);
  uint64_t *cells = calloc(2 * PAIRS, sizeof *cells), digest = 0;
  for (long i = 0; i < EVENTS; i++)
    tickets[i] = period && i % period == period - 1 && i >= distance ? tickets[i - distance] : i;
  function(EVENTS, tickets, ROUNDS, cells);
  for (long k = 0; k < 2 * PAIRS; k++)
    digest = (digest ^ digest >> 31) * 31 + cells[k];
  free(tickets);
  free(cells);
  return digest;
}

#endif
