/* Strip-mines the outermost loop and moves the strip innermost, into vector lanes. That needs only
 * independent iterations, so inner loops may have bounds from memory: such a loop goes on while any
 * lane is in it, and no time goes to iterations that no lane has. Each lane keeps its own order. */
#include "model/lanes.h"
#include "plan/plan.h"

enum { CACHE_LINE = 64, MASKING_VECTOR_BYTES = 32, VECTORS = 4, MOST_LANES = 32 };

static bool is_innermost(const ld_nest *nest, const ld_loop *loop) {
  LD_EACH (other, nest->loops)
    if ((*other)->parent == loop)
      return false;
  return loop->depth > 1;
}

/* Does each iteration of its own loop take the access to another cache line? */
static bool jumps(const ld_nest *nest, const ld_access *access) {
  ld_division parts = ld_divide(nest->algebra, access->offset, access->loop->counter->poly);
  return !parts.remainder || parts.remainder->depth == access->loop->depth ||
         access->base->depth == access->loop->depth || !ld_is_constant(parts.quotient) ||
         ld_wide_abs(ld_constant_term(parts.quotient)) >= CACHE_LINE;
}

typedef struct {
  int mended; /* Accesses that jump, and are side by side across the lanes. */
  int broken; /* Those that did not jump, and are scattered. */
  int gathers;
  bool is_masked, has_chain, has_loop_without_gain;
} survey;

static void add_loop(survey *s, const ld_nest *nest, ld_lanes *lanes, const ld_loop *loop) {
  int mended = 0;
  LD_EACH (access, nest->accesses) {
    ld_layout layout = access->loop == loop ? ld_layout_of(lanes, access) : LD_SAME_FOR_ALL;
    mended += layout == LD_SIDE_BY_SIDE && jumps(nest, access);
    s->broken += layout == LD_SCATTERED && !jumps(nest, access);
    s->gathers += layout == LD_SCATTERED;
  }
  s->mended += mended;
  s->is_masked |= ld_is_masked(lanes, loop);
  s->has_chain |= ld_has_float_chain(lanes, loop);
  s->has_loop_without_gain |= !mended && !ld_has_float_chain(lanes, loop);
}

void ld_plan_lockstep(ld_plan *plan, const ld_settings *settings) {
  const ld_nest *nest = plan->nest;
  bool is_independent = (plan->execution == LD_IN_BLOCKS || plan->execution == LD_WATCHED ||
                         (plan->execution == LD_INSPECTED && !plan->regroups)) &&
                        !plan->awaited.count && !plan->privates.count && !plan->cells.count;
  ld_lanes *lanes = is_independent && nest->loops.count > 1 ? ld_find_lanes(nest) : NULL;
  if (!lanes)
    return;
  survey s = {0};
  ld_wide widest = sizeof(float);
  LD_EACH (loop, nest->loops)
    if (is_innermost(nest, *loop))
      add_loop(&s, nest, lanes, *loop);
  LD_EACH (access, nest->accesses)
    widest = ld_wide_max(widest, ld_range_of(access->size).high);
  bool pays =
      s.mended ? !s.broken && s.gathers <= s.mended : s.has_chain && !s.gathers && !s.is_masked;
  int count = (int)ld_wide_min(
      settings->vector_bytes / widest * (s.is_masked ? VECTORS / 2 : VECTORS), MOST_LANES);
  const ld_symbol *counter = nest->loops.items[0]->counter;
  if (!pays || s.has_loop_without_gain || count < 2 || counter->range.high + 1 < count ||
      (s.is_masked && settings->vector_bytes < MASKING_VECTOR_BYTES && !plan->forced))
    return;
  plan->lanes = count;
  plan->transformations |= LD_INTERCHANGED;
}
