/* The system calls that need a process with one thread, or that change what a thread would have to
 * inherit. The compiler puts ld_runtime_before_call in front of each. */
#ifndef LD_RUNTIME_LONE_H
#define LD_RUNTIME_LONE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>

typedef enum {
  LD_IS_HARMLESS,
  LD_STOPS_THREADS,
  LD_FORBIDS_CALLS,  /* Any further system call of ours might end the process. */
  LD_CATCHES_FAULTS, /* With a handler that may jump out, which a worker cannot. */
} ld_call_kind;

/* Each with its numbers on x86-64 and on AArch64, since the compiler may run on the other. */
/* clang-format off */
#define LD_LONE_CALLS(X) \
  X(prctl, 157, 167) \
  X(rt_sigaction, 13, 134) \
  X(seccomp, 317, 277) \
  X(exit, 60, 93) \
  X(clone, 56, 220) \
  X(clone3, 435, 435) \
  X(unshare, 272, 97) \
  X(setns, 308, 268) \
  X(capset, 126, 91) \
  X(setuid, 105, 146) \
  X(setgid, 106, 144) \
  X(setreuid, 113, 145) \
  X(setregid, 114, 143) \
  X(setresuid, 117, 147) \
  X(setresgid, 119, 149) \
  X(setfsuid, 122, 151) \
  X(setfsgid, 123, 152) \
  X(setgroups, 116, 159) \
  X(landlock_restrict_self, 446, 446) \
  X(setrlimit, 160, 164) \
  X(prlimit64, 302, 261) \
  X(mlockall, 151, 230) \
  X(setpriority, 141, 140) \
  X(sched_setscheduler, 144, 119) \
  X(sched_setattr, 314, 274) \
  X(sched_setaffinity, 203, 122) \
  X(set_mempolicy, 238, 237) \
  X(pkey_alloc, 330, 289)
/* clang-format on */

#define LD_NAME_CALL(name, x86_64, aarch64) LD_SYS_##name,
typedef enum { LD_LONE_CALLS(LD_NAME_CALL) LD_SYS_OTHER } ld_system_call;

static inline int ld_number_of_call(ld_system_call call, bool on_aarch64) {
#define LD_NUMBER_CALL(name, x86_64, aarch64) {x86_64, aarch64},
  static const short NUMBERS[][2] = {LD_LONE_CALLS(LD_NUMBER_CALL)};
  return NUMBERS[call][on_aarch64];
}

static inline ld_system_call ld_call_of_number(int64_t number, bool on_aarch64) {
  enum { X86_64_FORK = 57 };
  if (!on_aarch64 && (int)number == X86_64_FORK)
    return LD_SYS_clone;
  ld_system_call call = 0;
  while (call < LD_SYS_OTHER && ld_number_of_call(call, on_aarch64) != (int)number)
    call++;
  return call;
}

/* `first` is the call's first argument. */
static inline ld_call_kind ld_kind_of_call(ld_system_call call, int64_t first) {
  switch (call) {
  case LD_SYS_prctl:
    return (int)first == PR_SET_SECCOMP || (int)first == PR_SET_TSC ? LD_FORBIDS_CALLS
           : (int)first == PR_SET_NAME || (int)first == PR_GET_NAME ? LD_IS_HARMLESS
                                                                    : LD_STOPS_THREADS;
  case LD_SYS_rt_sigaction:
    return (int)first == SIGSEGV || (int)first == SIGBUS ? LD_CATCHES_FAULTS : LD_IS_HARMLESS;
  case LD_SYS_seccomp:
    return LD_FORBIDS_CALLS;
  case LD_SYS_OTHER:
    return LD_IS_HARMLESS;
  default:
    return LD_STOPS_THREADS;
  }
}

#endif
