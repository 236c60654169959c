/* A process whose main thread has called pthread_exit ends with its last thread, and idle workers
 * would keep it alive. So once all threads that forked have ended, one more thread watches for the
 * moment when only workers are left, and then calls exit as libc would have. Stopping libomp
 * instead would break a thread that is using OpenMP itself. */
#include "runtime/runtime.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum { POLL_NANOSECONDS = 50000000, SECOND = 1000000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t key;
static pthread_t reaper;
static sem_t stop;
static int watched_threads;
static bool has_key, has_reaper, closed;

static bool has_watched_threads(void) {
  pthread_mutex_lock(&lock);
  bool any = watched_threads > 0;
  pthread_mutex_unlock(&lock);
  return any;
}

static void *reap(void *unused) {
  prctl(PR_SET_NAME, LD_THREAD_NAME);
  /* A thread that ends while it is being counted can hide another, so one count is not trusted. */
  for (int empty_counts = 0; empty_counts < 2;) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += empty_counts ? POLL_NANOSECONDS / 16 : POLL_NANOSECONDS;
    until.tv_sec += until.tv_nsec / SECOND;
    until.tv_nsec %= SECOND;
    if (!sem_timedwait(&stop, &until))
      return unused;
    int alive, running;
    bool is_empty = !has_watched_threads() && ld_count_threads(&alive, &running) && !alive;
    empty_counts = is_empty ? empty_counts + 1 : 0;
  }
  exit(0);
}

static void thread_ends(void *unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  if (--watched_threads == 0 && !has_reaper && !closed) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    has_reaper = !sem_init(&stop, 0, 0) && !pthread_create(&reaper, NULL, reap, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
  }
  pthread_mutex_unlock(&lock);
}

/* At exit, and when a shared library that holds this code is unloaded. */
static void close_down(void) {
  pthread_mutex_lock(&lock);
  closed = true;
  pthread_key_delete(key);
  bool must_join = has_reaper && !pthread_equal(reaper, pthread_self());
  pthread_mutex_unlock(&lock);
  if (must_join) {
    sem_post(&stop);
    pthread_join(reaper, NULL);
  }
}

bool ld_watch_thread(void) {
  pthread_mutex_lock(&lock);
  if (!has_key && !pthread_key_create(&key, thread_ends)) {
    has_key = !atexit(close_down);
    if (!has_key)
      pthread_key_delete(key);
  }
  bool is_watched = closed || (has_key && !pthread_setspecific(key, &key));
  watched_threads += is_watched;
  pthread_mutex_unlock(&lock);
  return is_watched;
}

void ld_reaper_after_fork(void) {
  pthread_mutex_init(&lock, NULL);
  watched_threads = 0;
  has_reaper = false;
  if (has_key && !closed)
    pthread_setspecific(key, NULL);
}
