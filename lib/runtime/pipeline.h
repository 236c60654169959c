/* What generated code and the runtime agree on for a pipeline.
 *
 * The loop stays as it is, and makes all of the program's effects itself. Now and then it stops at
 * the start of an iteration, for a batch:
 *
 *   - The producer, a copy of the loop without its long work, runs ahead and predicts the inputs of
 *     that work in the next iterations. Each prediction is a task. All that it changes is undone.
 *   - The threads run the tasks. One changes nothing, but notes what it reads and would write.
 *
 * When the loop gets to the work and finds a task with the same inputs, whose reads would still
 * give the same bytes, it takes the task's results. Otherwise it does the work. So results never
 * depend on the producer being right. */
#ifndef LD_RUNTIME_PIPELINE_H
#define LD_RUNTIME_PIPELINE_H

#include "runtime/abi.h"

/* Beside those of abi.h. */
enum {
  LD_RUN_USES_LOCALE = 1 << 17,
  LD_RUN_ITERATES_48 = 1 << 18,
  LD_RUN_GIVES_NOTICE = 1 << 19, /* Outside the work, the loop calls ld_runtime_notice. */
};

typedef enum {
  LD_WILL_ONLY_WRITE,
  LD_WILL_ALLOCATE,
  LD_WILL_FREE,
  LD_WILL_USE_FILE,
  LD_WILL_USE_OSTREAM,
  LD_WILL_WRITE_ANYWHERE,
  LD_WILL_DO_ANYTHING
} ld_notice_kind;

/* One for each loop; it is constant. */
typedef struct {
  ld_site *site;
  ld_body *producer;
  ld_body *work; /* Its context is a task's inputs, and its `partial` the outputs. */
  ld_body *replay;
  uint64_t input_bytes, output_bytes, windows, flags;
} ld_pipeline;

/* One execution of the loop, on its stack. Generated code sets the first two fields. */
typedef struct {
  int64_t left; /* Iterations before the next call of ld_runtime_advance. */
  uint64_t state;
  uint64_t stretch, iterations; /* From that call to the next, and before it. */
  int64_t start, since;         /* The times of the first call, and of the last. */
  int64_t alone_time;           /* Of the iterations that have lately run without tasks, */
  uint64_t alone_count;         /* and their number. */
  uint64_t forks;               /* ld_shareable_calls, at the last call. */
  int64_t rested;               /* The time of the last loss. */
  int64_t length;               /* Of the next batch, as the time of its iterations. */
  uint64_t batches;

  bool is_shared; /* The current stretch has a batch. The rest is about that. */
  uint64_t batch;
  uint64_t wrong; /* Its latest tasks that were, in a row. */
  int64_t forked_time, saved;
} ld_progress;

enum { LD_IS_OPEN = 1, LD_HAS_TASKS = 2 };
/* A call that is expected to be short is looked at after so many iterations. */
enum { LD_UNWATCHED_ITERATIONS = 1024 };

#ifdef __clang__
__attribute__((preserve_most)) void ld_runtime_advance(const ld_pipeline *pipeline,
                                                       ld_progress *progress, void *context);
/* If this iteration's task is valid, makes its stores and its output, and fills in `outputs`. */
__attribute__((preserve_most)) bool ld_runtime_recall(ld_progress *progress, const void *inputs,
                                                      void *outputs);
/* Comes before all that may change memory. Besides what `kind` says, it writes those bytes. */
__attribute__((preserve_most)) void ld_runtime_notice(const ld_progress *progress, uint64_t kind,
                                                      const void *stream, const char *to,
                                                      uint64_t bytes);
__attribute__((preserve_most)) void ld_runtime_close(const ld_pipeline *pipeline,
                                                     ld_progress *progress);
#endif

/* What the producer calls. Where the result is false, it must leave. */
bool ld_runtime_next_iteration(ld_worker *worker);
bool ld_runtime_add_task(ld_worker *worker, const void *inputs);
/* Before it writes those bytes. */
bool ld_runtime_alter(ld_worker *worker, uintptr_t low, uintptr_t high);
/* Before a call that may write so many bytes there, and as many more as `text` has, if any. */
bool ld_runtime_alter_text(ld_worker *worker, char *to, uint64_t bytes, const char *text);
/* It stands for strtok_r, and with a null `place` for strtok. It leaves where it cannot go on. */
char *ld_runtime_next_token(ld_worker *worker, char *text, const char *delimiters, char **place);
/* Before it reads that many bytes from a FILE; NULL is standard input. */
bool ld_runtime_look_ahead(ld_worker *worker, void *stream, uint64_t bytes);
/* Before fgets, and before getdelim. */
bool ld_runtime_fits_line(ld_worker *worker, void *stream, char *to, uint64_t room);
bool ld_runtime_holds_line(ld_worker *worker, void *stream, char **to, const uint64_t *room,
                           uint64_t delimiter);
/* It stands for std::getline, and leaves where it cannot go on. */
void *ld_runtime_next_line(ld_worker *worker, void *stream, void *string, uint64_t delimiter);

/* Each access of the work to the program's memory has a window. The access goes to its address plus
 * `shift`, which may change with any call of the next three. Window k lies k + 1 before the worker.
 */
typedef struct {
  intptr_t shift;
  uintptr_t low, high;      /* The bytes that it may access without more ado. */
  uintptr_t floor, ceiling; /* How far those two may move. */
  uintptr_t held[2];
  uint64_t kind, misses;
} ld_window;

/* If `holds`, the window serves those bytes until its next call, and not just for one access. */
bool ld_runtime_reads(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t window,
                      uint64_t holds);
/* All of the bytes are written, before any of them is read. */
bool ld_runtime_writes(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t window);
bool ld_runtime_updates(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t window);
/* Reads and holds a string. */
bool ld_runtime_reads_text(ld_worker *worker, const char *text, uint64_t window);
/* Can output to it be put off, for as long as the task's reads stay valid? NULL is stdout. */
bool ld_runtime_stays_plain(ld_worker *worker, const void *stream);

#endif
