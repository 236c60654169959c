#include "runtime/pool.h"

#include "runtime/files.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

#define POOL_NAME "loopdep-pool-" LD_TEXT_OF(LD_POOL_VERSION)

enum {
  LARGEST_PAGE = 1 << 16,
  STACK_MARGIN = 4 * LARGEST_PAGE, /* With a guard page. */
  /* Each new thread would get it cleared. */
  MOST_THREAD_LOCAL_BYTES = 2 << 20,

  TICK = 10000000,
  IDLE_TICKS = 25,
  /* Stopping takes a fraction of a millisecond. */
  STOP_PAUSE = 50000,
  MOST_STOP_PAUSES = 100,
};

static _Atomic bool is_unloading, is_exiting, awaits_exit;

/* Holding it */

static bool try_to_take(ld_pool *pool, ld_hold purpose) {
  int unheld = LD_FREE;
  if (!atomic_compare_exchange_strong(&pool->hold, &unheld, (int)purpose))
    return false;
  atomic_store_explicit(&pool->user, &ld_this_runtime, memory_order_relaxed);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &pool->cancellation);
  return true;
}

bool ld_take_pool(ld_hold purpose) {
  ld_pool *pool = ld_this_runtime.pool;
  for (int pauses = 0; !try_to_take(pool, purpose); pauses++) {
    if (pool->hold == LD_HELD_FOR_LOOP ||
        (purpose == LD_HELD_FOR_LOOP && pauses == MOST_STOP_PAUSES))
      return false;
    ld_sleep_on(&pool->hold, LD_HELD_TO_STOP, STOP_PAUSE);
  }
  return true;
}

void ld_release_pool(void) {
  ld_pool *pool = ld_this_runtime.pool;
  int cancellation = pool->cancellation;
  atomic_store_explicit(&pool->user, NULL, memory_order_relaxed);
  atomic_store_explicit(&pool->hold, LD_FREE, memory_order_release);
  pthread_setcancelstate(cancellation, NULL);
}

/* Threads */

bool ld_start_thread(ld_thread *thread, void *(*routine)(void *), char *stack, uint64_t bytes) {
  pthread_attr_t attributes;
  *thread = (ld_thread){0};
  pthread_attr_init(&attributes);
  thread->is_joinable = !(stack ? pthread_attr_setstack(&attributes, stack, bytes)
                                : pthread_attr_setstacksize(&attributes, bytes)) &&
                        !pthread_create(&thread->handle, &attributes, routine, thread);
  pthread_attr_destroy(&attributes);
  return thread->is_joinable;
}

static void introduce(ld_thread *thread) {
  thread->id = (int)ld_syscall(SYS_gettid);
  ld_syscall(SYS_prctl, PR_SET_NAME, "loopdep");
}

void ld_end_thread(ld_thread *thread) {
  if (!thread->is_joinable)
    return;
  ld_store_and_wake(&thread->state, 1);
  thread->is_joinable = false;
  /* The monitor runs the exit handlers if it is the last thread, and cannot join itself. */
  if (!pthread_join(thread->handle, NULL))
    ld_await_removal(thread->id);
}

static bool exists(const ld_thread *thread) {
  return thread->is_joinable &&
         (!thread->id || !ld_syscall(SYS_tgkill, ld_syscall(SYS_getpid), thread->id, 0));
}

int ld_count_own_threads(void) {
  const ld_pool *pool = ld_this_runtime.pool;
  return !pool ? 0 : pool->size ? pool->size : exists(&pool->monitor) + exists(&pool->loader);
}

bool ld_is_only_thread(void) {
  return __libc_single_threaded || ld_count_threads() == ld_count_own_threads() + 1;
}

static void *work(void *argument) {
  ld_thread *member = argument;
  introduce(member);
  while (!member->state)
    ld_sleep_on(&member->state, 0, 0);
  return member->routine ? member->routine(member->argument) : NULL;
}

void ld_set_affinity(const cpu_set_t *processors) {
  ld_pool *pool = ld_this_runtime.pool;
  pool->processors = *processors;
  for (int k = 1; k < pool->size; k++)
    ld_syscall(SYS_sched_setaffinity, pool->members[k].id, sizeof *processors, processors);
}

/* Stopping it */

static void unmap_memory(ld_pool *pool) {
  char *memory = pool->memory;
  pool->memory = NULL; /* First, for a child that is forked meanwhile. */
  if (memory)
    ld_syscall(SYS_munmap, memory, pool->bytes);
}

static void stop_members(ld_pool *pool) {
  if (pool->adopted)
    ld_call_on_stack(NULL, ld_stop_libomp, pool->memory + pool->stack_bytes);
  for (int k = 1; k < pool->size; k++)
    ld_end_thread(&pool->members[k]);
  pool->size = pool->adopted = 0;
  unmap_memory(pool);
}

static void stop_pool(ld_pool *pool) {
  stop_members(pool);
  ld_end_thread(&pool->monitor);
  pool->starter = NULL;
}

/* Joining a thread frees memory, which a signal handler must not. */
void ld_stop_pool(void *frame) {
  if (!ld_take_pool(LD_HELD_TO_STOP))
    return;
  if (ld_this_runtime.pool->starter && !ld_is_in_handler(frame))
    stop_pool(ld_this_runtime.pool);
  ld_release_pool();
}

/* ThreadSanitizer reports a thread that has ended and was not joined. */
__attribute__((weak)) void __tsan_init(void);

/* At exit this comes before the next function, and at dlclose after it. */
static void note_exit(void) { is_exiting = true; }

/* The pool must not go on running the code of a library that is unloaded. At exit it is left as it
 * is, since that may be called from a signal's handler. */
__attribute__((destructor)) static void unload(void) {
  if (ld_this_runtime.is_sealed || ((is_exiting || ld_is_in_program()) && !__tsan_init))
    return;
  is_unloading = true;
  ld_pool *pool = ld_this_runtime.pool;
  /* While a loop of its own runs, a library can only be here because the process ends. */
  while (pool && pool->starter == &ld_this_runtime && pool->user != &ld_this_runtime) {
    ld_signals blocked = ld_block_signals();
    if (ld_take_pool(LD_HELD_TO_STOP)) {
      stop_pool(pool);
      ld_release_pool();
    }
    ld_change_mask(SIG_SETMASK, blocked);
    ld_sleep_on(&pool->hold, LD_HELD_FOR_LOOP, STOP_PAUSE);
  }
}

/* The monitor */

/* A signal without a handler need not wait for the loop's thread, as it runs no code. */
static void take_unhandled_signals(ld_pool *pool) {
  uint64_t holds = pool->holds;
  ld_signals pending = ld_pending_signals() & pool->accepted;
  if (holds % 2 == 0 || holds != pool->holds)
    return;
  for (int signal = 1; signal < _NSIG; signal++)
    if (pending & LD_SIGNAL(signal) && ld_disposition_of(signal).handler == (uintptr_t)SIG_DFL)
      ld_change_mask(SIG_SETMASK, ld_change_mask(SIG_UNBLOCK, LD_SIGNAL(signal)));
}

static void note_whether_last(void *is_last) {
  ld_census census;
  *(bool *)is_last = ld_take_census(&census, 0) && !census.alive;
}

static void *monitor(void *argument) {
  ld_thread *self = argument;
  ld_pool *pool = ld_this_runtime.pool;
  introduce(self);
  for (uint64_t holds = 0, idle = 0; !self->state; ld_sleep_on(&self->state, 0, TICK)) {
    pool->ticks++;
    idle = holds == pool->holds ? idle + 1 : 0;
    holds = pool->holds;
    if (holds % 2) {
      take_unhandled_signals(pool);
      pool->is_ticking = true;
      void (*on_tick)(void) = pool->on_tick;
      if (on_tick)
        on_tick();
      pool->is_ticking = false;
    } else if (idle >= IDLE_TICKS && try_to_take(pool, LD_HELD_TO_STOP)) {
      bool is_last = false;
      stop_members(pool);
      ld_open_privately(note_whether_last, &is_last, 0);
      ld_signals accepted = pool->accepted;
      ld_release_pool();
      /* After pthread_exit in main, glibc runs the exit handlers on the last thread to end. */
      if (is_last)
        ld_change_mask(SIG_UNBLOCK, accepted);
      break;
    }
  }
  return NULL;
}

/* Starting it */

static bool start_members(ld_pool *pool, int size) {
  unmap_memory(pool); /* That of the parent process. */
  pool->bytes = (uint64_t)size * pool->stack_bytes + ld_heap_for(size);
  if (!(pool->memory = ld_map(pool->bytes, MAP_NORESERVE | MAP_STACK)))
    return false;
  for (int k = 0; k < size; k++) {
    char *stack = pool->memory + (uint64_t)k * pool->stack_bytes;
    if (ld_syscall(SYS_mprotect, stack, LARGEST_PAGE, PROT_NONE) ||
        (k && !ld_start_thread(&pool->members[k], work, stack + LARGEST_PAGE,
                               pool->stack_bytes - LARGEST_PAGE)))
      return false;
    pool->size = k + 1;
  }
  return true;
}

typedef struct {
  uint64_t bytes_each;
  int threads;
} allowance;

static void ask_limits(void *argument) {
  allowance *a = argument;
  a->threads = ld_spare_threads(a->bytes_each) - 1; /* One is the monitor. */
}

/* glibc gives each thread that it knows of a list of robust mutexes. A child of `clone` has none,
 * and ends by ending its one thread. */
static bool is_bare_clone(void) {
  void *list = NULL;
  return !ld_syscall(SYS_get_robust_list, 0, &list, &(size_t){0}) && !list;
}

ld_outcome ld_start_pool(int size, uint64_t room, const void *frame) {
  ld_pool *pool = ld_this_runtime.pool;
  if (is_unloading || is_bare_clone())
    return LD_COULD_NOT_START;
  if (ld_is_in_handler(frame))
    return LD_WAS_IN_HANDLER;
  static ld_loaded loaded;
  if (!loaded.is_known && !ld_survey_objects(&loaded))
    return LD_COULD_NOT_START;
  if (!loaded.dlmopen)
    return LD_HAD_NO_LIBOMP;
  /* Threads of a second C library would be unknown to the first. */
  if (!loaded.has_program || !loaded.has_self)
    return LD_COULD_NOT_START;
  if (loaded.has_own_allocator)
    return LD_HAD_OWN_MALLOC;
  if (loaded.thread_local_bytes > MOST_THREAD_LOCAL_BYTES)
    return LD_HAD_LARGE_TLS;
  room = round_up(room + 1, 2 * (uint64_t)LD_LEAST_STACK);
  uint64_t stack_bytes = round_up(room + loaded.thread_local_bytes + STACK_MARGIN, LARGEST_PAGE);
  allowance allowed = {stack_bytes, 0};
  if (!ld_open_privately(ask_limits, &allowed, ld_count_own_threads()) || allowed.threads < 2)
    return LD_WAS_LIMITED;
  stop_pool(pool);
  ld_outcome outcome = ld_load_libomp(&loaded);
  if (outcome != LD_WAS_PARALLEL)
    return outcome;
  pool->is_at_limit = allowed.threads <= size;
  size = pool->is_at_limit ? allowed.threads : size;
  pool->stack_room = room;
  pool->stack_bytes = stack_bytes;
  pool->starter = &ld_this_runtime;
  awaits_exit = awaits_exit || !atexit(note_exit);
  /* A limit that leaves only some threads leaves none for the program. */
  if (!start_members(pool, size) ||
      !ld_start_thread(&pool->monitor, monitor, NULL, LD_LEAST_STACK + loaded.thread_local_bytes)) {
    stop_pool(pool);
    return LD_WAS_LIMITED;
  }
  ld_syscall(SYS_sched_getaffinity, 0, sizeof pool->processors, &pool->processors);
  ld_call_on_stack(NULL, ld_start_libomp, pool->memory + stack_bytes);
  return LD_WAS_PARALLEL;
}

/* Finding it. A named page comes before it, so that it outlasts every library that has used it. */

static bool find_name(char *line, void *found) {
  if (!strstr(line, "/memfd:" POOL_NAME " "))
    return true;
  *(uintptr_t *)found = ld_next_number((const char **)&line, 16) + LARGEST_PAGE;
  return false;
}

static ld_pool *make_pool(void) {
  char *start = ld_map(sizeof(ld_pool) + 2 * (uint64_t)LARGEST_PAGE, 0);
  if (!start)
    return NULL;
  ld_pool *pool = (ld_pool *)round_up((uintptr_t)start + LARGEST_PAGE, LARGEST_PAGE);
  if (ld_syscall(SYS_madvise, &pool->hold, sizeof *pool - offsetof(ld_pool, hold),
                 MADV_WIPEONFORK)) {
    ld_syscall(SYS_munmap, start, sizeof(ld_pool) + 2 * (uint64_t)LARGEST_PAGE);
    return NULL;
  }
  long file = ld_syscall(SYS_memfd_create, POOL_NAME, MFD_CLOEXEC);
  if (file >= 0) {
    ld_syscall(SYS_mmap, (char *)pool - LARGEST_PAGE, LARGEST_PAGE, PROT_NONE,
               MAP_PRIVATE | MAP_FIXED, file);
    ld_syscall(SYS_close, file);
  }
  return pool;
}

void ld_adopt_pool(ld_pool *pool) {
  atomic_compare_exchange_strong(&ld_this_runtime.pool, &(ld_pool *){NULL}, pool);
}

static void find_or_make_pool(void *unused) {
  (void)unused;
  ld_pool *pool = NULL;
  ld_read_lines("/proc/thread-self/maps", "", "", find_name, (void *)&pool);
  ld_adopt_pool(pool);
  ld_ask_other_runtimes();
  if (ld_this_runtime.pool || ld_this_runtime.is_sealed)
    return;
  if (ld_has_unknown_filter())
    ld_this_runtime.is_sealed = true;
  else
    ld_adopt_pool(make_pool());
}

/* Two threads at once would make two pools. */
void ld_attach_pool(void *unused) {
  static _Atomic bool is_busy;
  if (atomic_exchange(&is_busy, true))
    return;
  ld_open_privately(find_or_make_pool, unused, 0);
  is_busy = false;
}
