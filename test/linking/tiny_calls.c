// Recursion makes millions of tiny calls of one loop. Without threads they stay out of the runtime,
// which would read the clock. And no thread is started for a small part of the process's time.
// RUN: both '' -O3 -Wl,--wrap=clock_gettime %s relax.c
// RUN: env OMP_NUM_THREADS=1 ./parallel | grep -x 'readings: few'
// RUN: taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" ./parallel | grep -x 'readings: few'
// RUN: says '0 parallel; 1 too short' './@ late'
#include <stdio.h>
#include <time.h>

double relax(long n);
int __real_clock_gettime(clockid_t clock, struct timespec *time);
static long readings;

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  readings++;
  return __real_clock_gettime(clock, time);
}

static long paths(int n) { return n < 2 ? n : paths(n - 1) + paths(n - 2); }

int main(int argc, char **argv) {
  if (argc > 1) {
    while (clock() < CLOCKS_PER_SEC)
      continue;
    printf("%a\n", relax(800000));
    return 0;
  }
  printf("%ld\n", paths(37 + argc));
  readings = 0;
  printf("%ld\n", paths(38 + argc));
  printf("readings: %s\n", readings < 100 ? "few" : "many");
}
