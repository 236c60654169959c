/* An NVIDIA GPU, through the driver, which is opened when it is first needed. The context is our
 * own, so that an error in it is none of the program's. */
#include "runtime/gpu/device.h"
#include "runtime/gpu/driver.h"
#include "runtime/objects.h"
#include "runtime/runtime.h"
#include "runtime/stack.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static ld_driver driver;
static struct CUctx_st *context;
static long process;

static bool bind_driver(const struct link_map *library) {
#define NAME(name, ...) #name "\0"
  const char *name = LD_DRIVER_FUNCTIONS(NAME);
  for (char *field = (char *)&driver; *name; field += sizeof(uintptr_t), name += strlen(name) + 1) {
    uintptr_t address = ld_find_symbol((ld_object){library->l_addr, library->l_ld}, name);
    if (!address)
      return false;
    memcpy(field, &address, sizeof address);
  }
  return true;
}

/* When a library is unloaded. */
static void destroy_context(void) {
  if (!ld_this_runtime.is_sealed && process == ld_syscall(SYS_getpid))
    driver.cuCtxDestroy_v2(context);
}

static void leave(void) { driver.cuCtxPopCurrent_v2(&(struct CUctx_st *){NULL}); }

static const char *open_driver(const ld_loaded *loaded) {
  void *(*open_library)(Lmid_t, const char *, int) = (void *)loaded->dlmopen;
  const struct link_map *library = open_library(LM_ID_BASE, "libcuda.so.1", RTLD_LAZY);
  if (!library)
    dlerror();
  if (!library || !bind_driver(library))
    return "no CUDA driver";
  int device;
  if (driver.cuInit(0) || driver.cuDeviceGet(&device, 0))
    return "no CUDA device";
  if (driver.cuCtxCreate_v2(&context, 0, device))
    return "the device is not available";
  leave();
  process = ld_syscall(SYS_getpid);
  return ld_is_in_program() || !atexit(destroy_context) ? NULL : "no memory";
}

static const char *start(const void *frame) {
  static ld_loaded loaded;
  if (ld_is_in_handler(frame) || !ld_survey_objects(&loaded))
    return "first needed in a handler";
  if (!loaded.dlmopen || !loaded.has_program || !loaded.has_self)
    return "the driver cannot be loaded here";
  if (loaded.has_own_allocator)
    return "own malloc";
  /* The driver's threads inherit the mask. */
  ld_signals blocked = ld_block_signals();
  const char *failure = open_driver(&loaded);
  ld_change_mask(SIG_SETMASK, blocked);
  return failure;
}

static bool enter(void) { return !driver.cuCtxPushCurrent_v2(context); }

static uint64_t allocate(uint64_t bytes) {
  unsigned long long address;
  return driver.cuMemAlloc_v2(&address, bytes) ? 0 : address;
}

static void release(uint64_t address) { driver.cuMemFree_v2(address); }

static bool upload(uint64_t to, const void *from, uint64_t bytes) {
  return !driver.cuMemcpyHtoD_v2(to, from, bytes);
}

static bool download(void *to, uint64_t from, uint64_t bytes) {
  return !driver.cuMemcpyDtoH_v2(to, from, bytes);
}

static bool copy(uint64_t to, uint64_t from, uint64_t bytes) {
  return !driver.cuMemcpyDtoD_v2(to, from, bytes);
}

static bool fill(uint64_t to, uint8_t value, uint64_t bytes) {
  return !driver.cuMemsetD8_v2(to, value, bytes);
}

static bool load(ld_gpu_kernel *kernel) {
  struct CUmod_st *module = kernel->module->handle;
  struct CUfunc_st *function = kernel->handle;
  if (!module && driver.cuModuleLoadData(&module, kernel->module->ptx))
    return false;
  kernel->module->handle = module;
  if (!function && driver.cuModuleGetFunction(&function, module, kernel->name))
    return false;
  kernel->handle = function;
  return true;
}

/* The grid has one dimension, since the others cannot be as long. */
static bool launch(const ld_gpu_kernel *kernel, const ld_gpu_frame *frame, const void *values) {
  void *arguments[] = {(void *)frame, (void *)values};
  unsigned blocks = (unsigned)(frame->blocks[0] * frame->blocks[1] * frame->blocks[2]);
  return !driver.cuLaunchKernel(kernel->handle, blocks, 1, 1, LD_GPU_THREADS, 1, 1, 0, NULL,
                                arguments, NULL) &&
         !driver.cuCtxSynchronize();
}

const ld_gpu_device ld_cuda = {start,    enter, leave, allocate, release, upload,
                               download, copy,  fill,  load,     launch};
