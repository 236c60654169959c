/* What kernels call. This is compiled for the host and, from its bitcode, for the device. */
#include "runtime/gpu.h"

#pragma STDC FP_CONTRACT OFF

uint32_t ld_runtime_gpu_doubts(ld_gpu_status *status) {
  return __atomic_load_n(&status->doubts, __ATOMIC_RELAXED);
}

void ld_runtime_gpu_report(ld_gpu_status *status, uint32_t doubts) {
  if (doubts && doubts & ~ld_runtime_gpu_doubts(status))
    __atomic_fetch_or(&status->doubts, doubts, __ATOMIC_RELAXED);
}

static void raise_to(uintptr_t *most, /* NOLINT(readability-non-const-parameter) */
                     uintptr_t value) {
  if (value > __atomic_load_n(most, __ATOMIC_RELAXED))
    __atomic_fetch_max(most, value, __ATOMIC_RELAXED);
}

void ld_runtime_gpu_miss(ld_gpu_status *status, uint64_t array, uintptr_t low, uintptr_t high) {
  raise_to(&status->missed[array].low, ~low);
  raise_to(&status->missed[array].high, high);
  ld_runtime_gpu_report(status, LD_GPU_MISSED);
}

bool ld_runtime_gpu_claim(ld_gpu_status *status,
                          uint32_t *owner, /* NOLINT(readability-non-const-parameter) */
                          uint64_t iteration) {
  uint32_t own = (uint32_t)iteration + 1, found = 0;
  if (__atomic_compare_exchange_n(owner, &found, own, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
      found == own)
    return true;
  ld_runtime_gpu_report(status, LD_GPU_CONFLICT);
  return false;
}

/* What rounding has taken from a + b (Knuth). */
static double error_of_sum(double a, double b) {
  double sum = a + b, taken = sum - a;
  return (a - (sum - taken)) + (b - taken);
}

static double upper_half(double x) {
  double scaled = x * (0x1p27 + 1);
  return scaled - (scaled - x);
}

/* The same for a * b (Dekker). It needs no fused multiply-add, which the host may lack. */
static double error_of_product(double a, double b) {
  double a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
  return (a1 * b1 - a * b) + a1 * b2 + a2 * b1 + a2 * b2;
}

uint32_t ld_runtime_gpu_compare(uint32_t doubts, double a, double b, double c, double result) {
  if (doubts & LD_GPU_INEXACT)
    return doubts;
  double product = a * b, error = error_of_product(a, b);
  if (!__builtin_isfinite(error + error_of_sum(product, c)) ||
      (__builtin_fabs(product) < 0x1p-960 && a != 0 && b != 0))
    return doubts | LD_GPU_MAYBE_INEXACT;
  if (error == 0)
    return error_of_sum(product, c) == 0 && product + c == result ? doubts
                                                                  : doubts | LD_GPU_INEXACT;
  /* No double is equal to the product. */
  return doubts | (error_of_sum(result, -c) == 0 ? LD_GPU_INEXACT : LD_GPU_MAYBE_INEXACT);
}
