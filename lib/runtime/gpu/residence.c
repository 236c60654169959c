/* Keeps data on the device through a sequential loop around kernels. emit/gpu/residence.c has the
 * host announce each of its own accesses there, and end the region before all that it cannot see.
 */
#include "runtime/gpu/offload.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

/* After so many steps with no call for the GPU, hooks are turned off again. */
enum { IDLE_STEPS = 1024 };

_Atomic bool ld_runtime_gpu_is_idle;
const void *_Atomic ld_runtime_gpu_keeper;

static _Atomic int idle_steps;
/* The keeper's. */
static ld_gpu_region *open_region;
static enum { UNKNOWN, YES, NO } has_handlers;

ld_gpu_region *ld_open_region_of_gpu(void) {
  return ld_runtime_gpu_keeper == __builtin_thread_pointer() ? open_region : NULL;
}

void ld_ask_for_gpu_regions(void) {
  idle_steps = 0;
  ld_runtime_gpu_is_idle = false;
}

void ld_note_gpu_idle(void) {
  if (++idle_steps <= IDLE_STEPS)
    return;
  ld_runtime_gpu_is_idle = true;
  if (ld_open_region_of_gpu() && !ld_holds_gpu())
    ld_runtime_gpu_end(NULL);
}

static bool handles_signals(void) {
  for (int signal = 1; signal < _NSIG; signal++)
    if (signal != LD_GLIBC_CANCEL && signal != LD_GLIBC_SETXID &&
        ld_disposition_of(signal).handler > (uintptr_t)SIG_IGN)
      return true;
  return false;
}

/* A signal's handler could leave the region unseen. */
bool ld_may_stay(void) {
  if (!ld_open_region_of_gpu())
    return false;
  if (has_handlers == UNKNOWN)
    has_handlers = handles_signals() ? YES : NO;
  return has_handlers == NO;
}

__attribute__((preserve_most, noinline)) void ld_runtime_gpu_step(ld_gpu_region *region) {
  const void *nobody = NULL;
  ld_note_gpu_idle();
  if (ld_runtime_gpu_is_idle ||
      !atomic_compare_exchange_strong(&ld_runtime_gpu_keeper, &nobody, __builtin_thread_pointer()))
    return;
  open_region = region;
  region->waited = 0;
  has_handlers = UNKNOWN;
}

/* Its time counts against the region. */
static void on_device(ld_action *action, void *argument) {
  int64_t start = ld_now();
  ld_with_gpu(action, argument, 0);
  ld_note_gpu_time(NULL, 0, ld_now() - start, 0);
}

static void drop(void *unused) {
  (void)unused;
  ld_drop_buffers();
}

__attribute__((preserve_most, noinline)) void ld_runtime_gpu_end(ld_gpu_region *region) {
  if (region && region != open_region)
    return;
  if (ld_holds_gpu())
    on_device(drop, NULL);
  open_region = NULL;
  ld_runtime_gpu_keeper = NULL;
}

typedef struct {
  ld_gpu_span span;
  bool writes;
} host_access;

static void settle(void *argument) {
  const host_access *a = argument;
  ld_invalidate(a->writes ? a->span : (ld_gpu_span){0});
  if (ld_gpu_failure || (a->writes && !a->span.low))
    ld_drop_buffers();
}

static ld_gpu_span span_at(const void *start, uint64_t bytes) {
  return (ld_gpu_span){(uintptr_t)start, (uintptr_t)start + bytes};
}

__attribute__((preserve_most, noinline)) void
ld_runtime_gpu_touch(const void *start, uint64_t bytes, uint64_t writes) {
  host_access a = {span_at(start, bytes), writes};
  if (ld_holds_gpu() && ld_is_at_stake(a.span, a.writes))
    on_device(settle, &a);
}

typedef struct {
  void *to;
  const void *from;
  uint64_t value, bytes;
  bool is_done;
} move;

static void repeat_move(void *context, uint64_t first, uint64_t end, void *partial,
                        ld_worker *worker) {
  const move *m = context;
  (void)first, (void)end, (void)partial, (void)worker;
  if (m->from)
    memcpy(m->to, m->from, m->bytes);
  else
    memset(m->to, (int)m->value, m->bytes);
}

static void move_on_device(void *argument) {
  move *m = argument;
  ld_gpu_array arrays[] = {{LD_GPU_WRITTEN, .span = span_at(m->to, m->bytes), .stored = m->bytes},
                           {.span = span_at(m->from, m->bytes)}};
  ld_gpu_window windows[2];
  if (ld_provide_arrays(arrays, m->from ? 2 : 1, windows))
    return;
  uint64_t to = arrays[0].span.low + windows[0].delta;
  m->is_done =
      ld_gpu_check(m->from ? ld_gpu->copy(to, arrays[1].span.low + windows[1].delta, m->bytes)
                           : ld_gpu->fill(to, (uint8_t)m->value, m->bytes),
                   "the device failed");
  if (m->is_done)
    ld_log_launch(
        &(ld_gpu_call){.plain = repeat_move, .plain_context = m, .plain_bytes = sizeof *m}, 0);
  else
    ld_recover();
}

__attribute__((preserve_most, noinline)) void ld_runtime_gpu_move(void *to, const void *from,
                                                                  uint64_t value, uint64_t *bytes) {
  move m = {to, from, value, *bytes};
  if (ld_holds_gpu() && ld_is_resident(span_at(to, m.bytes)) &&
      !(from && overlaps(span_at(to, m.bytes), span_at(from, m.bytes))))
    on_device(move_on_device, &m);
  if (m.is_done) {
    *bytes = 0;
    return;
  }
  if (from)
    ld_runtime_gpu_touch(from, m.bytes, false);
  ld_runtime_gpu_touch(to, m.bytes, true);
}
