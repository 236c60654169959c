// A launcher's filter ends a program that makes a thread. One that the parent has too is harmless.
// REQUIRES: multicore
// RUN: clang -DFORBIDDEN=SYS_clone3 %s -o strict && clang -DFORBIDDEN=SYS_reboot %s -o lenient
// RUN: both '' main.c relax.c && same './strict ./@' && says '1 seccomp filter' './strict ./@'
// RUN: shared './lenient /bin/sh -c "./@; exit"'
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef FORBIDDEN
#define FORBIDDEN SYS_clone3
#endif

int main(int argc, char **argv) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FORBIDDEN, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return argc < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) ||
         execv(argv[1], argv + 1);
}
