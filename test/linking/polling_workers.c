// Workers that wait by yielding, as OpenBLAS's do, do not count as busy.
// REQUIRES: multicore
// RUN: both '' -D_GNU_SOURCE -pthread %s relax.c && shared ./@
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

double relax(long n);

static void *wait_for_work(void *unused) {
  while (!sched_yield())
    continue;
  return unused;
}

int main(void) {
  cpu_set_t mask;
  pthread_t thread;
  sched_getaffinity(0, sizeof mask, &mask);
  for (int k = 1; k < CPU_COUNT(&mask); k++)
    pthread_create(&thread, NULL, wait_for_work, NULL);
  for (int round = 0; round < 30; round++)
    printf("%a\n", relax(1000000));
}
