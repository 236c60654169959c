/* Loops whose chunks need more than a thread each: turns, private memory, checks that can fail.
 *
 * Such a loop runs as a series of batches, each one fork of the team, and of stretches that the
 * caller runs alone. Between them, memory is as the sequential loop would have left it. */
#ifndef LD_RUNTIME_BATCHES_H
#define LD_RUNTIME_BATCHES_H

#include "runtime/heap.h"
#include "runtime/queues.h"
#include "runtime/ranges.h"

enum { LD_MAX_WORKERS = 256, LD_MAX_CHUNKS = 1024 };

typedef struct ld_batches ld_batches;

/* What distinguishes one way of running a loop. */
typedef struct {
  /* Runs up to `count` iterations from `done` on, and advances `done`. */
  void (*batch)(ld_batches *batches, uint64_t count);
  uint64_t shared_bytes, bytes_each; /* Memory for all threads, and for each. */
  uint64_t divided_bytes;            /* And so much more that they divide among them. */
  int64_t setup;                     /* Nanoseconds that each batch costs, for each thread. */
  uint64_t last_alone;               /* So many iterations at the end are left to the plain loop. */
  bool may_stop;
  /* Some of its faults are the program's and some not, so the program must have no handler. */
  bool mixes_faults;
  /* If not NULL, it stands in for the plain loop, and what is left over is the caller's. */
  void (*alone)(ld_batches *batches, uint64_t count);
  void (*settle)(ld_batches *batches); /* If not NULL, it follows a batch, without the team. */
  void *state;
} ld_method;

struct ld_batches {
  const ld_call *call;
  const ld_method *method;
  uint64_t done, end;
  bool stopped;
  uint64_t error_at;    /* The iteration that errno is from. */
  uintptr_t error_cell; /* Where the calling thread has errno. */
  ld_region memory;
  int provided;                   /* The number of threads that `memory` is for. */
  uint64_t own_bytes, bytes_each; /* What the method gets of each thread's, and all of it. */

  /* Of the current batch. */
  int threads;
  uint64_t chunk;         /* Iterations in a chunk. */
  int64_t iteration_time; /* As far as it has been measured, or 0. */
  int64_t busy;           /* Nanoseconds that the threads have worked, in all. */
  bool failed;            /* The iterations at `done` cannot be run this way. */
};

/* What one chunk has done. */
typedef struct {
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t passed;
  uint64_t flags; /* Floating-point exceptions. */
  uint64_t error_at, stop;
  char *log, *log_end; /* What it has recorded in its worker's memory. */
  int error;
  bool has_partial, stopped;
} ld_chunk_state;

struct ld_worker {
  ld_worker_head head;
  struct ld_ordered *schedule; /* NULL in a stretch that runs alone. */
  ld_batches *batches;
  char *memory; /* Its `own_bytes`. */
  void *readable;
  uint64_t chunk;
  ld_chunk_state *state;
  char *partial;
  int64_t waited;
  bool failed;
  uint64_t front, behind; /* How far a block's first row may go, and the current one less. */
  uint64_t fuel;          /* So many more times, ld_runtime_needed may say yes. */
  char *log, *log_end;    /* The room that is left for records. */
  char *iteration;        /* Where the current iteration's records start. */
  uint64_t stored_lines;  /* A filter for the bytes that it has stored to. */
  uint64_t complete;      /* The chunks before this one are known to have ended. */
  uintptr_t unsettled[2], own[2]; /* The bytes that chunks from that one on write, and this one. */
  uintptr_t near, near_bytes;     /* The first of those, with a margin. */
  char *copies[LD_MAX_COPIES];
  const ld_copy *described;                       /* What those are copies of. */
  uint64_t cleared[LD_MAX_COPIES];                /* The bytes of each that are in use. */
  uint8_t *shadows[LD_MAX_COPIES];                /* See scratch.c. */
  uint64_t places[LD_MAX_COPIES][LD_SHORT_SIZES]; /* In `cleared`, for 2^k bytes. */
  uint64_t originals[LD_MAX_COPIES], copy_bytes[LD_MAX_COPIES]; /* From `described`. */
  bool has_sums[LD_MAX_COPIES];
  struct ld_exposures *exposures;
  bool lacks_room; /* That is why it has failed. */
  void *runner;
  const void *task_batch; /* Of a pipeline. */
  ld_heap *heap;
  uintptr_t heap_start, heap_end, stack_base;
  uintptr_t texts_before[LD_MAX_SPANS], texts_known; /* See ownership.c. */
  ld_byte_range loan;                                /* The records that the chunk has used last. */
  ld_byte_range variable;   /* One that it has to itself for an ordered section. */
  uint32_t borrowed;        /* Bit k: it has kept its records of span k for an undo. */
  const void *plain_stream; /* The last that was found to be. */
};

/* batches.c: returns the number of iterations that ran. */
uint64_t ld_run_in_batches(const ld_call *call, const ld_method *method);

/* ordered.c: one fork, in which threads take numbered chunks in order. A thread only ever waits
 * for an earlier chunk, which some thread has taken, so there is no deadlock. */
typedef struct ld_ordered {
  ld_batches *batches;
  uint64_t chunks; /* At most ld_most_chunks. */
  /* Each may be NULL. `run` defaults to the chunk's consecutive iterations. */
  void (*begin)(ld_worker *worker);
  void (*run)(ld_worker *worker);
  void (*finish)(ld_worker *worker);
  uint64_t first, end; /* The batch's iterations. */
  void *argument;
  bool leaves_no_trace; /* Not even in errno and the exception flags. */
  bool keeps_places;   /* Threads try to take their first chunks in the order of a doall's parts. */
  bool has_parts;      /* No chunk waits for another, so they need not start in order (queues.h). */
  bool all_or_nothing; /* If one chunk fails, none counts. */

  ld_queues parts;
  ld_chunk_state *states;
  char *partials;
  ld_chunk_state only; /* Without a team there is one chunk. */
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t next;
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t valid; /* Chunks from this one on do not count. */
  _Alignas(LD_CACHE_LINE) _Atomic int64_t busy;
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t complete; /* At least so many chunks have ended. */
} ld_ordered;

uint64_t ld_most_chunks(const ld_batches *batches);
/* Takes over the results, errno and exception flags of the chunks that count. */
void ld_run_chunks(ld_ordered *schedule);
/* The same for chunks of consecutive iterations, up to `count` in all; it advances `done`. */
void ld_run_consecutive(ld_ordered *schedule, uint64_t count);
/* For `run`. Several ranges in one chunk need results whose order does not matter. */
void ld_run_range(ld_worker *worker, uint64_t first, uint64_t end);
void ld_run_own_range(ld_worker *worker);

/* The chunks from that one on no longer count. */
void ld_discard_from(ld_ordered *schedule, uint64_t chunk);

/* Until that chunk has passed `point`; false if this one no longer counts. */
bool ld_await(ld_worker *worker, uint64_t chunk, uint64_t point);

/* strategy/checked.c: starts the chunk's undo log in so many bytes of the worker's memory. False if
 * the chunk no longer counts. */
bool ld_open_log(ld_worker *worker, uint64_t bytes);
void ld_undo(const char *log, const char *end);
void ld_undo_invalid(const ld_ordered *schedule);

/* strategy/privatize.c: puts the worker's copies into its memory. */
uint64_t ld_room_for_copies(const ld_call *call);
void ld_make_copies(ld_worker *worker);
/* Adds the worker's copies of reductions to their arrays, and clears them. */
void ld_fold_copies(const ld_worker *worker);
int64_t ld_time_to_fold(const ld_call *call);

/* streams.c: has the program a handler for a signal that a write may raise? */
bool ld_handles_write_errors(void);

/* readable.c: under LD_RUN_TESTS_READS, each worker keeps what it has found readable. */
enum { LD_READABLE_BYTES = 3 * LD_PAGE };

#endif
