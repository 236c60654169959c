// Does what its arguments say, in turn. It is built without the plugin.
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void save(void) {
  sigset_t blocked;
  usleep(100000);
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  printf("saved; blocked %d\n", sigismember(&blocked, SIGINT));
}

static void report(void) { puts("reported"); }

int main(int argc, char **argv) {
  void *library = NULL;
  struct stat tasks;
  for (int k = 1; k < argc; k++)
    if (strchr(argv[k], '/')) {
      library = dlopen(argv[k], RTLD_NOW);
      assert(library);
    } else if (!strcmp(argv[k], "close")) {
      assert(library);
      dlclose(library);
    } else if (!strcmp(argv[k], "rest")) {
      usleep(400000);
    } else if (!strcmp(argv[k], "count")) {
      printf("threads %d\n", stat("/proc/self/task", &tasks) ? 0 : (int)tasks.st_nlink - 2);
    } else if (!strcmp(argv[k], "pthread_exit")) {
      atexit(report);
      atexit(save);
      pthread_exit(NULL);
    } else {
      printf("%a\n", ((double (*)(long))dlsym(library, argv[k]))(3000000));
    }
}
