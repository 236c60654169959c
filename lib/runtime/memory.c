/* Memory straight from the kernel, since the program may have a malloc of its own. Regions are kept
 * between calls, so that their pages need not be faulted in again. */
#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { SLOTS = 256, GRAIN = 1 << 16, KEPT_PER_PROCESSOR = 32 << 20 };

/* A signal's handler may jump out of a loop, whose region is then never returned. Two live frames
 * cannot share an address, so the next owner at the same place takes the region over. */
typedef struct ld_slot {
  _Alignas(LD_CACHE_LINE) const ld_region *_Atomic owner;
  char *_Atomic start; /* Others than the owner may look whether there is any. */
  uint64_t bytes;
  bool is_kept;
} slot;

static slot slots[SLOTS];

static bool claim(slot *s, const ld_region *region) {
  const ld_region *owner = atomic_load_explicit(&s->owner, memory_order_relaxed);
  return owner == region || (!owner && atomic_compare_exchange_strong(&s->owner, &owner, region));
}

static void unmap(slot *s) {
  char *start = s->start;
  s->start = NULL;
  if (start)
    ld_syscall(SYS_munmap, start, s->bytes);
}

void ld_release_kept_memory(void) {
  ld_region sweeper = {0};
  for (slot *s = slots; s < slots + SLOTS; s++)
    if (s->start && claim(s, &sweeper)) {
      unmap(s);
      s->owner = NULL;
    }
}

__attribute__((destructor(LD_LAST_PRIORITY))) static void unload_memory(void) {
  if (!ld_this_runtime.is_sealed)
    ld_release_kept_memory();
}

bool ld_take_memory(ld_region *region, uint64_t bytes) {
  slot *s = slots;
  *region = (ld_region){0};
  if (ld_this_runtime.is_sealed)
    return false;
  while (!claim(s, region))
    if (++s == slots + SLOTS)
      return false;
  bool is_fresh = !s->start || s->bytes < bytes;
  if (is_fresh) {
    unmap(s);
    s->bytes = round_up(bytes, GRAIN);
    /* Under a limit, the program may need all that it has. */
    s->is_kept = s->bytes <= KEPT_PER_PROCESSOR * larger(ld_runtime_processors(), 2) &&
                 (ld_limit(RLIMIT_AS) & ld_limit(RLIMIT_DATA)) == UINT64_MAX;
    s->start = ld_map(s->bytes, MAP_NORESERVE);
    ld_note_expense(LD_BYTES_MAPPED, s->bytes);
  }
  *region = (ld_region){s->start, s->bytes, is_fresh, s};
  if (!s->start)
    atomic_store_explicit(&s->owner, NULL, memory_order_release);
  return region->start;
}

void ld_return_memory(ld_region *region) {
  if (!region->start)
    return;
  region->start = NULL;
  if (!region->slot->is_kept && !ld_this_runtime.is_sealed)
    unmap(region->slot);
  atomic_store_explicit(&region->slot->owner, NULL, memory_order_release);
}
