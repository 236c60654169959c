// Only what a loop writes is copied back: here another thread counts in the fields between.
// RUN: %offload %s -pthread
#include "corpus.h"
#include <pthread.h>
#include <stdatomic.h>

enum { N = 20000 };
static struct {
  float value;
  int count;
} cells[N];
static atomic_int rounds, is_done;

KERNEL void scale(int n) {
  for (int i = 0; i < n; i++) // gpu:
    cells[i].value = cells[i].value * 0.5F + (float)i;
}

static void *count(void *unused) {
  for (; !is_done; rounds++)
    for (int i = 0; i < N; i++)
      ++*(volatile int *)&cells[i].count;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, count, NULL);
  while (!rounds)
    continue;
  for (long k = opaque(10); k; k--) {
    scale((int)opaque(N));
    is_done = 0;
  }
  is_done = 1;
  pthread_join(thread, NULL);
  int lost = 0;
  for (int i = 0; i < N; i++)
    lost += *(volatile int *)&cells[i].count != rounds;
  printf("%d %a\n", lost, cells[N - 1].value);
}
