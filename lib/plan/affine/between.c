/* Whether a cell is touched between two points of a nest. */
#include "deps/presburger.h"
#include "plan/affine/assignments.h"

#include <isl/space.h>

ld_cell ld_substitute_cell(ld_algebra *algebra, ld_cell cell, const ld_symbol *symbol,
                           const ld_poly *replacement) {
  cell.offset = ld_substitute(algebra, cell.offset, symbol, replacement);
  cell.size = ld_substitute(algebra, cell.size, symbol, replacement);
  for (int d = 0; d < cell.dimensions; d++)
    cell.subscript[d] = ld_substitute(algebra, cell.subscript[d], symbol, replacement);
  return cell;
}

bool ld_is_whole_cell(const ld_cell *cell) {
  bool whole = cell->offset && cell->size;
  for (int d = 0; d < cell->dimensions; d++)
    whole &= cell->subscript[d] != NULL;
  return whole;
}

/* The counters of `until` come first in the space, and then those of `other`. */
static isl_set *in_between(isl_space *space, ld_point since, ld_point until, ld_point other) {
  int first = ld_depth_of(until.loop), common = ld_depth_of(ld_common_loop(until.loop, other.loop));
  isl_set *equal = isl_set_universe(isl_space_copy(space)),
          *earlier = isl_set_empty(isl_space_copy(space));
  for (int level = 0; level < common; level++) {
    if (level >= ld_depth_of(since.loop))
      earlier = isl_set_union(
          earlier, isl_set_intersect(isl_set_copy(equal),
                                     isl_pw_aff_lt_set(ld_dimension(space, first + level),
                                                       ld_dimension(space, level))));
    equal = isl_set_equate(equal, isl_dim_set, first + level, isl_dim_set, level);
  }
  if (other.position < until.position)
    return isl_set_union(earlier, equal);
  isl_set_free(equal);
  return earlier;
}

bool ld_touched_between(const ld_nest *nest, isl_ctx *isl, const ld_poly *context,
                        const ld_cell *cell, ld_point since, ld_point until,
                        const ld_touch *other) {
  int common = ld_depth_of(ld_common_loop(until.loop, other->at.loop));
  if (cell->access->base != other->cell.access->base || other->at.position <= since.position ||
      (other->at.position >= until.position && common <= ld_depth_of(since.loop)))
    return false;
  int counters = ld_depth_of(until.loop) + ld_depth_of(other->at.loop);
  isl_space *space = isl_space_set_alloc(isl, 0, (unsigned)counters);
  ld_translator t = {.algebra = nest->algebra, .space = space, .next_spare = counters};
  isl_set *set = in_between(space, since, until, other->at);
  ld_bytes bytes[2];
  for (int k = 0; k < 2; k++) {
    ld_point at = k ? other->at : until;
    const ld_cell *own = k ? &other->cell : cell;
    t.first_counter = k ? ld_depth_of(until.loop) : 0;
    set = isl_set_intersect(set, ld_iterations(&t, at.loop));
    set = isl_set_intersect(set, ld_to_set(&t, at.domain));
    bytes[k] = ld_to_bytes(&t, own->subscript, own->dimensions, own->size);
  }
  set = isl_set_intersect(set, ld_overlap(bytes[0], bytes[1]));
  set = isl_set_intersect_params(set, ld_parameter_facts(&t, context));
  bool touched = isl_set_is_empty(set) != isl_bool_true;
  isl_set_free(set);
  isl_space_free(space);
  return touched;
}
