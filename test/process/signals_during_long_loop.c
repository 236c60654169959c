// A timer's handler runs while one long sum is shared, and the sum goes on afterwards. A handler that
// jumps out finds no worker still writing, and later loops have threads again. A signal without a
// handler ends the process at once, although the loop's iterations would take years.
// threads: default
#include "corpus.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CELLS = 1 << 16 };
static uint64_t cells[CELLS], seen[CELLS];
static sigjmp_buf out;
static volatile sig_atomic_t ticks;

static void tick(int number) { ticks += number > 0; }
static void jump(int number) { siglongjmp(out, number); }

static void on_timer(void (*handler)(int), long first, long interval) {
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, interval}, {0, first}}, NULL);
}

KERNEL uint64_t sum(long n) {
  uint64_t total = 0;
  for (long i = 0; i < n; i++) // expect: reduction
    total += (i * 0x9e3779b97f4a7c15) % (i + 7);
  return total;
}

KERNEL void stir(uint64_t *a, long n, long steps) {
  for (long i = 0; i < n; i++) // expect: doall
    for (long k = 0; k < steps; k++)
      a[i] = a[i] % (k + 3) + (a[i] << 7) + 1;
}

int main(void) {
  on_timer(tick, 1000, 1000);
  printf("sum %lu\n", (unsigned long)sum(opaque(40000000)));
  on_timer(SIG_IGN, 0, 0);
  printf("ticked %d\n", ticks > 1);

  for (int attempt = 0; attempt < 3; attempt++) {
    if (!sigsetjmp(out, 1)) {
      on_timer(jump, 30000, 0);
      for (;;)
        stir(cells, opaque(CELLS), opaque(3000));
    }
    memcpy(seen, cells, sizeof cells);
    usleep(20000);
    printf("at rest %d\n", !memcmp(seen, (void *)opaque((long)cells), sizeof cells));
  }

  if (!sigsetjmp(out, 1)) {
    on_timer(jump, 30000, 0);
    cells[0] = sum(opaque(1L << 54));
  }

  fflush(stdout);
  if (!fork()) {
    stir(cells, opaque(CELLS), opaque(300));
    on_timer(SIG_DFL, 50000, 0);
    stir(cells, opaque(CELLS), opaque(1L << 50));
    _exit(cells[1] == 1);
  }
  int status;
  wait(&status);
  printf("killed by %d\n", WTERMSIG(status));
}
