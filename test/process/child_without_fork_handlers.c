// The child comes from _Fork, which like clone runs no fork handlers. It has none of the parent's
// workers, and must not wait for them.
// flags: -D_GNU_SOURCE
// threads: default
#include "corpus.h"
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  relax(a, n);
  pid_t child = _Fork();
  if (child == 0) {
    alarm(3);
    relax(a, n);
    _exit(a[n - 1] > 0 ? 10 : 11);
  }
  int status;
  waitpid(child, &status, 0);
  printf("child_status %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
  return 0;
}
