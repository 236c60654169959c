// The runtime's declarations of the driver's functions are those of NVIDIA's header.
// REQUIRES: cuda-toolkit
// RUN: clang -fsyntax-only -I%S/../../lib -isystem %cuda-include %s
#include "runtime/gpu/driver.h"

#include <cuda.h>
#include <cudaTypedefs.h>

// The header names only its latest form, but the driver exports each.
#define SAME(name, theirs)                                                                         \
  _Static_assert(__builtin_types_compatible_p(__typeof__(((ld_driver *)0)->name), theirs), #name);
SAME(cuCtxCreate_v2, PFN_cuCtxCreate_v3020)
extern __typeof__(*(PFN_cuCtxCreate_v3020)0) cuCtxCreate_v2;

#define AS_DECLARED(name, ...) SAME(name, __typeof__(&(name)))
LD_DRIVER_FUNCTIONS(AS_DECLARED)

_Static_assert(CUDA_SUCCESS == 0, "each returns 0 for success");
