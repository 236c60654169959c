/* The assumptions that every kind of plan makes about memory. */
#include "ir/library.h"
#include "model/lift.h"
#include "model/probe.h"
#include "model/rows.h"
#include "model/updates.h"
#include "plan/strategy.h"

enum { MAX_ARRAY_PAIRS = 1000, MAX_GUARD_SIZE = 40000, WORK_PER_GUARD_OPERATION = 60 };
enum { WORK_PER_PEEK = 20000, NEARBY_BYTES = 4096 };

bool ld_try_assuming(ld_plan *plan, ld_assumption assumption) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *asked = assumption.condition;
  if (asked && ld_get(&plan->guard.granted, asked))
    return true;
  assumption.condition =
      ld_given(algebra, ld_always(algebra, assumption.condition, plan->nest->context),
               plan->guard.condition);
  const ld_poly *guard = ld_and(algebra, plan->guard.condition, assumption.condition);
  if (!guard || guard == algebra->zero)
    return false;
  plan->guard.condition = guard;
  ld_put(algebra->arena, &plan->guard.granted, asked, asked);
  if (assumption.condition != algebra->one)
    LD_PUSH(algebra->arena, plan->guard.assumptions, assumption);
  return true;
}

void ld_assume(ld_plan *plan, ld_assumption assumption) {
  if (!ld_try_assuming(plan, assumption) && !ld_is_refused(plan))
    plan->refusal = (ld_refusal){.reason = LD_UNKNOWN_SUBSCRIPT,
                                 .obstacle = "its bounds or subscripts may wrap around"};
}

void ld_assume_model(ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  LD_EACH (check, nest->checks)
    if (check->passes)
      ld_assume(plan, (ld_assumption){LD_ASSUME_CHECK_PASSES,
                                      check->passes,
                                      {ld_at(nest->algebra->arena, check->place, nest->place)}});
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = nest->assumes});
}

void ld_assume_valid(ld_plan *plan, const ld_access *access) {
  ld_assume(plan, (ld_assumption){LD_ASSUME_BOUNDS, access->assumes, {access->name}});
}

void ld_widen_span(ld_plan *plan, ld_span *span, const ld_access *access) {
  ld_algebra *algebra = plan->nest->algebra;
  ld_span extent = ld_extent(plan->nest, access);
  const ld_poly *low = ld_add(algebra, access->base, extent.low);
  const ld_poly *high = ld_add(algebra, access->base, extent.high);
  *span = ld_hull(algebra, *span, (ld_span){low, high});
  ld_assume_valid(plan, access);
  if (!span->low || !span->high)
    ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = NULL});
}

static ld_neighbour *neighbour_for(ld_plan *plan, const ld_poly *base) {
  LD_EACH (known, plan->guard.beside_rows)
    if (known->base == base)
      return known;
  LD_PUSH(plan->nest->algebra->arena, plan->guard.beside_rows, (ld_neighbour){.base = base});
  return &plan->guard.beside_rows.items[plan->guard.beside_rows.count - 1];
}

static void keep_from_rows(ld_plan *plan, const ld_access *access) {
  if (ld_rows_at(access->base))
    return;
  ld_neighbour *own = neighbour_for(plan, access->base);
  ld_widen_span(plan, &own->span, access);
  own->is_written |= access->writes;
}

bool ld_checks_rows(const ld_plan *plan) {
  bool checks = plan->guard.beside_rows.count;
  LD_EACH (rows, plan->nest->rows)
    checks |= (*rows)->is_written || (*rows)->length;
  return checks;
}

/* Each end is computed once, however many others it is compared with. */
static const ld_poly *ends_by(ld_algebra *algebra, ld_span a, ld_span b) {
  const ld_poly *direct = ld_at_most(algebra, a.high, b.low);
  return ld_is_constant(direct)
             ? direct
             : ld_at_most(algebra, ld_sealed(algebra, a.high), ld_sealed(algebra, b.low));
}

/* If the two bases are equal, do `a` and `b` meet only within one iteration? The accesses to each
 * base have been tested among themselves. */
static bool is_elementwise(const ld_plan *plan, const ld_access *a, const ld_access *b) {
  const ld_nest *nest = plan->nest;
  if (!ld_is_same_element(nest->algebra, ld_rows_at(a->base), a->offset, ld_rows_at(b->base),
                          b->offset) ||
      a->size != b->size || ld_is_hoisted(plan, a) || ld_is_hoisted(plan, b) ||
      ld_contains(a->offset, LD_UNKNOWN))
    return false;
  if (a->loop == b->loop && a->domain == b->domain)
    return true;
  ld_division parts = ld_divide(nest->algebra, a->offset, nest->loops.items[0]->counter->poly);
  return ld_is_invariant(parts.remainder) && ld_is_constant(parts.quotient) &&
         ld_wide_abs(ld_constant_term(parts.quotient)) >= ld_range_of(a->size).high;
}

/* A condition under which they meet only within one iteration if their bases are equal, or NULL. */
static const ld_poly *if_in_place(ld_plan *plan, const ld_access *write, const ld_access *other) {
  ld_algebra *algebra = plan->nest->algebra;
  if (is_elementwise(plan, write, other))
    return algebra->one;
  /* It takes real tests, which are worth it where each iteration goes through scratch. */
  if ((!plan->collects && !plan->nest->probe) || ld_rows_at(write->base) ||
      ld_rows_at(other->base) || ld_is_hoisted(plan, other) || ld_is_irregular(plan->nest, write) ||
      ld_is_irregular(plan->nest, other))
    return NULL;
  ld_access *moved = LD_NEW(algebra->arena, ld_access);
  *moved = *other;
  moved->base = write->base;
  const ld_poly *apart = ld_edge_between(plan->graph, write, moved, true)->absent_if;
  return apart && apart != algebra->zero
             ? ld_and(algebra, apart, ld_edge_between(plan->graph, moved, write, true)->absent_if)
             : NULL;
}

/* The check of the rows can take one such pair for each array that is only read. Any other array
 * that is written then has to keep clear of both. */
static bool make_twins(ld_plan *plan, const ld_array *written, const ld_array *read) {
  ld_twins pair = {ld_rows_at(read->base), ld_rows_at(written->base)};
  bool can = !read->is_written && !pair.read->length;
  LD_EACH (known, plan->guard.twins)
    can &= known->read != pair.read;
  /* Types may have kept an access out of the comparison. */
  LD_EACH (access, read->accesses)
    LD_EACH (write, written->accesses)
      can &= !(*write)->writes || is_elementwise(plan, *write, *access);
  if (can)
    LD_PUSH(plan->nest->algebra->arena, plan->guard.twins, pair);
  return can;
}

bool ld_has_useful_bounds(const ld_nest *nest, const ld_access *access) {
  const ld_poly *low = ld_extent(nest, access).low;
  if (!low || access->writes || access->record || !ld_contains(access->offset, LD_UNKNOWN))
    return low;
  return !ld_has_short_index(access->offset) &&
         (!ld_contains(access->offset, LD_SELECT) || !ld_contains(access->offset, LD_MOD) ||
          ld_contains(low, LD_LEAST) || ld_range_of(low).low >= -NEARBY_BYTES);
}

/* Separates the writes to `written` from the accesses to `other`, or from just its reads. Returns
 * false if the guard lets the two coincide. */
static bool separate_writes(ld_plan *plan, const ld_array *written, const ld_array *other,
                            bool only_reads, bool in_place) {
  ld_algebra *algebra = plan->nest->algebra;
  ld_span first = {0}, second = {0};
  ld_table spanned = {0};
  const char *names[2] = {0};
  const ld_poly *may_coincide = in_place ? algebra->one : NULL;
  bool is_separate = true, has_rows = ld_rows_at(written->base) || ld_rows_at(other->base);
  LD_EACH (write, written->accesses)
    LD_EACH (access, other->accesses) {
      if (!(*write)->writes || ld_is_refused(plan) || (only_reads && (*access)->writes) ||
          !ld_may_alias(*write, *access))
        continue;
      bool is_bounded =
          ld_is_bounded(plan->nest, *write) && ld_has_useful_bounds(plan->nest, *access);
      if ((!is_bounded || ld_is_hoisted(plan, *access) ||
           (!(*access)->writes && ld_is_irregular(plan->nest, *access) &&
            !plan->nest->scans.count)) &&
          !ld_may_conflict(*write, *access))
        continue;
      if (!is_bounded) {
        ld_add_conflict(plan, (ld_edge){*write, .sink = *access});
        is_separate = false;
        continue;
      }
      for (int k = 0; k < 2; k++) {
        const ld_access *each = k ? *access : *write;
        if (!ld_get(&spanned, each) && has_rows)
          keep_from_rows(plan, each);
        else if (!ld_get(&spanned, each))
          ld_widen_span(plan, k ? &second : &first, each);
        ld_put(algebra->arena, &spanned, each, each);
      }
      names[0] = names[0] ? names[0] : (*write)->name;
      names[1] = names[1] ? names[1] : (*access)->name;
      if (may_coincide)
        may_coincide = ld_and(algebra, may_coincide, if_in_place(plan, *write, *access));
    }
  in_place = may_coincide && may_coincide != algebra->zero;
  if (!names[0] || plan->refusal.reason)
    return is_separate;
  if (has_rows)
    return !(in_place && make_twins(plan, written, other)) && is_separate;
  const ld_poly *apart =
      ld_either(algebra, ends_by(algebra, first, second), ends_by(algebra, second, first));
  if (in_place)
    apart = ld_either(algebra, apart,
                      ld_and(algebra, may_coincide, ld_equal(algebra, written->base, other->base)));
  ld_assume(plan, (ld_assumption){LD_ASSUME_APART, apart, {names[0], names[1]}});
  return is_separate && !in_place;
}

static bool is_in_conflict(const ld_plan *plan, const ld_array *array) {
  LD_EACH (conflict, plan->conflicts)
    if (conflict->source->base == array->base || conflict->sink->base == array->base)
      return true;
  return false;
}

void ld_separate_arrays(ld_plan *plan, bool in_place) {
  int pairs = 0;
  LD_EACH (array, plan->graph->arrays)
    pairs += array->is_written ? plan->graph->arrays.count : 0;
  if (pairs > MAX_ARRAY_PAIRS && !plan->refusal.reason)
    plan->refusal = (ld_refusal){
        .reason = LD_TOO_COMPLEX,
        .obstacle = ld_format(plan->nest->algebra->arena,
                              "it has too many arrays to check for overlap (more than %d pairs)",
                              MAX_ARRAY_PAIRS)};
  LD_EACH (a, plan->graph->arrays)
    for (const ld_array *b = a + 1; b != plan->graph->arrays.items + plan->graph->arrays.count;
         b++) {
      /* Hardly anybody passes one array for two results, and allowing that hides from LLVM that
       * they are apart. */
      bool may_coincide = in_place && !(a->is_written && b->is_written) && !plan->repeats_stores &&
                          !is_in_conflict(plan, a) && !is_in_conflict(plan, b) &&
                          !ld_is_probed_scratch(plan->nest, a->base) &&
                          !ld_is_probed_scratch(plan->nest, b->base);
      bool separate = !plan->refusal.reason && separate_writes(plan, a, b, false, may_coincide);
      separate &= !plan->refusal.reason && separate_writes(plan, b, a, true, may_coincide);
      if (separate) {
        ld_put2(plan->nest->algebra->arena, &plan->guard.separate, a, b, plan);
        ld_put2(plan->nest->algebra->arena, &plan->guard.separate, b, a, plan);
      }
    }
}

/* Together with those of the edges before, and where both accesses are made. */
static bool is_plausible(ld_plan *plan, const ld_edge *edge) {
  ld_algebra *algebra = plan->nest->algebra;
  if (edge->absent_if == algebra->one || ld_get(&plan->guard.granted, edge->absent_if))
    return true;
  const ld_poly *all = edge->absent_if;
  for (int k = 0; k < 2; k++)
    all = ld_and(algebra, all, ld_invariant_part(algebra, (k ? edge->sink : edge->source)->domain));
  /* The two may be in versions of a loop that exclude each other. */
  if (all == algebra->zero)
    return true;
  const ld_poly *own = all;
  LD_EACH (earlier, plan->guard.assumptions)
    if (earlier->kind == LD_ASSUME_DISTANCE)
      all = ld_and(algebra, all, earlier->condition);
  /* The solver may give up on them all. */
  return ld_can_hold(plan->graph, all) && (all == own || ld_can_hold(plan->graph, own));
}

/* LLVM makes copies of loops for sizes that are negative, or huge if they are unsigned. Returns the
 * condition that the access is in none that runs; false for an ordinary one. */
static const ld_poly *if_not_made(ld_algebra *algebra, const ld_access *access) {
  LD_EACH_CONJUNCT (part, ld_invariant_part(algebra, access->domain)) {
    const ld_symbol *opposite = ld_as(ld_not(algebra, part), LD_NONNEGATIVE);
    if (opposite && ld_as_symbol(opposite->operand[0]))
      return opposite->poly;
  }
  return algebra->zero;
}

static bool has_guessed_ends(const ld_nest *nest, const ld_poly *base) {
  LD_EACH (access, nest->accesses)
    if (access->base == base && access->record && access->record->is_whole)
      return true;
  return false;
}

void ld_assume_absent(ld_plan *plan, const ld_edge *edge) {
  const ld_access *source = edge->source, *sink = edge->sink;
  const ld_answer *answer = edge->answer;
  const ld_poly *safe = edge->absent_if;
  /* Where a strategy can take the edge, that is safer than a condition on the loops around, or on
   * the ranges of two indices. */
  bool is_doubtful = (answer->safe && ld_contains(answer->safe, LD_OUTER_COUNTER)) ||
                     (safe && answer->vectors.count && ld_contains(safe, LD_LEAST) &&
                      ld_contains(safe, LD_GREATEST) && !ld_is_hoisted(plan, source) &&
                      !ld_is_hoisted(plan, sink));
  /* An array whose ends are a guess could only be too short to matter. */
  is_doubtful |= safe && safe != plan->nest->algebra->one && !ld_is_hoisted(plan, sink) &&
                 has_guessed_ends(plan->nest, source->base);
  if (safe && safe != plan->nest->algebra->zero && !(plan->collects && is_doubtful) &&
      (!answer->vectors.count || is_plausible(plan, edge))) {
    ld_assume_valid(plan, source);
    ld_assume_valid(plan, sink);
    ld_algebra *algebra = plan->nest->algebra;
    safe = ld_or(algebra, safe,
                 ld_or(algebra, if_not_made(algebra, source), if_not_made(algebra, sink)));
    /* The condition may contradict the bounds of the loops around, or the rest of the guard. */
    if (plan->refusal.reason ||
        ld_try_assuming(plan, (ld_assumption){LD_ASSUME_DISTANCE, safe, {source->name}}))
      return;
  }
  ld_add_conflict(plan, *edge);
}

static void protect(ld_plan *plan, const ld_access *write, const ld_access *read) {
  ld_algebra *algebra = plan->nest->algebra;
  ld_answer *answer = LD_NEW(algebra->arena, ld_answer);
  *answer =
      ld_test_pair(&plan->graph->tester, (ld_question){write, read, LD_ANY, .useful_trips = 16});
  const ld_poly *safe = answer->assumes;
  if (answer->vectors.count)
    safe = answer->affine || answer->safe ? ld_and(algebra, safe, answer->safe)
                                          : ld_apart(plan->nest, write, read);
  ld_assume_absent(plan, &(ld_edge){write, read, answer, safe});
}

void ld_protect_hoisted(ld_plan *plan) {
  LD_EACH (array, plan->graph->arrays)
    LD_EACH (read, array->accesses)
      LD_EACH (write, array->accesses)
        if (ld_is_hoisted(plan, *read) && (*write)->writes && !ld_is_refused(plan) &&
            ld_may_conflict(*write, *read) && !ld_is_scanned_first(plan->nest, *read, *write))
          protect(plan, *write, *read);
}

/* A pointer that leads to errno points into it, since it is an object of its own. */
void ld_protect_errno(ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  ld_algebra *algebra = nest->algebra;
  /* A parameter with no origin is the address of errno. */
  ld_symbol *location = ld_symbol_new(algebra, LD_PARAMETER, 0, ld_type_range(63, false));
  location->name = "&errno";
  LD_EACH (access, nest->accesses) {
    if (plan->refusal.reason || !ld_may_be_errno(access))
      continue;
    bool is_anywhere = nest->writes_errno && !ld_is_invariant(access->base);
    bool is_tamed = is_anywhere && plan->strategy && plan->strategy->tames && !access->writes;
    /* The check of a string looks out for errno. */
    if (is_tamed && ld_role_of(access->instruction) == LD_READS &&
        !ld_libcall_of(access->instruction)->size)
      continue;
    if (is_tamed && ld_can_check(access)) {
      LD_PUSH(algebra->arena, plan->data.checks,
              (ld_address_check){access,
                                 location->poly,
                                 {location->poly, ld_plus(algebra, location->poly, sizeof(int))}});
    } else if (ld_is_errno(access) || is_anywhere) {
      const char *what = ld_is_errno(access)
                             ? "errno"
                             : ld_format(algebra->arena, "'%s', which may be errno,", access->name);
      plan->refusal =
          (ld_refusal){LD_ERRNO,
                       ld_format(algebra->arena, "it uses %s%s, and each thread has its own", what,
                                 ld_at(algebra->arena, access->place, nest->place)),
                       {access->place}};
    } else if (ld_rows_at(access->base)) {
      if (nest->writes_errno)
        *neighbour_for(plan, location->poly) = (ld_neighbour){
            location->poly, {location->poly, ld_plus(algebra, location->poly, sizeof(int))}, true};
    } else if (ld_is_invariant(access->base)) {
      const ld_poly *elsewhere =
          ld_or(algebra, ld_below(algebra, access->base, location->poly),
                ld_below(algebra, ld_plus(algebra, location->poly, sizeof(int)), access->base));
      ld_assume(plan, (ld_assumption){LD_ASSUME_NOT_ERRNO, elsewhere, {access->name}});
    }
  }
}

bool ld_guard_implies(const ld_plan *plan, const ld_poly *condition) {
  ld_algebra *algebra = plan->nest->algebra;
  return ld_proves(algebra, condition, ld_and(algebra, plan->nest->context, plan->guard.condition));
}

void ld_check_guard_size(ld_plan *plan) {
  if (!ld_is_refused(plan) && !ld_is_within_reach(plan->nest, plan->guard.condition))
    plan->refusal = (ld_refusal){
        .reason = LD_TOO_COMPLEX,
        .obstacle = "the test that it is safe would need a value from an earlier loop or branch"};
  plan->guard.size = ld_size_of(plan->nest->algebra, plan->guard.condition);
  if (!ld_is_refused(plan) && plan->guard.size > MAX_GUARD_SIZE)
    plan->refusal =
        (ld_refusal){.reason = LD_TOO_COMPLEX,
                     .obstacle = ld_format(
                         plan->nest->algebra->arena,
                         "the test that it is safe would be too long (more than %d operations)",
                         MAX_GUARD_SIZE)};
}

bool ld_guard_may_fail(const ld_plan *plan) {
  LD_EACH (assumption, plan->guard.assumptions)
    if (assumption->kind == LD_ASSUME_DISTANCE || assumption->kind == LD_ASSUME_APART)
      return true;
  return ld_checks_rows(plan) || plan->nest->probe;
}

int64_t ld_cost_of_guard(const ld_plan *plan) {
  return (int64_t)WORK_PER_GUARD_OPERATION * plan->guard.size +
         (int64_t)WORK_PER_PEEK * plan->nest->peeked.count;
}
