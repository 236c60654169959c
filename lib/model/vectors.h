/* Whether several iterations of a loop can go through its body together, one in each vector lane.
 */
#ifndef LD_MODEL_VECTORS_H
#define LD_MODEL_VECTORS_H

#include "model/nest.h"

typedef enum {
  LD_SAME_FOR_ALL,
  LD_SIDE_BY_SIDE, /* The lanes' elements are adjacent. */
  LD_PIECEWISE,    /* They may be, but for a clamp or another choice. */
  LD_STRIDED,      /* Their addresses are cheap to compute one by one. */
  LD_SCATTERED,
} ld_layout;

typedef struct ld_lanes ld_lanes;

/* NULL if the loop has something that vectors lack. Its dependences through memory are not looked
 * at. `memory` has the arrays that a plan makes private, and gets the nest's locals. */
struct ld_lane_memory;
ld_lanes *ld_find_lanes(const ld_nest *nest, const ld_loop *loop, struct ld_lane_memory *memory);
ld_layout ld_layout_of(ld_lanes *lanes, const ld_access *access);
/* May some lanes be idle in it? */
bool ld_is_masked(const ld_lanes *lanes, const ld_loop *loop);

/* Can the outermost loop's iteration be repeated for each part of `inner`, as far as registers and
 * calls go? */
bool ld_can_run_in_parts(const ld_nest *nest, const ld_loop *inner);

#endif
