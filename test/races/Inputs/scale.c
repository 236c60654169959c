/* Large teams: what a call costs on 16 and on 64 threads, and the steps of a region. */

#include "../../unit/check.h"
#include "runtime/batches.h"
#include "runtime/steps.h"
#include "team.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BODY(name)                                                                                 \
  static void name(void *context, uint64_t first, uint64_t end, void *partial, ld_worker *worker)

/* ThreadSanitizer makes each atomic operation a call, which the linker sends here. */
static _Atomic uint32_t atomics;

#define COUNTED(name, parameters, ...)                                                             \
  uint64_t __real___tsan_atomic64_##name parameters;                                               \
  uint64_t __wrap___tsan_atomic64_##name parameters {                                              \
    atomic_fetch_add_explicit(&atomics, 1, memory_order_relaxed);                                  \
    return __real___tsan_atomic64_##name(__VA_ARGS__);                                             \
  }

COUNTED(load, (void *at, int order), at, order)
COUNTED(fetch_add, (void *at, uint64_t value, int order), at, value, order)
COUNTED(fetch_or, (void *at, uint64_t value, int order), at, value, order)

enum { CELLS = 1 << 12 };

static uint64_t cells[CELLS];

BODY(increment) {
  take_part();
  for (uint64_t i = first; i < end; i++)
    cells[i]++;
}

typedef struct {
  uint64_t atomics, mapped;
} costs;

static costs costs_of(const char *name, uint64_t (*run)(const ld_call *), int threads) {
  ld_call call = {&(ld_site){0},
                  increment,
                  .trips = 8 * (uint64_t)threads,
                  .work = LD_LEAST_WORK,
                  .flags = LD_RUN_FORCED,
                  .plain = increment,
                  .written = 32 << 20};
  team_size = threads;
  memset(cells, 0, sizeof cells);
  ld_release_kept_memory();
  ld_expenses[LD_BYTES_MAPPED] = atomics = 0;
  CHECK(run(&call) == call.trips);
  costs c = {atomics, ld_expenses[LD_BYTES_MAPPED]};
  for (uint64_t i = 0; i < CELLS; i++)
    CHECK(cells[i] == (i < call.trips));
  printf("%s on %d threads: %lu atomic operations, %lu KiB mapped\n", name, threads, c.atomics,
         c.mapped >> 10);
  return c;
}

static void test_costs(void) {
  ld_runtime_counts = true;
  for (int threads = 16; threads <= 64; threads *= 4) {
    CHECK(costs_of("doall", ld_runtime_run, threads).atomics < 40 * (uint64_t)threads);
    CHECK(costs_of("checked", ld_runtime_checked, threads).mapped < 400 << 20);
  }
  ld_runtime_counts = false;
}

BODY(histogram) {
  uint64_t *bins = (uint64_t *)ld_runtime_copy(worker, 0);
  take_part();
  for (uint64_t i = first; i < end; i++)
    bins[i % CELLS] += i;
}

static _Thread_local bool has_folded;
static _Atomic int folders;

static void fold(char *array, char *copy, uint64_t bytes) {
  take_part();
  atomic_fetch_add_explicit(&folders, !has_folded, memory_order_relaxed);
  has_folded = true;
  for (uint64_t k = 0; k < bytes / sizeof(uint64_t); k++)
    ((uint64_t *)array)[k] += ((uint64_t *)copy)[k];
  memset(copy, 0, bytes);
}

static void test_folds(void) {
  ld_call call = {&(ld_site){0},      histogram,
                  .trips = 3 * CELLS, .flags = LD_RUN_FORCED,
                  .copy_count = 1,    .copies = {{(char *)cells, sizeof cells, fold}}};
  team_size = 7;
  CHECK(ld_runtime_privatize(&call) == call.trips);
  for (uint64_t i = 0; i < CELLS; i++)
    CHECK(cells[i] == 3 * (i + CELLS));
  CHECK(folders > 1);
}

enum { MEMBERS = 23, STEPS = 300 };

/* Each thread reads what another has written in the step before. */
static uint64_t grid[2][MEMBERS];

static void relay(void *step, int thread) {
  int now = *(int *)step % 2;
  grid[!now][thread] = grid[now][(thread + 1) % MEMBERS] * 3 + 1;
}

static void *serve(void *thread) {
  ld_serve_steps((int)(intptr_t)thread);
  return NULL;
}

static void test_steps(void) {
  for (int region = 0; region < 2; region++) {
    pthread_t members[MEMBERS];
    ld_open_steps();
    for (int k = 1; k < MEMBERS; k++)
      CHECK(!pthread_create(&members[k], NULL, serve, (void *)(intptr_t)k));
    for (int step = 0; step < STEPS; step++) {
      int threads = 2 + (int)(random_bits() % (step % 64 < 48 ? 4 : MEMBERS - 1));
      uint64_t expected[MEMBERS];
      for (int k = 0; k < MEMBERS; k++)
        expected[k] =
            k < threads ? grid[step % 2][(k + 1) % MEMBERS] * 3 + 1 : grid[!(step % 2)][k];
      ld_run_step(&(ld_job){relay, &step, grid, ld_get_floating()}, threads);
      CHECK(!memcmp(expected, grid[!(step % 2)], sizeof expected));
      /* Long enough for the workers to go to sleep. */
      if (step % 100 == 99)
        usleep(20000);
    }
    ld_close_steps();
    for (int k = 1; k < MEMBERS; k++)
      CHECK(!pthread_join(members[k], NULL));
  }
}

int main(void) {
  test_costs();
  memset(cells, 0, sizeof cells);
  test_folds();
  test_steps();
}
