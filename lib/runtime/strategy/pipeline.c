/* Decides from the clock when a pipeline's loop runs alone, and when with a batch of tasks. */
#include "runtime/batches.h"
#include "runtime/floating.h"
#include "runtime/tasks.h"

/* Nanoseconds. */
enum {
  SHORTEST_ITERATION = 800, /* A task costs the loop's thread some 200. */
  FIRST_BATCH = 200000,
  LONGEST_BATCH = 8000000, /* For each thread. */
  LEAST_PATIENCE = 40000000,
  FIRST_PATIENCE = 4000000, /* The same before any batch has gained. */
  LONGEST_STRETCH = 20000000,
  TOLERATED_LOSS = 100000,
  COLD_THREADS = 1000000, /* What the first fork after their start may lose. */
  MOST_CREDIT = 10000000,
};

enum {
  FIRST_ITERATIONS = 4, /* A first batch may lose as much as one of them takes. */
  TASKS_PER_THREAD = 4,
  PATIENCE = 8,
  MOST_WRONG = 3, /* Then the producer is taken to have lost its way. */
  TIMING_INTERVAL = 32,
  PENALTY = 8,
  RISK = 6, /* A batch that may be in vain is worth one part in so many of the time so far. */
  FIRST_RISK = 32, /* The same before any has gained, since tasks may be several times slower. */
  FORCED_ITERATIONS = 61,
};

static void go_on(ld_progress *p, uint64_t iterations) {
  p->stretch = smaller(larger(iterations, 1), INT32_MAX);
  p->left = (int64_t)p->stretch - 1;
}

static int64_t time_alone(const ld_progress *p, uint64_t iterations) {
  return scale(p->alone_time, iterations, larger(p->alone_count, 1));
}

static uint64_t iterations_in(const ld_progress *p, int64_t time) {
  return (uint64_t)scale(time, p->alone_count, larger((uint64_t)p->alone_time, 1));
}

/* The iterations may be getting dearer, so their number at most quadruples. */
static void run_alone(ld_progress *p, int64_t time) {
  go_on(p, smaller(iterations_in(p, (int64_t)smaller((uint64_t)time, LONGEST_STRETCH)),
                   3 * p->iterations));
}

/* Earlier times count for half. */
static void note_alone(ld_site *site, ld_progress *p, uint64_t iterations, int64_t elapsed) {
  p->alone_time = p->alone_time / 2 + elapsed;
  p->alone_count = p->alone_count - p->alone_count / 2 + iterations;
  if (time_alone(p, 1) >= SHORTEST_ITERATION && site->back_off > 0)
    site->back_off -= elapsed;
}

/* Iterations may be uneven, so the tasks' own time bounds what they have saved. */
static void note_batch(ld_site *site, ld_progress *p, uint64_t iterations, int64_t elapsed) {
  int64_t in_order = elapsed - p->forked_time;
  int64_t expected =
      (int64_t)smaller((uint64_t)time_alone(p, iterations), (uint64_t)(p->saved + in_order));
  int64_t gain = expected - elapsed;
  if (!ld_note_fork(expected, elapsed))
    gain = gain < -COLD_THREADS ? gain + COLD_THREADS : 0;
  int64_t credit = site->gain + gain;

  site->gain = credit < MOST_CREDIT ? credit : MOST_CREDIT;
  p->length = p->wrong < MOST_WRONG ? 2 * p->length : p->length / 4;
  if (credit >= MOST_CREDIT)
    site->losses = 0;
  else if (credit < -TOLERATED_LOSS)
    site->back_off = PENALTY * ld_penalty(site, -credit) / 2;
  if (credit < -TOLERATED_LOSS && p->saved < p->forked_time / 2)
    ld_note(LD_FAILED_CHECK);
}

static void end_stretch(const ld_pipeline *pipeline, ld_progress *p, uint64_t iterations,
                        int64_t now) {
  if (!p->is_shared)
    note_alone(pipeline->site, p, iterations, now - p->since);
  else if (!(pipeline->flags & LD_RUN_FORCED))
    note_batch(pipeline->site, p, iterations, now - p->since);
  if (p->is_shared && pipeline->site->back_off > 0)
    p->rested = now;
  p->iterations += iterations;
  p->since = now;
  p->state = LD_IS_OPEN;
}

/* What stands in the way of tasks, whatever they would gain; or LD_WAS_PARALLEL. */
static ld_outcome find_obstacle(const ld_pipeline *pipeline) {
  if (ld_team_is_taken() || !ld_team_is_possible())
    return LD_HAD_NO_THREADS;
  if (ld_has_traps())
    return LD_HAD_TRAPS;
  if (ld_this_runtime.is_sealed)
    return LD_WAS_FILTERED;
  if (pipeline->flags & LD_RUN_ALLOCATES && !ld_has_standard_heap())
    return LD_HAD_OWN_MALLOC;
  if (pipeline->flags & LD_RUN_PRINTS && ld_handles_write_errors())
    return LD_HAD_FAULT_HANDLER;
  return pipeline->flags & LD_RUN_USES_LOCALE && !ld_runtime_has_global_locale() ? LD_FAILED_GUARD
                                                                                 : LD_WAS_PARALLEL;
}

static uint64_t choose_iterations(const ld_pipeline *pipeline, ld_progress *p, int threads) {
  if (pipeline->flags & LD_RUN_FORCED)
    return FORCED_ITERATIONS;
  uint64_t length = p->is_shared ? (uint64_t)p->length
                                 : (uint64_t)(p->since - p->rested) /
                                       (pipeline->site->gain > 0 ? RISK : FIRST_RISK);
  if (!p->is_shared && pipeline->site->losses)
    length = 0;
  /* All that is past the loop's end is in vain. */
  if (pipeline->flags & LD_RUN_AHEAD)
    length =
        smaller(length, larger((uint64_t)(p->since - p->start),
                               pipeline->site->rate ? (uint64_t)ld_predict(pipeline->site, 1) : 0) /
                            RISK);
  p->length = (int64_t)larger(smaller(length, (uint64_t)threads * LONGEST_BATCH), FIRST_BATCH);
  return larger(iterations_in(p, p->length),
                (uint64_t)threads * (pipeline->site->gain > 0 ? TASKS_PER_THREAD : 1));
}

static bool try_batch(const ld_pipeline *pipeline, ld_progress *p, void *context) {
  ld_outcome obstacle = find_obstacle(pipeline);
  ld_call call = {pipeline->site, .work = LD_LEAST_WORK,
                  .flags = pipeline->flags & (LD_RUN_FORCED | LD_RUN_ANY_DEPTH)};
  int threads = obstacle == LD_WAS_PARALLEL ? ld_team_acquire(&call) : 1;
  if (threads < 2) {
    ld_note(obstacle == LD_WAS_PARALLEL ? LD_WAS_SHORT : obstacle);
    return false;
  }
  ld_task_request request = {pipeline, context,
                             .threads = (int)smaller((uint64_t)threads, LD_MAX_WORKERS)};
  request.iterations = choose_iterations(pipeline, p, request.threads);
  request.patience =
      (pipeline->site->gain > 0 || pipeline->flags & LD_RUN_FORCED ? LEAST_PATIENCE
                                                                   : FIRST_PATIENCE) +
      time_alone(p, PATIENCE + request.iterations);
  p->since = ld_now(); /* Starting the threads is not held against this loop. */
  uint64_t batch = ld_is_only_thread() ? ld_run_tasks(&request) : 0;
  ld_team_release();
  if (!batch)
    return false;
  p->batch = batch;
  p->forked_time = ld_now() - p->since;
  p->saved = 0;
  p->wrong = 0;
  p->state = LD_IS_OPEN | (request.iterations ? LD_HAS_TASKS : 0);
  go_on(p, request.iterations);
  return true;
}

/* A loop is expected to go on for as long as it has, or as it did the last time. */
static bool wants_batch(const ld_pipeline *pipeline, ld_progress *p, bool has_inner_forks) {
  const ld_site *site = pipeline->site;
  int64_t elapsed = p->since - p->start, rest = site->rate ? ld_predict(site, 1) - elapsed : 0;
  if (pipeline->flags & LD_RUN_FORCED)
    return true;
  ld_note(site->back_off > 0 ? LD_BACKED_OFF : LD_WAS_SHORT);
  if (site->back_off > 0 || has_inner_forks || time_alone(p, 1) < SHORTEST_ITERATION ||
      (p->iterations < FIRST_ITERATIONS && site->gain <= 0))
    return false;
  if (p->is_shared)
    return ++p->batches % TIMING_INTERVAL;
  return ld_pays(rest > elapsed ? rest : elapsed, elapsed);
}

__attribute__((preserve_most)) void ld_runtime_advance(const ld_pipeline *pipeline, ld_progress *p,
                                                       void *context) {
  enum { RETRY_AFTER = 20000000 };
  ld_site *site = pipeline->site;
  int64_t now = ld_now();
  uint64_t forks = ld_shareable_calls();
  if (!p->state) {
    *p = (ld_progress){
        .state = LD_IS_OPEN, .start = now, .since = now, .rested = now, .forks = forks};
    if (!(pipeline->flags & LD_RUN_FORCED)) {
      go_on(p, 1);
      return;
    }
  } else {
    end_stretch(pipeline, p, p->stretch, now);
  }
  bool is_wanted = wants_batch(pipeline, p, !p->is_shared && 2 * (forks - p->forks) >= p->stretch);
  bool was_shared = p->is_shared;
  p->is_shared = is_wanted && try_batch(pipeline, p, context);
  p->forks = forks;
  if (is_wanted && !p->is_shared)
    site->back_off = RETRY_AFTER;
  if (p->is_shared)
    return;
  int64_t elapsed = now - p->start;
  run_alone(p, time_alone(p, 1) < SHORTEST_ITERATION ? LONGEST_STRETCH
               : site->back_off > 0                  ? site->back_off
               : was_shared                          ? p->length / 8
                                                     : elapsed / 4);
}

__attribute__((preserve_most)) bool ld_runtime_recall(ld_progress *p, const void *inputs,
                                                      void *outputs) {
  int64_t time = 0;
  uint64_t iteration = p->stretch - 1 - (uint64_t)p->left;
  ld_fate fate = ld_take_task(p->batch, iteration, inputs, outputs, &time);
  p->saved += time;
  p->wrong = time ? 0 : p->wrong + 1;
  if (p->wrong == MOST_WRONG) {
    p->stretch = iteration + 1;
    p->left = 0;
  }
  if (ld_runtime_counts)
    ld_note_fate(fate, 1);
  return fate == LD_WAS_USED;
}

__attribute__((preserve_most)) void ld_runtime_close(const ld_pipeline *pipeline, ld_progress *p) {
  int64_t now = ld_now();
  end_stretch(pipeline, p, p->stretch - (uint64_t)p->left, now);
  p->state = 0;
  if (p->batch) {
    ld_drop_tasks(p->batch);
    ld_note_rate(pipeline->site, 1, now - p->start);
  } else {
    /* However long it was, a call with short iterations is not worth watching. */
    ld_note_sequential(pipeline->site, 1,
                       time_alone(p, 1) < SHORTEST_ITERATION ? 0 : now - p->start);
  }
}
