// A coroutine's 8 KiB stack is a local array of main, so it lies within the thread's own stack.
// The room below it belongs to other variables, and is not free for buffers.
// threads: default
#include "corpus.h"
#include <ucontext.h>

enum { size = 300 };
static double *a, *b, *c;

KERNEL void multiply(int n, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++) // expect: parallelized
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void task(void) {
  for (int call = 0; call < 60; call++)
    multiply((int)opaque(size), c, a, b);
}

int main(void) {
  struct {
    char neighbour[1 << 20], stack[8 << 10];
  } frame;
  ucontext_t caller, callee;
  a = random_doubles(size * size);
  b = random_doubles(size * size);
  c = zeroed(size * size, sizeof *c);
  memset(frame.neighbour, 7, sizeof frame.neighbour);
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = frame.stack, .ss_size = sizeof frame.stack};
  callee.uc_link = &caller;
  makecontext(&callee, task, 0);
  swapcontext(&caller, &callee);
  digest("product", c, size * size * sizeof *c);
  digest("neighbour", frame.neighbour, sizeof frame.neighbour);
  return 0;
}
