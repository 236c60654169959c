// What the threads must not change, beyond the programs in ../corpus.
// RUN: %compare %s
// flags: -pthread -D_GNU_SOURCE
#include "corpus.h"
#include <fenv.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

enum { SIZE = 600000 };
static double values[SIZE];

KERNEL void invert(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    a[i] = 1 / a[i];
}

static void exception_flags_come_back(void) {
  for (int zero = 0; zero < 2; zero++) {
    for (long i = 0; i < SIZE; i++)
      values[i] = 2;
    values[SIZE - 1] = zero ? 0 : 2;
    feclearexcept(FE_ALL_EXCEPT);
    invert(values, opaque(SIZE));
    printf("flags %d\n", fetestexcept(FE_ALL_EXCEPT));
  }
}

static void on_small_stack(void) { invert(values, opaque(SIZE)); }

static void coroutines_keep_their_stack(void) {
  static char stack[16384];
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  callee.uc_link = &caller;
  makecontext(&callee, on_small_stack, 0);
  swapcontext(&caller, &callee);
  digest("coroutine", values, sizeof values);
}

static void *run_loops(void *unused) {
  exception_flags_come_back();
  coroutines_keep_their_stack();
  return unused;
}

static void *outlive_the_others(void *unused) {
  usleep(200000);
  puts("last thread ends");
  return unused;
}

// Neither main nor the last thread to end has ever forked, and the process must still end.
int main(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_loops, NULL) || pthread_join(thread, NULL) ||
      pthread_create(&thread, NULL, outlive_the_others, NULL))
    return 2;
  pthread_exit(NULL);
}
