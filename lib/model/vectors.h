/* Whether several iterations of a loop can go through its body together, one in each vector lane,
 * and what that would cost. */
#ifndef LD_MODEL_VECTORS_H
#define LD_MODEL_VECTORS_H

#include "model/nest.h"

typedef enum {
  LD_SAME_FOR_ALL,
  LD_SIDE_BY_SIDE, /* The lanes' elements are adjacent. */
  LD_PIECEWISE,    /* They may be, but for a clamp or another choice. */
  LD_STRIDED,
  LD_SCATTERED,
} ld_layout;

typedef struct ld_lanes ld_lanes;

/* lanes.c */
/* NULL if the loop has something that vectors lack. Its dependences through memory are not looked
 * at. */
ld_lanes *ld_find_lanes(const ld_nest *nest, const ld_loop *loop);
ld_layout ld_layout_of(ld_lanes *lanes, const ld_access *access);
/* May some lanes be idle in it? */
bool ld_is_masked(const ld_lanes *lanes, const ld_loop *loop);

/* Can the outermost loop's iteration be repeated for each part of `inner`, as far as registers and
 * calls go? */
bool ld_can_run_in_parts(const ld_nest *nest, const ld_loop *inner);

/* timing.c */
/* About the cycles for one iteration, with a guess at the loops inside it. */
typedef struct {
  double alone, together;
} ld_lane_times;

/* The number of lanes that suits the registers. */
int ld_lane_count(ld_lanes *lanes, const ld_nest *nest, const ld_loop *loop, int vector_bytes);
ld_lane_times ld_time_lanes(ld_lanes *lanes, const ld_nest *nest, const ld_loop *loop, int count,
                            int vector_bytes);

#endif
