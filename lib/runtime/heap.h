/* A heap for the memory that a thread's iterations allocate and free again. */
#ifndef LD_RUNTIME_HEAP_H
#define LD_RUNTIME_HEAP_H

#include <stdbool.h>
#include <stdint.h>

/* Blocks have 2^k bytes, up to the largest heap. */
enum { LD_SIZE_CLASSES = 31 };

typedef struct {
  char *start, *next;
  uint64_t bytes, live;
  uint64_t classes; /* Bit k is set if list k counts. */
  void *free[LD_SIZE_CLASSES];
} ld_heap;

/* Are malloc and operator new the libraries' own, so that the program cannot tell? */
bool ld_has_standard_heap(void);

#endif
