/* The functions of NVIDIA's driver that are used. test/gpu/driver_api.c compares them with cuda.h.
 * Each returns 0 for success; handles are pointers, and device addresses are numbers. */
#ifndef LD_RUNTIME_GPU_DRIVER_H
#define LD_RUNTIME_GPU_DRIVER_H

#include <stddef.h>

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;

#define LD_DRIVER_FUNCTIONS(X)                                                                     \
  X(cuInit, unsigned flags)                                                                        \
  X(cuDeviceGet, int *device, int ordinal)                                                         \
  X(cuCtxCreate_v2, struct CUctx_st **context, unsigned flags, int device)                         \
  X(cuCtxDestroy_v2, struct CUctx_st *context)                                                     \
  X(cuCtxPushCurrent_v2, struct CUctx_st *context)                                                 \
  X(cuCtxPopCurrent_v2, struct CUctx_st **context)                                                 \
  X(cuCtxSynchronize, void)                                                                        \
  X(cuModuleLoadData, struct CUmod_st **module, const void *image)                                 \
  X(cuModuleGetFunction, struct CUfunc_st **function, struct CUmod_st *module, const char *name)   \
  X(cuMemAlloc_v2, unsigned long long *address, size_t bytes)                                      \
  X(cuMemFree_v2, unsigned long long address)                                                      \
  X(cuMemcpyHtoD_v2, unsigned long long to, const void *from, size_t bytes)                        \
  X(cuMemcpyDtoH_v2, void *to, unsigned long long from, size_t bytes)                              \
  X(cuMemcpyDtoD_v2, unsigned long long to, unsigned long long from, size_t bytes)                 \
  X(cuMemsetD8_v2, unsigned long long to, unsigned char value, size_t bytes)                       \
  X(cuLaunchKernel, struct CUfunc_st *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,                   \
    struct CUstream_st *stream, void **arguments, void **extra)

#define LD_DRIVER_FIELD(name, ...)                                                                 \
  unsigned (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */

typedef struct {
  LD_DRIVER_FUNCTIONS(LD_DRIVER_FIELD)
} ld_driver;

#endif
