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
static long readings, seconds_used;

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  readings++;
  int failed = __real_clock_gettime(clock, time);
  time->tv_sec += clock == CLOCK_PROCESS_CPUTIME_ID ? seconds_used : 0;
  return failed;
}

static long paths(int n) { return n < 2 ? n : paths(n - 1) + paths(n - 2); }

int main(int argc, char **argv) {
  if (argc > 1) {
    seconds_used = 1000000;
    printf("%a\n", relax(3000000));
    return 0;
  }
  printf("%ld\n", paths(37 + argc));
  readings = 0;
  printf("%ld\n", paths(38 + argc));
  printf("readings: %s\n", readings < 100 ? "few" : "many");
}
