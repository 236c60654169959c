// An interpreter has a static function called `syscall`. The name is not reserved in ISO C, and no
// header that declares it is included. Nothing but the interpreter may call it.
// threads: default
#include "corpus.h"
#include <math.h>

static long requests;

static KERNEL long syscall(long number) {
  printf("guest asks for %ld\n", number);
  if (number > 2)
    exit(3); /* An unknown request. */
  return requests++;
}

KERNEL void relax(double *a, long n) {
  for (long i = 0; i < n; i++) // expect: parallelized
    a[i] = cos(a[i] + (double)i);
}

int main(void) {
  long n = opaque(3000000);
  double *a = zeroed(n, sizeof(double));
  syscall(opaque(1));
  relax(a, n);
  syscall(opaque(2));
  digest("relaxed", a, n * sizeof *a);
  printf("requests %ld\n", requests);
  return 0;
}
