// What a file of random nests and the driver that calls them have in common.
#include <math.h>
#include <stddef.h>

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;

enum type { T_i8, T_u8, T_i16, T_u16, T_i32, T_u32, T_i64, T_u64, T_float, T_double };

// What an array holds. Only DATA and the rows of ROWS ever overlap.
enum role {
  DATA,    // any values; small ones if the type is i32 or i64
  ZEROS,   // an empty hash table
  INDICES, // 0 to n - 1
  STARTS,  // n + 1 row starts, at most n * m
  COLUMNS, // 0 to n - 1, for the rows of the STARTS before it
  LENGTHS, // 0 to m
  OFFSETS, // -n to n
  ROWS,    // pointers to rows of m + 2 elements
  ENDED,   // positive before the exit, zero at it; may be unreadable after it
  FRAGILE, // positive up to and at the exit, zero after it
  LINKS,   // -1 or a lower index, but for the broken entries
  NODES,   // the same as `void *`: null or the address of a lower entry
  REPAIRS, // at least its own index; names each broken entry before the loop gets there
};

enum { MAX_ARRAYS = 96, MAX_RESULTS = 32 };

struct sizes {
  long n, m, d, mask; // trips, inner trips, a distance, and 2^k - 1 with 2n <= 2^k
};

struct results {
  u64 whole[MAX_RESULTS];
  double real[MAX_RESULTS];
};

struct nest {
  const char *name;
  long (*call)(struct sizes, void **arrays, struct results *);
  u64 seed;
  int restricted, two_dimensional, count;
  struct array {
    enum role role;
    enum type type;
  } arrays[MAX_ARRAYS];
};

extern const struct nest *const nests[]; // ends with null

static inline long quantize(double x) { return x > -1e9 && x < 1e9 ? (long)(x * 256) : 7; }
