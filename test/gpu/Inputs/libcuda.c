/* A stand-in for libcuda.so.1 that runs PTX on the CPU, and is as strict as cuda.h allows.
 *
 *   FAKE_CUDA_TRANSLATOR=path  ptx_to_c.py. PTX that it refuses aborts the process.
 *   FAKE_CUDA_FAIL=name:N      The Nth call of the exported function `name` fails, and all later.
 *   FAKE_CUDA_MEMORY=bytes     The size of the device's memory.
 *   FAKE_CUDA_FORWARD=1        The threads of a block run from first to last, not last to first.
 *   FAKE_CUDA_LOG=1            Prints totals at exit.
 *
 * The totals end in "S sectors for R requests". Both count the loads and stores of global memory
 * (not atomics) in the first SAMPLED_BLOCKS blocks of each launch, up to SAMPLED_REPEATS executions
 * of each instruction by each thread. The nth executions of one instruction by the threads of one
 * warp form a group. S is the sum over the groups of the distinct 32-byte sectors touched. R is the
 * sum of the bytes that each thread asked for, divided by 32 and rounded up. So S / R is 1 for
 * consecutive aligned elements, 4 for scattered doubles, and below 1 when threads share an address.
 *
 * A thread runs until it reaches a barrier, so one that spins on another's store never ends. */
#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef unsigned long u64;
enum { GARBAGE = 0xA5, WARP = 32, SAMPLED_BLOCKS = 4, SAMPLED_REPEATS = 255, MAX_NESTING = 256 };

/* What a translated module shares with the driver; ptx_to_c.py repeats these declarations.
 * The generic address of an offset in SHARED, LOCAL or PARAM is `space << 32 | offset`. */
enum { GENERIC, GLOBAL, SHARED, LOCAL, PARAM };
enum { LOAD, STORE, ATOMIC };
enum { READY, EXITED, TRAPPED, BLOCK_BARRIER, WARP_BARRIER };
struct thread {
  unsigned tid[3], ntid[3], ctaid[3], nctaid[3], lane;
  unsigned state, barrier, line; /* Why it stopped, the barrier's identity or mask, and where. */
  u64 *registers;
  char *local;
};
typedef void *locator(int space, u64 address, u64 size, int use, int line);
struct kernel {
  void (*resume)(struct thread *, locator *);
  u64 registers, local, shared, max_threads, lines;
  const unsigned *parameters; /* The size and the offset of each, and then 0. */
};
struct table {
  u64 address, size;
  const void *bytes;
};

struct CUctx_st {
  bool destroyed;
};
struct CUmod_st {
  CUcontext context;
  void *library;
};
struct CUfunc_st {
  CUmodule module;
  const struct kernel *kernel;
};

/* Allocation i is at (FIRST_SLOT + i) << SLOT_BITS, plus 256: far from the others, never reused,
 * and beyond the host's address space. */
enum { FIRST_SLOT = 0xD0000, SLOT_BITS = 36, SLOT_OFFSET = 256 };
static struct allocation {
  char *bytes;
  u64 address, size;
  CUcontext context;
  bool is_table;
} *allocations;
static u64 allocation_count;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner;      /* The process in which cuInit succeeded. */
static CUresult pending, sticky; /* A kernel's failure, before and after a synchronization. */
static _Thread_local CUcontext stack[MAX_NESTING];
static _Thread_local int depth;
static struct {
  u64 inits, launches, up, down, allocated, sectors, requested;
} totals;

static u64 knob(const char *name, u64 otherwise) {
  const char *value = getenv(name);
  return value && *value ? strtoul(value, NULL, 0) : otherwise;
}

static bool forked(void) { return owner && owner != getpid(); }

static _Noreturn void die(const char *message) {
  fprintf(stderr, "fake cuda: %s\n", message);
  abort();
}

static void *checked(void *memory) {
  if (!memory)
    die("the host is out of memory");
  return memory;
}

__attribute__((destructor)) static void print_totals(void) {
  if (knob("FAKE_CUDA_LOG", 0) && !forked())
    fprintf(stderr,
            "fake cuda: %lu inits, %lu launches, %lu bytes up, %lu bytes down, "
            "%lu bytes still allocated, %lu sectors for %lu requests\n",
            totals.inits, totals.launches, totals.up, totals.down, totals.allocated, totals.sectors,
            (totals.requested + 31) / 32);
}

/* Device memory. */

static u64 allocate(u64 size, bool is_table) {
  char *bytes = size < (1ul << SLOT_BITS) - SLOT_OFFSET ? malloc(size) : NULL;
  if (!bytes)
    return 0;
  u64 address = (FIRST_SLOT + allocation_count) << SLOT_BITS | SLOT_OFFSET;
  allocations = checked(realloc(allocations, (allocation_count + 1) * sizeof *allocations));
  allocations[allocation_count++] =
      (struct allocation){memset(bytes, GARBAGE, size), address, size, stack[depth - 1], is_table};
  totals.allocated += is_table ? 0 : size;
  return address;
}

static void release(struct allocation *allocation) {
  totals.allocated -= allocation->is_table ? 0 : allocation->size;
  free(allocation->bytes);
  *allocation = (struct allocation){0};
}

static struct allocation *allocation_near(u64 address) {
  u64 slot = (address >> SLOT_BITS) - FIRST_SLOT;
  return slot < allocation_count ? &allocations[slot] : NULL;
}

static char *within(char *bytes, u64 limit, u64 offset, u64 size) {
  return offset < limit && size <= limit - offset ? bytes + offset : NULL;
}

/* Where a range of the current context's memory is kept; NULL unless one allocation holds it. */
static char *host_address(u64 address, u64 size) {
  struct allocation *a = allocation_near(address);
  if (!a || a->context != stack[depth - 1])
    return NULL;
  return within(a->bytes, a->size, address - a->address, size);
}

/* Running a kernel. */

static struct {
  const struct kernel *kernel;
  unsigned grid[3], block[3], thread_count;
  struct thread threads[1024], *running;
  char parameters[32768], shared[48 << 10];
  u64 parameter_size, shared_size;
  bool forward;
  jmp_buf failure;
  unsigned char *repeats; /* By thread and line; NULL unless this block is sampled. */
  struct touch {
    u64 group, sector;
  } *touches;
  u64 touch_count;
} launch;

static _Noreturn void fail(CUresult error, const char *what, int line) {
  const unsigned *t = launch.running->tid, *b = launch.running->ctaid;
  fprintf(stderr, "fake cuda: %s at PTX line %d in thread %u,%u,%u of block %u,%u,%u\n", what, line,
          t[0], t[1], t[2], b[0], b[1], b[2]);
  pending = error;
  longjmp(launch.failure, 1);
}

static void sample(u64 address, u64 size, u64 line) {
  u64 thread = launch.running - launch.threads;
  unsigned char *repeats = &launch.repeats[thread * launch.kernel->lines + line];
  if (*repeats == SAMPLED_REPEATS)
    return;
  if (launch.touch_count % 4096 == 0)
    launch.touches =
        checked(realloc(launch.touches, (launch.touch_count + 4096) * sizeof(struct touch)));
  launch.touches[launch.touch_count++] =
      (struct touch){line << 16 | thread / WARP << 8 | (*repeats)++, address / 32};
  totals.requested += size;
}

static int compare_touches(const void *a, const void *b) {
  return memcmp(a, b, sizeof(struct touch));
}

static void count_sectors(void) {
  if (launch.touch_count)
    qsort(launch.touches, launch.touch_count, sizeof(struct touch), compare_touches);
  for (u64 i = 0; i < launch.touch_count; i++)
    totals.sectors += !i || compare_touches(&launch.touches[i - 1], &launch.touches[i]);
  free(launch.repeats);
  launch.repeats = NULL;
  launch.touch_count = 0;
}

static void *locate(int space, u64 address, u64 size, int use, int line) {
  if (space == GENERIC) {
    space = address >> 32 >= SHARED && address >> 32 <= PARAM ? address >> 32 : GLOBAL;
    address = space == GLOBAL ? address : (unsigned)address;
  }
  char *bytes = NULL;
  if (space == GLOBAL)
    bytes = host_address(address, size);
  else if (space == SHARED)
    bytes = within(launch.shared, launch.shared_size, address, size);
  else if (space == LOCAL && use != ATOMIC)
    bytes = within(launch.running->local, launch.kernel->local, address, size);
  else if (space == PARAM && use == LOAD)
    bytes = within(launch.parameters, launch.parameter_size, address, size);
  if (!bytes)
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal address", line);
  if (address & (size - 1))
    fail(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address", line);
  if (launch.repeats && space == GLOBAL && use != ATOMIC)
    sample(address, size, line);
  return bytes;
}

/* Lets `waiter` and the others at its barrier go on, if no live member is missing. The members
 * are those of the `count` threads at `first` whose lanes are in `mask`. */
static bool pass_barrier(struct thread waiter, struct thread *first, int count, unsigned mask) {
  for (struct thread *t = first; t < first + count; t++)
    if (mask >> t->lane & 1 && t->state != EXITED &&
        (t->state != waiter.state || t->barrier != waiter.barrier))
      return false;
  for (struct thread *t = first; t < first + count; t++)
    if (mask >> t->lane & 1 && t->state != EXITED)
      t->state = READY;
  return true;
}

/* Runs a warp as far as it gets without the other warps. */
static void run_warp(struct thread *warp, int count) {
  for (bool again = true; again;) {
    for (int i = 0; i < count; i++) {
      struct thread *t = launch.running = &warp[launch.forward ? i : count - 1 - i];
      if (t->state == READY)
        launch.kernel->resume(t, locate);
      if (t->state == TRAPPED)
        fail(CUDA_ERROR_LAUNCH_FAILED, "trap", t->line);
      if (t->state == WARP_BARRIER && !(t->barrier >> t->lane & 1))
        fail(CUDA_ERROR_LAUNCH_FAILED, "a member mask without its own thread", t->line);
    }
    again = false;
    for (struct thread *t = warp; t < warp + count; t++)
      again |= t->state == WARP_BARRIER && pass_barrier(*t, warp, count, t->barrier);
  }
}

static void start_block(u64 index) {
  const unsigned *b = launch.block, *g = launch.grid;
  memset(launch.shared, GARBAGE, launch.shared_size);
  for (unsigned i = 0; i < launch.thread_count; i++) {
    struct thread *t = &launch.threads[i];
    *t = (struct thread){{i % b[0], i / b[0] % b[1], i / b[0] / b[1]},
                         {b[0], b[1], b[2]},
                         {index % g[0], index / g[0] % g[1], index / g[0] / g[1]},
                         {g[0], g[1], g[2]},
                         .lane = i % WARP,
                         .registers = memset(t->registers, GARBAGE, launch.kernel->registers * 8),
                         .local = memset(t->local, GARBAGE, launch.kernel->local)};
  }
  if (index < SAMPLED_BLOCKS && knob("FAKE_CUDA_LOG", 0))
    launch.repeats = checked(calloc(launch.thread_count, launch.kernel->lines));
}

static void run_block(void) {
  int count = launch.thread_count, warps = (count + WARP - 1) / WARP;
  for (;;) {
    for (int i = 0; i < warps; i++) {
      int first = (launch.forward ? i : warps - 1 - i) * WARP;
      run_warp(&launch.threads[first], count - first < WARP ? count - first : WARP);
    }
    struct thread *t = launch.threads;
    while (t < launch.threads + count && t->state == EXITED)
      t++;
    if (t == launch.threads + count)
      return;
    launch.running = t;
    if (t->state != BLOCK_BARRIER || !pass_barrier(*t, launch.threads, count, ~0u))
      fail(CUDA_ERROR_LAUNCH_FAILED, "deadlock", t->line);
  }
}

static void run_grid(void) {
  const u64 prime = 2654435761, blocks = (u64)launch.grid[0] * launch.grid[1] * launch.grid[2];
  for (unsigned i = 0; i < launch.thread_count; i++) {
    launch.threads[i].registers = checked(malloc(launch.kernel->registers * 8));
    launch.threads[i].local = checked(malloc(launch.kernel->local + 1));
  }
  if (!setjmp(launch.failure))
    for (u64 i = 0; i < blocks; i++) {
      start_block((blocks - 1 - i) * prime % blocks);
      run_block();
      count_sectors();
    }
  count_sectors();
  for (unsigned i = 0; i < launch.thread_count; i++) {
    free(launch.threads[i].registers);
    free(launch.threads[i].local);
  }
}

/* Success is judged by dlopen, since a program that ignores SIGCHLD gets no exit status. */
static void *compile(const char *ptx) {
  char folder[1024], text[2048];
  if (!getenv("FAKE_CUDA_TRANSLATOR"))
    die("FAKE_CUDA_TRANSLATOR is not set");
  snprintf(folder, sizeof folder, "%s/fake-cuda-XXXXXX", getenv("TMPDIR") ?: "/tmp");
  if (!mkdtemp(folder))
    die("cannot make a temporary folder");
  snprintf(text, sizeof text, "%s/m.ptx", folder);
  FILE *file = fopen(text, "w");
  if (!file || fputs(ptx, file) < 0 || fclose(file))
    die("cannot write the PTX");
  snprintf(text, sizeof text,
           "d='%s'; python3 \"$FAKE_CUDA_TRANSLATOR\" <\"$d/m.ptx\" >\"$d/m.c\" && clang -O0 -w "
           "-fwrapv -ffp-contract=off -shared -fPIC \"$d/m.c\" -o \"$d/m.so\" -lm",
           folder);
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are the test's own.
  system(text);
  snprintf(text, sizeof text, "%s/m.so", folder);
  void *library = dlopen(text, RTLD_NOW);
  snprintf(text, sizeof text, "rm -r '%s'", folder);
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are the test's own.
  system(text);
  if (!library)
    die("cannot translate the PTX");
  return library;
}

/* The driver's interface. */

/* What a function needs; each includes those before it. */
enum need { NOTHING, INIT, CONTEXT, FINISHED_KERNELS };

static CUresult check(enum need need) {
  if (need >= INIT && !owner)
    return CUDA_ERROR_NOT_INITIALIZED;
  if (need < CONTEXT)
    return CUDA_SUCCESS;
  if (!depth)
    return CUDA_ERROR_INVALID_CONTEXT;
  if (stack[depth - 1]->destroyed)
    return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  if (need == FINISHED_KERNELS && !sticky)
    sticky = pending;
  return sticky;
}

/* Counts a call of `function`, and says whether FAKE_CUDA_FAIL makes it fail. */
static bool must_fail(const char *function) {
  static u64 calls;
  const char *setting = getenv("FAKE_CUDA_FAIL");
  size_t length = strlen(function);
  return setting && !strncmp(setting, function, length) && setting[length] == ':' &&
         ++calls >= strtoul(setting + length + 1, NULL, 10);
}

static void unlock(pthread_mutex_t **held) { pthread_mutex_unlock(*held); }

#define REQUIRE(condition, error)                                                                  \
  if (!(condition))                                                                                \
  return CUDA_ERROR_##error

/* Holds the lock until the function returns, and makes the checks that all functions share. */
#define ENTER(need)                                                                                \
  REQUIRE(!forked(), NOT_INITIALIZED);                                                             \
  __attribute__((cleanup(unlock))) pthread_mutex_t *held = &mutex;                                 \
  pthread_mutex_lock(held);                                                                        \
  const bool failing = must_fail(__func__);                                                        \
  if (check(need))                                                                                 \
  return check(need)

static CUresult break_device(void) { return sticky = CUDA_ERROR_LAUNCH_FAILED; }

CUresult cuInit(unsigned flags) {
  ENTER(NOTHING);
  totals.inits++;
  REQUIRE(!flags, INVALID_VALUE);
  REQUIRE(!failing, NO_DEVICE);
  owner = getpid();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  ENTER(INIT);
  REQUIRE(count && !failing, INVALID_VALUE);
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER(INIT);
  REQUIRE(device, INVALID_VALUE);
  REQUIRE(ordinal == 0 && !failing, INVALID_DEVICE);
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
  ENTER(INIT);
  if (sticky)
    return sticky;
  REQUIRE(context && !(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
  REQUIRE(device == 0, INVALID_DEVICE);
  REQUIRE(depth < MAX_NESTING && !failing, OUT_OF_MEMORY);
  *context = stack[depth++] = checked(calloc(1, sizeof **context));
  return CUDA_SUCCESS;
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  ENTER(INIT);
  REQUIRE(context, INVALID_VALUE);
  REQUIRE(!context->destroyed && !failing, INVALID_CONTEXT);
  context->destroyed = true;
  for (u64 i = 0; i < allocation_count; i++)
    if (allocations[i].context == context)
      release(&allocations[i]);
  depth -= depth && stack[depth - 1] == context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  ENTER(INIT);
  REQUIRE(context, INVALID_VALUE);
  REQUIRE(!context->destroyed && !failing, INVALID_CONTEXT);
  if (depth == MAX_NESTING)
    die("contexts are pushed and not popped");
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  ENTER(INIT);
  REQUIRE(depth && !failing, INVALID_CONTEXT);
  depth--;
  if (context)
    *context = stack[depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  ENTER(FINISHED_KERNELS);
  return failing ? break_device() : CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER(CONTEXT);
  REQUIRE(module && image, INVALID_VALUE);
  REQUIRE(!failing, INVALID_PTX);
  void *library = compile(image);
  for (struct table *table = dlsym(library, "tables"); table->bytes; table++) {
    table->address = allocate(table->size, true);
    memcpy(checked(host_address(table->address, table->size)), table->bytes, table->size);
  }
  *module = checked(malloc(sizeof **module));
  **module = (struct CUmod_st){stack[depth - 1], library};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER(CONTEXT);
  REQUIRE(function && module && name, INVALID_VALUE);
  REQUIRE(module->context == stack[depth - 1], INVALID_CONTEXT);
  char symbol[sizeof "kernel_" + strlen(name)];
  sprintf(symbol, "kernel_%s", name);
  const struct kernel *kernel = dlsym(module->library, symbol);
  REQUIRE(kernel && !failing, NOT_FOUND);
  *function = checked(malloc(sizeof **function));
  **function = (struct CUfunc_st){module, kernel};
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t size) {
  ENTER(CONTEXT);
  REQUIRE(pointer && size, INVALID_VALUE);
  REQUIRE(!failing && size <= knob("FAKE_CUDA_MEMORY", -1) - totals.allocated, OUT_OF_MEMORY);
  *pointer = allocate(size, false);
  return *pointer ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree_v2(CUdeviceptr pointer) {
  ENTER(FINISHED_KERNELS);
  struct allocation *a = allocation_near(pointer);
  REQUIRE(a && a->address == pointer && !a->is_table && !failing, INVALID_VALUE);
  release(a);
  return CUDA_SUCCESS;
}

static CUresult copy(void *to, const void *from, size_t size, bool failing, u64 *total) {
  REQUIRE(!size || (to && from), INVALID_VALUE);
  if (failing)
    return break_device();
  if (size)
    memcpy(to, from, size);
  if (total)
    *total += size;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
  ENTER(FINISHED_KERNELS);
  return copy(host_address(to, size), from, size, failing, &totals.up);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
  ENTER(FINISHED_KERNELS);
  if (failing && to && host_address(from, size))
    memset(to, GARBAGE, (size + 1) / 2);
  return copy(to, host_address(from, size), size, failing, &totals.down);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
  ENTER(CONTEXT);
  REQUIRE(to - from >= size && from - to >= size, INVALID_VALUE); /* Overlap is undefined. */
  return copy(host_address(to, size), host_address(from, size), size, failing, NULL);
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t size) {
  ENTER(CONTEXT);
  REQUIRE(!size || host_address(to, size), INVALID_VALUE);
  if (failing)
    return break_device();
  if (size)
    memset(host_address(to, size), value, size);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned dynamic_shared, CUstream stream,
                        void **parameters, void **extra) {
  ENTER(CONTEXT);
  REQUIRE(function && function->module->context == stack[depth - 1], INVALID_HANDLE);
  REQUIRE(!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD, INVALID_HANDLE);
  const struct kernel *kernel = launch.kernel = function->kernel;
  REQUIRE(gx && gy && gz && gx < 1u << 31 && gy < 1 << 16 && gz < 1 << 16, INVALID_VALUE);
  REQUIRE(bx && by && bz && bx <= 1024 && by <= 1024 && bz <= 64, INVALID_VALUE);
  launch.thread_count = bx * by * bz;
  REQUIRE(launch.thread_count <= 1024 && launch.thread_count <= kernel->max_threads, INVALID_VALUE);
  launch.shared_size = kernel->shared + dynamic_shared;
  REQUIRE(launch.shared_size <= sizeof launch.shared && !extra, INVALID_VALUE);
  launch.parameter_size = 0;
  for (const unsigned *p = kernel->parameters; *p; p += 2, parameters++) {
    launch.parameter_size = p[1] + p[0];
    REQUIRE(parameters && *parameters && p[1] + p[0] <= sizeof launch.parameters, INVALID_VALUE);
    memcpy(launch.parameters + p[1], *parameters, p[0]);
  }
  if (failing)
    return break_device();
  totals.launches++;
  int saved_errno = errno;
  memcpy(launch.grid, (unsigned[]){gx, gy, gz}, sizeof launch.grid);
  memcpy(launch.block, (unsigned[]){bx, by, bz}, sizeof launch.block);
  launch.forward = knob("FAKE_CUDA_FORWARD", 0);
  /* The module has this function because it is linked with libm, and this library is not. */
  void (*with_default_fenv)(void (*)(void)) = dlsym(function->module->library, "with_default_fenv");
  if (!pending)
    with_default_fenv(run_grid);
  errno = saved_errno;
  return CUDA_SUCCESS;
}
