// A program that opens its pages as it touches them. Its handler must see no speculative read.
// RUN: clang -O2 -I%support %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 %force -mllvm -loopdep-speculate=always %s -o %t
// RUN: env LOOPDEP_STATS=1 OMP_NUM_THREADS=3 %t 2> %t.stats | diff %t.expected -
// RUN: grep 'in chase (speculative).*fault handler' %t.stats
#include "corpus.h"
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096, CELLS = 1 << 18 };
static unsigned *cells;
static volatile unsigned opened;

static void open_page(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)context;
  uintptr_t page = ((uintptr_t)info->si_addr - (uintptr_t)cells) / PAGE;
  opened = opened * 31 + (unsigned)page;
  mprotect((char *)cells + page * PAGE, PAGE, PROT_READ | PROT_WRITE);
}

KERNEL void chase(int n, int rounds, unsigned *table) {
  for (int i = 0; i < n; i++) {
    unsigned x = (unsigned)i;
    for (int visit = 0; visit < rounds; visit++) {
      x = (x + table[x % CELLS]) * 2654435761U;
      table[x % CELLS] = x;
    }
  }
}

int main(void) {
  cells = mmap(NULL, CELLS * sizeof *cells, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, NULL);
  chase((int)opaque(2000), (int)opaque(3), cells);
  digest("cells", cells, CELLS * sizeof *cells);
  printf("%u\n", opened);
}
