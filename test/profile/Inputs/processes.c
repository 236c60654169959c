/* Runs the loop in several places. usage: processes HOW [LIBRARY] */
#include "../../unit/check.h"
#include "events.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, CHILDREN = 3 };

kernel apply_in_unit, apply_in_library;

static void *run_once(void *unused) {
  run_events(apply, 100, 5);
  return unused;
}

static void on_threads(void) {
  pthread_t threads[THREADS];
  for (int k = 0; k < THREADS; k++)
    CHECK(!pthread_create(&threads[k], NULL, run_once, NULL));
  for (int k = 0; k < THREADS; k++)
    CHECK(!pthread_join(threads[k], NULL));
}

/* What the parent has counted before must not count again in each child. The first child ends
 * without running destructors. */
static void in_forks(void) {
  run_once(NULL);
  for (int k = 0; k < CHILDREN; k++)
    if (!fork()) {
      run_once(NULL);
      k ? exit(0) : _exit(0);
    }
  for (int k = 0, status; k < CHILDREN; k++)
    CHECK(wait(&status) > 0 && !status);
  run_once(NULL);
}

static void in_modules(const char *path) {
  run_once(NULL);
  run_events(apply_in_unit, 50, 5);
  run_events(apply_in_library, 25, 5);
  for (int k = 0; k < 2; k++) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    run_events((kernel *)dlsym(library, "apply_in_plugin"), 10, 5);
    CHECK(!dlclose(library) && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
  }
}

static void run_at_exit(void) { run_once(NULL); }

int main(int argc, char **argv) {
  CHECK(argc > 1);
  if (!strcmp(argv[1], "threads"))
    on_threads();
  else if (!strcmp(argv[1], "forks"))
    in_forks();
  else if (!strcmp(argv[1], "modules"))
    in_modules(argv[2]);
  else if (!strcmp(argv[1], "late"))
    CHECK(!chdir("..") && !atexit(run_at_exit));
  else {
    run_once(NULL);
    raise(SIGKILL);
  }
}
