// Whatever is missing or fails, the CPU takes over, nothing is lost, and the statistics say why.
// REQUIRES: cuda-toolkit
// RUN: clang -O2 -I%support %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 %force -mllvm -loopdep-gpu %s -o %t
// DEFINE: %{run} = LOOPDEP_STATS=1 %t 2> %t.stats | diff - %t.expected && FileCheck %s --input-file=%t.stats

// RUN: env %driver %{run} -check-prefix=FORK
// FORK: in relax (gpu): 24 calls{{.*}}; 20 on gpu; 0 parallel; 4 on cpu (the driver does not survive fork)
// FORK: in relax (gpu): 24 calls{{.*}}; 24 on gpu

// RUN: rm -rf %t.empty && mkdir %t.empty && touch %t.empty/libcuda.so.1
// RUN: env LD_LIBRARY_PATH=%t.empty %{run} -DWHY='no CUDA driver'
// RUN: env %driver FAKE_CUDA_FAIL=cuInit:1 %{run} -DWHY='no CUDA device'
// RUN: env %driver FAKE_CUDA_FAIL=cuModuleLoadData:1 %{run} -DWHY='its PTX does not load'
// RUN: env %driver FAKE_CUDA_MEMORY=200000 %{run} -DWHY='too little device memory'
// RUN: env %driver FAKE_CUDA_FAIL=cuLaunchKernel:7 %{run} -DWHY='a launch failed'
// RUN: env %driver FAKE_CUDA_FAIL=cuCtxSynchronize:12 %{run} -DWHY='a launch failed'
// RUN: env %driver FAKE_CUDA_FAIL=cuMemcpyHtoD_v2:2 %{run} -DWHY='the device failed'
// This one is of the results of 20 launches.
// RUN: env %driver FAKE_CUDA_FAIL=cuMemcpyDtoH_v2:22 %{run} -DWHY='the device failed'
// CHECK: in relax (gpu): {{.*}} on cpu ([[WHY]])
#include "corpus.h"
#include <sys/wait.h>
#include <unistd.h>

enum { N = 20000 };

KERNEL void relax(const double *from, double *to, int n) {
  for (int i = 0; i < n; i++)
    to[i] = (from[i] + to[i]) / 3;
}

KERNEL void run(double *a, double *b, long steps) {
  for (long t = 0; t < steps; t++) {
    relax(a, b, N);
    relax(b, a, N);
  }
  digest("a", a, N * sizeof *a);
  digest("b", b, N * sizeof *b);
  fflush(stdout);
}

int main(void) {
  double *a = random_doubles(N), *b = random_doubles(N);
  run(a, b, opaque(10));
  if (fork())
    wait(NULL);
  run(a, b, opaque(2));
}
