// Each call that needs a lone thread stops the pool, and the next loop starts it again. That leaves
// no threads, descriptors or memory behind, also in a cleared environment.
// threads: default
// flags: -D_GNU_SOURCE
#include "corpus.h"
#include <malloc.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    a[i] = cos(a[i] + (double)i);
}

static int (*volatile change_user)(uid_t) = seteuid;

int main(void) {
  static double a[600000];
  size_t before = 0;
  int alone = 1;
  clearenv();
  for (int round = 0; round < 40; round++) {
    struct stat tasks;
    relax(a, opaque(600000));
    alone &= !(round % 2 ? setegid(getegid()) : change_user(geteuid())) &&
             !stat("/proc/self/task", &tasks) && tasks.st_nlink == 3;
    before = round == 10 ? mallinfo2().uordblks : before;
  }
  int steady = mallinfo2().uordblks < before + 4096;
  printf("alone %d steady %d lowest %d\n", alone, steady, dup(0));
  digest("relaxed", a, sizeof a);
}
