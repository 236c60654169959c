// dlerror reports the program's own last failure, and nothing when there was none.
// threads: default
#include "corpus.h"
#include <dlfcn.h>
#include <math.h>

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  void *optional = dlopen("./no-such-accelerator.so", RTLD_NOW);
  if (!optional)
    relax(a, n);
  const char *why = dlerror();
  printf("fell back: %s\n", why ? why : "(no reason)");
  digest("relaxed", a, n * sizeof *a);
  return 0;
}
