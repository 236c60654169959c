/* -loopdep-gpu=host: a device whose memory is mapped here, and whose threads are coroutines. */
#include "runtime/gpu/device.h"
#include "runtime/runtime.h"
#include "runtime/stack.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>

enum { STACK_BYTES = 8 * LD_GPU_LOCAL_BYTES + 5 * LD_CACHE_LINE, GARBAGE = 0xa5 };

typedef struct {
  jmp_buf place;
  enum { NEW, WAITING, DONE } state;
} lane;

/* Threads that wait for each other. They take turns, from one such place to the next. */
typedef struct ld_gpu_group {
  const ld_gpu_kernel *kernel;
  const ld_gpu_frame *frame;
  const void *context;
  uint64_t block[LD_GPU_DIMENSIONS], first, running;
  jmp_buf end;
  lane lanes[LD_GPU_THREADS];
  _Alignas(LD_CACHE_LINE) char shared[LD_GPU_SHARED_BYTES];
  char stacks[LD_GPU_THREADS][STACK_BYTES];
} group;

static group *threads;

static const char *start(const void *frame) {
  (void)frame;
  threads = (group *)ld_map(sizeof *threads, MAP_NORESERVE);
  return threads ? NULL : "no memory";
}

static bool enter(void) { return true; }

static void leave(void) {}

/* Its size comes a page before it. */
static uint64_t allocate(uint64_t bytes) {
  char *mapping = bytes < INT64_MAX ? ld_map(LD_PAGE + bytes, 0) : NULL;
  if (!mapping)
    return 0;
  *(uint64_t *)mapping = LD_PAGE + bytes;
  return (uintptr_t)memset(mapping + LD_PAGE, GARBAGE, bytes);
}

static void release(uint64_t address) {
  ld_syscall(SYS_munmap, address - LD_PAGE, *(uint64_t *)(address - LD_PAGE));
}

static bool upload(uint64_t to, const void *from, uint64_t bytes) {
  return memcpy((void *)to, from, bytes);
}

static bool download(void *to, uint64_t from, uint64_t bytes) {
  return memcpy(to, (void *)from, bytes);
}

static bool copy(uint64_t to, uint64_t from, uint64_t bytes) {
  return upload(to, (void *)from, bytes);
}

static bool fill(uint64_t to, uint8_t value, uint64_t bytes) {
  return memset((void *)to, value, bytes);
}

static bool load(ld_gpu_kernel *kernel) { return kernel->thread; }

static void run_thread(group *g, uint64_t thread) {
  g->kernel->thread(g->frame, g->context, g->block[0], g->block[1], g->block[2], thread, g->shared,
                    g);
}

static void run_lane(void *argument);

static _Noreturn void pass_on(group *g) {
  for (uint64_t tries = 0, count = g->kernel->lanes; tries < count; tries++) {
    g->running = (g->running + 1) & (count - 1);
    if (g->lanes[g->running].state == WAITING)
      _longjmp(g->lanes[g->running].place, 1);
    if (g->lanes[g->running].state == NEW)
      ld_call_on_stack(g, run_lane, g->stacks[g->running] + STACK_BYTES);
  }
  _longjmp(g->end, 1);
}

static void run_lane(void *argument) {
  group *g = argument;
  run_thread(g, g->first + g->running);
  g->lanes[g->running].state = DONE;
  pass_on(g);
}

void ld_runtime_gpu_sync(group *g) {
  g->lanes[g->running].state = WAITING;
  if (!_setjmp(g->lanes[g->running].place))
    pass_on(g);
}

static __attribute__((noinline)) void run_group(group *g) {
  for (uint64_t k = 0; k < g->kernel->lanes; k++)
    g->lanes[k].state = NEW;
  g->running = g->kernel->lanes - 1;
  if (!_setjmp(g->end))
    pass_on(g);
}

static bool launch(const ld_gpu_kernel *kernel, const ld_gpu_frame *frame, const void *context) {
  group *g = threads;
  g->kernel = kernel;
  g->frame = frame;
  g->context = context;
  for (g->block[2] = 0; g->block[2] < frame->blocks[2]; g->block[2]++)
    for (g->block[1] = 0; g->block[1] < frame->blocks[1]; g->block[1]++)
      for (g->block[0] = 0; g->block[0] < frame->blocks[0]; g->block[0]++)
        for (g->first = 0; g->first < LD_GPU_THREADS; g->first += kernel->lanes)
          if (kernel->lanes == 1)
            run_thread(g, g->first);
          else
            run_group(g);
  return true;
}

const ld_gpu_device ld_simulator = {start,    enter, leave, allocate, release, upload,
                                    download, copy,  fill,  load,     launch};
