// RUN: %clang -O2 %force -Rpass=loopdep %s -o %t 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: clang -O2 -I%support %s -o %t.plain
// RUN: %t.plain > %t.expected
// RUN: env OMP_NUM_THREADS=2 %t > %t.actual
// RUN: diff %t.expected %t.actual
// RUN: FileCheck %s < %t.actual
// With no room left for private copies, the original loop runs.
#include "corpus.h"
#include <sys/mman.h>
#include <sys/resource.h>

enum { BINS = 1 << 24, KEYS = 100000, MEGABYTE = 1 << 20 };

KERNEL void count(int *bins, unsigned mask, const unsigned *keys, int n) {
  // REMARK: no_memory.c:[[@LINE+1]]:3: remark: parallelized: reduction{{.*}} privatized
  for (int i = 0; i < n; i++)
    bins[keys[i] & mask]++;
}

static void leave_only(long bytes) {
  char pages[32] = "";
  FILE *sizes = fopen("/proc/self/statm", "r");
  if (!sizes || !fgets(pages, sizeof pages, sizes))
    exit(2);
  fclose(sizes);
  rlim_t limit = (rlim_t)(strtol(pages, NULL, 10) * 4096 + bytes);
  setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
}

int main(void) {
  int *bins = zeroed(BINS, sizeof *bins);
  unsigned *keys = zeroed(KEYS, sizeof *keys);
  for (int i = 0; i < KEYS; i++)
    keys[i] = (unsigned)random_bits();
  count(bins, (unsigned)opaque(255), keys, KEYS); // This starts the threads.
  leave_only(8L * MEGABYTE);
  // CHECK: room for a copy: 0
  printf("room for a copy: %d\n", mmap(NULL, BINS * sizeof *bins, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  count(bins, (unsigned)opaque(BINS - 1), keys, KEYS);
  digest("bins", bins, BINS * sizeof *bins);
  free(bins);
  free(keys);
}
