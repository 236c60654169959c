/* A list walk with the hooks, the producer and the work that generated code would have. Some nodes
 * share their cells, and the ordered part changes cells that later tasks have read. */
#include "runtime/pipeline.h"
#include "../../unit/check.h"
#include "team.h"

#include <string.h>

enum { NODES = 1000, CELLS = 64, READ = 0, WRITTEN = 1 };

typedef struct node {
  struct node *next;
  uint64_t *cells;
} node;

typedef struct {
  node nodes[NODES];
  uint64_t cells[NODES][CELLS], visited, sum;
} world;

typedef struct {
  world *world;
  node *at;
} place;

static uint64_t mix(const uint64_t *from, uint64_t *to) {
  uint64_t x = 1;
  for (int k = 0; k < CELLS; k++)
    x = x * 31 + from[k];
  return *to = x;
}

static void producer(void *context, uint64_t first, uint64_t end, void *unused, ld_worker *worker) {
  (void)first, (void)end, (void)unused;
  place p = *(place *)context;
  uint64_t *visited = &p.world->visited;
  for (; p.at && ld_runtime_next_iteration(worker); p.at = p.at->next) {
    if (!ld_runtime_alter(worker, (uintptr_t)visited, (uintptr_t)(visited + 1)))
      return;
    ++*visited;
    if (!ld_runtime_add_task(worker, &p.at->cells))
      return;
  }
}

static uint64_t *through(ld_worker *worker, int window, const uint64_t *address) {
  return (uint64_t *)((uintptr_t)address + (uintptr_t)((ld_window *)worker)[-1 - window].shift);
}

static void work(void *inputs, uint64_t first, uint64_t end, void *outputs, ld_worker *worker) {
  (void)first, (void)end;
  take_part();
  uint64_t *cells = *(uint64_t **)inputs, x;
  if (!ld_runtime_reads(worker, (uintptr_t)cells, (uintptr_t)(cells + CELLS), READ, true))
    ld_runtime_leave(worker);
  mix(through(worker, READ, cells), &x);
  if (!ld_runtime_writes(worker, (uintptr_t)cells, (uintptr_t)(cells + 1), WRITTEN))
    ld_runtime_leave(worker);
  *through(worker, WRITTEN, cells) = *(uint64_t *)outputs = x;
}

/* Returns the number of tasks that it has used. */
static int walk(world *w, bool has_hooks) {
  static ld_site site;
  static const ld_pipeline pipeline = {&site,
                                       producer,
                                       work,
                                       .input_bytes = sizeof(uint64_t *),
                                       .output_bytes = sizeof(uint64_t),
                                       .windows = 2,
                                       .flags = LD_RUN_FORCED};
  for (int k = 0; k < NODES; k++) {
    w->nodes[k] = (node){k + 1 < NODES ? &w->nodes[k + 1] : NULL, w->cells[k - (k % 50 == 1)]};
    w->cells[k][1] = (uint64_t)k;
  }
  ld_progress progress = {0};
  int used = 0;
  for (node *at = w->nodes; at; at = at->next) {
    if (has_hooks && --progress.left < 0)
      ld_runtime_advance(&pipeline, &progress, &(place){w, at});
    w->visited++;
    uint64_t x;
    if (progress.state >= LD_HAS_TASKS && ld_runtime_recall(&progress, &at->cells, &x))
      used++;
    else
      x = mix(at->cells, at->cells);
    w->sum = w->sum * 3 + x;
    if (x % 40 == 0 && at->next)
      at->next->cells[CELLS / 2]++;
  }
  if (progress.state)
    ld_runtime_close(&pipeline, &progress);
  return used;
}

int main(void) {
  static world expected, actual;
  walk(&expected, false);
  int used = walk(&actual, true);
  CHECK(used > NODES / 2 && used < NODES && count_shared_forks() > 0);
  CHECK(actual.sum == expected.sum && actual.visited == NODES);
  CHECK(!memcmp(actual.cells, expected.cells, sizeof actual.cells));
}
