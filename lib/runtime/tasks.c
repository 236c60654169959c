#include "runtime/tasks.h"

#include "runtime/faults.h"
#include "runtime/floating.h"
#include "runtime/producer.h"

#include <ctype.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* A thread has rooms for its heap, its view, its results and its output. The producer has two more.
 */
enum { LEAST_ROOM = 4 << 20, MOST_GROWTH = 4, SIGNAL_STACK = 1 << 16, ROOMS = 4 };
enum { SHARE_OF_LIMIT = 64 };

/* What a task's results depend on besides its inputs and the program's memory. */
typedef struct {
  uint64_t modes;
  const void *locale;
  long drawn;
} environment;

/* A thread's memory starts with this. Its signal stack, windows, view and rooms follow. */
typedef struct {
  ld_runner runner;
  ld_heap heap;
  ld_room storage, results;
  ld_pipeline_task *task;
} slot;

/* It is in a mapping of its own, where a producer that runs too far cannot reach it. */
typedef struct {
  ld_task_request request;
  environment around;
  uintptr_t error; /* The address of the caller's errno. */
  uint64_t room, bytes_each, cursor;
  _Atomic uint64_t all; /* The number of tasks that are needed, as far as anyone knows. */
  _Atomic bool is_produced, lacks_room;
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t next;
  ld_producer producer;
  ld_watch watch;
  bool has_plain_output; /* A write to a file runs no handler. */
  ld_pipeline_task tasks[LD_MOST_TASKS];
} batch;

/* Only a program's one thread starts a batch. But a signal's handler may do so at any time. */
static ld_region memory;
static _Atomic uint64_t latest;
static _Atomic bool is_in_use;

static environment environment_for(const ld_pipeline *pipeline) {
  return (environment){ld_get_floating().modes | (uint64_t)ld_has_traps() << 63,
                       pipeline->flags & LD_RUN_USES_LOCALE ? *__ctype_tolower_loc() : NULL,
                       pipeline->flags & LD_RUN_ITERATES_48 ? nrand48((unsigned short[]){1, 2, 3})
                                                            : 0};
}

static char *rooms_of(batch *b) { return (char *)b + round_up(sizeof *b, LD_PAGE); }

static slot *slot_of(batch *b, int thread) {
  return (slot *)(rooms_of(b) + 2 * b->room + (uint64_t)thread * b->bytes_each);
}

static void start_heap(ld_worker *worker, slot *own, char *start, uint64_t bytes) {
  own->heap = (ld_heap){.start = start, .next = start, .bytes = bytes};
  worker->heap = &own->heap;
  worker->heap_start = (uintptr_t)start;
  worker->heap_end = worker->heap_start + bytes;
  worker->runner = &own->runner;
}

static void call_producer(ld_worker *worker) {
  const batch *b = worker->task_batch;
  b->request.pipeline->producer(b->request.context, 0, 0, NULL, worker);
}

static void produce(batch *b, slot *own, char *heap) {
  ld_producer *p = &b->producer;
  char *log = rooms_of(b);
  p->worker = (ld_worker){.log = log, .log_end = log + b->room, .task_batch = b};
  start_heap(&p->worker, own, heap, b->room);
  p->room = (ld_room){log + b->room, log + 2 * b->room};
  p->forbidden = (ld_byte_range){(uintptr_t)b, (uintptr_t)slot_of(b, b->request.threads)};
  p->input_bytes = b->request.pipeline->input_bytes;
  p->iterations = p->count = 0;
  p->most_iterations = b->request.iterations;
  p->tasks = b->tasks;
  p->token = NULL;
  p->changed = (ld_ranges){p->changes, 0, LD_MOST_CHANGES};
  memset(p->streams, 0, sizeof p->streams);
  ld_attempt(&p->worker, 0, call_producer);
  ld_undo(log, p->worker.log);
  b->lacks_room = p->worker.lacks_room && p->count < (uint64_t)b->request.threads;
}

/* Memory that is still allocated might be kept somewhere. */
static void call_work(ld_worker *worker) {
  const batch *b = worker->task_batch;
  slot *own = worker->runner;
  ld_pipeline_task *task = own->task;
  void *outputs = ld_take_room(&own->results, b->request.pipeline->output_bytes, 0);
  if ((worker->lacks_room = !outputs))
    return;
  task->outputs = outputs;
  task->records = worker->head.records_end;
  errno = 0;
  b->request.pipeline->work((void *)task->inputs, 0, 0, outputs, worker);
  task->error = errno;
  task->flags = ld_get_floating().flags;
  task->records_end = worker->head.records_end;
  if (!own->heap.live && ld_take_footprint((ld_view *)worker, &own->results, &task->footprint) &&
      !ld_footprint_has(&task->footprint, b->error, b->error + sizeof errno))
    task->state = LD_HAS_RESULTS;
}

/* Ever fewer at a time, so that all threads finish together. */
static bool claim(batch *b, uint64_t *first, uint64_t *end) {
  enum { MOST_AT_ONCE = 16, SHARES_EACH = 16 };
  uint64_t count = b->producer.count,
           left = count - smaller(atomic_load_explicit(&b->next, memory_order_relaxed), count);
  uint64_t some = smaller(left / SHARES_EACH / (uint64_t)b->request.threads + 1, MOST_AT_ONCE);
  *first = atomic_fetch_add_explicit(&b->next, some, memory_order_relaxed);
  *end = smaller(*first + some, count);
  return *first < count;
}

static void take_tasks(batch *b, slot *own, ld_view *view, char *rooms) {
  ld_worker *worker = &view->worker;
  ld_floating_state floating = ld_get_floating();
  *worker = (ld_worker){
      .head = {.records_end = rooms + 3 * b->room, .records_limit = rooms + 4 * b->room},
      .task_batch = b};
  own->results = (ld_room){rooms + 2 * b->room, rooms + 3 * b->room};
  view->open_count = 0;
  memset((ld_window *)view - b->request.pipeline->windows, 0,
         b->request.pipeline->windows * sizeof(ld_window));
  bool has_run = false;
  for (uint64_t first, end; claim(b, &first, &end);) {
    int64_t start = ld_now();
    for (uint64_t number = first; number < end; number++, has_run = true) {
      ld_pipeline_task *task = own->task = &b->tasks[number];
      start_heap(worker, own, rooms, b->room);
      ld_open_view(view, task->produced, (ld_room){rooms + b->room, rooms + 2 * b->room});
      if (ld_is_overdue())
        return;
      task->state = LD_GAVE_UP;
      ld_attempt(worker, number, call_work);
      ld_set_floating(floating);
      if (worker->lacks_room || worker->head.records_end > worker->head.records_limit) {
        task->state = LD_UNTRIED;
        if (!has_run)
          b->lacks_room = true;
        return;
      }
    }
    int64_t each = (ld_now() - start) / (int64_t)(end - first) + 1;
    for (uint64_t number = first; number < end; number++)
      b->tasks[number].time = each;
  }
}

static void take_part(void *argument, int thread) {
  batch *b = argument;
  slot *own = slot_of(b, thread);
  char *signal_stack = (char *)own + LD_PAGE,
       *rooms = (char *)slot_of(b, thread + 1) - ROOMS * b->room;
  ld_start_running(&own->runner, signal_stack, SIGNAL_STACK);
  if (!thread) {
    ld_floating_state floating = ld_get_floating();
    produce(b, own, rooms);
    ld_set_floating(floating);
    atomic_store_explicit(&b->is_produced, true, memory_order_release);
  }
  for (uint64_t attempts = 0; !atomic_load_explicit(&b->is_produced, memory_order_acquire);)
    ld_back_off(attempts++);
  take_tasks(b, own, (ld_view *)(rooms - round_up(sizeof(ld_view), LD_PAGE)), rooms);
  ld_end_running(&own->runner, true);
}

/* Where tasks were left undone for lack of room or time, the next batch starts with them. */
static uint64_t count_iterations(const batch *b) {
  const ld_producer *p = &b->producer;
  for (uint64_t k = 0; k < p->count; k++)
    if (b->tasks[k].state == LD_UNTRIED)
      return b->tasks[k].iteration;
  return larger(p->iterations - (p->iterations > 0),
                p->count ? b->tasks[p->count - 1].iteration + 1 : 0);
}

/* The copies go to the rooms of the first thread's heap and view. */
static void watch_reads(batch *b) {
  char *rooms = (char *)slot_of(b, 1) - ROOMS * b->room;
  ld_start_watch(&b->watch, (ld_room){rooms, rooms + 2 * b->room});
  for (ld_pipeline_task *task = b->tasks; task < b->tasks + b->producer.count; task++)
    if (task->state == LD_HAS_RESULTS && !ld_add_to_watch(&b->watch, &task->footprint))
      task->state = LD_UNTRIED;
  ld_join_ranges(&b->watch.all);
  b->has_plain_output = !ld_handles_write_errors();
  if (!(b->request.pipeline->flags & LD_RUN_GIVES_NOTICE))
    ld_note_anything(&b->watch);
}

_Static_assert(sizeof(slot) <= LD_PAGE, "it has a page");

uint64_t ld_run_tasks(ld_task_request *request) {
  ld_site *site = request->pipeline->site;
  uint64_t room = (uint64_t)LEAST_ROOM << site->growth;
  uint64_t bytes_each = LD_PAGE + SIGNAL_STACK +
                        round_up(request->pipeline->windows * sizeof(ld_window), LD_PAGE) +
                        round_up(sizeof(ld_view), LD_PAGE) + ROOMS * room;
  if (is_in_use)
    return 0;
  uint64_t number = ++latest, bytes = round_up(sizeof(batch), LD_PAGE) + 2 * room +
                                      (uint64_t)request->threads * bytes_each;
  if (request->pipeline->windows > LD_MOST_WINDOWS)
    return 0;
  if (!memory.start || memory.bytes < bytes) {
    ld_return_memory(&memory);
    /* The program runs while it is held, and under a limit may need all that it has. */
    if (smaller(ld_limit(RLIMIT_AS), ld_limit(RLIMIT_DATA)) / SHARE_OF_LIMIT < bytes ||
        !ld_take_memory(&memory, bytes))
      return 0;
  }
  batch *b = (batch *)memory.start;
  b->request = *request;
  b->around = environment_for(request->pipeline);
  b->error = (uintptr_t)&errno;
  b->room = room;
  b->bytes_each = bytes_each;
  b->cursor = b->next = 0;
  b->all = UINT64_MAX;
  b->is_produced = false;
  for (int k = 0; k < request->threads; k++)
    memset(&slot_of(b, k)->runner, 0, sizeof(ld_runner));
  ld_catch_faults(&slot_of(b, 0)->runner, bytes_each, request->threads, &b->all);
  ld_set_deadline(ld_now() + request->patience);
  ld_team_run(request->threads, take_part, b, request->pipeline->flags & LD_RUN_FORCED);
  ld_stop_catching();
  if (b->lacks_room && site->growth < MOST_GROWTH)
    site->growth += 2;
  watch_reads(b);
  request->iterations = count_iterations(b);
  return number;
}

/* A task that raises a new flag may have done so in code that LLVM has moved. */
static ld_fate commit(batch *b, const ld_pipeline_task *task, const void *inputs, int64_t *time) {
  const ld_pipeline *pipeline = b->request.pipeline;
  environment around = environment_for(pipeline);
  if (memcmp(inputs, task->inputs, pipeline->input_bytes) != 0)
    return LD_WAS_MISPREDICTED;
  if (task->state != LD_HAS_RESULTS)
    return LD_WAS_GIVEN_UP;
  bool is_quiet = !(task->flags & ~ld_get_floating().flags);
  if (memcmp(&around, &b->around, sizeof around) != 0 ||
      (is_quiet && !ld_commit_footprint(&b->watch, &task->footprint)))
    return LD_WAS_STALE;
  *time = task->time + 1;
  if (!is_quiet)
    return LD_WAS_GIVEN_UP;
  if (task->records != task->records_end)
    pipeline->replay(NULL, (uintptr_t)task->records, (uintptr_t)task->records_end, NULL, NULL);
  ld_runtime_give_errno((uint64_t)task->error);
  return LD_WAS_USED;
}

/* What other threads have left is in their caches. */
static void prefetch(const batch *b) {
  enum { AHEAD = 3 };
  if (b->cursor + 2 * (uint64_t)AHEAD >= b->producer.count)
    return;
  const ld_pipeline_task *task = &b->tasks[b->cursor + AHEAD];
  for (uint64_t at = 0; at < sizeof *task; at += LD_CACHE_LINE)
    __builtin_prefetch((const char *)(task + AHEAD) + at);
  for (int line = 0; line < 4; line++)
    __builtin_prefetch((const char *)task->outputs + (ptrdiff_t)line * LD_CACHE_LINE);
}

/* NULL if it is lost. Otherwise put_down must follow. */
static batch *pick_up(uint64_t number) {
  if (is_in_use)
    return NULL;
  atomic_store_explicit(&is_in_use, true, memory_order_relaxed);
  atomic_signal_fence(memory_order_seq_cst);
  if (number == latest)
    return (batch *)memory.start;
  atomic_store_explicit(&is_in_use, false, memory_order_relaxed);
  return NULL;
}

static void put_down(void) {
  atomic_signal_fence(memory_order_seq_cst);
  atomic_store_explicit(&is_in_use, false, memory_order_relaxed);
}

ld_fate ld_take_task(uint64_t number, uint64_t iteration, const void *inputs, void *outputs,
                     int64_t *time) {
  ld_fate fate = LD_WAS_MISPREDICTED;
  batch *b = pick_up(number);
  if (!b)
    return fate;
  while (b->cursor < b->producer.count && b->tasks[b->cursor].iteration < iteration)
    b->cursor++;
  if (b->cursor < b->producer.count && b->tasks[b->cursor].iteration == iteration) {
    const ld_pipeline_task *task = &b->tasks[b->cursor++];
    prefetch(b);
    fate = commit(b, task, inputs, time);
    if (fate == LD_WAS_USED)
      memcpy(outputs, task->outputs, b->request.pipeline->output_bytes);
  }
  if (fate != LD_WAS_USED || !(b->request.pipeline->flags & LD_RUN_GIVES_NOTICE))
    ld_note_anything(&b->watch);
  put_down();
  return fate;
}

__attribute__((weak)) void *new_handler(void) __asm__("_ZSt15get_new_handlerv");

/* Is it sure to run none of the program's code? */
static bool is_plain(batch *b, ld_notice_kind kind, const void *stream) {
  switch (kind) {
  case LD_WILL_ALLOCATE:
    return ld_has_standard_heap() && !(new_handler && new_handler());
  case LD_WILL_FREE:
    return ld_has_standard_heap();
  case LD_WILL_USE_FILE:
    return b->has_plain_output && ld_runtime_is_plain_file(NULL, stream);
  case LD_WILL_USE_OSTREAM:
    return b->has_plain_output && ld_runtime_is_plain_ostream(&(ld_worker){0}, stream);
  default:
    return kind == LD_WILL_ONLY_WRITE;
  }
}

__attribute__((preserve_most)) void ld_runtime_notice(const ld_progress *progress, uint64_t kind,
                                                      const void *stream, const char *to,
                                                      uint64_t bytes) {
  batch *b = pick_up(progress->batch);
  if (!b)
    return;
  if (kind == LD_WILL_WRITE_ANYWHERE)
    ld_note_any_write(&b->watch);
  else if (!is_plain(b, (ld_notice_kind)kind, stream))
    ld_note_anything(&b->watch);
  else if (bytes)
    ld_note_write(&b->watch, (uintptr_t)to, (uintptr_t)to + smaller(bytes, INTPTR_MAX));
  b->watch.may_have_unmapped |= kind == LD_WILL_FREE;
  put_down();
}

void ld_drop_tasks(uint64_t number) {
  if (number == latest && !is_in_use) {
    latest++;
    ld_return_memory(&memory);
  }
}
