/* Finds out whether memory can be read, for code that runs before it is known to be needed.
 * MADV_POPULATE_READ fails wherever a load would raise a signal, and on device memory. */
#include "runtime/batches.h"
#include "runtime/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { PAGE_SHIFT = 12, CHUNK_SHIFT = 18, CHUNKS = 1024, PAGES = 256, LONGEST = 1 << 28 };

/* Direct-mapped sets. Each entry is the complement of a number, so that zeros stand for nothing. */
typedef struct {
  uintptr_t chunks[CHUNKS], pages[PAGES], broken_chunks[PAGES];
} known;

_Static_assert(sizeof(known) <= LD_READABLE_BYTES, "workers reserve LD_READABLE_BYTES");

static bool populate(uintptr_t page, uint64_t bytes) {
  return !ld_syscall(SYS_madvise, page, bytes, MADV_POPULATE_READ);
}

/* qemu-user ignores the advice, and reports success even for the page at 0. */
static bool ignores_advice(void) {
  enum { UNKNOWN, YES, NO };
  static _Atomic int verdict;
  if (verdict == UNKNOWN)
    verdict = populate(0, 1) ? YES : NO;
  return verdict == YES;
}

/* This has the kernel compare a word, and neither waits nor wakes anyone. */
static bool kernel_can_load(uintptr_t word) {
  long result = ld_syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0);
  return !result || result == -EAGAIN;
}

bool ld_can_read(uintptr_t page, uint64_t bytes) {
  uintptr_t end = page + bytes;
  if (ld_this_runtime.is_sealed || end < page)
    return false;
  /* The kernel's pages may be larger than LD_PAGE. */
  uintptr_t size = getauxval(AT_PAGESZ), start = page & -size;
  if (!ignores_advice())
    return populate(start, end - start);
  while (start < end && kernel_can_load(start))
    start += size;
  return start >= end;
}

static bool can_read(uintptr_t number, int shift) {
  return ld_can_read(number << shift, (uintptr_t)1 << shift);
}

static bool has_chunk(known *k, uintptr_t chunk) {
  if (k->chunks[chunk % CHUNKS] != ~chunk && k->broken_chunks[chunk % PAGES] != ~chunk)
    *(can_read(chunk, CHUNK_SHIFT) ? &k->chunks[chunk % CHUNKS]
                                   : &k->broken_chunks[chunk % PAGES]) = ~chunk;
  return k->chunks[chunk % CHUNKS] == ~chunk;
}

static bool has_page(known *k, uintptr_t page) {
  if (k->pages[page % PAGES] != ~page && can_read(page, PAGE_SHIFT))
    k->pages[page % PAGES] = ~page;
  return k->pages[page % PAGES] == ~page;
}

static __attribute__((noinline)) bool ask(known *k, uintptr_t low, uintptr_t high) {
  if (high < low || high - low > LONGEST)
    return false;
  while (low < high) {
    int shift = has_chunk(k, low >> CHUNK_SHIFT) ? CHUNK_SHIFT : PAGE_SHIFT;
    if (shift == PAGE_SHIFT && !has_page(k, low >> PAGE_SHIFT))
      return false;
    low = ((low >> shift) + 1) << shift;
  }
  return true;
}

bool ld_runtime_readable(ld_worker *worker, uintptr_t low, uintptr_t high) {
  known *k = worker->readable;
  uintptr_t chunk = low >> CHUNK_SHIFT, page = low >> PAGE_SHIFT;
  return (k->chunks[chunk % CHUNKS] == ~chunk && (high - 1) >> CHUNK_SHIFT == chunk) ||
         (k->pages[page % PAGES] == ~page && (high - 1) >> PAGE_SHIFT == page) || ask(k, low, high);
}
