// Makes the arrays for one call of a nest, and digests what the call left in them.
#include "arrays.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAD = 16 }; // elements before each array, for negative subscripts
enum { MOST_RECORD_CELLS = 200000 };
static const size_t widths[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};

struct buffer {
  char *memory; // owned; null for an array that lies in another
  size_t bytes;
  char *start; // element 0
  void **rows;
  int mapped;
};

// The call that is being prepared.
static struct scenario scenario;
static struct sizes sizes;
static struct buffer buffers[MAX_ARRAYS];
static long cells, exit_at, broken_every;
static u64 state;

static u64 random_bits(void) {
  state = state * 6364136223846793005UL + 1442695040888963407UL;
  return (state ^ state >> 29) * 0xbf58476d1ce4e5b9UL;
}

static long below(long limit) { return limit > 0 ? (random_bits() >> 32) * limit >> 32 : 0; }

static void put(char *start, enum type type, long k, long value) {
  char *at = start + k * (long)widths[type];
  if (type == T_float)
    *(float *)at = value;
  else if (type == T_double)
    *(double *)at = value;
  else if (widths[type] == 1)
    *at = value;
  else if (widths[type] == 2)
    *(i16 *)at = value;
  else if (widths[type] == 4)
    *(i32 *)at = value;
  else
    *(i64 *)at = value;
}

static double random_real(int ties, int special) {
  static const double specials[] = {NAN, NAN, 0.0, -0.0, INFINITY, -INFINITY, 1e30, 1e-40};
  if (special && below(sizes.n / 2 + 4) == 0)
    return specials[below(8)];
  if (ties)
    return below(4) * (below(2) ? 0.5 : ties == 1 ? -0.0 : -0.5);
  return below(1 << 30) / 3e8 - 1.2;
}

static void fill_data(char *memory, enum type type, long count, int special) {
  int ties = below(special ? 2 : 5) ? 0 : 1 + below(2);
  for (long k = 0; k < count; k++)
    if (type == T_float)
      ((float *)memory)[k] = random_real(ties, special);
    else if (type == T_double)
      ((double *)memory)[k] = random_real(ties, special);
    else if (type == T_i32 || type == T_i64)
      put(memory, type, k, ties ? below(5) - 1 : below(1500) - 500);
    else
      put(memory, type, k, ties ? below(4) : (long)(random_bits() >> below(3) * 8));
}

// `count` numbers below `count` in this pattern; the caller frees them.
static long *pattern_of(long count, enum pattern pattern) {
  long *order = calloc(count + 1, sizeof *order), kind = below(4);
  for (long k = 0; k < count; k++) {
    long other = kind == 0 ? k : below(k + 1);
    order[k] = order[other], order[other] = k;
  }
  for (long k = 0; k < count; k++)
    if (pattern == RARE && k > 0 && below(count) < 3)
      order[k] = order[kind % 2 ? k - 1 : below(k)];
    else if (pattern == MANY)
      order[k] = below(count < 5 ? count : 5);
    else if (pattern == BACKWARD)
      order[k] = below(k);
    else if (pattern == ANYWHERE)
      order[k] = below(count);
  return order;
}

static int is_broken(long k) { return k >= 8 && k < sizes.n && k % broken_every == 0; }

static long entry(struct array array, long k) {
  switch (array.role) {
  case LENGTHS:
    return below(sizes.m + 1);
  case OFFSETS:
    return below(2) ? below(2 * sizes.n + 1) - sizes.n : sizes.n > 3 ? below(7) - 3 : 0;
  case ENDED:
    return k == exit_at || (k > exit_at && below(9) == 0) ? 0 : 1 + below(100);
  case FRAGILE:
    return k > exit_at ? 0 : 1 + below(100);
  case LINKS:
  case NODES:
    return is_broken(k) ? (below(2) ? k : 1 << 30) : below(3) ? below(k + 1) - 1 : -1;
  case REPAIRS:
    return is_broken(k + 2) ? k + 2 : scenario.pattern == ANYWHERE ? k + below(4) : k;
  case GAPS:
    return is_broken(k) ? 0 : 1 + below(100);
  case HOSTILE:
    return k < exit_at ? 1 + below(100) : k == exit_at ? 0 : (long[]){0, -1, 1L << 62}[below(3)];
  case RISING:
    return k + (scenario.pattern == RARE ? k / 7 : below(scenario.pattern == MANY ? sizes.n : 4));
  case FALLING:
    return scenario.pattern == RARE ? k - k / 7 : scenario.pattern == PERMUTED ? k : below(k + 1);
  case SPACED:
    return k * 7 % (sizes.d & 1 ? 64 : 251);
  default:
    return 0;
  }
}

static void fill_starts(char *start, enum type type) {
  int monotone = scenario.pattern != ANYWHERE && scenario.pattern != MANY;
  long dip = scenario.pattern == RARE && below(2) ? below(sizes.n) : -1;
  for (long k = 0, at = 0; k <= sizes.n; k++, at += below(sizes.m + 1)) {
    long back = k == dip || (!monotone && below(4) == 0) ? below(3 * sizes.m) : 0;
    put(start, type, k, at > back ? at - back : 0);
  }
}

// Makes each row name only rows before it. `starts` has the type of `start`.
static void point_backward(char *start, enum type type, const char *starts) {
  for (long row = 0, k = 0; row < sizes.n; row++)
    for (; k < (widths[type] == 4 ? ((i32 *)starts)[row + 1] : ((i64 *)starts)[row + 1]); k++)
      put(start, type, k, below(row));
}

static void fill_structure(struct buffer *buffer, struct array array) {
  char *start = buffer->start;
  long count = (buffer->memory + buffer->bytes - start) / widths[array.type];
  if (array.role == STARTS) {
    fill_starts(start, array.type);
  } else if (array.role == FROZEN) {
    for (long k = 0; k < count; k++)
      put(start, array.type, k, 50 + below(11));
    if (mprotect(buffer->memory, buffer->bytes, PROT_READ))
      abort();
  } else if (array.role == INDICES || array.role == COLUMNS || array.role == SHUFFLED) {
    long *order = pattern_of(sizes.n, array.role == SHUFFLED ? PERMUTED : scenario.pattern);
    for (long k = 0; k < count && sizes.n; k++)
      put(start, array.type, k, order[k % sizes.n]);
    free(order);
    if (array.role == COLUMNS && scenario.pattern == BACKWARD)
      point_backward(start, array.type, buffer[-1].start);
  } else {
    for (long k = 0; k < count && k < sizes.n + 2 * PAD; k++) {
      long value = entry(array, k);
      if (array.role == NODES)
        ((void **)start)[k] = value < 0 ? NULL : (void *)((u64)start + value * sizeof(void *));
      else
        put(start, array.type, k, value);
    }
  }
}

// Places the elements just before pages that cannot be read.
static void map(struct buffer *buffer, size_t used) {
  size_t page = sysconf(_SC_PAGESIZE);
  buffer->bytes = (used + page - 1) / page * page;
  buffer->memory = mmap(0, buffer->bytes + 4 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (buffer->memory == MAP_FAILED ||
      mprotect(buffer->memory, buffer->bytes, PROT_READ | PROT_WRITE))
    abort();
  buffer->start = buffer->memory + buffer->bytes - used, buffer->mapped = 1;
}

static void allocate(struct buffer *buffer, struct array array) {
  size_t width = widths[array.type];
  if (array.role == FROZEN || (array.role == ENDED && below(2))) {
    map(buffer, (array.role == FROZEN ? cells : exit_at + 1) * width);
    return;
  }
  long before = scenario.overlap ? 2 * PAD : PAD, after = scenario.overlap ? sizes.n + PAD : 0;
  buffer->bytes = (before + cells + after) * width;
  buffer->memory = calloc(1, buffer->bytes);
  buffer->start = buffer->memory + before * width;
}

static int holds_data(struct array array) { return array.role == DATA || array.role == ROWS; }

// Places array `k` at or near an earlier one of its type, if there is one.
static int overlay(const struct nest *nest, int k) {
  for (int tries = 0; k > 0 && tries < k + 1; tries++) {
    int other = below(k);
    struct array array = nest->arrays[other];
    if (!buffers[other].memory || !holds_data(array) || array.type != nest->arrays[k].type)
      continue;
    const long shifts[] = {0, 0, 1, -1, below(17) - 8, sizes.n / 2, sizes.n - 1, sizes.n};
    buffers[k].start = buffers[other].start + shifts[below(8)] * (long)widths[array.type];
    return 1;
  }
  return 0;
}

static void make_rows(struct buffer *buffer, enum type type) {
  long count = (sizes.n > sizes.m ? sizes.n : sizes.m) + 2;
  long *order = pattern_of(count, scenario.pattern);
  long pitch = sizes.m + 2;
  if (scenario.pattern == PERMUTED && scenario.overlap && below(2))
    pitch = below(sizes.m + 1); // The rows start at different places, yet overlap.
  buffer->rows = malloc(count * sizeof *buffer->rows);
  for (long k = 0; k < count; k++)
    buffer->rows[k] = buffer->start + order[k] * pitch * widths[type];
  free(order);
}

static void *prepare(const struct nest *nest, int k) {
  struct array array = nest->arrays[k];
  struct buffer *buffer = &buffers[k];
  if (array.role == RETYPED && (scenario.n > 100 || below(4))) {
    buffer->start = buffer[-1].start;
  } else if (array.role == ORIGINAL || array.role == RETYPED) {
    allocate(buffer, array);
    fill_data(buffer->memory, array.type, buffer->bytes / widths[array.type], 0);
  } else if (!holds_data(array)) {
    allocate(buffer, array);
    fill_structure(buffer, array);
  } else if (!scenario.overlap || nest->apart || !overlay(nest, k)) {
    allocate(buffer, array);
    fill_data(buffer->memory, array.type, buffer->bytes / widths[array.type], scenario.special);
  }
  if (array.role != ROWS)
    return buffer->start;
  make_rows(buffer, array.type);
  return buffer->rows;
}

u64 mix(u64 hash, u64 bits) {
  hash = (hash ^ bits) * 0x9e3779b97f4a7c15UL;
  return hash ^ hash >> 32;
}

static u64 bits_of(double value) {
  u64 bits = 1;
  if (value == value)
    memcpy(&bits, &value, sizeof bits);
  return bits;
}

u64 hash_cells(u64 hash, const void *start, enum type type, long count) {
  if (type >= T_float) {
    for (long k = 0; k < count; k++)
      hash = mix(hash, bits_of(type == T_float ? ((float *)start)[k] : ((double *)start)[k]));
    return hash;
  }
  size_t bytes = count * widths[type], at = 0;
  for (u64 bits; at + sizeof bits <= bytes; at += sizeof bits) {
    memcpy(&bits, (const u8 *)start + at, sizeof bits);
    hash = mix(hash, bits);
  }
  for (; at < bytes; at++)
    hash = mix(hash, ((const u8 *)start)[at]);
  return hash;
}

static u64 hash_buffer(u64 hash, const struct buffer *buffer, struct array array) {
  long count = buffer->bytes / widths[array.type];
  if (array.role == ORIGINAL)
    return hash_cells(hash, buffer->memory, T_u8, buffer->bytes);
  if (array.role != NODES && array.role != ADDRESSES)
    return hash_cells(hash, buffer->memory, array.type, count);
  // Addresses differ from run to run.
  for (long k = 0; k < count; k++) {
    u64 address = (u64)((void **)buffer->memory)[k];
    hash = mix(hash, array.role == NODES && address ? address - (u64)buffer->memory : !address);
  }
  return hash;
}

static void release(struct buffer *buffer) {
  if (buffer->mapped)
    munmap(buffer->memory, buffer->bytes + 4 * sysconf(_SC_PAGESIZE));
  else
    free(buffer->memory);
  free(buffer->rows);
  *buffer = (struct buffer){0};
}

static void choose_sizes(const struct nest *nest) {
  long n = scenario.n - below(scenario.n / 2 + 1), m = scenario.m - below(scenario.m / 2 + 1);
  if (n * nest->record > MOST_RECORD_CELLS)
    n = MOST_RECORD_CELLS / nest->record;
  sizes = (struct sizes){.n = n, .m = m, .d = below(13) - 4, .mask = 15};
  while (sizes.mask < 2 * n)
    sizes.mask = 2 * sizes.mask + 1;
  long grid = ((n > m ? n : m) + 3) * (m + 3);
  cells = 256 + (nest->two_dimensional && grid > 4 * n ? grid : 4 * n) + n * nest->record;
  exit_at = n > 4 && below(4) ? 4 + below(n - 4) : n;
  broken_every = scenario.pattern == PERMUTED ? n + 1 : scenario.pattern == RARE ? 211 : 11;
}

struct sizes make_arrays(const struct nest *nest, struct scenario wanted, u64 seed, void **arrays) {
  state = seed, scenario = wanted;
  choose_sizes(nest);
  for (int k = 0; k < nest->count; k++)
    arrays[k] = prepare(nest, k);
  return sizes;
}

u64 hash_and_free_arrays(const struct nest *nest) {
  u64 hash = 1;
  for (int k = 0; k < nest->count; k++) {
    hash = hash_buffer(hash, &buffers[k], nest->arrays[k]);
    release(&buffers[k]);
  }
  return hash;
}
