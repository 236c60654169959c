// The program forks children that run the loop and end by _exit, as is usual. None may leave a file.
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
  int left = 0;
  for (int run = 0; run < 6; run++) {
    pid_t child = fork();
    if (child == 0) {
      relax(a, n);
      _exit(a[5] > 2);
    }
    wait(NULL);
    char name[80];
    snprintf(name, sizeof name, "/dev/shm/__KMP_REGISTERED_LIB_%d_%d", child, getuid());
    left += !unlink(name);
  }
  printf("files_left %d\n", left);
  return 0;
}
