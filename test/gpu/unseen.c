// What the host does with no hook must not lose data on the device: it reuses the stack of a dead
// array, and a handler jumps out of the time loop.
// RUN: %offload %s
#include "corpus.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { N = 65536 };
static int in[N];
static sigjmp_buf back;

static KERNEL long large(unsigned at) {
  int local[N];
  for (int i = 0; i < N / 2; i++) // gpu:
    local[2 * i] = in[i] * 3 + 1, local[2 * i + 1] = in[i] * 5 + 2;
  return local[at];
}

static KERNEL long small(int t) {
  int local[N / 4];
  for (int i = 0; i < N / 8; i++) // gpu:
    local[2 * i] = in[i] * 7 + t, local[2 * i + 1] = in[i] * 9 + t;
  long sum = 0;
  for (int i = 0; i < N / 4; i++)
    sum += local[i] * (long)in[i];
  return sum;
}

static KERNEL unsigned scribble(unsigned seed) {
  unsigned local[N];
  for (int i = 0; i < N; i++)
    local[i] = seed = seed * 1664525U + 1013904223U;
  return local[seed % N];
}

static void leave(int signal) { siglongjmp(back, signal); }

KERNEL void until_fault(const int *input) {
  for (int t = 0; input[t * 256] >= 0; t++)
    for (int i = 0; i < N; i++) // gpu:
      in[i] = in[i] * 3 % 1001 + i;
}

int main(void) {
  unsigned seed = 0;
  for (int i = 0; i < N; i++)
    in[i] = i % 97;
  for (long t = opaque(6); t; t--) {
    seed += small((int)(large(seed % 1000) % 7));
    seed += scribble(seed);
  }
  int *input = mmap(NULL, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(input, 4096, PROT_READ);
  signal(SIGSEGV, leave);
  if (!sigsetjmp(back, 1))
    until_fault(input);
  printf("%u %d\n", seed, in[777]);
}
