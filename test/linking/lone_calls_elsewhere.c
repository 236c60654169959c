// The loop is in a library, and the calls that need a lone thread are in an unoptimized program.
// REQUIRES: multicore
// RUN: both .so -fPIC -shared relax.c
// RUN: both '' -O0 -D_GNU_SOURCE %s
// RUN: same './@ ./@.so' && same './@ ./@.so warm'
// RUN: env OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT=team ./parallel ./parallel.so warm | grep -x team
// RUN: both '' -D_GNU_SOURCE -flto -fuse-ld=lld -Wl,--gc-sections %s && same './@ ./@.so warm'
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ALLOW(number)                                                                              \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

int main(int argc, char **argv) {
  double (*relax)(long) = dlsym(dlopen(argv[1], RTLD_NOW), "relax");
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      ALLOW(SYS_write),
      ALLOW(SYS_mmap),
      ALLOW(SYS_munmap),
      ALLOW(SYS_brk),
      ALLOW(SYS_exit_group),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  struct stat tasks;
  printf("%a\n", relax(argc > 2 ? 3000000 : 1));
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || stat("/proc/self/task", &tasks))
    return 2;
  printf("threads %d\n", (int)tasks.st_nlink - 2);
  printf("%a\n", relax(argc > 2 ? 3000000 : 1));
  if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter))
    return 2;
  printf("%a\n", relax(3000000));
}
