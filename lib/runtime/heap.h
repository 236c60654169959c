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
  uint32_t live_from[LD_ORIGINS + 1]; /* The last counts older blocks that it could not free. */

  /* For kept.c. */
  uint64_t kept; /* As the site has it. */
  char *table;   /* It too has `bytes`. */
  uint64_t entries, to_free;
  uintptr_t recent[2]; /* The ends of one of the chunk's blocks. */
} ld_heap;

/* Are malloc and operator new the libraries' own, so that the program cannot tell? */
bool ld_has_standard_heap(void);

/* Those of the blocks that are in use, as a set. */
uint64_t ld_live_origins(const ld_heap *heap);

/* kept.c, for a heap that has `kept` and `table`. */
void ld_start_keeping(ld_heap *heap);
void *ld_allocate_kept(ld_worker *worker, uint64_t bytes, uint64_t alignment);
/* 0 unless the chunk has allocated it. */
uint64_t ld_size_of_kept(const ld_heap *heap, const void *block);
bool ld_free_kept(ld_worker *worker, void *block);
/* Has the current chunk? */
bool ld_has_allocated(const ld_heap *heap, uintptr_t low, uintptr_t high);
/* Ends a chunk, after those before it if it `counts`. Returns the bytes that stay allocated. */
uint64_t ld_settle_kept(ld_worker *worker, bool counts);

#endif
