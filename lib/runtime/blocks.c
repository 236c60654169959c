/* Guesses how long an array on the heap is, by the header that glibc's malloc puts before it. */
#include "runtime/runtime.h"

enum { ALIGNMENT = 16, IS_AFTER_USED = 1, IS_MAPPED = 2, LEAST_SIZE = 32 };

static uint64_t word_before(const char *address) {
  uint64_t word = 0;
  return ld_copy_safely(&word, address - sizeof word, sizeof word) ? word : 0;
}

uint64_t ld_runtime_block_size(const char *start) {
  uint64_t header = (uintptr_t)start % ALIGNMENT ? 0 : word_before(start),
           size = header - header % ALIGNMENT;
  bool is_block =
      size >= LEAST_SIZE && size <= LD_LARGEST_BLOCK &&
      (header & IS_MAPPED ? !(size % LD_PAGE) : word_before(start + size) & IS_AFTER_USED);
  return is_block ? size - sizeof header : 0;
}
