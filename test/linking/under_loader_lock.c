// A library's first long loop runs in its constructor or in a late destructor, while the loader is
// locked, so that libomp cannot be loaded until later.
// REQUIRES: multicore
// RUN: clang host.c -o host
// RUN: both .so -fPIC -shared -DWHEN=constructor %s relax.c && shared './host ./@.so rest relax close'
// RUN: both .so -fPIC -shared -DWHEN=destructor %s relax.c && same './host ./@.so close'
// RUN: same './host ./@.so close rest count pthread_exit' && shared './host ./@.so relax close count'
#ifndef WHEN
#define WHEN constructor
#endif

double relax(long n);
volatile double kept;

__attribute__((WHEN(200))) static void compute(void) { kept = relax(3000000); }
