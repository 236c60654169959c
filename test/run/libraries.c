// Two translation units share one runtime, and a library that holds it can be unloaded.
// RUN: %clang -O2 %force -fPIC -DNAME=first -c %s -o %t.1.o
// RUN: %clang -O2 %force -fPIC -DNAME=second -c %s -o %t.2.o
// RUN: clang -shared %t.1.o %t.2.o -o %t.so
// RUN: llvm-nm %t.so | grep 'ld_runtime_run$' | count 1
// RUN: clang -O2 %s -o %t -ldl -pthread
// RUN: env OMP_NUM_THREADS=3 %t %t.so | FileCheck %s
// CHECK: 1998 3996 5994
#ifdef NAME

void NAME(long *a, long n) {
  for (long i = 0; i < n; i++)
    a[i] += i;
}

#else

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static long values[1000];

static void *use(void *path) {
  void *library = dlopen(path, RTLD_NOW);
  ((void (*)(long *, long))dlsym(library, "first"))(values, 1000);
  ((void (*)(long *, long))dlsym(library, "second"))(values, 1000);
  dlclose(library);
  printf("%ld ", values[999]);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t thread;
  use(argv[argc - 1]);
  pthread_create(&thread, NULL, use, argv[argc - 1]);
  pthread_join(thread, NULL);
  use(argv[argc - 1]);
}

#endif
