/* Loops in which all dependences lead to or from one iteration, as where every row of a matrix is
 * updated from row k. The iterations before it are independent, and so are those after it. */
#include "model/lifter.h"
#include "plan/strategy.h"

static const ld_demand THREE_PARTS = {.total = 1.02};

/* The one iteration in which `moving` can meet `fixed`, and what that rests on; else NULLs. */
static ld_division meeting_of(const ld_nest *nest, const ld_access *moving,
                              const ld_access *fixed) {
  ld_algebra *algebra = nest->algebra;
  ld_reference references[2] = {{.access = moving}, {.access = fixed}};
  ld_shape shape = ld_delinearize(nest, references, 2, true);
  for (int d = 0; d < shape.dimensions; d++) {
    ld_division parts =
        ld_divide(algebra, references[0].subscript[d], nest->loops.items[0]->counter->poly);
    const ld_poly *gap = ld_sub(algebra, references[1].subscript[d], parts.remainder);
    if (!ld_is_constant(parts.quotient) || parts.quotient == algebra->zero ||
        !ld_is_invariant(gap) || !ld_is_invariant(parts.remainder))
      continue;
    ld_wide stride = ld_constant_term(parts.quotient);
    /* In bytes, each must lie within one stride, which is rounded down to. */
    ld_wide room = d ? 1 : ld_range_of(moving->size).high;
    ld_division at = ld_divide(algebra, ld_times(algebra, gap, stride < 0 ? -1 : 1),
                               ld_constant(algebra, ld_wide_abs(stride)));
    if (at.remainder == algebra->zero && room <= ld_wide_abs(stride) &&
        (d || ld_range_of(fixed->size).high <= ld_wide_abs(stride)))
      return (ld_division){at.quotient, ld_and(algebra, shape.assumes,
                                               ld_and(algebra, moving->assumes, fixed->assumes))};
  }
  return (ld_division){0};
}

bool ld_meet_at_pivot(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  return a->writes != b->writes &&
         (a->writes ? meeting_of(nest, a, b) : meeting_of(nest, b, a)).quotient;
}

static const ld_access *read_in(const ld_edge *conflict) {
  return conflict->source->writes ? conflict->sink : conflict->source;
}

static void find_row(const ld_plan *plan, ld_pivot *pivot) {
  const ld_nest *nest = plan->nest;
  ld_algebra *algebra = nest->algebra;
  const ld_access *read = read_in(plan->conflicts.items);
  pivot->row = pivot->bytes = algebra->zero;
  LD_EACH (conflict, plan->conflicts) {
    const ld_access *own = read_in(conflict);
    if (own->base != read->base || own->offset != read->offset || own->size != read->size ||
        own->loop != read->loop)
      return;
    read = ld_is_made_throughout(read) ? read : own;
  }
  ld_division parts = ld_divide(algebra, read->offset, read->loop->counter->poly);
  if (nest->writes_errno || ld_may_be_cut_short(nest) || ld_as(read->base, LD_ROWS) ||
      !ld_is_bounded(nest, read) || !ld_is_made_throughout(read) || parts.quotient != read->size ||
      !ld_is_invariant(parts.remainder) || !ld_is_invariant(read->loop->counter->last))
    return;
  const ld_poly *row = ld_add(algebra, read->base, parts.remainder),
                *bytes = ld_mul(
                    algebra, ld_invariant_part(algebra, read->domain),
                    ld_mul(algebra, read->size, ld_plus(algebra, read->loop->counter->last, 1)));
  if (row && bytes)
    *pivot = (ld_pivot){pivot->iteration, row, bytes};
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)settings;
  const ld_poly *pivot = NULL;
  LD_EACH (conflict, plan->conflicts) {
    const ld_access *write = conflict->source->writes ? conflict->source : conflict->sink,
                    *other = read_in(conflict);
    if (!conflict->answer || other->writes)
      return false;
    ld_division meeting = meeting_of(plan->nest, write, other);
    if (!meeting.quotient || (pivot && meeting.quotient != pivot) ||
        !ld_try_assuming(plan, (ld_assumption){LD_ASSUME_BOUNDS, meeting.remainder, {write->name}}))
      return false;
    pivot = meeting.quotient;
  }
  ld_pivot *own = LD_NEW(plan->nest->algebra->arena, ld_pivot);
  own->iteration = pivot;
  if (pivot)
    find_row(plan, own);
  plan->details = own;
  *demand = THREE_PARTS;
  return pivot;
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)technique;
  return ld_format(arena, "before and after the iteration that writes what all read of '%s'",
                   plan->conflicts.items[0].source->name);
}

const ld_strategy ld_pivot_strategy = {propose, .describe = describe};
