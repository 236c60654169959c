/* What generated code tells the runtime about arrays of row pointers. All fields have 8 bytes. */
#ifndef LD_RUNTIME_ROWS_H
#define LD_RUNTIME_ROWS_H

#include <stdbool.h>
#include <stdint.h>

enum { LD_MAX_INDIRECTIONS = 3, LD_POINTER_BYTES = 8 };

enum {
  LD_ROWS_ARE_WRITTEN = 1,
  LD_ROWS_ARE_VISITED = 2, /* The loop itself reads the pointers, so that cannot fault. */
  LD_ROWS_HAVE_LENGTH = 4,
};

/* The offsets of some pointers, at each level from the top. */
typedef struct {
  int64_t first[LD_MAX_INDIRECTIONS], last[LD_MAX_INDIRECTIONS];
} ld_row_range;

/* With no levels, an ordinary array. Its ranges follow it, and the next array follows those. */
typedef struct {
  int64_t start, levels, flags, range_count;
  int64_t twin;      /* If it starts here, it is the same as another array, and is left out. */
  int64_t low, high; /* The bytes of each row. */
  int64_t step[LD_MAX_INDIRECTIONS];
  /* Unless `slope` is 0, a row whose pointer is at offset r also ends by `rising` + r * `slope` / 8
   * and by `falling` - r * `slope` / 8. */
  int64_t slope, rising, falling;
  int64_t length; /* The word after each pointer must be so much more than it. */
} ld_row_array;

/* Is no written row or array in any other, or among the pointers? Ordinary arrays are not compared
 * with each other. False without a look unless `is_wanted`. `written` gets the two ends of the span
 * around all written rows. `memo` is as in memo.h. */
bool ld_runtime_rows_are_apart(const ld_row_array *arrays, uint64_t count, uint64_t is_wanted,
                               int64_t *written, int64_t *memo);

#endif
