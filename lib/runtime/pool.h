/* The process's one pool of threads, which the program and all its libraries share.
 *
 * Its workers belong to a private copy of libomp. One more thread, the monitor, stops the pool once
 * it is idle, so that it never keeps a process alive. Whoever holds the pool has blocked signals,
 * and may use all fields that are not atomic. */
#ifndef LD_RUNTIME_POOL_H
#define LD_RUNTIME_POOL_H

#include "runtime/objects.h"
#include "runtime/runtime.h"
#include "runtime/stack.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>

/* Only copies of the runtime with the same version share a pool. Change it with any type in this
 * file, and with ld_runtime_state. */
#define LD_POOL_VERSION 4
#define LD_TEXT_OF(number) LD_QUOTED(number)
#define LD_QUOTED(number) #number

enum { LD_LIBOMP_LOCAL_BYTES = 64 };

typedef void ld_microtask(int32_t *global_thread, int32_t *team_thread, void *own);

/* libomp's interface for compilers; kmp.h declares it. */
typedef struct {
  int32_t reserved_1, flags, reserved_2, reserved_3;
  const char *source;
} kmp_ident;

typedef struct {
  struct link_map *map; /* NULL until it is loaded. */
  int attempts;
  char path[PATH_MAX];
  char *variables, *initial; /* Its writable data, and a copy from before it ran. */
  uint64_t bytes;
  const char *local_image; /* How its thread-local data start. */
  uint64_t local_bytes;
  void (*push_num_threads)(const kmp_ident *, int32_t global_thread, int32_t threads);
  void (*fork_call)(const kmp_ident *, int32_t count, ld_microtask *task, ...);
  void (*barrier)(const kmp_ident *, int32_t global_thread);
  int32_t (*bound_num_threads)(const kmp_ident *), (*bound_thread_num)(const kmp_ident *);
  /* From its interface for GCC: a fork that returns to the caller, and the join. */
  void (*parallel_start)(void (*task)(void *), void *argument, unsigned threads);
  void (*parallel_end)(void);
  void (*set_blocktime)(int microseconds);
  int (*pause_resource)(int level);
} ld_libomp;

typedef struct {
  pthread_t handle;
  _Atomic int id;    /* The kernel's, once it runs. */
  _Atomic int state; /* 1 once it is told to go on. */
  bool is_joinable;
  void *(*routine)(void *); /* What libomp has given it to run, if anything. */
  void *argument, *specific;
  _Alignas(16) char thread_local_data[LD_LIBOMP_LOCAL_BYTES];
} ld_thread;

typedef enum { LD_FREE, LD_HELD_FOR_LOOP, LD_HELD_TO_STOP } ld_hold;

typedef struct {
  const struct ld_steps *loop; /* The one that has opened it; NULL if none is open. */
  uint64_t ticks;              /* As they were then. */
  int size;                    /* Of libomp's team; 0 until its first parallel loop. */
} ld_open_region;

typedef struct ld_pool {
  ld_libomp libomp;
  char *memory; /* A stack for each member, and then libomp's heap. */
  uint64_t bytes;

  /* The kernel clears the rest in a child process, however that was made. */
  _Alignas(1 << 16) _Atomic int hold;
  _Atomic uint64_t holds;      /* It is odd while a loop holds the pool. */
  _Atomic ld_signals accepted; /* By that loop's thread, once it has let go. */
  const void *_Atomic user;    /* The copy of the runtime that holds it. */

  const void *_Atomic keeper; /* The thread that holds it between two loops of a region. */
  ld_open_region region;

  int cancellation;
  uint64_t ticks_seen;
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t ticks; /* The monitor's. */
  void (*_Atomic on_tick)(void); /* The monitor calls it, while it has set the next. */
  _Atomic bool is_ticking;
  _Atomic int size;            /* With the caller; 0 while it is stopped. */
  const void *_Atomic starter; /* The copy of the runtime whose code it runs. */
  uint64_t stack_bytes, stack_room;
  _Atomic uint64_t heap_used;
  int adopted;
  bool is_at_limit;                                   /* It may not grow. */
  cpu_set_t processors;                               /* The workers' affinity. */
  ld_thread loader, monitor, members[LD_MAX_THREADS]; /* Member 0 is whoever holds the pool. */
} ld_pool;

/* pool.c. Unless noted, the caller holds the pool, and is on a large stack. */

/* Finds the pool or makes it, without holding it. */
void ld_attach_pool(void *unused);
/* Unless this copy has one already: its pool never changes. */
void ld_adopt_pool(ld_pool *pool);
/* These two need no large stack. Signals are blocked from before the first to after the second. */
bool ld_take_pool(ld_hold purpose);
void ld_release_pool(void);

/* Starts it anew with up to that many members, and that much room on each one's stack. `frame` is
 * on the stack that the loop was called on. LD_WAS_PARALLEL, or why not. */
ld_outcome ld_start_pool(int size, uint64_t room, const void *frame);
/* The caller need not hold it. `frame` is as above. */
void ld_stop_pool(void *frame);
void ld_set_affinity(const cpu_set_t *processors);
bool ld_start_thread(ld_thread *thread, void *(*routine)(void *), char *stack, uint64_t bytes);
void ld_end_thread(ld_thread *thread);
int ld_count_own_threads(void);

/* team.c: these block signals and take the pool for a loop, and undo both. */
bool ld_hold_pool(void);
void ld_let_pool_go(void);

/* region.c */
bool ld_keeps_pool(void); /* Anybody may ask. */
/* On member 0's stack: has up to that many threads await steps, and returns their number. */
int ld_fork_region(int threads);
void ld_join_region(void);

/* libomp.c. The last two are called on member 0's stack. */
extern const kmp_ident ld_location;
ld_outcome ld_load_libomp(const ld_loaded *loaded);
uint64_t ld_heap_for(int size);
void ld_start_libomp(void *unused);
void ld_stop_libomp(void *unused);

/* limits.c. All but the first open files. */
/* What the environment allows; 0 if it does not say. */
int ld_threads_asked_for(void);
/* Of the `processors` that a process may use, the worth in time that its cgroups grant it, less the
 * shares of an MPI job's other ranks. */
int ld_processors_granted(int processors);
/* How many threads the process can spare, if each takes that much address space. */
int ld_spare_threads(uint64_t bytes_each);
/* Was the program started under a seccomp filter that may end it for making a thread? */
bool ld_has_unknown_filter(void);

/* census.c: the program's own threads, the caller left out. It opens files. */
typedef struct {
  int alive, running;   /* Those that only poll are not counted as running. */
  cpu_set_t processors; /* Those that any of them may use. */
} ld_census;

/* False without /proc. */
bool ld_take_census(ld_census *census, int caller);
/* 'R', 'S' and so on; 0 if the thread is gone. */
char ld_state_of(int thread);

/* Outside their own parallel regions, the workers of the program's libraries only spin. */
typedef struct {
  int workers; /* Of the running threads. */
  bool binds_threads;
} ld_libraries;

ld_libraries ld_ask_libraries(const ld_census *census, const void *frame);

#endif
