/* Follows the addresses of one iteration for the guard (model/probe.h). Each scratch array has a
 * shadow, whose bytes are set where it has been written. */
#include "runtime/runtime.h"

#include <string.h>

/* The offsets from an array's base that a shadow has room for. */
enum { BEFORE = 1 << 16, WINDOW = 8 << 20 };

typedef struct {
  int64_t low, high;
} extent;

typedef struct {
  extent extents[LD_MAX_PROBED];
  char *shadows;
} probe;

static char *shadow_of(const probe *p, uint64_t array, int64_t offset) {
  return p->shadows + array * WINDOW + BEFORE + offset;
}

static bool is_within(extent known, int64_t offset, uint64_t bytes) {
  return offset >= known.low && offset <= known.high && bytes <= (uint64_t)(known.high - offset);
}

static bool widen(extent *known, extent limits, int64_t offset, uint64_t bytes) {
  if (!is_within(limits, offset, bytes))
    return false;
  bool is_first = known->low == known->high;
  int64_t end = offset + (int64_t)bytes;
  *known = (extent){is_first || offset < known->low ? offset : known->low,
                    is_first || end > known->high ? end : known->high};
  return true;
}

static __attribute__((noinline, preserve_most)) bool grow(probe *p, uint64_t array, int64_t offset,
                                                          uint64_t bytes) {
  extent *own = &p->extents[array], old = own->low == own->high ? (extent){offset, offset} : *own;
  if (!widen(own, (extent){-BEFORE, WINDOW - BEFORE}, offset, bytes))
    return false;
  memset(shadow_of(p, array, own->low), 0, (size_t)(old.low - own->low));
  memset(shadow_of(p, array, old.high), 0, (size_t)(own->high - old.high));
  return true;
}

bool ld_runtime_probe_write(ld_worker *worker, uint64_t array, int64_t offset, uint64_t bytes) {
  probe *p = (probe *)worker;
  if (__builtin_expect(!is_within(p->extents[array], offset, bytes), 0) &&
      !grow(p, array, offset, bytes))
    return false;
  memset(shadow_of(p, array, offset), 1, bytes);
  return true;
}

bool ld_runtime_probe_read(ld_worker *worker, uint64_t array, int64_t offset, uint64_t bytes) {
  const probe *p = (probe *)worker;
  if (!is_within(p->extents[array], offset, bytes))
    return !bytes;
  const char *shadow = shadow_of(p, array, offset);
  return bytes <= sizeof(uint64_t) ? !memcmp(shadow, "\1\1\1\1\1\1\1\1", bytes)
                                   : !memchr(shadow, 0, bytes);
}

bool ld_runtime_probe_extent(ld_worker *worker, uint64_t array, int64_t offset, uint64_t bytes) {
  const int64_t farthest = (int64_t)1 << 46;
  extent *own = &((probe *)worker)->extents[array];
  return is_within(*own, offset, bytes) || widen(own, (extent){-farthest, farthest}, offset, bytes);
}

bool ld_runtime_probe(ld_body *body, void *context, uint64_t is_safe, int64_t *ends) {
  probe p = {0};
  ld_region memory = {0};
  uint64_t has_passed = 0;
  if (is_safe && ld_take_memory(&memory, (uint64_t)LD_MAX_PROBED * WINDOW)) {
    p.shadows = memory.start;
    body(context, 0, 1, &has_passed, (ld_worker *)&p);
    ld_return_memory(&memory);
  }
  memcpy(ends, p.extents, sizeof p.extents);
  return has_passed;
}
