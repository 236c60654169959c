/* Whether several iterations of a loop can go through its body together, one in each vector lane.
 */
#ifndef LD_MODEL_LANES_H
#define LD_MODEL_LANES_H

#include "model/nest.h"

typedef enum {
  LD_SAME_FOR_ALL,
  LD_SIDE_BY_SIDE, /* The lanes' elements are adjacent. */
  LD_SCATTERED,
} ld_layout;

typedef struct ld_lanes ld_lanes;

/* NULL if the body has something that vectors lack, or a value that is used after the loop. */
ld_lanes *ld_find_lanes(const ld_nest *nest);
ld_layout ld_layout_of(ld_lanes *lanes, const ld_access *access);
/* May some lanes be idle in it? */
bool ld_is_masked(const ld_lanes *lanes, const ld_loop *loop);
/* Does each of its iterations wait for floating-point arithmetic of the one before, per lane? */
bool ld_has_float_chain(const ld_lanes *lanes, const ld_loop *loop);

#endif
