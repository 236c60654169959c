/* Starts the device, and lends it to one thread at a time. */
#include "runtime/floating.h"
#include "runtime/gpu/offload.h"
#include "runtime/stack.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum { PAUSE = 50000, MOST_PAUSES = 400 };

const ld_gpu_device *ld_gpu;
const char *_Atomic ld_gpu_failure;
_Atomic bool ld_runtime_gpu_is_off;

static const void *_Atomic holder;
static _Atomic bool is_entered; /* A signal's handler may find its own thread in here. */
static _Atomic long process;

bool ld_gpu_check(bool holds, const char *failure) {
  if (!holds && !ld_gpu_failure) {
    ld_gpu_failure = failure;
    ld_runtime_gpu_is_off = !ld_runtime_counts;
  }
  return holds;
}

bool ld_holds_gpu(void) { return holder == __builtin_thread_pointer() && !is_entered; }

typedef struct {
  ld_action *action;
  void *argument;
  const ld_gpu_device *device;
} request;

static void enter(void *argument) {
  const request *r = argument;
  if (!ld_gpu) {
    const char *failure = r->device->start(r);
    if (!ld_gpu_check(!failure, failure))
      return;
    ld_gpu = r->device;
  }
  /* What is there has to be recovered even so. */
  bool has_entered = ld_gpu_check(ld_gpu->enter(), "the device failed");
  r->action(r->argument);
  if (has_entered)
    ld_gpu->leave();
}

static void pause_briefly(void) { ld_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE}); }

static bool take(bool waits) {
  const void *self = __builtin_thread_pointer(), *found = NULL;
  for (; !atomic_compare_exchange_strong(&holder, &found, self); found = NULL) {
    if (found == self || !waits)
      return found == self && !is_entered;
    pause_briefly();
  }
  return true;
}

/* Another thread may be looking for it just now. */
static bool find_pool(void) {
  for (int tries = 0; !ld_find_pool() && !ld_this_runtime.is_sealed && tries < MOST_PAUSES; tries++)
    pause_briefly();
  return ld_find_pool();
}

static const char *check_process(void) {
  if (!find_pool())
    return "seccomp filter, or no /proc";
  long own = ld_syscall(SYS_getpid), first = 0;
  return atomic_compare_exchange_strong(&process, &first, own) || first == own
             ? NULL
             : "the driver does not survive fork";
}

static const char *use(request *r) {
  is_entered = true;
  int error = errno, cancellation;
  ld_floating_state floating = ld_get_floating();
  /* What the host repeats or simulates must round as the device does, and the driver not trap. */
  ld_set_floating((ld_floating_state){LD_DEFAULT_MODES, floating.flags});
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  /* It lasts, so that data on the device can always be fetched. */
  static char *stack;
  stack = stack ? stack : ld_map(LD_LEAST_STACK, 0);
  if (stack)
    ld_call_on_stack(r, enter, stack + LD_LEAST_STACK);
  ld_gpu_check(stack, "no memory");
  pthread_setcancelstate(cancellation, NULL);
  ld_set_floating(floating);
  errno = error;
  is_entered = false;
  if (!ld_has_buffers())
    holder = NULL;
  return ld_gpu ? NULL : ld_gpu_failure;
}

const char *ld_with_gpu(ld_action *action, void *argument, uint64_t flags) {
  request r = {action, argument, flags & LD_GPU_SIMULATED ? &ld_simulator : &ld_cuda};
  bool is_held = ld_holds_gpu();
  const char *refusal = check_process();
  if (!ld_gpu_check(!refusal, refusal) || (ld_gpu_failure && !is_held))
    return ld_gpu_failure;
  /* A handler that jumps out would leave the device half way. With data there, there is none. */
  bool blocks = !is_held && ld_handles_blocked_signals();
  ld_signals blocked = blocks ? ld_block_signals() : 0;
  refusal = take(flags & LD_GPU_NOT_RACED) ? use(&r) : "the device is busy";
  if (blocks)
    ld_change_mask(SIG_SETMASK, blocked);
  return refusal;
}
