// A handler guards against a mapped file that is too short, and jumps out of the loop. That must
// happen on the loop's own thread. Once the handler is gone, threads are used again.
// threads: default
// flags: -D_GNU_SOURCE
#include "corpus.h"
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 3000000 };
static sigjmp_buf too_short;

static void on_fault(int number) { siglongjmp(too_short, number); }

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  int file = memfd_create("values", 0);
  double *a = mmap(NULL, SIZE * sizeof *a, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (ftruncate(file, SIZE / 2 * sizeof *a))
    return 2;
  signal(SIGBUS, on_fault);
  if (!sigsetjmp(too_short, 1))
    relax(a, opaque(SIZE));
  printf("on main %d\n", gettid() == getpid());
  signal(SIGBUS, SIG_DFL);
  memset(a, 0, SIZE / 2 * sizeof *a);
  for (int call = 0; call < 3; call++)
    relax(a, opaque(SIZE / 2));
  digest("relaxed", a, SIZE / 2 * sizeof *a);
}
