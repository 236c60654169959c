// When threads are started by default, and when they are not.
// REQUIRES: multicore
// RUN: %clang -O2 -D_GNU_SOURCE -mllvm -loopdep-disable=pipeline %s -o %t -lm
// RUN: %t large | grep -x 'workers: yes'
// RUN: %t unknown | grep -x 'workers: yes'
// RUN: %t small | grep -x 'workers: no'
// RUN: %t cheap | grep -x 'workers: no'
// RUN: %t pinned | grep -x 'workers: no'
// RUN: %t busy | grep -x 'workers: no'
// RUN: env OMP_NUM_THREADS=1 %t large | grep -x 'workers: no'
#include "corpus.h"
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>

KERNEL void relax(double *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = cos(a[i]);
}

KERNEL void shrink(double *a, int n, double limit) {
  for (int i = 0; i < n; i++)
    for (a[i] += 1; a[i] > limit;)
      a[i] *= 0.9999;
}

static void *spin(void *unused) {
  for (;;)
    opaque((long)unused);
}

static int count_threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *entry; (entry = readdir(tasks));)
    count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

int main(int argc, char **argv) {
  const char *mode = argv[argc - 1];
  int n = (int)opaque(1000000), own = 1;
  double *a = zeroed(n, sizeof *a);
  // This loop must not be one that could start threads itself.
  for (int i = 0; i < n; i++)
    a[i] = (double)opaque(i % 1000) / 1000;
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  for (pthread_t thread; !strcmp(mode, "busy") && own < CPU_COUNT(&mask); own++)
    pthread_create(&thread, NULL, spin, NULL);
  if (!strcmp(mode, "pinned")) {
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    sched_setaffinity(0, sizeof mask, &mask);
  }
  for (int call = 0; call < (!strcmp(mode, "small") ? 10000 : 5); call++) {
    if (!strcmp(mode, "unknown") || !strcmp(mode, "cheap"))
      shrink(a, n / 10000, !strcmp(mode, "cheap") ? 100 : 0.001);
    else
      relax(a, !strcmp(mode, "small") ? n / 10000 : n);
  }
  printf("workers: %s\n", count_threads() > own ? "yes" : "no");
}
