/* The first stage of a pipeline. It runs alone and in place, and is undone afterwards. */
#ifndef LD_RUNTIME_PRODUCER_H
#define LD_RUNTIME_PRODUCER_H

#include "runtime/footprint.h"

enum { LD_MOST_TASKS = 4096, LD_MOST_CHANGES = 1024, LD_MOST_STREAMS = 4 };

/* The long work of one iteration. */
typedef struct {
  uint64_t iteration;
  const void *inputs;
  ld_pieces produced; /* What the producer has written since the task before. */

  /* The thread that runs it fills in the rest. */
  _Alignas(LD_CACHE_LINE) enum { LD_UNTRIED, LD_GAVE_UP, LD_HAS_RESULTS } state;
  int error;
  uint64_t flags; /* Floating-point exceptions. */
  const void *outputs;
  ld_footprint footprint;
  const char *records, *records_end;
  int64_t time;
} ld_pipeline_task;

/* A stream that is read from a buffer of ours, which has what follows in its file. */
typedef struct {
  const void *stream;
  char **unread, *own[2]; /* The start and end of what is left: a FILE's own members, or those. */
  int file;
  int64_t offset, size; /* Of what comes next in the file, and of the file. */
  char *limit;
} ld_lookahead;

typedef struct {
  ld_worker worker;
  ld_room room;
  ld_byte_range forbidden;
  uint64_t input_bytes, iterations, most_iterations, count;
  ld_pipeline_task *tasks;
  char *token; /* The state of its strtok. */
  ld_ranges changed;
  ld_byte_range changes[LD_MOST_CHANGES];
  ld_lookahead streams[LD_MOST_STREAMS];
} ld_producer;

static inline ld_producer *producer_of(ld_worker *worker) { return (ld_producer *)worker; }
/* Logs the bytes. False if the producer must not write them. */
bool ld_can_undo(ld_producer *p, uintptr_t low, uintptr_t high);

#endif
