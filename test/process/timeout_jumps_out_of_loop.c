// A timer ends a long computation by siglongjmp. The abandoned array is freed and never read, and
// the program goes on with other work.
// threads: default
#include "corpus.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static sigjmp_buf too_late;

static void on_timer(int number) { siglongjmp(too_late, number); }

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = (double)((i * 0x9e3779b97f4a7c15) % (i + 7)) / (3 + a[i]) / (1 + a[i]);
}

int main(void) {
  long n = opaque(3000000);
  double *abandoned = zeroed(n, sizeof(double)), *a = zeroed(n, sizeof(double));
  signal(SIGALRM, on_timer);
  if (!sigsetjmp(too_late, 1)) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    for (;;)
      relax(abandoned, opaque(n));
  }
  free(abandoned);
  signal(SIGALRM, SIG_DFL);
  alarm(5);
  relax(a, n);
  digest("relaxed", a, n * sizeof *a);
  return 0;
}
