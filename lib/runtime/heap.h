/* A heap for the memory that a thread's iterations allocate and free again. */
#ifndef LD_RUNTIME_HEAP_H
#define LD_RUNTIME_HEAP_H

#include "runtime/abi.h"

/* Blocks have 2^k bytes, up to the largest heap. */
enum { LD_SIZE_CLASSES = 31 };

typedef struct {
  char *start, *next;
  uint64_t bytes, live;
  uint64_t classes; /* Bit k is set if list k counts. */
  void *free[LD_SIZE_CLASSES];
  bool frees_others; /* That is why its chunk has failed. */
  bool keeps;        /* Blocks come from malloc instead: see kept.c. */
  uint64_t entries, to_free;
} ld_heap;

/* Are malloc and operator new the libraries' own, so that the program cannot tell? */
bool ld_has_standard_heap(void);

/* kept.c, for a worker with a new heap. */
void ld_start_keeping(ld_worker *worker);
void *ld_allocate_kept(ld_worker *worker, void *old, uint64_t bytes, uint64_t alignment);
bool ld_free_kept(ld_worker *worker, void *block);
/* Has the current chunk? */
bool ld_has_allocated(const ld_heap *heap, uintptr_t low, uintptr_t high);
/* Ends a chunk, after those before it if it `counts`. Returns the bytes that stay allocated. */
uint64_t ld_settle_kept(ld_worker *worker, bool counts);

#endif
