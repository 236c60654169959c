/* The system calls that need a process with one thread, or that change what a thread would have to
 * inherit. The compiler puts ld_runtime_before_call in front of each. */
#ifndef LD_RUNTIME_LONE_H
#define LD_RUNTIME_LONE_H

#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

typedef enum {
  LD_IS_HARMLESS,
  LD_STOPS_THREADS,
  LD_FORBIDS_CALLS,  /* Any further system call of ours might end the process. */
  LD_CATCHES_FAULTS, /* With a handler that may jump out, which a worker cannot. */
} ld_call_kind;

/* `first` is the call's first argument. */
static inline ld_call_kind ld_kind_of_call(int64_t number, int64_t first) {
  switch ((int)number) {
  case SYS_prctl:
    return (int)first == PR_SET_SECCOMP || (int)first == PR_SET_TSC ? LD_FORBIDS_CALLS
           : (int)first == PR_SET_NAME || (int)first == PR_GET_NAME ? LD_IS_HARMLESS
                                                                    : LD_STOPS_THREADS;
  case SYS_rt_sigaction:
    return (int)first == SIGSEGV || (int)first == SIGBUS ? LD_CATCHES_FAULTS : LD_IS_HARMLESS;
  case SYS_seccomp:
    return LD_FORBIDS_CALLS;
#ifdef SYS_fork
  case SYS_fork:
#endif
  case SYS_exit:
  case SYS_clone:
  case SYS_clone3:
  case SYS_unshare:
  case SYS_setns:
  case SYS_capset:
  case SYS_setuid:
  case SYS_setgid:
  case SYS_setreuid:
  case SYS_setregid:
  case SYS_setresuid:
  case SYS_setresgid:
  case SYS_setfsuid:
  case SYS_setfsgid:
  case SYS_setgroups:
  case SYS_landlock_restrict_self:
  case SYS_setrlimit:
  case SYS_prlimit64:
  case SYS_mlockall:
  case SYS_setpriority:
  case SYS_sched_setscheduler:
  case SYS_sched_setattr:
  case SYS_sched_setaffinity:
  case SYS_set_mempolicy:
  case SYS_pkey_alloc:
    return LD_STOPS_THREADS;
  default:
    return LD_IS_HARMLESS;
  }
}

#endif
