// The loops of a time step share one fork, also from a callee. The program cannot tell: library calls
// find its own signal mask, a child can start threads, and a handler runs, with no worker writing,
// whether the steps go on for ever or one of them does.
// threads: default
// RUN: %clang -O2 %force %s -o %t
// A region ends when a step is slow, so the count needs a moment when no other test takes both cores.
// RUN: for attempt in $(seq 60); do \
// RUN:   env OMP_NUM_THREADS=2 LOOPDEP_STATS=2 %t steps 2>&1 | FileCheck %s && exit; sleep 1; \
// RUN: done; false
// CHECK: loopdep teams: {{[0-9][0-9]?[0-9]?}} forks, {{[1-9][0-9][0-9][0-9]}} steps in regions
#include "corpus.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CELLS = 1 << 14 };
static uint64_t a[CELLS], b[CELLS], seen[CELLS];
static sigjmp_buf out;

static void jump(int number) { siglongjmp(out, number); }

KERNEL void relax(uint64_t *to, const uint64_t *from, long n) {
  for (long i = 1; i < n; i++) // expect: doall
    to[i] = (from[i] + i) * 0x9e3779b97f4a7c15 / (from[i - 1] % 16 + 1);
}

KERNEL int is_blocked(void) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, SIGALRM);
}

KERNEL int simulate(long steps, long n) {
  int blocked = 0;
  for (long t = 0; t < steps; t++) {
    relax(b, a, n);
    if (t % 50 == 49)
      blocked += is_blocked();
    relax(a, b, n);
  }
  return blocked + is_blocked();
}

KERNEL uint64_t get_stuck(long at, long n) {
  uint64_t x = 1;
  for (long t = 0; x; t++) {
    relax(b, a, n);
    for (long k = 0; k < (t == at ? n << 40 : 0); k++)
      x = x * x | 1;
    relax(a, b, n);
  }
  return x;
}

int main(int argc, char **argv) {
  printf("blocked %d\n", simulate(opaque(600), opaque(CELLS)));
  digest("a", a, sizeof a);
  if (argc > 1 && !strcmp(argv[1], "steps"))
    return 0;
  fflush(stdout);
  for (int t = 0; t < 20; t++) {
    relax(b, a, opaque(CELLS));
    if (t == 15 && !fork())
      _exit(simulate(opaque(20), opaque(CELLS)) + 5);
  }
  int status;
  wait(&status);
  printf("child %d\n", WEXITSTATUS(status));

  signal(SIGALRM, jump);
  for (int attempt = 0; attempt < 2; attempt++) {
    if (!sigsetjmp(out, 1)) {
      setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 50000}}, NULL);
      a[1] = get_stuck(opaque(attempt ? 40 : -1), opaque(CELLS));
    }
    memcpy(seen, a, sizeof a);
    usleep(10000);
    printf("at rest %d\n", !memcmp(seen, (void *)opaque((long)a), sizeof a));
  }
}
