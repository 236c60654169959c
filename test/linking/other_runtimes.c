// Libraries keep their own OpenMP runtimes, and a loop gets threads while those workers are idle.
// REQUIRES: multicore
// RUN: gcc -O2 -fPIC -fopenmp -shared vendor.c -o gnu.so
// RUN: both '' -DPART=offload %s relax.c ./gnu.so && shared ./@
// RUN: both '' %s relax.c ./gnu.so && shared 'OMP_WAIT_POLICY=active ./@'
// RUN: shared 'OMP_PROC_BIND=true ./@'
// RUN: clang -O2 -fPIC -fopenmp -Wno-unknown-pragmas -c vendor.c
// RUN: both '' -fopenmp %s relax.c vendor.o && shared ./@
//
// Packaged binaries bring a renamed copy of libomp, which aborts if it finds another.
// RUN: LC_ALL=C sed 's/libomp\.so\.5/libown.so.5/g' "$(clang -print-file-name=libomp.so.5)" > libown.so.5
// RUN: clang -shared vendor.o ./libown.so.5 -Wl,-rpath,%t -o vendor.so
// RUN: clang host.c -o host && both .so -fPIC -shared relax.c
// RUN: shared './host ./vendor.so add rest ./@.so relax' && shared './host ./@.so relax ./vendor.so add'
#include <stdio.h>

#ifndef PART
#define PART add
#endif

double relax(long n), PART(long n);

int main(void) {
  for (int round = 0; round < 10; round++) {
    printf("%a ", PART(1000));
    printf("%a\n", relax(1000000));
  }
}
