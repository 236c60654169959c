// A timer's handler forks a snapshot of the process, which returns from the handler and finishes the
// loop by itself. It has no workers, and must not wait for them.
// threads: default
#include "corpus.h"
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t snapshot = -1;

static void on_timer(int number) {
  snapshot = fork();
  if (snapshot == 0) {
    signal(SIGALRM, SIG_DFL);
    alarm(3);
  }
}

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = (double)((i * 0x9e3779b97f4a7c15) % (i + 7)) / (3 + a[i]) / (1 + a[i]);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  signal(SIGALRM, on_timer);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
  while (snapshot < 0)
    relax(a, n);
  if (snapshot == 0)
    _exit(a[5] < 0 ? 11 : 10);
  int status;
  wait(&status);
  printf("snapshot_status %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
  return 0;
}
