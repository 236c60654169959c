// Another thread is inside dl_iterate_phdr at the fork, so in the child that lock is held for good.
// flags: -pthread -D_GNU_SOURCE
#include "corpus.h"
#include <link.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t inside, forked;

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: doall
    a[i] = cos(a[i] + (double)i);
}

static int linger(struct dl_phdr_info *info, size_t size, void *unused) {
  sem_post(&inside);
  sem_wait(&forked);
  return 1;
}

static void *list_objects(void *unused) {
  dl_iterate_phdr(linger, NULL);
  return NULL;
}

int main(void) {
  static double a[2000000];
  sem_init(&inside, 0, 0);
  sem_init(&forked, 0, 0);
  for (int round = 0; round < 2; round++) {
    pthread_t thread;
    pthread_create(&thread, NULL, list_objects, NULL);
    sem_wait(&inside);
    if (!fork()) {
      alarm(30);
      for (int call = 0; call < 2 && !setegid(getegid()); call++)
        relax(a, opaque(2000000));
      _exit(a[5] > 0);
    }
    int status;
    sem_post(&forked);
    pthread_join(thread, NULL);
    wait(&status);
    printf("status %d\n", status);
    relax(a, opaque(2000000));
  }
}
