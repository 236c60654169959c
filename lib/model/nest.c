#include "model/nest.h"

bool ld_accesses_contain(ld_accesses accesses, const ld_access *access) {
  LD_EACH (each, accesses)
    if (*each == access)
      return true;
  return false;
}

ld_scalar *ld_scalar_for(ld_scalars scalars, const void *phi) {
  LD_EACH (scalar, scalars)
    if (scalar->phi == phi)
      return scalar;
  return NULL;
}

const ld_effect *ld_firm_effect(const ld_nest *nest) {
  LD_EACH (effect, nest->effects)
    if (!effect->is_tame)
      return effect;
  return NULL;
}

bool ld_may_be_cut_short(const ld_nest *nest) { return nest->checks.count || nest->effects.count; }

bool ld_is_link(const ld_scalar *scalar, const void *value) {
  LD_EACH (link, scalar->chain)
    if (*link == value)
      return true;
  return value == scalar->phi;
}

bool ld_is_innermost(const ld_nest *nest, const ld_loop *loop) {
  LD_EACH (other, nest->loops)
    if ((*other)->parent == loop)
      return false;
  return true;
}

ld_span ld_hull(ld_algebra *algebra, ld_span all, ld_span more) {
  return all.low || all.high
             ? (ld_span){ld_min(algebra, all.low, more.low), ld_max(algebra, all.high, more.high)}
             : more;
}

ld_span ld_offsets_of(const ld_nest *nest, const ld_access *access) {
  ld_algebra *algebra = nest->algebra;
  const ld_record_check *record = access->record;
  if (record && record->is_whole)
    return (ld_span){record->offset, ld_add(algebra, record->offset, record->bytes)};
  const ld_poly *end = ld_add(algebra, access->offset, access->size);
  const ld_poly *known = ld_and(algebra, nest->context, access->assumes);
  const ld_poly *low = ld_settle(algebra, ld_lower(algebra, access->offset, access->facts), known);
  const ld_poly *high = ld_settle(algebra, ld_upper(algebra, end, access->facts), known);
  return low && high ? (ld_span){low, high} : (ld_span){0};
}

ld_span ld_extent(const ld_nest *nest, const ld_access *access) {
  ld_span *span = ld_get(nest->extents, access);
  if (span)
    return *span;
  span = LD_NEW(nest->algebra->arena, ld_span);
  ld_put(nest->algebra->arena, nest->extents, access, span);
  return *span = ld_is_invariant(access->base) ? ld_offsets_of(nest, access) : *span;
}

static const ld_poly *ends_before(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  ld_algebra *algebra = nest->algebra;
  return ld_at_most(algebra, ld_add(algebra, a->base, ld_extent(nest, a).high),
                    ld_add(algebra, b->base, ld_extent(nest, b).low));
}

const ld_poly *ld_apart(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  if (!ld_is_bounded(nest, a) || !ld_is_bounded(nest, b))
    return NULL;
  if (a->base != b->base && (ld_as(a->base, LD_ROWS) || ld_as(b->base, LD_ROWS)))
    return nest->algebra->one; /* Every plan has the rows checked. */
  return ld_either(nest->algebra, ends_before(nest, a, b), ends_before(nest, b, a));
}

const ld_poly *ld_certain_context(const ld_nest *nest) {
  const ld_poly *context = nest->algebra->one;
  LD_EACH_CONJUNCT (part, nest->context)
    if (!ld_as(part, LD_OR))
      context = ld_and(nest->algebra, context, part);
  return context;
}

bool ld_is_within_reach(const ld_nest *nest, const ld_poly *p) {
  LD_EACH (missing, nest->out_of_reach)
    if (p && ld_mentions(p, *missing))
      return false;
  return p != NULL;
}

const ld_loop *ld_common_loop(const ld_loop *a, const ld_loop *b) {
  while (a && b && a != b) {
    if (a->depth > b->depth)
      a = a->parent;
    else
      b = b->parent;
  }
  return a == b ? a : NULL;
}

bool ld_encloses(const ld_loop *outer, const ld_loop *inner) {
  return !outer || ld_common_loop(outer, inner) == outer;
}

const char *ld_access_text(const ld_nest *nest, const ld_access *access) {
  ld_algebra *algebra = nest->algebra;
  ld_division elements = {0};
  if (ld_is_constant(access->size) && !access->is_bulk)
    elements = ld_divide(algebra, access->offset, access->size);
  bool whole = elements.remainder == algebra->zero;
  return ld_format(algebra->arena, "%s[%s%s]", access->name, whole ? "" : "@",
                   ld_poly_text(algebra, whole ? elements.quotient : access->offset));
}

const char *ld_operator_text(ld_operator operation) {
  static const char *const names[] = {
      [LD_OP_NONE] = "none", [LD_OP_ADD] = "+",     [LD_OP_MUL] = "*",
      [LD_OP_AND] = "and",   [LD_OP_OR] = "or",     [LD_OP_XOR] = "xor",
      [LD_OP_MIN] = "min",   [LD_OP_MAX] = "max",   [LD_OP_UMIN] = "min",
      [LD_OP_UMAX] = "max",  [LD_OP_LAST] = "last", [LD_OP_LINEAR] = "linear"};
  return names[operation];
}
