/* Integer helpers wide enough that no product of two 64-bit numbers overflows. */
#ifndef LD_SUPPORT_INTEGER_H
#define LD_SUPPORT_INTEGER_H

#include <stdbool.h>
#include <stdint.h>

typedef __int128 ld_wide;

static inline ld_wide ld_power_of_two(unsigned exponent) { return (ld_wide)1 << exponent; }
static inline ld_wide ld_wide_abs(ld_wide a) { return a < 0 ? -a : a; }
static inline ld_wide ld_wide_min(ld_wide a, ld_wide b) { return a < b ? a : b; }
static inline ld_wide ld_wide_max(ld_wide a, ld_wide b) { return a > b ? a : b; }

static inline ld_wide ld_gcd(ld_wide a, ld_wide b) {
  while (b) {
    ld_wide rest = a % b;
    a = b;
    b = rest;
  }
  return ld_wide_abs(a);
}

/* Both need a positive divisor. */
static inline ld_wide ld_floor_div(ld_wide a, ld_wide b) { return a / b - (a % b < 0); }
static inline ld_wide ld_ceil_div(ld_wide a, ld_wide b) { return a / b + (a % b > 0); }

/* The integers from `low` to `high`. An end at -LD_INFINITY or LD_INFINITY is no limit. */
typedef struct {
  ld_wide low, high;
} ld_range;

#define LD_INFINITY ((ld_wide)1 << 125)

/* Both enclose every result, and widen to infinity where they would overflow. */
ld_range ld_range_add(ld_range a, ld_range b);
ld_range ld_range_mul(ld_range a, ld_range b);

static inline ld_range ld_range_hull(ld_range a, ld_range b) {
  return (ld_range){ld_wide_min(a.low, b.low), ld_wide_max(a.high, b.high)};
}

static inline bool ld_range_within(ld_range inner, ld_range outer) {
  return inner.low >= outer.low && inner.high <= outer.high;
}

/* The values of an integer type of up to 64 bits. */
static inline ld_range ld_type_range(unsigned bits, bool is_signed) {
  ld_wide low = is_signed ? -ld_power_of_two(bits - 1) : 0;
  return (ld_range){low, low + ld_power_of_two(bits) - 1};
}

#endif
