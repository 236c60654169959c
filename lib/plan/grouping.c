/* Loops in which only neighbouring iterations share memory, in groups of a fixed size, as with the
 * bits of set[i / 64]. A chunk is a whole number of groups. */
#include "plan/plan.h"

enum { LARGEST_GROUP = 4096 };

/* The symbol (counter + start) / size, if the access moves by at least its own size with that, and
 * with nothing else. */
static const ld_symbol *group_number(const ld_nest *nest, const ld_access *access) {
  const ld_symbol *number = NULL;
  LD_EACH_TERM (term, access->offset) {
    if (!ld_term_depth(term))
      continue;
    if (number || term->degree > 1 || term->factor[0]->kind != LD_DIV ||
        ld_wide_abs(term->coefficient) < ld_range_of(access->size).high)
      return NULL;
    number = term->factor[0];
  }
  const ld_poly *counter = nest->loops.items[0]->counter->poly;
  return number && ld_is_invariant(ld_sub(nest->algebra, number->operand[0], counter)) &&
                 ld_is_constant(number->operand[1]) &&
                 ld_constant_term(number->operand[1]) <= LARGEST_GROUP
             ? number
             : NULL;
}

void ld_group_iterations(ld_plan *plan) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *start = NULL;
  ld_wide size = 1;
  int kept = 0;
  LD_EACH (conflict, plan->conflicts) {
    const ld_access *source = conflict->source, *sink = conflict->sink;
    const ld_symbol *number =
        conflict->answer && !plan->is_coarse ? group_number(plan->nest, source) : NULL;
    ld_wide own = number ? ld_constant_term(number->operand[1]) : 1,
            all = size * own / ld_gcd(size, own);
    if (!number || source->offset != sink->offset || !group_number(plan->nest, sink) ||
        (start && start != number->operand[0]) || all > LARGEST_GROUP) {
      plan->conflicts.items[kept++] = *conflict;
      continue;
    }
    start = number->operand[0];
    size = all;
    ld_assume_valid(plan, source);
    ld_assume_valid(plan, sink);
  }
  plan->conflicts.count = kept;
  if (start)
    plan->grouping = (ld_grouping){
        (int64_t)size,
        ld_mod(algebra, ld_sub(algebra, start, plan->nest->loops.items[0]->counter->poly),
               ld_constant(algebra, size))};
}
