// What a file of random nests and the driver that calls them have in common.
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;

enum type { T_i8, T_u8, T_i16, T_u16, T_i32, T_u32, T_i64, T_u64, T_float, T_double };

// What an array holds. Only DATA and the rows of ROWS overlap at random.
enum role {
  DATA,      // any values; small ones if the type is i32 or i64
  ZEROS,     // an empty hash table
  INDICES,   // 0 to n - 1
  STARTS,    // n + 1 row starts, at most n * m
  COLUMNS,   // 0 to n - 1, for the rows of the STARTS before it
  LENGTHS,   // 0 to m
  OFFSETS,   // -n to n
  ROWS,      // pointers to rows of m + 2 elements
  ENDED,     // positive before the exit, zero at it; may be unreadable after it
  FRAGILE,   // positive up to and at the exit, zero after it
  LINKS,     // -1 or a lower index, but for the broken entries
  NODES,     // the same as `void *`: null or the address of a lower entry
  REPAIRS,   // at least its own index; names each broken entry before the loop gets there
  GAPS,      // 1 to 100, but zero at the broken entries
  HOSTILE,   // 1 to 100 before the exit, zero at it; zero, negative or huge after it
  SHUFFLED,  // each of 0 to n - 1 once
  RISING,    // at least its own index, and below 2n + 4
  FALLING,   // 0 to its own index
  SPACED,    // 0 to 250; equal entries are at least 64 apart
  FROZEN,    // 50 to 60, and read-only
  ADDRESSES, // null pointers, for the nest to replace
  ORIGINAL,  // like DATA, but finite
  RETYPED, // mostly the memory of the ORIGINAL before it, whose elements are at least half as wide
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
  int apart;           // whether DATA and ROWS must not overlap
  int two_dimensional; // whether arrays need a row of m + 3 elements for each iteration
  int record;          // how many more elements they need for each
  int count;
  struct array {
    enum role role;
    enum type type;
  } arrays[MAX_ARRAYS];
};

extern const struct nest *const nests[]; // ends with null

static inline long quantize(double x) { return x > -1e9 && x < 1e9 ? (long)(x * 256) : 7; }

// Shows a change in the last place, which `quantize` hides.
static inline u32 low_bits(double x) {
  union {
    double real;
    u64 bits;
  } both = {x == x ? x : 0};
  return both.bits ^ both.bits >> 29;
}

// The driver defines these, so that the plugin cannot see into them.
u32 next_ticket(void);                                  // another number each time
void observe(const void *start, enum type, long count); // adds the cells to the call's results
void *last_address(void **addresses, long count);       // the last that is not null, or null

// Each MIX needs an instruction that only functions with that target may use.
#ifdef __x86_64__
typedef int eight_ints __attribute__((vector_size(32)));
#define TARGET(feature) __attribute__((target(feature)))
#define SUPPORTS(feature) __builtin_cpu_supports(feature)
#define MIX_SSE42(x, y) __builtin_ia32_crc32si(x, y)
#define MIX_AVX2(x, y) __builtin_ia32_pmaddwd256((eight_ints){x, y}, (eight_ints){y, x})[0]
#else
#define TARGET(feature)
#define SUPPORTS(feature) 1
#define MIX_SSE42(x, y) ((x) ^ (y))
#define MIX_AVX2(x, y) ((x) ^ (y))
#endif
