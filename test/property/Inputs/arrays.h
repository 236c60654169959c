// The inputs of one call of a nest. One set of arrays exists at a time.
#include "driver.h"

enum pattern { PERMUTED, RARE, MANY, BACKWARD, ANYWHERE }; // of the entries of index arrays

// `n` and `m` are upper limits. Special inputs have NaNs, infinities and signed zeros.
struct scenario {
  long n, m;
  enum pattern pattern;
  int overlap, special;
};

struct sizes make_arrays(const struct nest *, struct scenario, u64 seed, void **arrays);
u64 hash_and_free_arrays(const struct nest *);

u64 mix(u64 hash, u64 bits);
u64 hash_cells(u64 hash, const void *start, enum type, long count); // All NaNs are alike.
