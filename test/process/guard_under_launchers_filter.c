// A launcher forbids the call with which a guard reads what may not be there.
#include "corpus.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

KERNEL void relax(double **rows, const char *is_there, int n) {
  for (int i = 0; i < n; i++)
    if (is_there[i])
      for (int j = 0; j < n; j++)
        rows[i][j] = cos(rows[i][j]);
}

static int launch(char *program) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
      !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}))
    execl("/proc/self/exe", program, "filtered", (char *)NULL);
  return 2;
}

int main(int argc, char **argv) {
  if (argc == 1)
    return launch(argv[0]);
  enum { N = 600 };
  double *cells = random_doubles(N * N), *rows[N];
  char is_there[N];
  for (int i = 0; i < N; i++)
    rows[i] = cells + i * N, is_there[i] = (char)(i % 3);
  relax(rows, is_there, (int)opaque(N));
  digest("relaxed", cells, N * N * sizeof *cells);
}
