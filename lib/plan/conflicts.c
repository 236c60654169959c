/* Finds the dependences that the outermost loop carries within each array, and that no guard rules
 * out. */
#include "plan/plan.h"
#include "runtime/abi.h"

enum { FEWEST_USEFUL_TRIPS = 16, MAX_CONFLICTS = 600, FEW_ACCESSES = 32 };

bool ld_accesses_contain(ld_accesses accesses, const ld_access *access) {
  LD_EACH (each, accesses)
    if (*each == access)
      return true;
  return false;
}

bool ld_may_be_stale(const ld_plan *plan, const ld_access *read) {
  LD_EACH (conflict, plan->conflicts)
    if (!read->writes && (conflict->source == read || conflict->sink == read) &&
        ld_may_flow(conflict->source == read ? conflict->sink : conflict->source, read))
      return true;
  return false;
}

static bool is_proved(const ld_answer *answer) {
  for (int k = 0; answer && k < answer->vectors.count; k++)
    if (answer->vectors.items[k].must)
      return true;
  return false;
}

/* LLVM may vectorize the original loop in spite of this dependence. No copy is then sure to give
 * its bits. */
static bool misleads_vectorizer(const ld_nest *nest, const ld_access *source,
                                const ld_access *sink) {
  return nest->loops.count == 1 && source->base == sink->base && ld_tags_mislead(source, sink);
}

void ld_add_conflict(ld_plan *plan, ld_access *source, ld_access *sink, const ld_answer *answer) {
  ld_arena *arena = plan->nest->algebra->arena;
  if (ld_is_refused(plan))
    return;
  if (plan->nest->is_vouched_for && !plan->collects && !source->hoisted && !sink->hoisted &&
      !is_proved(answer)) {
    plan->trusts = true;
  } else if (plan->collects && !source->hoisted && !sink->hoisted &&
             plan->conflicts.count < MAX_CONFLICTS &&
             !misleads_vectorizer(plan->nest, source, sink)) {
    ld_answer *kept = answer ? LD_NEW(arena, ld_answer) : NULL;
    if (answer)
      *kept = *answer;
    LD_PUSH(arena, plan->conflicts, (ld_conflict){source, sink, kept});
  } else if (answer) {
    ld_refuse_dependence(plan, source, sink, answer);
  } else {
    ld_refuse_overlap(plan, source->writes ? source : sink, source->writes ? sink : source);
  }
}

ld_plan ld_draft_of(const ld_plan *plan) {
  ld_plan draft = *plan;
  draft.assumptions.capacity = draft.assumptions.count;
  draft.granted = (ld_table){0};
  draft.conflicts = (__typeof__(draft.conflicts)){0};
  LD_EACH (conflict, plan->conflicts)
    LD_PUSH(plan->nest->algebra->arena, draft.conflicts, *conflict);
  return draft;
}

void ld_add_address_check(ld_plan *plan, const ld_access *access, ld_access *other) {
  ld_arena *arena = plan->nest->algebra->arena;
  ld_address_check *found = NULL;
  LD_EACH (known, plan->watches)
    found = known->access == access && known->base == other->base ? known : found;
  if (!found) {
    LD_PUSH(arena, plan->watches, (ld_address_check){access, .base = other->base});
    found = &plan->watches.items[plan->watches.count - 1];
  }
  ld_widen_span(plan, &found->span, other);
}

void ld_drop_conflicts_of(ld_plan *plan, const ld_access *access) {
  int kept = 0;
  LD_EACH (conflict, plan->conflicts)
    if (conflict->source != access && conflict->sink != access)
      plan->conflicts.items[kept++] = *conflict;
  plan->conflicts.count = kept;
}

static const ld_poly *magnitude(ld_algebra *algebra, const ld_poly *p) {
  return ld_max(algebra, p, ld_times(algebra, p, -1));
}

/* The offset as the outermost counter times an invariant, and the rest; NULLs if it is not that. */
static ld_division by_stride(const ld_nest *nest, const ld_access *access) {
  ld_division parts = ld_divide(nest->algebra, access->offset, nest->loops.items[0]->counter->poly);
  return ld_is_invariant(parts.quotient) && parts.quotient != nest->algebra->zero
             ? parts
             : (ld_division){0};
}

/* What the access touches in one iteration, from the stride times the counter on. */
static ld_span span_in_iteration(const ld_nest *nest, const ld_access *access) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *rest = by_stride(nest, access).remainder;
  return (ld_span){ld_lower(algebra, rest, access->facts),
                   ld_upper(algebra, ld_add(algebra, rest, access->size), access->facts)};
}

static const ld_poly *fits_in_stride(ld_algebra *algebra, ld_span span, const ld_poly *stride,
                                     const ld_poly *facts) {
  const ld_poly *room =
      ld_sub(algebra, magnitude(algebra, stride), ld_sub(algebra, span.high, span.low));
  return ld_nonnegative(algebra, ld_settle(algebra, room, ld_invariant_part(algebra, facts)));
}

/* If both move by the same stride, and what they touch in one iteration spans no more than that,
 * different iterations never meet. This needs no subscripts, and allows negative strides. */
static const ld_poly *within_stride(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *stride = by_stride(nest, a).quotient;
  if (!stride || stride != by_stride(nest, b).quotient)
    return NULL;
  const ld_poly *facts = ld_and(algebra, a->facts, b->facts);
  ld_span first = span_in_iteration(nest, a), second = span_in_iteration(nest, b);
  return ld_and(algebra, fits_in_stride(algebra, (ld_span){first.low, second.high}, stride, facts),
                fits_in_stride(algebra, (ld_span){second.low, first.high}, stride, facts));
}

/* Divides by the counter of the one inner loop that `p` moves with. */
static ld_division by_inner_counter(ld_algebra *algebra, const ld_poly *p, const ld_loop *loop) {
  while (loop->depth > p->depth && loop->parent)
    loop = loop->parent;
  return ld_divide(algebra, p, loop->counter->poly);
}

/* The reverse, as in a walk along the rows of a column-major matrix with unknown strides: all the
 * iterations fit within one step of the inner loop. */
static const ld_poly *across_stride(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  ld_algebra *algebra = nest->algebra;
  const ld_symbol *counter = nest->loops.items[0]->counter;
  ld_division first = ld_divide(algebra, a->offset, counter->poly),
              second = ld_divide(algebra, b->offset, counter->poly);
  if (!ld_is_invariant(first.quotient) || ld_is_constant(first.quotient) ||
      first.quotient != second.quotient || a->size != b->size || !ld_is_constant(a->size))
    return NULL;
  const ld_poly *stride = magnitude(algebra, first.quotient);
  first = by_inner_counter(algebra, first.remainder, a->loop);
  second = by_inner_counter(algebra, second.remainder, b->loop);
  if (!ld_is_invariant(first.quotient) || first.quotient == algebra->zero ||
      first.quotient != second.quotient || !ld_is_invariant(first.remainder) ||
      first.remainder != second.remainder)
    return NULL;
  const ld_poly *width = ld_add(algebra, ld_mul(algebra, stride, counter->last), a->size);
  return ld_and(algebra, ld_at_most(algebra, a->size, stride),
                ld_at_most(algebra, width, magnitude(algebra, first.quotient)));
}

static int64_t useful_trips(const ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  int64_t trips = nest->loops.count == 1 && !plan->cost.is_guess
                      ? LD_LEAST_WORK / (nest->loops.items[0]->cost + 1)
                      : 0;
  return trips > FEWEST_USEFUL_TRIPS ? trips : FEWEST_USEFUL_TRIPS;
}

/* NULL for a condition that no loop worth threads can meet. */
static const ld_poly *if_plausible(const ld_plan *plan, const ld_poly *condition,
                                   const ld_poly *facts) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_symbol *counter = plan->nest->loops.items[0]->counter;
  const ld_poly *least =
      ld_constant(algebra, ld_wide_min(useful_trips(plan) - 1, counter->range.high));
  facts = ld_and(algebra, facts, ld_at_most(algebra, least, counter->last));
  return ld_proves(algebra, ld_not(algebra, condition), facts) ? NULL : condition;
}

/* By how much an iteration that runs the access advances the monotonic, at least. */
static ld_wide least_gain(ld_algebra *algebra, const ld_scalar *scalar, const ld_access *access) {
  const ld_poly *gain = scalar->gain;
  for (bool changed = gain; changed && gain;) {
    changed = false;
    LD_EACH_TERM (term, gain) {
      const ld_symbol *symbol = term->degree == 1 ? term->factor[0] : NULL;
      const ld_poly *test = symbol && symbol->kind == LD_SELECT ? symbol->operand[0] : NULL;
      const ld_poly *arm = NULL;
      if (symbol && symbol->depth == 1 && symbol->kind >= LD_NONNEGATIVE &&
          ld_evident(symbol->poly, access->domain))
        arm = algebra->one;
      else if (test && test->depth == 1 && ld_evident(test, access->domain))
        arm = symbol->operand[1];
      else if (test && test->depth == 1 && ld_evident(ld_not(algebra, test), access->domain))
        arm = symbol->operand[2];
      if ((changed = arm)) {
        gain = ld_substitute(algebra, gain, symbol, arm);
        break;
      }
    }
  }
  return ld_range_of(gain).low;
}

/* In out[count++] = x, a later iteration has a greater count. In a[count++] = a[i], the count stays
 * behind the counter. */
static bool monotonic_separates(ld_plan *plan, ld_tester *tester, const ld_access *source,
                                const ld_access *sink) {
  ld_algebra *algebra = plan->nest->algebra;
  LD_EACH (scalar, plan->nest->scalars) {
    if (!scalar->monotonic)
      continue;
    ld_division from = ld_divide(algebra, source->offset, scalar->monotonic->poly);
    ld_division to = ld_divide(algebra, sink->offset, scalar->monotonic->poly);
    if (!ld_is_constant(from.quotient) || ld_constant_term(from.quotient) <= 0 ||
        !ld_is_invariant(from.remainder))
      continue;
    if (to.quotient == from.quotient && ld_is_invariant(to.remainder)) {
      const ld_poly *reach =
          ld_sub(algebra, ld_add(algebra, from.remainder, source->size), to.remainder);
      ld_wide gain = ld_wide_max(least_gain(algebra, scalar, source), 0);
      return ld_range_of(reach).high <=
             ld_wide_min(gain, INT32_MAX) * ld_constant_term(from.quotient);
    }
    ld_access *envelope = LD_NEW(algebra->arena, ld_access);
    *envelope = *source;
    envelope->offset = from.remainder;
    envelope->size =
        ld_add(algebra, source->size, ld_mul(algebra, from.quotient, scalar->monotonic->last));
    ld_answer answer = ld_test_pair(tester, (ld_question){envelope, sink, .direction = LD_LESS});
    return !answer.vectors.count && answer.assumes == algebra->one;
  }
  return false;
}

static ld_answer ask(ld_plan *plan, ld_tester *tester, const ld_access *source,
                     const ld_access *sink) {
  ld_arena *arena = plan->nest->algebra->arena;
  ld_answer *answer = ld_get2(&tester->answers, source, sink);
  if (!answer) {
    answer = LD_NEW(arena, ld_answer);
    *answer = ld_test_pair(tester, (ld_question){source, sink, LD_LESS, useful_trips(plan)});
    if (answer->vectors.count && monotonic_separates(plan, tester, source, sink))
      *answer = (ld_answer){.levels = answer->levels, .assumes = plan->nest->algebra->one};
    ld_put2(arena, &tester->answers, source, sink, answer);
  }
  return *answer;
}

/* Rules out that `sink` depends on `source` in an earlier iteration. */
static void check_pair(ld_plan *plan, ld_tester *tester, ld_access *source, ld_access *sink) {
  const ld_nest *nest = plan->nest;
  ld_algebra *algebra = nest->algebra;
  if ((!ld_is_invariant(source->base) || ld_contains(source->offset, LD_UNKNOWN) ||
       ld_contains(sink->offset, LD_UNKNOWN)) &&
      !(ld_is_invariant(source->base) ? ld_may_depend : ld_may_conflict)(source, sink))
    return;
  if (!ld_is_invariant(source->base)) {
    ld_add_conflict(plan, source, sink, NULL);
    return;
  }
  ld_answer answer = ask(plan, tester, source, sink);
  const ld_poly *safe =
      answer.vectors.count ? ld_and(algebra, answer.assumes, answer.safe) : answer.assumes;
  /* In a[3 * i + j], a few iterations of j are just what is meant. */
  ld_division record = ld_divide(algebra, source->offset, nest->loops.items[0]->counter->poly);
  bool is_record = source->offset == sink->offset &&
                   ld_range_of(record.quotient).low >= 2 * ld_range_of(source->size).high;
  if (safe != algebra->one && (!answer.vectors.count || !answer.affine || is_record)) {
    const ld_poly *facts = ld_and(algebra, source->facts, sink->facts);
    safe = ld_either(algebra, safe, if_plausible(plan, within_stride(nest, source, sink), facts));
    safe = ld_either(algebra, safe, across_stride(nest, source, sink));
    if (!safe && source->offset != sink->offset)
      safe = if_plausible(plan, ld_apart(nest, source, sink), facts);
  }
  ld_assume_independent(plan, source, sink, &answer, safe);
}

/* The same as within_stride, for all accesses to the array at once, as to the fields of a record.
 * With few of them, the tests of pairs are affordable and ask for less. */
static bool keeps_to_records(ld_plan *plan, const ld_array *array) {
  const ld_nest *nest = plan->nest;
  ld_algebra *algebra = nest->algebra;
  if (array->accesses.count <= FEW_ACCESSES || !ld_is_invariant(array->base) ||
      !ld_is_written(array) || ld_is_refused(plan))
    return false;
  const ld_poly *stride = by_stride(nest, array->accesses.items[0]).quotient, *valid = algebra->one;
  ld_span all = span_in_iteration(nest, array->accesses.items[0]);
  LD_EACH (access, array->accesses) {
    if (!stride || by_stride(nest, *access).quotient != stride)
      return false;
    ld_span own = span_in_iteration(nest, *access);
    all = (ld_span){ld_min(algebra, all.low, own.low), ld_max(algebra, all.high, own.high)};
    valid = ld_and(algebra, valid, (*access)->assumes);
  }
  /* Fields at a distance that only a parameter gives may well lie in other records. */
  const ld_poly *fits = fits_in_stride(algebra, all, stride, nest->context);
  const char *name = array->accesses.items[0]->name;
  return (fits == algebra->one || ld_is_constant(ld_sub(algebra, all.high, all.low))) &&
         ld_try_assuming(plan, (ld_assumption){LD_ASSUME_DISTANCE, fits, {name}}) &&
         ld_try_assuming(plan, (ld_assumption){LD_ASSUME_BOUNDS, valid, {name}});
}

/* Flow dependences first: they are the ones worth telling about. */
void ld_check_dependences(ld_plan *plan, ld_tester *tester) {
  static const bool writes[][2] = {{true, false}, {false, true}, {true, true}};
  LD_LIST(ld_accesses) unsettled = {0};
  LD_EACH (array, plan->arrays)
    if (!keeps_to_records(plan, array))
      LD_PUSH(plan->nest->algebra->arena, unsettled, array->accesses);
  for (int kind = 0; kind < LD_COUNT(writes); kind++)
    LD_EACH (accesses, unsettled)
      LD_EACH (source, *accesses)
        LD_EACH (sink, *accesses)
          if ((*source)->writes == writes[kind][0] && (*sink)->writes == writes[kind][1] &&
              !ld_is_refused(plan) && ld_may_alias(*source, *sink))
            check_pair(plan, tester, *source, *sink);
}
