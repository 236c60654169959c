/* A thread's floating-point modes and exception flags, without libm's fenv functions. */
#ifndef LD_RUNTIME_FLOATING_H
#define LD_RUNTIME_FLOATING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint64_t modes, flags;
} ld_floating_state;

#if defined(__x86_64__)

enum { LD_EXCEPTION_FLAGS = 0x3f, LD_UNDERFLOW_FLAG = 0x10, LD_INEXACT_FLAG = 0x20 };
/* The default has none of the other two. */
enum { LD_DEFAULT_MODES = 0x1f80, LD_ROUNDING_MODES = 0x6000, LD_FLUSHING_MODES = 0x8040 };

/* The x87 unit keeps its flags in the same bits, and fetestexcept reads both. libomp passes the x87
 * modes on by itself. */
static inline ld_floating_state ld_get_floating(void) {
  uint16_t x87;
  __asm__ volatile("fnstsw %0" : "=am"(x87));
  uint32_t sse = __builtin_ia32_stmxcsr();
  return (ld_floating_state){sse & ~(uint32_t)LD_EXCEPTION_FLAGS, (sse | x87) & LD_EXCEPTION_FLAGS};
}

static inline void ld_set_floating(ld_floating_state state) {
  ld_floating_state now = ld_get_floating();
  if (now.flags & ~state.flags)
    __asm__ volatile("fnclex");
  if (now.flags != state.flags || now.modes != state.modes)
    __builtin_ia32_ldmxcsr((uint32_t)(state.modes | state.flags));
}

/* Both units have a mask bit for each flag. */
static inline bool ld_has_traps(void) {
  enum { SSE_MASK_SHIFT = 7 };
  uint16_t x87;
  __asm__ volatile("fnstcw %0" : "=m"(x87));
  return ~(__builtin_ia32_stmxcsr() >> SSE_MASK_SHIFT & x87) & LD_EXCEPTION_FLAGS;
}

#elif defined(__aarch64__)

enum { LD_UNDERFLOW_FLAG = 0x08, LD_INEXACT_FLAG = 0x10 };
enum { LD_DEFAULT_MODES = 0, LD_ROUNDING_MODES = 0xc00000, LD_FLUSHING_MODES = 0x1000001 };

static inline ld_floating_state ld_get_floating(void) {
  return (ld_floating_state){__builtin_arm_rsr64("fpcr"), __builtin_arm_rsr64("fpsr")};
}

static inline void ld_set_floating(ld_floating_state state) {
  ld_floating_state now = ld_get_floating();
  if (now.modes != state.modes)
    __builtin_arm_wsr64("fpcr", state.modes);
  if (now.flags != state.flags)
    __builtin_arm_wsr64("fpsr", state.flags);
}

static inline bool ld_has_traps(void) {
  enum { TRAP_BITS = 0x9f00 };
  return __builtin_arm_rsr64("fpcr") & TRAP_BITS;
}

#else
#error "loopdep's runtime supports x86-64 and AArch64"
#endif

#endif
