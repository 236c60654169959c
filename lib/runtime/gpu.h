/* What generated code, its kernels and the runtime agree on for the GPU. */
#ifndef LD_RUNTIME_GPU_H
#define LD_RUNTIME_GPU_H

#include "runtime/abi.h"

enum {
  LD_GPU_THREADS = 256, /* In a block. */
  LD_GPU_WARP = 32,
  LD_GPU_DIMENSIONS = 3,
  LD_GPU_MAX_ARRAYS = 32,
  LD_GPU_MAX_GLOBALS = 32,
  LD_GPU_CONTEXT_BYTES = 1024,
  LD_GPU_SHARED_BYTES = 40 << 10,
  LD_GPU_LOCAL_BYTES = 8 << 10,
  /* A block of a tiled kernel has a square of threads, each with a square of points. */
  LD_GPU_TILE_THREADS = 16,
  LD_GPU_TILE_POINTS = 4,
  /* With less work, a call cannot make up for its launch. */
  LD_GPU_LEAST_WORK = 16 * LD_LEAST_WORK,
  LD_GPU_SITE_BYTES = 1024,
  LD_GPU_REGION_BYTES = 128,
  LD_GPU_SHARE_UNIT = 256,
};

/* What a kernel reports. A GPU has no status flags, so it says where the host might raise one. */
enum {
  LD_GPU_NOT_FINITE = 1, /* Or some other value for which the two machines may differ. */
  LD_GPU_TINY = 2,
  LD_GPU_INEXACT = 4, /* Only a careful kernel reports these two. */
  LD_GPU_MAYBE_INEXACT = 8,
  LD_GPU_MISSED = 16, /* An access lay outside its window. */
  LD_GPU_CONFLICT = 32,
};

/* Host addresses, from `low` up to `high`. */
typedef struct {
  uintptr_t low, high;
} ld_gpu_span;

/* In device memory. */
typedef struct {
  uint32_t doubts;
  ld_gpu_span missed[LD_GPU_MAX_ARRAYS]; /* `low` is complemented, so that zeros are empty. */
} ld_gpu_status;

/* The part of an array that is on the device. A kernel computes with host addresses, and adds
 * `delta` at each access. */
typedef struct {
  uint64_t delta;
  ld_gpu_span span;
  uint32_t *owners; /* For each element, 1 + the iteration that has claimed it, or 0. */
} ld_gpu_window;

/* A kernel's first argument. The second is its context. */
typedef struct {
  ld_gpu_status *status;
  char *partials; /* Of a kernel with results, those of each point. */
  uint64_t
      extents[LD_GPU_DIMENSIONS]; /* Of the points. Neighbouring threads differ in the first. */
  uint64_t blocks[LD_GPU_DIMENSIONS];
  uint64_t shift; /* A block is 2 to that power threads or groups wide. */
  uint64_t trips; /* Of the outermost loop. With results, a point has `chunk` of them. */
  uint64_t chunk;
  ld_gpu_window windows[LD_GPU_MAX_ARRAYS];
  uint64_t globals[LD_GPU_MAX_GLOBALS];
} ld_gpu_frame;

/* One thread of the block at x, y and z. `group` is for ld_runtime_gpu_sync. */
struct ld_gpu_group;
typedef void ld_gpu_thread(const ld_gpu_frame *frame, const void *context, uint64_t x, uint64_t y,
                           uint64_t z, uint64_t thread, char *shared, struct ld_gpu_group *group);

/* A module's kernels. */
typedef struct {
  const char *ptx;
  void *handle; /* The driver's; NULL at first, as is that of a kernel. */
} ld_gpu_module;

typedef struct {
  ld_gpu_module *module;
  const char *name;
  ld_gpu_thread *thread; /* For the simulator. */
  uint64_t lanes;        /* So many threads wait for each other. */
  uint64_t is_tiled;
  void *handle;
} ld_gpu_kernel;

enum {
  LD_GPU_WRITTEN = 1,
  LD_GPU_LEARNT = 2, /* Its span follows from the accesses that a kernel has missed. */
};

typedef struct {
  uint64_t flags;
  uintptr_t base; /* 0 if it has none. */
  ld_gpu_span span;
  uint64_t stored;  /* If not 0, it is not read, and that many different bytes are written. */
  uint64_t element; /* If not 0, iterations claim elements of that many bytes. */
  uint64_t apart;   /* Bit k: it must not overlap array k. */
} ld_gpu_array;

enum {
  LD_GPU_ALWAYS = 1,     /* For tests: whether or not it pays. */
  LD_GPU_NOT_RACED = 2,  /* The CPU may give other bits, so that only sizes may decide. */
  LD_GPU_IS_GATE = 4,    /* The site is a nest that has kernels inside. */
  LD_GPU_FLOATS = 8,     /* It has floating-point operations. */
  LD_GPU_FLUSHES = 16,   /* It reports as tiny whatever could lead to a subnormal number. */
  LD_GPU_COMMUTES = 32,  /* A point merges the results of every so many iterations. */
  LD_GPU_SIMULATED = 64, /* -loopdep-gpu=host */
  LD_GPU_ATOMICS = 128,  /* Its iterations update the same elements. */
};

/* What is known about one loop; LD_GPU_SITE_BYTES of zeros at first. */
struct ld_gpu_site;
/* The same for a sequential loop around kernels, with LD_GPU_REGION_BYTES. */
struct ld_gpu_region;

/* One execution of a loop. Generated code fills it in by offset, and leaves zeros elsewhere. */
typedef struct {
  struct ld_gpu_site *site;
  ld_gpu_kernel *kernel;
  ld_gpu_kernel *careful; /* It also finds out whether a result is inexact. */
  void *context;
  uint64_t context_bytes;
  ld_body *plain; /* The same iterations on the host. */
  void *plain_context;
  uint64_t plain_bytes;
  ld_merge *merge;
  void *result;
  uint64_t result_bytes, trips, work, flags;
  uint64_t axes, extents[LD_GPU_DIMENSIONS];
  uint64_t globals[LD_GPU_MAX_GLOBALS];
  uint64_t array_count;
  ld_gpu_array arrays[LD_GPU_MAX_ARRAYS];
} ld_gpu_call;

/* There is no GPU, and nobody wants to know why. */
extern _Atomic bool ld_runtime_gpu_is_off;
/* No loop has wanted the GPU lately, so that ld_runtime_gpu_step is not called. */
extern _Atomic bool ld_runtime_gpu_is_idle;
/* The pointer of the thread whose region is open, or NULL. Only that one calls the other hooks. */
extern const void *_Atomic ld_runtime_gpu_keeper;

/* Is the GPU to be tried? The CPU's version takes `share` of the original's time on one thread, in
 * LD_GPU_SHARE_UNIT. */
bool ld_runtime_gpu_wanted(struct ld_gpu_site *site, uint64_t work, uint64_t share, uint64_t flags);
/* Runs all iterations, or has no effect and returns false. */
bool ld_runtime_gpu_run(const ld_gpu_call *call);

#ifdef __clang__
/* At the end of a loop that has asked. */
__attribute__((preserve_most)) void ld_runtime_gpu_finish(struct ld_gpu_site *site);
/* Opens a region, unless one is open. Within it, data stay on the device between kernels. */
__attribute__((preserve_most)) void ld_runtime_gpu_step(struct ld_gpu_region *region);
/* Ends that one; with NULL, any. */
__attribute__((preserve_most)) void ld_runtime_gpu_end(struct ld_gpu_region *region);
/* The host is about to access those bytes. */
__attribute__((preserve_most)) void ld_runtime_gpu_touch(const void *start, uint64_t bytes,
                                                         uint64_t writes);
/* The same for a memcpy, or with no source a memset. It clears `*bytes` if the device has done it.
 */
__attribute__((preserve_most)) void ld_runtime_gpu_move(void *to, const void *from, uint64_t value,
                                                        uint64_t *bytes);
#endif

/* What kernels call. */
/* Waits for the other threads of the group. On a GPU, an instruction takes its place. */
void ld_runtime_gpu_sync(struct ld_gpu_group *group);
void ld_runtime_gpu_report(ld_gpu_status *status, uint32_t doubts);
uint32_t ld_runtime_gpu_doubts(ld_gpu_status *status);
void ld_runtime_gpu_miss(ld_gpu_status *status, uint64_t array, uintptr_t low, uintptr_t high);
/* Has no other iteration claimed the element? */
bool ld_runtime_gpu_claim(ld_gpu_status *status, uint32_t *owner, uint64_t iteration);
/* `doubts`, with what is known of whether a * b + c is exactly `result`. */
uint32_t ld_runtime_gpu_compare(uint32_t doubts, double a, double b, double c, double result);

#endif
