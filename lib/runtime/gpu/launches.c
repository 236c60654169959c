/* One execution of a loop on the device. Its results count only if no thread has had doubts. */
#include "runtime/floating.h"
#include "runtime/gpu/offload.h"

#include <string.h>

enum { MOST_ROUNDS = 40, FEW_THREADS = 1024, MOST_PARTIALS = 16384 };

typedef struct {
  const ld_gpu_call *call;
  ld_gpu_kernel *kernel;
  uint64_t raised; /* The caller's floating-point flags. */
  bool flushes;
  const char *refusal;
  uint32_t doubts;
  int64_t elapsed, kernel_time; /* The second is that of the last launch. */
} attempt;

static const char FAILED[] = "a launch failed";

static uint64_t count_partials(const attempt *a, const ld_gpu_frame *frame) {
  return a->call->result_bytes ? frame->extents[0] * frame->extents[1] * frame->extents[2] : 0;
}

/* False if it is too large for a launch. */
static bool lay_out_grid(const attempt *a, ld_gpu_frame *frame) {
  const ld_gpu_call *call = a->call;
  for (int d = 0; d < LD_GPU_DIMENSIONS; d++)
    frame->extents[d] = (int64_t)call->extents[d] > 0 ? call->extents[d] : 1;
  frame->chunk = 1;
  if (call->result_bytes && call->axes == 1) {
    frame->chunk = call->flags & LD_GPU_COMMUTES ? 1 : call->trips / MOST_PARTIALS + 1;
    frame->extents[0] = smaller(divide_up(call->trips, frame->chunk), MOST_PARTIALS);
  }
  bool is_tiled = a->kernel->is_tiled;
  uint64_t slots = LD_GPU_THREADS / (is_tiled ? 1 : a->kernel->lanes), width = 1, all = 1;
  while (width < (is_tiled ? LD_GPU_TILE_THREADS : smaller(slots, frame->extents[0])))
    width *= 2;
  frame->shift = (uint64_t)__builtin_ctzll(width);
  uint64_t points = is_tiled ? LD_GPU_TILE_POINTS : 1,
           sides[] = {width * points, larger(slots / width, 1) * points, 1};
  for (int d = 0; d < LD_GPU_DIMENSIONS; d++) {
    frame->blocks[d] = divide_up(frame->extents[d], sides[d]);
    if (__builtin_mul_overflow(all, frame->blocks[d], &all))
      return false;
  }
  return all <= INT32_MAX && call->trips < UINT32_MAX;
}

/* The status, the owners of claimed elements, and the partial results, at offsets from `start`.
 * Returns their size. */
static uint64_t lay_out_scratch(const attempt *a, ld_gpu_frame *frame, uint64_t start) {
  uint64_t end = start + round_up(sizeof(ld_gpu_status), LD_GPU_ALIGNMENT);
  frame->status = (ld_gpu_status *)start;
  for (uint64_t k = 0; k < a->call->array_count; k++) {
    uint64_t element = a->call->arrays[k].element;
    frame->windows[k].owners = (uint32_t *)end;
    if (element)
      end += round_up((bytes_in(frame->windows[k].span) / element + 2) * sizeof(uint32_t),
                      LD_GPU_ALIGNMENT);
  }
  frame->partials = (char *)end;
  return end - start + count_partials(a, frame) * a->call->result_bytes;
}

/* It only grows. */
static uint64_t scratch_with(uint64_t bytes) {
  static uint64_t memory, size;
  if (bytes > size) {
    if (memory)
      ld_gpu->release(memory);
    memory = ld_gpu->allocate(bytes);
    size = memory ? bytes : 0;
  }
  return memory;
}

static const char *run_kernel(attempt *a, ld_gpu_frame *frame, ld_gpu_status *status) {
  _Alignas(LD_CACHE_LINE) char context[LD_GPU_CONTEXT_BYTES] = {0};
  memcpy(context, a->call->context, a->call->context_bytes);
  uint64_t scratch = scratch_with(lay_out_scratch(a, frame, 0));
  if (!scratch)
    return "too little device memory";
  lay_out_scratch(a, frame, scratch);
  ld_gpu_check(ld_gpu->fill(scratch, 0, (uintptr_t)frame->partials - scratch) &&
                   ld_gpu->launch(a->kernel, frame, context) &&
                   ld_gpu->download(status, scratch, sizeof *status),
               FAILED);
  return ld_gpu_failure;
}

/* A flag that is up already cannot be missed. */
static const char *judge(const attempt *a) {
  if (a->doubts & LD_GPU_CONFLICT)
    return "its iterations share elements";
  if (a->doubts & LD_GPU_NOT_FINITE)
    return "it meets an infinity or a NaN";
  if (a->call->flags & LD_GPU_NOT_RACED)
    return NULL;
  if (a->doubts & LD_GPU_TINY && (a->flushes || ~a->raised & (LD_UNDERFLOW_FLAG | LD_INEXACT_FLAG)))
    return "it may underflow";
  return a->doubts & LD_GPU_MAYBE_INEXACT && !(a->doubts & LD_GPU_INEXACT) ? "it may be inexact"
                                                                           : NULL;
}

static bool fetch_partials(const attempt *a, const ld_gpu_frame *frame, ld_region *partials) {
  uint64_t bytes = count_partials(a, frame) * a->call->result_bytes;
  return !bytes ||
         (ld_take_memory(partials, bytes) &&
          ld_gpu_check(ld_gpu->download(partials->start, (uintptr_t)frame->partials, bytes),
                       FAILED));
}

/* Runs the kernel until it misses nothing. */
static const char *run_rounds(attempt *a, ld_gpu_frame *frame) {
  const ld_gpu_call *call = a->call;
  bool has_forgotten = false, was_held = ld_has_buffers();
  for (int round = 0; round < MOST_ROUNDS; round++) {
    ld_gpu_array arrays[LD_GPU_MAX_ARRAYS];
    ld_gpu_status status = {0};
    const char *refusal = ld_place_windows(call, arrays);
    /* What it remembers may be of other data. */
    if (refusal && ld_forget_windows(call->site) && !has_forgotten) {
      has_forgotten = true;
      continue;
    }
    refusal = refusal ? refusal : ld_provide_arrays(arrays, call->array_count, frame->windows);
    if (refusal)
      return refusal;
    int64_t start = ld_now();
    refusal = run_kernel(a, frame, &status);
    a->kernel_time = ld_now() - start;
    a->doubts = refusal ? 0 : status.doubts;
    refusal = refusal ? refusal : judge(a);
    if (refusal || a->doubts & LD_GPU_MISSED)
      ld_recover();
    if (!(a->doubts & LD_GPU_MISSED) || a->doubts & LD_GPU_CONFLICT)
      return refusal;
    /* Otherwise the windows of a loop that moves through its arrays would only grow. */
    if (!round && !was_held)
      ld_forget_windows(call->site);
    ld_learn_windows(call, &status);
  }
  return "its accesses are too scattered";
}

static const char *complete(attempt *a, ld_gpu_frame *frame) {
  const ld_gpu_call *call = a->call;
  ld_region partials = {0};
  const char *refusal = run_rounds(a, frame);
  if (!refusal && !fetch_partials(a, frame, &partials)) {
    ld_recover();
    refusal = ld_gpu_failure ? ld_gpu_failure : "no memory";
  }
  for (uint64_t k = 0; !refusal && partials.start && k < count_partials(a, frame); k++)
    call->merge(call->result, partials.start + k * call->result_bytes);
  ld_return_memory(&partials);
  if (!refusal)
    ld_log_launch(call, call->site->expected);
  return refusal;
}

static void offload(void *argument) {
  attempt *a = argument;
  ld_gpu_frame frame = {.trips = a->call->trips};
  memcpy(frame.globals, a->call->globals, sizeof frame.globals);
  a->refusal = ld_gpu != (a->call->flags & LD_GPU_SIMULATED ? &ld_simulator : &ld_cuda)
                   ? "another file has chosen the device"
               : !lay_out_grid(a, &frame) ? "too many iterations"
               : ld_gpu_check(!ld_gpu_failure && ld_gpu->load(a->kernel), "its PTX does not load")
                   ? NULL
                   : ld_gpu_failure;
  int64_t start = ld_now();
  a->refusal = a->refusal ? a->refusal : complete(a, &frame);

  if (ld_gpu_failure || !ld_may_stay())
    ld_drop_buffers();
  a->elapsed = ld_now() - start;
}

/* A learnt array is taken to have an element for each iteration, or as many as last time. */
static uint64_t bytes_to_move(const ld_gpu_call *call) {
  uint64_t all = 0;
  for (uint64_t k = 0; k < call->array_count; k++) {
    const ld_gpu_array *array = &call->arrays[k];
    uint64_t bytes = smaller(bytes_in(array->span), (uint64_t)1 << 48);
    if (array->flags & LD_GPU_LEARNT)
      bytes = larger(call->trips * sizeof(double),
                     call->flags & LD_GPU_NOT_RACED
                         ? 0
                         : call->site->learnt[k].high - call->site->learnt[k].low);
    all += bytes * (array->flags & LD_GPU_WRITTEN && array->stored != bytes ? 3 : 1);
  }
  return all;
}

static const char *check_call(attempt *a) {
  const ld_gpu_call *call = a->call;
  uint64_t modes = ld_get_floating().modes, threads = call->kernel->lanes;
  a->flushes = modes & LD_FLUSHING_MODES;
  if (call->flags & LD_GPU_FLOATS &&
      (modes & LD_ROUNDING_MODES || (a->flushes && !(call->flags & LD_GPU_FLUSHES))))
    return "the floating-point modes are not the default";
  if (call->flags & LD_GPU_ALWAYS || (ld_holds_gpu() && !(call->flags & LD_GPU_NOT_RACED)))
    return NULL;
  for (int d = 0; d < LD_GPU_DIMENSIONS; d++)
    threads *= smaller(larger(call->extents[d], 1), FEW_THREADS);
  return threads < FEW_THREADS ? "too few iterations"
                               : ld_weigh_transfers(call, bytes_to_move(call));
}

bool ld_runtime_gpu_run(const ld_gpu_call *call) {
  attempt a = {call, .raised = ld_get_floating().flags};
  a.kernel = call->careful && !(a.raised & LD_INEXACT_FLAG) ? call->careful : call->kernel;
  bool was_held = ld_holds_gpu();
  const char *refusal = check_call(&a);
  refusal = refusal ? refusal : ld_with_gpu(offload, &a, call->flags);
  refusal = refusal ? refusal : a.refusal;
  if (refusal) {
    ld_note_refusal(call->site, refusal, a.elapsed);
    return false;
  }
  ld_floating_state floating = ld_get_floating();
  floating.flags |= a.doubts & LD_GPU_INEXACT ? LD_INEXACT_FLAG : 0;
  ld_set_floating(floating);
  ld_note_on_gpu();

  ld_note_gpu_time(call->site, call->site->expected, a.elapsed,
                   !was_held && ld_holds_gpu() ? a.elapsed - a.kernel_time : 0);
  return true;
}
