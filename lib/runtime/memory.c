/* Memory straight from the kernel, since the program may have a malloc of its own. One region is
 * kept between calls, so that its pages need not be faulted in again. */
#include "runtime/runtime.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LARGEST_KEPT = 64 << 20 };

/* While it is kept, a region starts with its own description. */
static ld_region *_Atomic kept;

static void unmap(ld_region region) {
  int error = errno;
  syscall(SYS_munmap, region.start, region.bytes);
  errno = error;
}

__attribute__((destructor)) static void release_kept(void) {
  const ld_region *spare = atomic_exchange(&kept, NULL);
  if (spare)
    unmap(*spare);
}

ld_region ld_take_memory(uint64_t bytes) {
  const ld_region *spare = atomic_exchange(&kept, NULL);
  if (spare && spare->bytes >= bytes)
    return *spare;
  if (spare)
    unmap(*spare);
  int error = errno;
  long start = syscall(SYS_mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
                       (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
  errno = error;
  return (ld_region){start == -1 ? NULL : (char *)start, bytes};
}

void ld_return_memory(ld_region region) {
  ld_region *none = NULL;
  if (!region.start)
    return;
  *(ld_region *)region.start = region;
  if (region.bytes > LARGEST_KEPT ||
      !atomic_compare_exchange_strong(&kept, &none, (ld_region *)region.start))
    unmap(region);
}
