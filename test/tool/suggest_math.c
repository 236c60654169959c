// A loop that calls libm gets a directive, unless the file reads errno.
// RUN: source %S/Inputs/folders.sh && enter %t && cp %s a.c
// RUN: loopdep suggest a.c -- -DREADS_ERRNO 2> why | count 0
// RUN: FileCheck %s --check-prefix=WHY < why
// RUN: loopdep suggest a.c | patch -p0 && grep -v '^ *//' a.c | FileCheck %s
// RUN: gcc -O1 %s -o plain -lm && gcc -O1 -fopenmp a.c -o patched -lm
// RUN: diff <(./plain) <(OMP_NUM_THREADS=3 ./patched)
#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { N = 400000 };
static double wave[N];

int main(void) {
  // CHECK: pragma omp parallel for
  // WHY: a.c:[[@LINE+1]]: no directive: it may set errno
  for (int i = 0; i < N; i++)
    wave[i] = sqrt(i) * sin(i) + log(i + 1.0);
#ifdef READS_ERRNO
  printf("%d\n", errno);
#endif
  printf("%a %a\n", wave[7], wave[N - 1]);
}
