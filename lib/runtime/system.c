#include "runtime/system.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

__attribute__((noinline)) long ld_kernel(long number, long a, long b, long c, long d, long e,
                                         long f) {
#ifdef __x86_64__
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                   x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                   x5 __asm__("x5") = f;
  __asm__ volatile("svc 0"
                   : "+r"(x0)
                   : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                   : "memory");
  return x0;
#endif
}

char *ld_map(uint64_t bytes, int flags) {
  long start = ld_syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
  return start < 0 ? NULL : (char *)start;
}

uint64_t ld_limit(int resource) {
  struct rlimit limit = {0};
  ld_syscall(SYS_prlimit64, 0, resource, NULL, &limit);
  return limit.rlim_cur;
}

void ld_sleep_on(_Atomic int *word, int value, int64_t nanoseconds) {
  struct timespec time = {.tv_nsec = nanoseconds};
  ld_syscall(SYS_futex, word, FUTEX_WAIT, value, nanoseconds ? &time : NULL);
}

void ld_store_and_wake(_Atomic int *word, int value) {
  atomic_store(word, value);
  ld_syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

ld_signals ld_change_mask(int how, ld_signals signals) {
  ld_signals before = 0;
  ld_syscall(SYS_rt_sigprocmask, how, &signals, &before, sizeof signals);
  return before;
}

static const ld_signals NEVER_BLOCKED = LD_SIGNAL(SIGSEGV) | LD_SIGNAL(SIGBUS) | LD_SIGNAL(SIGFPE) |
                                        LD_SIGNAL(SIGILL) | LD_SIGNAL(SIGTRAP) | LD_SIGNAL(SIGSYS) |
                                        LD_SIGNAL(LD_GLIBC_CANCEL) | LD_SIGNAL(LD_GLIBC_SETXID);

ld_signals ld_block_signals(void) { return ld_change_mask(SIG_BLOCK, ~NEVER_BLOCKED); }

bool ld_handles_blocked_signals(void) {
  for (int signal = 1; signal < _NSIG; signal++)
    if (!(NEVER_BLOCKED & LD_SIGNAL(signal)) &&
        ld_disposition_of(signal).handler > (uintptr_t)SIG_IGN)
      return true;
  return false;
}

ld_signals ld_pending_signals(void) {
  ld_signals pending = 0;
  ld_syscall(SYS_rt_sigpending, &pending, sizeof pending);
  return pending;
}

ld_disposition ld_disposition_of(int signal) {
  ld_disposition found = {0};
  ld_syscall(SYS_rt_sigaction, signal, NULL, &found, sizeof found.mask);
  return found;
}

void ld_await_removal(int thread) {
  enum { PAUSE = 10000, MOST_PAUSES = 1000 }; /* A debugger can hold on to it. */
  long process = ld_syscall(SYS_getpid);
  for (int k = 0; k < MOST_PAUSES && !ld_syscall(SYS_tgkill, process, thread, 0); k++)
    ld_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE});
}
