// A coroutine has one page of stack, of which its loop needs a few dozen bytes. Finding out that the
// loop must run alone may not take more than the rest.
// threads: default
#include "corpus.h"
#include <ucontext.h>

enum { size = 8000000 };
static uint64_t values[size];

KERNEL void scramble(uint64_t *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = (i * 0x9e3779b97f4a7c15) % (i + 7);
}

static void task(void) { scramble(values, opaque(size)); }

int main(void) {
  static struct {
    char neighbour[16384], stack[4096];
  } memory;
  ucontext_t caller, callee;
  memset(memory.neighbour, 7, sizeof memory.neighbour);
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
  callee.uc_link = &caller;
  makecontext(&callee, task, 0);
  swapcontext(&caller, &callee);
  digest("values", values, 4096);
  long overwritten = 0;
  for (long k = sizeof memory.neighbour - 1; k >= 0; k--)
    if (((volatile char *)memory.neighbour)[k] != 7)
      overwritten = sizeof memory.neighbour - k;
  printf("bytes_below_the_stack %ld\n", overwritten);
  return 0;
}
