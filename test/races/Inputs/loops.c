/* Loop bodies that use the runtime as generated code does, and are compared with a plain loop.
 * usage: loops CASE */
#include "../../unit/check.h"
#include "runtime/batches.h"
#include "runtime/profile/counters.h"
#include "team.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { N = 4096, BINS = 64, PERIOD = 24, REPEATS = 5 };

typedef struct {
  uint64_t a[N], b[N], bins[BINS], result;
} memory;

/* Where iteration i reads or writes, in the loops that are irregular. */
static uint64_t target[N];
static _Atomic uint64_t plain_iterations, body_iterations, failures;

#define BODY(name)                                                                                 \
  static void name(void *context, uint64_t first, uint64_t end, void *partial, ld_worker *worker)
#define BYTES_OF(cell) (uintptr_t)&(cell), (uintptr_t)(&(cell) + 1)

static uint64_t mix(uint64_t x) { return (x ^ x >> 29) * 0x9e3779b97f4a7c15U + 1; }

static void count(_Atomic uint64_t *counter, uint64_t more) {
  atomic_fetch_add_explicit(counter, more, memory_order_relaxed);
}

static void add_partial(void *result, const void *partial) {
  *(uint64_t *)result += *(const uint64_t *)partial;
}

/* Runs the call as generated code does, and returns the iterations that the runtime ran. */
static uint64_t compare(uint64_t (*run)(const ld_call *), ld_call call) {
  memory actual = {0}, expected;
  for (int i = 0; i < N; i++)
    actual.a[i] = mix((uint64_t)i);
  expected = actual;
  uint64_t partial = 0;
  ld_chunk_state state = {.stop = N};
  call.plain(&expected, 0, N, &partial, &(ld_worker){.state = &state});
  expected.result = partial;
  plain_iterations = body_iterations = failures = 0;

  call.site = &(ld_site){0};
  call.context = call.plain_context = call.inspector_context = &actual;
  call.result = &actual.result;
  call.result_bytes = call.merge ? sizeof actual.result : 0;
  call.trips = N;
  call.work = 1000 * N;
  call.flags |= LD_RUN_FORCED;
  call.produced = (uintptr_t)actual.a;
  call.copies[0].start = (char *)actual.bins;
  uint64_t done = run(&call);
  CHECK(done == state.stop);
  CHECK(!memcmp(&actual, &expected, sizeof actual));
  return done;
}

BODY(plain_sum) {
  memory *m = context;
  uint64_t sum = 0;
  for (uint64_t i = first; i < end; i++)
    sum += m->b[i] = mix(m->a[i]);
  *(uint64_t *)partial = sum;
}

BODY(sum) {
  take_part();
  plain_sum(context, first, end, partial, worker);
}

static void test_run(void) {
  ld_call call = {.body = sum, .plain = plain_sum, .merge = add_partial};
  compare(ld_runtime_run, call);
  call.flags = LD_RUN_FIXED_CHUNKS;
  compare(ld_runtime_run, call);
}

/* Two recurrences, with independent work between them. */
BODY(plain_stages) {
  memory *m = context;
  for (uint64_t i = first; i < end; i++) {
    m->a[i] += i ? m->a[i - 1] : 0;
    m->b[i] = mix(m->a[i]);
    m->bins[0] = mix(m->bins[0]) + m->b[i];
  }
}

static bool omits_wait;

BODY(stages) {
  memory *m = context;
  take_part();
  if (!omits_wait && !ld_runtime_wait(worker, 1))
    return;
  for (uint64_t i = first; i < end; i++)
    m->a[i] += i ? m->a[i - 1] : 0;
  ld_runtime_post(worker, 1);
  for (uint64_t i = first; i < end; i++)
    m->b[i] = mix(m->a[i]);
  if (!ld_runtime_wait(worker, 2))
    return;
  for (uint64_t i = first; i < end; i++)
    m->bins[0] = mix(m->bins[0]) + m->b[i];
  ld_runtime_post(worker, 2);
}

static void test_ordered(void) {
  compare(ld_runtime_ordered, (ld_call){.body = stages, .plain = plain_stages});
}

static void test_missing_wait(void) {
  omits_wait = true;
  test_ordered();
}

/* Each iteration is a row of b, which is read a column ahead by the next. */
enum { COLUMNS = 64 };

static void fill_row(memory *m, uint64_t row, uint64_t from, uint64_t to) {
  for (uint64_t j = from; j < to && row && row < N / COLUMNS; j++)
    m->b[row * COLUMNS + j] = mix(m->b[(row - 1) * COLUMNS + smaller(j + 1, COLUMNS - 1)] + j);
}

BODY(plain_rows) {
  for (uint64_t i = first; i < end; i++)
    fill_row(context, i, 0, COLUMNS);
}

BODY(row) {
  struct {
    ld_frame_head head;
    uint64_t done;
  } *frame = (void *)worker->head.frame;
  /* The others get here only when the first chunk is well under way. */
  if (worker->chunk)
    take_part();
  if (!frame->head.is_suspended)
    frame->done = 0;
  for (uint64_t limit;
       frame->done < COLUMNS && (limit = ld_runtime_stretch(worker, frame->done)) > frame->done;
       frame->done = limit)
    fill_row(context, first, frame->done, smaller(limit, COLUMNS));
  frame->head.is_suspended = frame->done < COLUMNS;
  if (!frame->head.is_suspended)
    take_part();
}

static void test_doacross(void) {
  ld_call call = {
      .body = row, .plain = plain_rows, .columns = COLUMNS, .lag = 1, .frame_bytes = 16};
  compare(ld_runtime_doacross, call);
  call.longest = 1;
  compare(ld_runtime_doacross, call);
}

BODY(plain_histogram) {
  memory *m = context;
  for (uint64_t i = first; i < end; i++)
    m->bins[m->a[i] % BINS] += i;
}

BODY(histogram) {
  const memory *m = context;
  uint64_t *bins = (uint64_t *)ld_runtime_copy(worker, 0);
  take_part();
  for (uint64_t i = first; i < end; i++)
    bins[m->a[i] % BINS] += i;
}

static void fold_bins(char *array, char *copy, uint64_t bytes) {
  for (uint64_t k = 0; k < bytes / sizeof(uint64_t); k++)
    ((uint64_t *)array)[k] += ((uint64_t *)copy)[k];
  memset(copy, 0, bytes);
}

static void privatize(uint64_t flags) {
  compare(ld_runtime_privatize,
          (ld_call){.body = histogram,
                    .plain = plain_histogram,
                    .flags = flags,
                    .copy_count = 1,
                    .copies = {{.bytes = BINS * sizeof(uint64_t), .fold = fold_bins}}});
}

static void test_fold_at_end(void) { privatize(0); }
static void test_fold_in_order(void) { privatize(LD_RUN_FIXED_CHUNKS | LD_RUN_FOLDS_IN_ORDER); }

BODY(plain_chains) {
  memory *m = context;
  uint64_t sum = 0;
  for (uint64_t i = first; i < end; i++)
    sum += m->a[i] += i < PERIOD ? 0 : mix(m->a[i - PERIOD]);
  *(uint64_t *)partial = sum;
}

BODY(chains) {
  take_part();
  plain_chains(context, first, end, partial, worker);
}

static void test_chains(void) {
  compare(ld_runtime_chains,
          (ld_call){.body = chains, .plain = plain_chains, .merge = add_partial, .period = PERIOD});
}

/* An iteration that ran twice would leave another value, so this shows whether chunks are undone. */
BODY(plain_gather) {
  memory *m = context;
  for (uint64_t i = first; i < end; i++)
    m->a[i] = mix(m->a[i]) + m->a[target[i]];
}

BODY(gather) {
  memory *m = context;
  take_part();
  for (uint64_t i = first; i < end; i++) {
    if (!ld_runtime_await(worker, BYTES_OF(m->a[target[i]])) ||
        !ld_runtime_remember(worker, BYTES_OF(m->a[i]), true, 0)) {
      count(&failures, 1);
      ld_runtime_fail(worker);
      return;
    }
    plain_gather(context, i, i + 1, partial, worker);
  }
}

static void watch(bool reads_ahead) {
  for (uint64_t i = 0; i < N; i++)
    target[i] = random_bits() % (i + 1);
  if (reads_ahead)
    target[N / 3] = N - 1;
  compare(ld_runtime_checked, (ld_call){.body = gather,
                                        .plain = plain_gather,
                                        .written = N * sizeof(uint64_t),
                                        .stride = sizeof(uint64_t)});
  CHECK((failures > 0) == reads_ahead);
}

static void test_await(void) { watch(false); }
static void test_undo(void) { watch(true); }

BODY(plain_scatter) {
  memory *m = context;
  count(&plain_iterations, end - first);
  for (uint64_t i = first; i < end; i++)
    m->a[target[i]] = mix(m->a[target[i]]) + i;
}

BODY(scatter) {
  memory *m = context;
  take_part();
  for (uint64_t i = first; i < end; i++)
    m->a[target[i]] = mix(m->a[target[i]]) + i;
}

BODY(inspect_scatter) {
  memory *m = context;
  take_part();
  for (uint64_t i = first; i < end; i++)
    if (!ld_runtime_touch(worker, BYTES_OF(target[i]), LD_TOUCH_FIXED, i) ||
        !ld_runtime_touch(worker, BYTES_OF(m->a[target[i]]), LD_TOUCH_KINDS + LD_TOUCH_WRITE, i)) {
      ld_runtime_fail(worker);
      return;
    }
}

/* Each cell that is written is written that many times, which takes as many levels. */
static void inspect(uint64_t writes) {
  for (uint64_t i = 0; i < N; i++)
    target[i] = i % (N / writes);
  compare(ld_runtime_inspect, (ld_call){.body = scatter,
                                        .plain = plain_scatter,
                                        .inspector = inspect_scatter,
                                        .flags = LD_RUN_COMMUTES});
  CHECK(plain_iterations == 0);
}

static void test_inspect_apart(void) { inspect(1); }
static void test_inspect_levels(void) { inspect(4); }

/* Several chunks find something, and the first of them counts. */
BODY(plain_search) {
  const memory *m = context;
  uint64_t sum = 0, i = first;
  for (; i < end && !(i > N / 2 && m->a[i] % 64 == 0); i++)
    sum += m->a[i];
  if (i < end)
    ld_runtime_stop(worker, i);
  *(uint64_t *)partial = sum;
}

BODY(search) {
  const memory *m = context;
  take_part();
  if (ld_runtime_needed(worker) &&
      ld_runtime_readable(worker, (uintptr_t)&m->a[first], (uintptr_t)&m->a[end]))
    plain_search(context, first, end, partial, worker);
  else
    ld_runtime_fail(worker);
}

static void test_search(void) {
  ld_call call = {
      .body = search, .plain = plain_search, .merge = add_partial, .flags = LD_RUN_TESTS_READS};
  CHECK(compare(ld_runtime_search, call) < N);
}

/* Later chunks read these cells while this runs, by design; validation discards what is stale. */
BODY(plain_update) {
  memory *m = context;
  uint64_t sum = 0;
  count(&plain_iterations, end - first);
  for (uint64_t i = first; i < end; i++) {
    uint64_t value = mix(__atomic_load_n(&m->a[target[i]], __ATOMIC_RELAXED)) + i;
    __atomic_store_n(&m->a[target[i]], value, __ATOMIC_RELAXED);
    sum += value;
  }
  *(uint64_t *)partial = sum;
}

BODY(update) {
  memory *m = context;
  char *cell = (char *)&m->a[target[first]];
  take_part();
  count(&body_iterations, end - first);
  const uint64_t *from = (uint64_t *)ld_runtime_load(worker, cell, sizeof *from);
  uint64_t *to = from ? (uint64_t *)ld_runtime_store(worker, cell, sizeof *to) : NULL;
  if (to)
    *(uint64_t *)partial = *to = mix(*from) + first;
  else
    ld_runtime_fail(worker);
}

/* Returns the iterations that were run for real. */
static uint64_t speculate(uint64_t repeat_every, uint64_t buffer) {
  for (uint64_t i = 0; i < N; i++)
    target[i] = i % repeat_every == repeat_every - 1 ? i - 1 - random_bits() % smaller(i, 300) : i;
  compare(ld_runtime_speculate,
          (ld_call){.body = update, .plain = plain_update, .merge = add_partial, .buffer = buffer});
  return plain_iterations;
}

static void test_commit(void) {
  CHECK(speculate(2 * N, 1 << 16) == 0);
  CHECK(body_iterations == N);
}

static void test_rollback(void) {
  uint64_t again = speculate(8, 1 << 16);
  CHECK(again > 0 && again <= N / 8);
}

static void test_full_buffer(void) {
  uint64_t left_over = speculate(2 * N, LD_PAGE);
  CHECK(left_over > 0 && left_over < N);
}

static void on_threads(void *(*function)(void *), void *argument) {
  pthread_t threads[THREADS];
  for (int k = 0; k < THREADS; k++)
    CHECK(!pthread_create(&threads[k], NULL, function, argument));
  for (int k = 0; k < THREADS; k++)
    CHECK(!pthread_join(threads[k], NULL));
}

/* Whoever does not get the team runs alone, and must keep off the team's memory. */
static void *call_loops(void *unused) {
  test_run();
  compare(ld_runtime_ordered,
          (ld_call){.body = stages, .plain = plain_stages, .flags = LD_RUN_FIXED_CHUNKS});
  return unused;
}

static void test_several_callers(void) { on_threads(call_loops, NULL); }

enum { DISTANCE = 4, CALLS = 3 };

/* `cells[i + DISTANCE] = cells[i]`, with so much work that every iteration is sampled. */
static void *run_instrumented(void *loop) {
  enum { WORK = 1000, STORE = 0, LOAD = 1 };
  uint64_t cells[N + DISTANCE];
  for (int call = 0; call < CALLS; call++) {
    ld_sampler sampler;
    ld_runtime_profile_enter(&sampler, loop);
    for (uint64_t i = 0; i < N; i++) {
      if (i >= sampler.next)
        ld_runtime_profile_step(&sampler, i, i * WORK);
      CHECK(sampler.shadow);
      ld_runtime_profile_load(&sampler, LOAD, (uintptr_t)&cells[i], sizeof *cells);
      ld_runtime_profile_store(&sampler, STORE, (uintptr_t)&cells[i + DISTANCE], sizeof *cells);
    }
    ld_runtime_profile_leave(&sampler, N, N * WORK);
  }
  return NULL;
}

static void test_sampler(void) {
  ld_profiled_loop loop = {
      .pair_of = (const uint8_t[]){0, 1, 0, 0}, .accesses = 2, .pairs = 1, .shift = 3};
  ld_runtime_profile_start(&loop, 1);
  on_threads(run_instrumented, &loop);
  uint64_t trips = 0;
  for (int k = 0; k < LD_SHARDS; k++)
    trips += loop.counters->shards[k].trips;
  CHECK(trips == THREADS * CALLS * N && loop.counters->sampled == trips);
  for (int row = 0; row < 2; row++)
    for (int k = 0; k < LD_DISTANCE_CLASSES; k++)
      CHECK(loop.counters->distances[row][k] ==
            (1 << k == DISTANCE ? THREADS * CALLS * (N - DISTANCE) : 0));
}

static const struct {
  const char *name;
  void (*test)(void);
  int shared_forks; /* At least. */
} cases[] = {
    {"run", test_run, 2},
    {"ordered", test_ordered, 1},
    {"missing-wait", test_missing_wait, 1},
    {"fold-at-end", test_fold_at_end, 1},
    {"fold-in-order", test_fold_in_order, 1},
    {"chains", test_chains, 1},
    {"doacross", test_doacross, 2},
    {"await", test_await, 1},
    {"undo", test_undo, 2},
    {"inspect-apart", test_inspect_apart, 2},
    {"inspect-levels", test_inspect_levels, 5},
    {"search", test_search, 1},
    {"commit", test_commit, 1},
    {"rollback", test_rollback, 1},
    {"full-buffer", test_full_buffer, 1},
    {"several-callers", test_several_callers, 1},
    {"sampler", test_sampler, 0},
};

int main(int argc, char **argv) {
  size_t k = 0;
  CHECK(argc == 2);
  while (strcmp(cases[k].name, argv[1]) != 0)
    CHECK(++k < sizeof cases / sizeof *cases);
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    cases[k].test();
    CHECK(count_shared_forks() >= cases[k].shared_forks);
  }
}
