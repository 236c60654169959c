/* Adds the evolved score of each record to the slot of its key, in a table with linear probing.
   Arguments: records per million that repeat a recent key (default 0), number of records. */
// options: -loopdep-speculate=always
// check-args: 20000 6001
#include "corpus.h"

struct slot {
  uint64_t key;
  double total;
};

KERNEL void tally(long records, const uint64_t *keys, const double *scores, int rounds,
                  struct slot *table, uint64_t mask) {
  for (long i = 0; i < records; i++) { // expect: speculative
    uint64_t at = (keys[i] * 0x9e3779b97f4a7c15 >> 32) & mask;
    while (table[at].key && table[at].key != keys[i])
      at = (at + 1) & mask;
    double state = 0.5 * (table[at].total + scores[i]);
    for (int r = 0; r < rounds; r++)
      state = 3.9 * state * (1.0 - state);
    table[at].key = keys[i];
    table[at].total = state;
  }
}

int main(int argc, char **argv) {
  long repeats_per_million = argument(argc, argv, 1, 0);
  long records = argument(argc, argv, 2, 250000), slots = 1;
  while (slots < 4 * records)
    slots *= 2;
  uint64_t *keys = zeroed(records, sizeof *keys);
  for (long i = 0; i < records; i++)
    keys[i] = i >= 8 && random_below(1000000) < repeats_per_million ? keys[i - 1 - random_below(8)]
                                                                    : random_bits() | 1;
  double *scores = random_doubles(records);
  struct slot *table = zeroed(slots, sizeof *table);

  double start = now();
  tally(records, keys, scores, (int)opaque(400), table, slots - 1);
  report_seconds(start);

  digest("table", table, slots * sizeof *table);
  free(keys);
  free(scores);
  free(table);
  return 0;
}
