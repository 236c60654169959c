/* Polynomials in C's notation. */
#include "algebra/piecewise.h"

#include <inttypes.h>

/* Shared operands make the text of a small expression long; what is past these limits prints as an
 * ellipsis. */
enum { DEEPEST = 6, MOST_PARTS = 2000 };

typedef struct {
  ld_algebra *algebra;
  int parts_left;
} printer;

static const char *poly_text(printer *out, const ld_poly *p, int depth);

static const char *operand_text(printer *out, const ld_poly *p, int depth) {
  const char *text = poly_text(out, p, depth);
  const ld_symbol *symbol = ld_as_symbol(p);
  bool bare = ld_is_constant(p) || (symbol && symbol->kind < LD_NONNEGATIVE && !symbol->first);
  return bare ? text : ld_format(out->algebra->arena, "(%s)", text);
}

/* p >= 0, with the negative terms moved to the other side. */
static const char *comparison_text(printer *out, const ld_poly *p, int depth) {
  const ld_poly *larger = out->algebra->zero;
  LD_EACH_TERM (term, p)
    if (term->coefficient > 0)
      larger = ld_add(out->algebra, larger, ld_monomial(out->algebra, term, term->coefficient));
  const ld_poly *smaller = ld_sub(out->algebra, larger, p);
  bool flip = ld_is_constant(larger);
  return ld_format(out->algebra->arena, "%s %s %s", poly_text(out, flip ? smaller : larger, depth),
                   flip ? "<=" : ">=", poly_text(out, flip ? larger : smaller, depth));
}

static const char *symbol_text(printer *out, const ld_symbol *symbol, int depth) {
  ld_arena *arena = out->algebra->arena;
  const ld_poly *const *operand = symbol->operand;
  switch (symbol->kind) {
  case LD_MIN:
  case LD_MAX:
    return ld_format(arena, "%s(%s, %s)", symbol->kind == LD_MIN ? "min" : "max",
                     poly_text(out, operand[0], depth + 1), poly_text(out, operand[1], depth + 1));
  case LD_DIV:
  case LD_MOD:
    return ld_format(arena, "(%s %c %s)", operand_text(out, operand[0], depth + 1),
                     symbol->kind == LD_DIV ? '/' : '%', operand_text(out, operand[1], depth + 1));
  case LD_SELECT:
    return ld_format(arena, "(%s ? %s : %s)", poly_text(out, operand[0], depth + 1),
                     poly_text(out, operand[1], depth + 1), poly_text(out, operand[2], depth + 1));
  case LD_NONNEGATIVE:
    return comparison_text(out, operand[0], depth);
  case LD_AND:
    return ld_format(arena, "%s && %s", poly_text(out, operand[0], depth),
                     poly_text(out, operand[1], depth));
  case LD_OR:
    return ld_format(arena, "(%s || %s)", poly_text(out, operand[0], depth + 1),
                     poly_text(out, operand[1], depth + 1));
  default:
    return symbol->name ? symbol->name : "?";
  }
}

static bool is_shifted(const ld_term *term) { return term->degree == 1 && term->factor[0]->first; }

/* That of `p` in terms of the variables that its shifted terms stand for. */
static ld_wide constant_of(const ld_poly *p) {
  ld_wide constant = 0;
  LD_EACH_TERM (term, p)
    if (!term->degree)
      constant += term->coefficient;
    else if (is_shifted(term))
      constant -= (ld_wide)term->coefficient * term->factor[0]->first;
  return constant;
}

/* Without its sign. */
static const char *term_text(printer *out, const ld_term *term, int depth) {
  uint64_t size = (uint64_t)ld_wide_abs(term->coefficient);
  const char *text =
      size != 1 || !term->degree ? ld_format(out->algebra->arena, "%" PRIu64, size) : "";
  for (int k = term->degree - 1; k >= 0; k--)
    text = ld_join(out->algebra->arena, text, "*",
                   is_shifted(term) ? term->factor[k]->name
                                    : operand_text(out, term->factor[k]->poly, depth));
  return text;
}

static const char *poly_text(printer *out, const ld_poly *p, int depth) {
  if (!p || depth > DEEPEST || out->parts_left-- <= 0)
    return "...";
  if (ld_as_symbol(p) && !ld_as_symbol(p)->first)
    return symbol_text(out, ld_as_symbol(p), depth);
  const char *text = NULL;
  const ld_term constant = {(int64_t)constant_of(p)};
  /* People write the positive terms first, and the outer loops before the inner ones. */
  for (int group = 0; group < 3; group++)
    for (int degree = LD_MAX_DEGREE; degree >= 0; degree--)
      for (int t = p->count; t >= 0; t--) {
        const ld_term *term = t < p->count ? &p->terms[t] : &constant;
        if (!term->coefficient || (!term->degree && term != &constant))
          continue;
        bool negative = term->coefficient < 0;
        int place = negative ? 2 : !term->degree;
        if (term->degree != degree || place != group)
          continue;
        const char *item = term_text(out, term, depth);
        if (text)
          text = ld_join(out->algebra->arena, text, negative ? " - " : " + ", item);
        else
          text = ld_format(out->algebra->arena, "%s%s", negative ? "-" : "", item);
      }
  return text ? text : "0";
}

const char *ld_poly_text(ld_algebra *algebra, const ld_poly *p) {
  return poly_text(&(printer){algebra, MOST_PARTS}, p, 0);
}
