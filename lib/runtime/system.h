/* The kernel's interface, without the C library: a program may define a `syscall` of its own, and
 * libc's wrappers set errno and act on cancellation. */
#ifndef LD_RUNTIME_SYSTEM_H
#define LD_RUNTIME_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Returns minus the error number on failure. */
long ld_kernel(long number, long a, long b, long c, long d, long e, long f);
#define LD_SYSCALL_OF_SIX(number, a, b, c, d, e, f, ...)                                           \
  ld_kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define ld_syscall(...) LD_SYSCALL_OF_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

typedef void ld_action(void *argument);

/* Zeros, or NULL. `flags` are added to those of a private anonymous mapping. */
char *ld_map(uint64_t bytes, int flags);
/* The soft limit; UINT64_MAX if there is none. */
uint64_t ld_limit(int resource);

/* Sleeps while `*word` is `value`; if `nanoseconds` is not 0, for at most that. It is below 1 s. */
void ld_sleep_on(_Atomic int *word, int value, int64_t nanoseconds);
void ld_store_and_wake(_Atomic int *word, int value);

/* A thread that has ended still counts as one of the process for a moment. */
void ld_await_removal(int thread);

enum { LD_GLIBC_CANCEL = 32, LD_GLIBC_SETXID };

/* Bit s - 1 stands for signal s. */
typedef uint64_t ld_signals;
#define LD_SIGNAL(number) ((ld_signals)1 << ((number) - 1))
/* Returns the mask before. */
ld_signals ld_change_mask(int how, ld_signals signals);
/* The same, for all but faults and glibc's own. New threads inherit that. */
ld_signals ld_block_signals(void);
/* Has the program a handler for one of those? It makes a system call for each. */
bool ld_handles_blocked_signals(void);
ld_signals ld_pending_signals(void);

typedef struct {
  uintptr_t handler, flags, restorer;
  ld_signals mask;
} ld_disposition;
ld_disposition ld_disposition_of(int signal);

#endif
