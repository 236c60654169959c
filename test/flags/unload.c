// A library with every strategy is loaded, run and unloaded many times, from several threads. No
// threads pile up, nothing calls into it afterwards, and the process ends.
// RUN: clang -O2 -I%support %S/Inputs/main.c %{kernels} -o %t.plain
// RUN: for round in $(seq 10); do %t.plain; done > %t.expected
// RUN: %clang %force %{remarks} -O2 -fPIC -c %{kernels} -o %t.o 2> %t.remarks && %{fired}
// RUN: clang -fPIC -shared -I%support -Dmain=run %S/Inputs/main.c %t.o -o %t.so
// RUN: clang %s -o %t -ldl -pthread
// RUN: env OMP_NUM_THREADS=3 timeout -s KILL 60 %t %t.so > %t.actual
// RUN: diff %t.expected %t.actual
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include <sys/wait.h>
#include <unistd.h>

static int count_threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  assert(tasks);
  for (struct dirent *entry; (entry = readdir(tasks));)
    count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static void *use(void *path) {
  void *library = dlopen(path, RTLD_NOW);
  assert(library);
  ((int (*)(void))dlsym(library, "run"))();
  int threads = count_threads(), failed = dlclose(library);
  assert(threads >= 3 && threads < 10 && !failed);
  return NULL;
}

int main(int argc, char **argv) {
  assert(argc == 2);
  for (int round = 0; round < 5; round++) {
    pthread_t thread;
    use(argv[1]);
    pthread_create(&thread, NULL, use, argv[1]);
    pthread_join(thread, NULL);
  }
  // This would run any fork handler that the library left behind.
  int status = -1;
  if (!fork())
    _exit(0);
  wait(&status);
  assert(status == 0);
}
