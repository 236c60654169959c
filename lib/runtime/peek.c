/* Reads memory that the program might never have read, and that may not be there. */
#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stddef.h>
#include <sys/uio.h>

bool ld_copy_safely(void *to, const void *from, uint64_t bytes) {
  struct iovec own = {to, bytes}, other = {(void *)from, bytes};
  return ld_find_pool() && ld_syscall(SYS_process_vm_readv, ld_syscall(SYS_gettid), &own, 1, &other,
                                      1) == (long)bytes;
}

const void *ld_runtime_peek(const void *address, uint64_t is_readable, uint64_t bytes,
                            uint64_t *copy) {
  *copy = 0;
  if (is_readable)
    return address;
  return (uintptr_t)address + LD_PAGE < 2 * (uintptr_t)LD_PAGE ||
                 ld_copy_safely(copy, address, bytes)
             ? copy
             : NULL;
}
