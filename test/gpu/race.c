// A short program does not start the driver. A long one does, and goes back to the CPU where the
// device is slower, as the stand-in is by far.
// REQUIRES: cuda-toolkit
// RUN: %clang -O2 -mllvm -loopdep-gpu %s -o %t
// RUN: env %driver LOOPDEP_STATS=1 %t 0 2>&1 | FileCheck %s -check-prefix=SHORT --implicit-check-not='fake cuda'
// SHORT: in orbits (gpu): 3 calls{{.*}} alone; 0 parallel; 3 on cpu (not worth starting the driver)
// Small calls soon stop asking.
// RUN: env %driver LOOPDEP_STATS=1 %t 0 1000000 2>&1 | FileCheck %s -check-prefix=SMALL
// SMALL: in orbits (gpu): {{[0-9]?[0-9]?[0-9]?[0-9]}} calls
// RUN: env %driver LOOPDEP_STATS=1 OMP_NUM_THREADS=1 %t 1 2>&1 | FileCheck %s -check-prefix=LONG
// LONG: in orbits (gpu): {{.*}} alone; {{[12]}} on gpu; 0 parallel; {{.*}} on cpu (the CPU is faster)
#include "corpus.h"
#include <dlfcn.h>

enum { N = 4096 };

KERNEL void orbits(double *a, int n, int steps) {
  for (int i = 0; i < n; i++)
    for (int t = 0; t < steps; t++)
      a[i] = 3.7 * a[i] * (1 - a[i]);
}

int main(int argc, char **argv) {
  double *a = random_doubles(N);
  (void)now();
  while (argument(argc, argv, 1, 0) && !dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD))
    orbits(a, N, (int)opaque(2000));
  for (long k = argument(argc, argv, 2, 0); k; k--)
    orbits(a, 2, 2);
  for (long k = opaque(3); k; k--)
    orbits(a, N, (int)opaque(2000));
}
