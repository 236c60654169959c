// A daemon changes its user, keeps its capabilities, and then changes its group. Capabilities belong
// to one thread, and glibc aborts if setgid succeeds on some threads and fails on others.
// threads: default
// REQUIRES: root
#include "corpus.h"
#include <linux/capability.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  relax(a, n);
  digest("relaxed", a, n * sizeof *a);
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct kept[2] = {{1 << CAP_SETGID, 1 << CAP_SETGID}};
  int failed = prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) || setuid(65534) ||
               syscall(SYS_capset, &header, kept) || setgid(65534);
  printf("dropped %d\n", !failed);
  return 0;
}
