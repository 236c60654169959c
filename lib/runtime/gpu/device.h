/* What the runtime needs of a GPU. */
#ifndef LD_RUNTIME_GPU_DEVICE_H
#define LD_RUNTIME_GPU_DEVICE_H

#include "runtime/gpu.h"

/* Addresses on the device are numbers. All but `start` are called between `enter` and `leave`, and
 * have finished, as far as the next can tell, when they return. False is a failure. */
typedef struct {
  const char *(*start)(const void *frame); /* NULL, or why there is no device. */
  bool (*enter)(void);
  void (*leave)(void);
  uint64_t (*allocate)(uint64_t bytes); /* 0 if there is no room. */
  void (*release)(uint64_t address);
  bool (*upload)(uint64_t to, const void *from, uint64_t bytes);
  bool (*download)(void *to, uint64_t from, uint64_t bytes);
  bool (*copy)(uint64_t to, uint64_t from, uint64_t bytes);
  bool (*fill)(uint64_t to, uint8_t value, uint64_t bytes);
  bool (*load)(ld_gpu_kernel *kernel);
  bool (*launch)(const ld_gpu_kernel *kernel, const ld_gpu_frame *frame, const void *context);
} ld_gpu_device;

/* Allocations are aligned so. */
enum { LD_GPU_ALIGNMENT = 256 };

extern const ld_gpu_device ld_cuda, ld_simulator;

#endif
