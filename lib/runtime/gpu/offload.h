/* What the files of the GPU's runtime share. Functions that return a text return NULL, or else why
 * the loop has to run on the CPU. */
#ifndef LD_RUNTIME_GPU_OFFLOAD_H
#define LD_RUNTIME_GPU_OFFLOAD_H

#include "runtime/gpu/device.h"
#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stddef.h>

static inline uint64_t bytes_in(ld_gpu_span a) { return a.high > a.low ? a.high - a.low : 0; }

static inline ld_gpu_span common(ld_gpu_span a, ld_gpu_span b) {
  return (ld_gpu_span){larger(a.low, b.low), smaller(a.high, b.high)};
}

static inline bool overlaps(ld_gpu_span a, ld_gpu_span b) { return bytes_in(common(a, b)); }

static inline bool covers(ld_gpu_span outer, ld_gpu_span inner) {
  return bytes_in(common(outer, inner)) == bytes_in(inner);
}

static inline ld_gpu_span hull(ld_gpu_span a, ld_gpu_span b) {
  return !bytes_in(a)   ? b
         : !bytes_in(b) ? a
                        : (ld_gpu_span){smaller(a.low, b.low), larger(a.high, b.high)};
}

/* How the GPU has done against the CPU, in nanoseconds. */
typedef struct {
  _Atomic int64_t balance;  /* What it has saved lately. */
  _Atomic int64_t credit;   /* How far that may fall below zero, for data that are to stay. */
  _Atomic int64_t back_off; /* For so long, the CPU is to run before it is tried again. */
} ld_gpu_account;

typedef struct ld_gpu_site {
  ld_gpu_account account;
  _Atomic int64_t rate;              /* The CPU's time for 2^16 units of work; 0 if not known. */
  _Atomic int64_t expected, started; /* Of the latest call; the second is 0 unless it is timed. */
  _Atomic int64_t untested;          /* The GPU's time, while the rate is not known. */
  _Atomic uint64_t work;
  const char *_Atomic refusal; /* What it backs off for. */
  _Atomic bool is_open;        /* Of a gate: the latest call runs its kernels. */
  /* The rest belongs to whoever holds the device. */
  ld_site replays;
  uint64_t slack;
  ld_gpu_span learnt[LD_GPU_MAX_ARRAYS]; /* From each array's base. */
} ld_gpu_site;

typedef struct ld_gpu_region {
  ld_gpu_account account;
  int64_t waited; /* The CPU's time since it was opened, in loops that have kernels. */
} ld_gpu_region;

_Static_assert(sizeof(ld_gpu_site) <= LD_GPU_SITE_BYTES, "generated code reserves that much");
_Static_assert(sizeof(ld_gpu_region) <= LD_GPU_REGION_BYTES, "generated code reserves that much");

/* access.c: one thread at a time holds the device. */

extern const ld_gpu_device *ld_gpu;        /* NULL until it is started. */
extern const char *_Atomic ld_gpu_failure; /* Why it will never run another kernel, or NULL. */

/* Calls `action` with the device entered, on a large stack, and keeps errno and the floating-point
 * state. Of `flags`, LD_GPU_SIMULATED and LD_GPU_NOT_RACED count. */
const char *ld_with_gpu(ld_action *action, void *argument, uint64_t flags);
/* Does the caller have data there? It then holds the device between its calls. */
bool ld_holds_gpu(void);
/* Notes the failure unless `holds`, which it returns. */
bool ld_gpu_check(bool holds, const char *failure);

/* buffers.c: the device's copies of host memory. */

/* Gives the arrays their windows, with current contents. Those that are written count as changed
 * from here on. */
const char *ld_provide_arrays(const ld_gpu_array *arrays, uint64_t count, ld_gpu_window *windows);
/* The device has done what `body` would, in about `expected` on the CPU. */
void ld_log_launch(const ld_gpu_call *call, int64_t expected);
/* Brings host memory up to date. */
void ld_write_back(void);
/* The same after a kernel has failed, whose stores are dropped. */
void ld_recover(void);
/* Both write back first. */
void ld_invalidate(ld_gpu_span span);
void ld_drop_buffers(void);
bool ld_has_buffers(void);
/* Is some of it changed on the device, or for a write, there at all? */
bool ld_is_at_stake(ld_gpu_span span, bool writes);
bool ld_is_resident(ld_gpu_span span);
/* About how long it takes to move so many bytes one way. */
static inline int64_t ld_transfer_time(uint64_t bytes) { return (int64_t)(bytes / 4); }

/* windows.c: the spans of learnt arrays. */

const char *ld_place_windows(const ld_gpu_call *call, ld_gpu_array *arrays);
void ld_learn_windows(const ld_gpu_call *call, const ld_gpu_status *status);
/* False if there was nothing to forget. */
bool ld_forget_windows(ld_gpu_site *site);

/* residence.c */

/* The caller's, or NULL. */
ld_gpu_region *ld_open_region_of_gpu(void);
/* Has the next step open a region. */
void ld_ask_for_gpu_regions(void);
/* A step or a call has gone by that had no use for one. */
void ld_note_gpu_idle(void);
/* May data stay on the device when this kernel has run? */
bool ld_may_stay(void);

/* choice.c */

/* Is it worth its transfers? */
const char *ld_weigh_transfers(const ld_gpu_call *call, uint64_t bytes);
/* The GPU has taken that long for what the CPU does in `expected`, of which `invested` went into
 * data that stay. */
void ld_note_gpu_time(ld_gpu_site *site, int64_t expected, int64_t elapsed, int64_t invested);
/* The call goes to the CPU, after so much time was lost. */
void ld_note_refusal(ld_gpu_site *site, const char *refusal, int64_t lost);

#endif
