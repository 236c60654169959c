/* Writes a guard's conditions in C, over the variables that a loop names. */
#include "driver/clauses.h"

#include <inttypes.h>

enum { MOST_PARTS = 80 };

typedef struct {
  const ld_scoping *scoping;
  ld_algebra *algebra;
  int parts_left; /* Negative once there can be no text. */
} printer;

static const char *poly_text(printer *out, const ld_poly *p);

static const char *give_up(printer *out) {
  out->parts_left = -1;
  return "";
}

/* The model reads all integers as signed. */
static const char *variable_text(printer *out, LLVMValueRef value) {
  LD_EACH (v, out->scoping->variables) {
    if (v->role != LD_ONLY_READ || v->value != value)
      continue;
    unsigned bits =
        v->type == LD_SIGNED || v->type == LD_UNSIGNED ? LLVMGetIntTypeWidth(LLVMTypeOf(value)) : 0;
    if (v->type == LD_POINTER || bits == 64 || (v->type == LD_SIGNED && bits < 64))
      return ld_format(out->algebra->arena, "(long long)%s", v->name);
    if (bits == 32)
      return ld_format(out->algebra->arena, "(long long)(int)%s", v->name);
  }
  return give_up(out);
}

static const char *comparison_text(printer *out, const ld_poly *p) {
  const ld_poly *larger = out->algebra->zero;
  LD_EACH_TERM (term, p)
    if (term->coefficient > 0)
      larger = ld_add(out->algebra, larger, ld_monomial(out->algebra, term, term->coefficient));
  const char *low = poly_text(out, ld_sub(out->algebra, larger, p));
  return ld_format(out->algebra->arena, "%s <= %s", low, poly_text(out, larger));
}

static const char *symbol_text(printer *out, const ld_symbol *symbol) {
  ld_arena *arena = out->algebra->arena;
  if (symbol->kind == LD_PARAMETER)
    return variable_text(out, symbol->origin);
  if (symbol->kind == LD_NONNEGATIVE)
    return comparison_text(out, symbol->operand[0]);
  if (symbol->kind < LD_MIN)
    return give_up(out);
  const char *a = poly_text(out, symbol->operand[0]), *b = poly_text(out, symbol->operand[1]);
  switch (symbol->kind) {
  case LD_MIN:
  case LD_MAX:
    return ld_format(arena, "(%s %c %s ? %s : %s)", a, symbol->kind == LD_MIN ? '<' : '>', b, a, b);
  case LD_DIV:
  case LD_MOD:
    /* C rounds towards zero, and the divisor must not be one that traps. */
    if (ld_range_of(symbol->operand[0]).low < 0 || !ld_is_constant(symbol->operand[1]))
      return give_up(out);
    return ld_format(arena, "((%s) %c %s)", a, symbol->kind == LD_DIV ? '/' : '%', b);
  case LD_SELECT:
    return ld_format(arena, "(%s ? %s : %s)", a, b, poly_text(out, symbol->operand[2]));
  case LD_AND:
    return ld_format(arena, "(%s && %s)", a, b);
  default:
    return ld_format(arena, "(%s || %s)", a, b);
  }
}

/* Without its sign. */
static const char *term_text(printer *out, const ld_term *term) {
  ld_arena *arena = out->algebra->arena;
  if (term->coefficient == INT64_MIN)
    return give_up(out);
  int64_t size = imaxabs(term->coefficient);
  const char *text = size != 1 || !term->degree ? ld_format(arena, "%" PRId64, size) : "";
  for (int k = term->degree - 1; k >= 0; k--) {
    const char *factor = poly_text(out, term->factor[k]->poly);
    text = ld_join(arena, text, " * ",
                   term->factor[k]->kind == LD_NONNEGATIVE ? ld_format(arena, "(%s)", factor)
                                                           : factor);
  }
  return text;
}

static const char *poly_text(printer *out, const ld_poly *p) {
  if (!p || --out->parts_left < 0)
    return give_up(out);
  if (ld_as_symbol(p))
    return symbol_text(out, ld_as_symbol(p));
  const char *text = NULL;
  LD_EACH_TERM (term, p) {
    const char *sign = term->coefficient < 0 ? (text ? " - " : "-") : text ? " + " : "";
    text = ld_format(out->algebra->arena, "%s%s%s", text ? text : "", sign, term_text(out, term));
  }
  return text ? text : "0";
}

const char *ld_condition_in_c(const ld_scoping *scoping, const ld_nest *nest, const ld_poly *p) {
  printer out = {scoping, nest->algebra, MOST_PARTS};
  const char *text = poly_text(&out, p);
  return out.parts_left < 0 ? NULL : text;
}

/* That the factors of `p` which may need more than 32 bits do not. */
static const ld_poly *has_small_factors(ld_algebra *algebra, const ld_poly *p) {
  const ld_poly *all = algebra->one;
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *factor = term->factor[k];
      if (factor->is_pointer || factor->kind == LD_OUTER_COUNTER)
        continue;
      if (factor->range.low < -(ld_wide)UINT32_MAX)
        all = ld_and(algebra, all,
                     ld_at_most(algebra, ld_constant(algebra, -INT32_MAX), factor->poly));
      if (factor->range.high > UINT32_MAX)
        all = ld_and(algebra, all,
                     ld_at_most(algebra, factor->poly, ld_constant(algebra, INT32_MAX)));
    }
  return all;
}

const ld_poly *ld_without_overflow_tests(ld_algebra *algebra, const ld_poly *condition,
                                         bool may_wrap) {
  const ld_poly *rest = condition ? algebra->one : NULL;
  LD_EACH_CONJUNCT (part, condition) {
    const ld_symbol *atom = ld_as(part, LD_NONNEGATIVE);
    if (!atom || ld_constant_term(atom->operand[0]) < INT64_C(1) << 56)
      rest = ld_and(algebra, rest, part);
    else if (may_wrap)
      rest = ld_and(algebra, rest, has_small_factors(algebra, atom->operand[0]));
  }
  return rest;
}
