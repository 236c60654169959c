#include "support/integer.h"

/* Moves an end that is too large for us outwards if it can, and to the last finite value if not. */
static ld_range clamp(ld_wide low, ld_wide high) {
  return (ld_range){ld_wide_min(ld_wide_max(low, -LD_INFINITY), LD_INFINITY - 1),
                    ld_wide_max(ld_wide_min(high, LD_INFINITY), 1 - LD_INFINITY)};
}

ld_range ld_range_add(ld_range a, ld_range b) {
  bool open_below = a.low == -LD_INFINITY || b.low == -LD_INFINITY;
  bool open_above = a.high == LD_INFINITY || b.high == LD_INFINITY;
  return clamp(open_below ? -LD_INFINITY : a.low + b.low,
               open_above ? LD_INFINITY : a.high + b.high);
}

static ld_range corner(ld_wide a, ld_wide b) {
  ld_wide product;
  if (__builtin_mul_overflow(a, b, &product))
    product = (a < 0) == (b < 0) ? LD_INFINITY : -LD_INFINITY;
  return (ld_range){product, product};
}

ld_range ld_range_mul(ld_range a, ld_range b) {
  if (a.low == 1 && a.high == 1)
    return clamp(b.low, b.high);
  ld_range all = ld_range_hull(ld_range_hull(corner(a.low, b.low), corner(a.low, b.high)),
                               ld_range_hull(corner(a.high, b.low), corner(a.high, b.high)));
  return clamp(all.low, all.high);
}
