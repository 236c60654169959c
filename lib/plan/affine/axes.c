/* The axes of a statement: its loops, as they would have been written without shifts and blocks.
 *
 *     for (ii = 0; ii < n; ii += 64)
 *       for (jj = 0; jj < m; jj += 64)
 *         for (i = ii; i < min(ii + 64, n); i++)
 *           for (j = jj; j < min(jj + 64, m); j++)
 *
 * has the two axes i and j. Its loops over blocks count only for the original order. */
#include "plan/affine/reorder.h"

/* The iterations that the cost model takes a loop of unknown length to have. */
enum { NOMINAL_TRIPS = 1000 };

static int count_counters(const ld_poly *p) {
  int count = 0;
  for (int t = 0; p && t < p->count; t++)
    count += ld_term_depth(&p->terms[t]) > 0;
  return p ? count : LD_MAX_TERMS;
}

/* The shift that makes the offsets simplest, of those that an offset suggests. Only a loop whose
 * length varies can have started at another loop's counter and kept its end. */
static const ld_poly *find_shift(const ld_nest *nest, const ld_loop *loop) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *counter = loop->counter->poly, *best = algebra->zero;
  int best_saving = 0;
  LD_EACH_TERM (term, loop->counter->last) {
    if (term->degree != 1 || term->factor[0]->kind != LD_COUNTER)
      continue;
    const ld_poly *shift = ld_sub(algebra, best, ld_monomial(algebra, term, term->coefficient));
    int saving = 0;
    LD_EACH (access, nest->accesses)
      saving += count_counters(access->offset) -
                count_counters(ld_substitute(algebra, access->offset, loop->counter,
                                             ld_sub(algebra, counter, shift)));
    if (saving > best_saving) {
      best = shift;
      best_saving = saving;
    }
  }
  return best;
}

const ld_poly *ld_shift_of(ld_reorderer *r, const ld_loop *loop) {
  const ld_poly *known;
  return ld_recall(&r->shifts, loop, NULL, &known)
             ? known
             : ld_remember(r->algebra, &r->shifts, loop, NULL, find_shift(r->plan->nest, loop));
}

const ld_poly *ld_in_axes(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p) {
  for (const ld_loop *loop = statement->assignment->at.loop; loop; loop = loop->parent)
    if (statement->counter[loop->depth - 1])
      p = ld_substitute(r->algebra, p, loop->counter, statement->counter[loop->depth - 1]);
  return p;
}

const ld_poly *ld_in_counters(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p) {
  for (int d = 0; d < statement->depth; d++)
    p = ld_substitute(r->algebra, p, statement->axis[d], statement->axis_value[d]);
  return p;
}

/* The loop that goes through one block, and the one that goes from block to block. */
typedef struct {
  const ld_loop *outer;
  int64_t size;
  const ld_poly *last; /* Of the two together. */
} block;

/* The size, if the statement's cells depend only on size * outer + inner; else 0. */
static int64_t block_size(ld_algebra *algebra, const ld_assignment *a, const ld_symbol *outer,
                          const ld_symbol *inner) {
  const ld_poly *size = NULL;
  const ld_cell *cell;
  for (int k = 0; !size && (cell = ld_cell_of(a, k)); k++)
    if (ld_mentions(cell->offset, inner))
      size = ld_divide(algebra, ld_divide(algebra, cell->offset, outer->poly).quotient,
                       ld_divide(algebra, cell->offset, inner->poly).quotient)
                 .quotient;
  if (!ld_is_constant(size) || ld_constant_term(size) < 2)
    return 0;
  const ld_poly *rest = ld_sub(algebra, inner->poly, ld_mul(algebra, size, outer->poly));
  for (int k = 0; (cell = ld_cell_of(a, k)); k++)
    for (int d = -1; d < cell->dimensions; d++) {
      const ld_poly *p =
          ld_substitute(algebra, d < 0 ? cell->offset : cell->subscript[d], inner, rest);
      if (!p || ld_mentions(p, outer))
        return 0;
    }
  return ld_constant_term(size);
}

/* The arm of its minima and maxima that is the same for all blocks, as n is in min(ii + 64, n); or
 * NULL. */
static const ld_poly *fixed_end(ld_algebra *algebra, const ld_poly *p, int fuel) {
  if (!p || !p->depth)
    return p;
  LD_EACH_TERM (term, p) {
    const ld_symbol *symbol = term->degree == 1 ? term->factor[0] : NULL;
    for (int k = 0; fuel && symbol && symbol->depth && k < 2 &&
                    (symbol->kind == LD_MIN || symbol->kind == LD_MAX);
         k++) {
      const ld_poly *end =
          fixed_end(algebra, ld_substitute(algebra, p, symbol, symbol->operand[k]), fuel - 1);
      if (end)
        return end;
    }
  }
  return NULL;
}

/* Neighbouring loops are left apart: they are the rows of an array as often as not. The last
 * index is a guess, which the caller checks. */
static block block_of(const ld_reorderer *r, const ld_assignment *a, const ld_loop *inner) {
  enum { FUEL = 3 };
  ld_algebra *algebra = r->algebra;
  for (const ld_loop *outer = inner->parent ? inner->parent->parent : NULL; outer;
       outer = outer->parent) {
    int64_t size = block_size(algebra, a, outer->counter, inner->counter);
    const ld_poly *blocks = ld_settle(algebra, outer->counter->last, r->facts),
                  *most = ld_constant(algebra, size - 1);
    if (!size || !ld_is_invariant(blocks) ||
        !ld_proves(algebra, ld_at_most(algebra, inner->counter->last, most), a->facts))
      continue;
    const ld_poly *last =
        inner->counter->last == most
            ? ld_add(algebra, ld_times(algebra, blocks, size), most)
            : fixed_end(algebra,
                        ld_add(algebra, ld_times(algebra, outer->counter->poly, size),
                               inner->counter->last),
                        FUEL);
    if (last)
      return (block){outer, size, last};
  }
  return (block){0};
}

/* Statements that share a loop share its axis. */
static const ld_symbol *axis_for(ld_reorderer *r, const ld_loop *loop, int number) {
  const void *key = (const void *)(intptr_t)number;
  if (!ld_get2(&r->axes, loop, key))
    ld_put2(r->algebra->arena, &r->axes, loop, key,
            ld_symbol_new(r->algebra, LD_COUNTER, number + 1, ld_type_range(62, true)));
  return ld_get2(&r->axes, loop, key);
}

static const ld_poly *from_zero_to(ld_algebra *algebra, const ld_poly *p, const ld_poly *last) {
  return ld_and(algebra, ld_nonnegative(algebra, p), ld_at_most(algebra, p, last));
}

static const ld_poly *last_in_axes(const ld_reorderer *r, const ld_affine *s, const ld_loop *loop) {
  return ld_in_axes(r, s, ld_settle(r->algebra, loop->counter->last, r->facts));
}

static void add_axis(ld_reorderer *r, ld_affine *s, const ld_loop *loop, block blocks) {
  ld_algebra *algebra = r->algebra;
  s->axis[s->depth] = axis_for(r, loop, s->depth);
  const ld_poly *value = s->axis[s->depth]->poly, *shift = ld_shift_of(r, loop);
  const ld_poly *last = blocks.outer ? blocks.last : last_in_axes(r, s, loop);
  if (blocks.outer) {
    shift = ld_times(algebra, blocks.outer->counter->poly, blocks.size);
    s->counter[blocks.outer->depth - 1] = ld_div(algebra, value, ld_constant(algebra, blocks.size));
  }
  s->counter[loop->depth - 1] = ld_sub(algebra, value, ld_in_axes(r, s, shift));
  s->condition =
      ld_and(algebra, s->condition,
             from_zero_to(algebra, blocks.outer ? value : s->counter[loop->depth - 1], last));
  s->is_box &= blocks.outer || ld_is_invariant(loop->counter->last);
  s->loop[s->depth] = loop;
  s->axis_value[s->depth] = ld_add(algebra, loop->counter->poly, shift);
  s->most_trips[s->depth] = (int64_t)ld_wide_min(
      (blocks.outer ? ld_range_of(last) : loop->counter->range).high + 1, INT32_MAX);
  double trips = (double)s->most_trips[s->depth++];
  s->instances *= (trips < NOMINAL_TRIPS || ld_is_constant(last) ? trips : NOMINAL_TRIPS) /
                  (last && last->depth ? 2 : 1);
}

/* Returns whether it has undone any blocks. */
static bool add_axes(ld_reorderer *r, ld_affine *s, bool undoes_blocks) {
  const ld_assignment *a = s->assignment;
  const ld_loop *loops[LD_MAX_DEPTH];
  block blocks[LD_MAX_DEPTH] = {0};
  bool is_over_blocks[LD_MAX_DEPTH] = {0};
  for (const ld_loop *loop = a->at.loop; loop; loop = loop->parent) {
    block own =
        undoes_blocks && !is_over_blocks[loop->depth - 1] ? block_of(r, a, loop) : (block){0};
    loops[loop->depth - 1] = loop;
    if (own.outer && !is_over_blocks[own.outer->depth - 1]) {
      blocks[loop->depth - 1] = own;
      is_over_blocks[own.outer->depth - 1] = true;
    }
  }
  *s = (ld_affine){s->index,    .assignment = a, .condition = r->algebra->one,
                   .to = s->to, .instances = 1,  .is_box = true};
  for (int d = 0; d < ld_depth_of(a->at.loop); d++)
    if (!is_over_blocks[d])
      add_axis(r, s, loops[d], blocks[d]);
  return s->depth < ld_depth_of(a->at.loop);
}

/* Does the statement's condition allow just the instances that its loops run? */
static bool is_faithful(ld_reorderer *r, const ld_affine *s, const ld_poly *domain) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *conditions[] = {ld_in_axes(r, s, domain), s->condition};
  for (const ld_loop *loop = s->assignment->at.loop; loop; loop = loop->parent)
    conditions[0] =
        ld_and(algebra, conditions[0],
               from_zero_to(algebra, s->counter[loop->depth - 1], last_in_axes(r, s, loop)));
  /* A loop's bound may have mentioned a block that has no axis yet. */
  if (!conditions[0] || !s->condition || ld_in_axes(r, s, s->condition) != s->condition)
    return false;
  isl_set *sets[2];
  for (int k = 0; k < 2; k++)
    sets[k] = ld_instances_where(r, s, conditions[k]);
  isl_set *context = ld_parameter_facts(&r->translator, r->facts);
  for (int k = 0; k < 2; k++)
    sets[k] = isl_set_intersect_params(sets[k], isl_set_copy(context));
  bool is_equal = isl_set_is_equal(sets[0], sets[1]) == isl_bool_true;
  isl_set_free(sets[0]);
  isl_set_free(sets[1]);
  isl_set_free(context);
  return is_equal;
}

void ld_find_axes(ld_reorderer *r, ld_affine *s) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *domain = ld_given(algebra, s->assignment->at.domain, r->facts);
  if (add_axes(r, s, true)) {
    /* Tests that a block is not empty follow from the rest. */
    LD_EACH_CONJUNCT (part, domain) {
      const ld_poly *own = ld_in_axes(r, s, part);
      if (!own || !own->depth || !ld_contains(own, LD_DIV))
        s->condition = ld_and(algebra, s->condition, own);
    }
    if (is_faithful(r, s, domain))
      return;
    add_axes(r, s, false);
  }
  s->condition = ld_and(algebra, s->condition, ld_in_axes(r, s, domain));
}
