// Calls each random nest on many kinds of input and prints one line per call.
// usage: PROGRAM [NEST...]
#include "driver.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAD = 16 }; // elements before each array, for negative subscripts
enum pattern { PERMUTED, RARE, MANY, BACKWARD, ANYWHERE };
static const char *const pattern_names[] = {"permuted", "rare", "many", "backward", "anywhere"};
static const size_t widths[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};

// `n` and `m` are upper limits. Special inputs have NaNs, infinities and signed zeros.
static const struct scenario {
  long n, m;
  enum pattern pattern;
  int overlap, special;
} scenarios[] = {
    {0, 4, ANYWHERE, 0, 0},   {1, 4, PERMUTED, 0, 0},   {3, 1, MANY, 1, 0},
    {9, 5, PERMUTED, 0, 1},   {20, 0, RARE, 0, 0},      {30, 20, ANYWHERE, 0, 1},
    {40, 6, PERMUTED, 1, 0},  {50, 9, BACKWARD, 1, 0},  {60, 4, RARE, 1, 1},
    {70, 12, MANY, 0, 0},     {90, 20, PERMUTED, 0, 0}, {150, 7, BACKWARD, 0, 0},
    {200, 5, PERMUTED, 0, 1}, {250, 5, ANYWHERE, 1, 0}, {1500, 5, RARE, 0, 0},
};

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

static double random_real(int ties) {
  static const double specials[] = {NAN, NAN, 0.0, -0.0, INFINITY, -INFINITY, 1e30, 1e-40};
  if (scenario.special && below(sizes.n / 2 + 4) == 0)
    return specials[below(8)];
  if (ties)
    return below(4) * (below(2) ? 0.5 : ties == 1 ? -0.0 : -0.5);
  return below(1 << 30) / 3e8 - 1.2;
}

static void fill_data(char *memory, enum type type, long count) {
  int ties = below(scenario.special ? 2 : 5) ? 0 : 1 + below(2);
  for (long k = 0; k < count; k++)
    if (type == T_float)
      ((float *)memory)[k] = random_real(ties);
    else if (type == T_double)
      ((double *)memory)[k] = random_real(ties);
    else if (type == T_i32 || type == T_i64)
      put(memory, type, k, ties ? below(5) - 1 : below(1500) - 500);
    else
      put(memory, type, k, ties ? below(4) : (long)(random_bits() >> below(3) * 8));
}

// `count` numbers below `count` in the scenario's pattern; the caller frees them.
static long *pattern_of(long count) {
  long *order = calloc(count + 1, sizeof *order), kind = below(4);
  for (long k = 0; k < count; k++) {
    long other = kind == 0 ? k : below(k + 1);
    order[k] = order[other], order[other] = k;
  }
  for (long k = 0; k < count; k++)
    if (scenario.pattern == RARE && k > 0 && below(count) < 3)
      order[k] = order[kind % 2 ? k - 1 : below(k)];
    else if (scenario.pattern == MANY)
      order[k] = below(count < 5 ? count : 5);
    else if (scenario.pattern == BACKWARD)
      order[k] = below(k);
    else if (scenario.pattern == ANYWHERE)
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
  } else if (array.role == INDICES || array.role == COLUMNS) {
    long *order = pattern_of(sizes.n);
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

static void allocate(struct buffer *buffer, struct array array) {
  size_t width = widths[array.type], page = sysconf(_SC_PAGESIZE);
  if (array.role == ENDED && below(2)) {
    size_t used = (exit_at + 1) * width;
    buffer->bytes = (used + page - 1) / page * page;
    buffer->memory = mmap(0, buffer->bytes + 4 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (buffer->memory == MAP_FAILED ||
        mprotect(buffer->memory, buffer->bytes, PROT_READ | PROT_WRITE))
      abort();
    buffer->start = buffer->memory + buffer->bytes - used, buffer->mapped = 1;
    return;
  }
  long before = scenario.overlap ? 2 * PAD : PAD, after = scenario.overlap ? sizes.n + PAD : 0;
  buffer->bytes = (before + cells + after) * width;
  buffer->memory = calloc(1, buffer->bytes);
  buffer->start = buffer->memory + before * width;
}

static int holds_data(struct array array) { return array.role == DATA || array.role == ROWS; }

// Places array `k` at or near an earlier one of its type, if there is one.
static int overlay(const struct nest *nest, struct buffer *buffers, int k) {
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
  long count = (sizes.n > sizes.m ? sizes.n : sizes.m) + 2, *order = pattern_of(count);
  long pitch = sizes.m + 2;
  if (scenario.pattern == PERMUTED && scenario.overlap && below(2))
    pitch = below(sizes.m + 1); // The rows start at different places, yet overlap.
  buffer->rows = malloc(count * sizeof *buffer->rows);
  for (long k = 0; k < count; k++)
    buffer->rows[k] = buffer->start + order[k] * pitch * widths[type];
  free(order);
}

static void *prepare(const struct nest *nest, struct buffer *buffers, int k) {
  struct array array = nest->arrays[k];
  struct buffer *buffer = &buffers[k];
  if (!holds_data(array)) {
    allocate(buffer, array);
    fill_structure(buffer, array);
  } else if (!scenario.overlap || nest->restricted || !overlay(nest, buffers, k)) {
    allocate(buffer, array);
    fill_data(buffer->memory, array.type, buffer->bytes / widths[array.type]);
  }
  if (array.role != ROWS)
    return buffer->start;
  make_rows(buffer, array.type);
  return buffer->rows;
}

static u64 mix(u64 hash, u64 bits) {
  hash = (hash ^ bits) * 0x9e3779b97f4a7c15UL;
  return hash ^ hash >> 32;
}

static u64 bits_of(double value) {
  u64 bits = 1;
  if (value == value)
    memcpy(&bits, &value, sizeof bits);
  return bits;
}

static u64 hash_buffer(u64 hash, const struct buffer *buffer, struct array array) {
  for (size_t at = 0; at < buffer->bytes; at += widths[array.type]) {
    const char *cell = buffer->memory + at;
    u64 bits = 0;
    if (array.type >= T_float)
      bits = bits_of(array.type == T_float ? *(float *)cell : *(double *)cell);
    else
      for (size_t k = 0; k < widths[array.type]; k++)
        bits |= (u64)(u8)cell[k] << 8 * k;
    hash = mix(hash, array.role == NODES && bits ? bits - (u64)buffer->memory : bits);
  }
  return hash;
}

static void release(struct buffer *buffer) {
  if (buffer->mapped)
    munmap(buffer->memory, buffer->bytes + 4 * sysconf(_SC_PAGESIZE));
  else
    free(buffer->memory);
  free(buffer->rows);
}

static void choose_sizes(const struct nest *nest) {
  long n = scenario.n - below(scenario.n / 2 + 1), m = scenario.m - below(scenario.m / 2 + 1);
  sizes = (struct sizes){.n = n, .m = m, .d = below(13) - 4, .mask = 15};
  while (sizes.mask < 2 * n)
    sizes.mask = 2 * sizes.mask + 1;
  long grid = ((n > m ? n : m) + 3) * (m + 3);
  cells = 256 + (nest->two_dimensional && grid > 4 * n ? grid : 4 * n);
  exit_at = n > 4 && below(4) ? 4 + below(n - 4) : n;
  broken_every = scenario.pattern == PERMUTED ? n + 1 : scenario.pattern == RARE ? 211 : 11;
}

static void try_nest(const struct nest *nest, int number) {
  state = mix(nest->seed, number), scenario = scenarios[number];
  choose_sizes(nest);
  struct buffer buffers[MAX_ARRAYS] = {0};
  void *arrays[MAX_ARRAYS];
  for (int k = 0; k < nest->count; k++)
    arrays[k] = prepare(nest, buffers, k);
  struct results results = {0};
  errno = 0;
  long returned = nest->call(sizes, arrays, &results);
  int error = errno;
  u64 memory = 1, values = 1;
  for (int k = 0; k < nest->count; k++) {
    memory = hash_buffer(memory, &buffers[k], nest->arrays[k]);
    release(&buffers[k]);
  }
  for (int k = 0; k < MAX_RESULTS; k++)
    values = mix(mix(values, results.whole[k]), bits_of(results.real[k]));
  printf("%s n=%ld,m=%ld,d=%ld,%s%s%s memory %016lx results %016lx returns %ld errno %d\n",
         nest->name, sizes.n, sizes.m, sizes.d, pattern_names[scenario.pattern],
         scenario.overlap ? ",overlap" : "", scenario.special ? ",special" : "", memory, values,
         returned, error);
  fflush(stdout);
}

int main(int argc, char **argv) {
  for (const struct nest *const *nest = nests; *nest; nest++) {
    int wanted = argc == 1;
    for (int k = 1; k < argc; k++)
      wanted |= !strcmp(argv[k], (*nest)->name);
    for (size_t number = 0; wanted && number < sizeof scenarios / sizeof *scenarios; number++)
      try_nest(*nest, number);
  }
  return 0;
}
