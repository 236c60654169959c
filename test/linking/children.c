// A child process starts a pool of its own, however it was made.
// REQUIRES: multicore
// RUN: both '' -D_GNU_SOURCE %s relax.c && same ./@
// RUN: says '1 parallel' ./@ && grep -c '; 2 parallel' statistics | grep -x 2
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

double relax(long n);

int main(void) {
  /* The compiler cannot see which is called. */
  pid_t (*ways[])(void) = {dlsym(RTLD_DEFAULT, "fork"), dlsym(RTLD_DEFAULT, "_Fork")};
  printf("%a\n", relax(3000000));
  for (int k = 0; k < 2; k++) {
    fflush(stdout);
    if (!ways[k]()) {
      printf("%a\n", relax(3000000));
      exit(0);
    }
    wait(NULL);
  }
}
