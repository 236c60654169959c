#include "runtime/batches.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* It holds the size class and the origin, and keeps the alignment. */
enum { HEADER = 16, SMALLEST_CLASS = 4 };

/* All that a program may replace of new and delete, for one object (w, l) and for arrays (a). */
#define EACH_FORM(DO, name, ending) DO(name##ending) DO(name##ending##St11align_val_t)
#define EACH_NEW(DO, name)                                                                         \
  EACH_FORM(DO, name, m) DO(name##mRKSt9nothrow_t) DO(name##mSt11align_val_tRKSt9nothrow_t)
#define EACH_DELETE(DO, name)                                                                      \
  EACH_FORM(DO, name, Pv)                                                                          \
  EACH_FORM(DO, name, Pvm) DO(name##PvRKSt9nothrow_t) DO(name##PvSt11align_val_tRKSt9nothrow_t)
#define EACH_OPERATOR(DO)                                                                          \
  EACH_NEW(DO, Znw) EACH_NEW(DO, Zna) EACH_DELETE(DO, Zdl) EACH_DELETE(DO, Zda)
#define DECLARE(name) __attribute__((weak)) void name(void) __asm__("_" #name);
#define ADDRESS(name) (void *)(name),

EACH_OPERATOR(DECLARE)

static bool is_standard(void *function) {
  struct dl_find_object found;
  if (!function || _dl_find_object(function, &found))
    return !function;
  const char *name = strrchr(found.dlfo_link_map->l_name, '/');
  return name &&
         (strstr(name, "/libc.so") || strstr(name, "/libstdc++.so") || strstr(name, "/libc++"));
}

bool ld_has_standard_heap(void) {
  static _Atomic int verdict;
  if (!verdict) {
    void *const functions[] = {(void *)malloc,        (void *)calloc,        (void *)realloc,
                               (void *)free,          (void *)aligned_alloc, (void *)memalign,
                               EACH_OPERATOR(ADDRESS)};
    bool is = true;
    for (size_t k = 0; k < sizeof functions / sizeof *functions; k++)
      is &= is_standard(functions[k]);
    verdict = is ? 1 : -1;
  }
  return verdict > 0;
}

static uint64_t *class_of(void *block) { return (uint64_t *)((char *)block - HEADER); }

static bool holds(const ld_heap *heap, const void *block) {
  return (uintptr_t)block - (uintptr_t)heap->start < heap->bytes;
}

static char *take(ld_worker *worker, uint64_t bytes, uint64_t alignment, uint64_t origin) {
  ld_heap *heap = worker->heap;
  uint64_t class =
      bytes <= 1 << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - (uint64_t)__builtin_clzll(bytes - 1);
  if (class >= LD_SIZE_CLASSES || alignment > LD_PAGE || alignment & (alignment - 1))
    return NULL;
  char *block = heap->classes >> class & 1 && alignment <= HEADER ? heap->free[class] : NULL;
  if (block) {
    /* Code that runs ahead may have written past the end of another. */
    if (!holds(heap, block) || !holds(heap, block + (1ULL << class)))
      return NULL;
    heap->free[class] = *(void **)block;
  } else {
    uintptr_t mask = larger(alignment, HEADER) - 1;
    block = (char *)(((uintptr_t)heap->next + HEADER + mask) & ~mask);
    if ((worker->lacks_room = !holds(heap, block + (1ULL << class))))
      return NULL;
    heap->next = block + (1ULL << class);
    *class_of(block) = class;
  }
  heap->live++;
  heap->live_from[class_of(block)[1] = origin]++;
  return block;
}

__attribute__((noinline)) bool ld_runtime_free(ld_worker *worker, void *block) {
  ld_heap *heap = worker->heap;
  if (!holds(heap, block)) {
    heap->live_from[LD_ORIGINS] += block && !heap->kept;
    return !block || (heap->kept && ld_free_kept(worker, block));
  }
  heap->live_from[class_of(block)[1] % LD_ORIGINS]--;
  uint64_t class = *class_of(block) % LD_SIZE_CLASSES;
  *(void **)block = heap->classes >> class & 1 ? heap->free[class] : NULL;
  heap->free[class] = block;
  heap->classes |= 1ULL << class;
  if (!--heap->live) {
    heap->next = heap->start;
    heap->classes = 0;
  }
  return true;
}

__attribute__((noinline)) void *ld_runtime_allocate(ld_worker *worker, void *old, uint64_t size,
                                                    uint64_t count, uint64_t alignment,
                                                    uint64_t clears, uint64_t origin) {
  const ld_heap *heap = worker->heap;
  uint64_t bytes, before = !old               ? 0
                           : holds(heap, old) ? 1ULL << *class_of(old) % LD_SIZE_CLASSES
                           : heap->kept       ? ld_size_of_kept(heap, old)
                                              : 0;
  if (__builtin_mul_overflow(size, count, &bytes) || (old && (!bytes || !before)))
    return NULL;
  char *block = heap->kept >> origin & 1 ? ld_allocate_kept(worker, bytes, alignment)
                                         : take(worker, bytes, alignment, origin);
  if (block && clears)
    memset(block, 0, bytes);
  if (block && old) {
    memcpy(block, old, smaller(bytes, before));
    ld_runtime_free(worker, old);
  }
  return block;
}

uint64_t ld_live_origins(const ld_heap *heap) {
  uint64_t origins = 0;
  for (int k = 0; k <= LD_ORIGINS; k++)
    origins |= (uint64_t)(heap->live_from[k] != 0) << k;
  return origins;
}
