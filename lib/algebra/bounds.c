#include "algebra/bounds.h"

/* Steps allowed for one bound and for one proof: every minimum and maximum doubles the work. */
enum { BOUND_FUEL = 600, PROOF_FUEL = 40 };

/* A value that only its type limits to beyond this is unbounded: a guard on it would never pass. */
#define USEFUL_LIMIT ((ld_wide)1 << 24)

typedef struct {
  ld_algebra *algebra;
  int fuel;
} search;

static bool comes_before(const ld_symbol *a, const ld_symbol *b) {
  return a->depth != b->depth ? a->depth < b->depth : a->id < b->id;
}

/* The factor to eliminate first: nothing else in `p` is defined in terms of it. */
static const ld_symbol *latest(const ld_poly *p) {
  const ld_symbol *found = NULL;
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++)
      if (!found || comes_before(found, term->factor[k]))
        found = term->factor[k];
  return found;
}

/* The value of parts.quotient * x + parts.remainder. */
static const ld_poly *at(ld_algebra *algebra, ld_division parts, const ld_poly *x) {
  return ld_add(algebra, ld_mul(algebra, parts.quotient, x), parts.remainder);
}

static bool follows_from_one_fact(const ld_poly *p, const ld_poly *facts) {
  if (!p || ld_range_of(p).low >= 0)
    return p != NULL;
  ld_wide content = ld_content(p);
  LD_EACH_CONJUNCT (fact, facts) {
    const ld_symbol *atom = ld_as(fact, LD_NONNEGATIVE);
    if (atom && (atom->operand[0]->filter & p->filter) &&
        ld_never_below(p, atom->operand[0], content))
      return true;
  }
  return false;
}

/* Is each of its factors at least 1? */
static bool has_positive_factors(ld_algebra *algebra, const ld_term *term, const ld_poly *facts) {
  for (int k = 0; k < term->degree; k++)
    if (!follows_from_one_fact(ld_plus(algebra, term->factor[k]->poly, -1), facts))
      return false;
  return true;
}

/* Is p >= 0? Splits cases on minima, maxima and selections, but eliminates no counter. */
static bool is_nonnegative(search *s, const ld_poly *p, const ld_poly *facts) {
  ld_algebra *algebra = s->algebra;
  if (follows_from_one_fact(p, facts))
    return true;
  if (!p || s->fuel-- <= 0 || ld_is_exhausted())
    return false;
  LD_EACH_TERM (term, p) {
    if (term->degree != 1)
      continue;
    const ld_symbol *symbol = term->factor[0];
    const ld_poly *const *arm = symbol->operand;
    ld_division parts = {ld_constant(algebra, term->coefficient),
                         ld_sub(algebra, p, ld_monomial(algebra, term, term->coefficient))};
    if (symbol->kind == LD_SELECT)
      return is_nonnegative(s, at(algebra, parts, arm[1]), ld_and(algebra, facts, arm[0])) &&
             is_nonnegative(s, at(algebra, parts, arm[2]),
                            ld_and(algebra, facts, ld_not(algebra, arm[0])));
    if (symbol->kind == LD_DIV && term->coefficient < 0 && ld_is_constant(arm[1]) &&
        term->coefficient % ld_constant_term(arm[1]) == 0 &&
        is_nonnegative(
            s,
            ld_add(algebra, parts.remainder,
                   ld_times(algebra, arm[0], term->coefficient / ld_constant_term(arm[1]))),
            facts))
      return true;
    if (symbol->kind != LD_MIN && symbol->kind != LD_MAX)
      continue;
    bool one_suffices = (symbol->kind == LD_MAX) == (term->coefficient > 0);
    if (is_nonnegative(s, at(algebra, parts, arm[0]), facts) == one_suffices)
      return one_suffices;
    return is_nonnegative(s, at(algebra, parts, arm[1]), facts);
  }
  /* A product of sizes. */
  const ld_term *first = p->terms;
  return p->count && p->count <= 2 && !p->depth && first->degree > 1 && first->coefficient > 0 &&
         has_positive_factors(algebra, first, facts) &&
         follows_from_one_fact(
             ld_plus(algebra, ld_sub(algebra, p, ld_monomial(algebra, first, first->coefficient)),
                     first->coefficient),
             facts);
}

static bool prove_nonnegative(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts) {
  return is_nonnegative(&(search){algebra, PROOF_FUEL}, p, facts);
}

/* 1 if p >= 0, -1 if p <= 0, and 0 if neither is known. */
static int sign_of(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts) {
  if (follows_from_one_fact(p, facts))
    return 1;
  return follows_from_one_fact(ld_times(algebra, p, -1), facts) ? -1 : 0;
}

/* The better of two upper (side 1) or lower (side -1) bounds, either of which may be missing. */
static const ld_poly *tighter(ld_algebra *algebra, int side, const ld_poly *a, const ld_poly *b) {
  if (!a || !b)
    return a ? a : b;
  return side > 0 ? ld_min(algebra, a, b) : ld_max(algebra, a, b);
}

static const ld_poly *upper(search *s, const ld_poly *p, const ld_poly *facts);

static const ld_poly *bound(search *s, const ld_poly *p, int side, const ld_poly *facts) {
  return ld_times(s->algebra, upper(s, ld_times(s->algebra, p, side), facts), side);
}

/* A factor that the dividend and the divisor share is one of the remainder too. */
static const ld_poly *largest_remainder(ld_algebra *algebra, const ld_poly *dividend,
                                        const ld_poly *divisor) {
  const ld_poly *largest = ld_plus(algebra, divisor, -1);
  ld_wide factor = ld_gcd(ld_content(dividend), ld_constant_term(dividend));
  if (factor <= 1 || !ld_is_invariant(divisor))
    return largest;
  const ld_poly *step = ld_constant(algebra, factor),
                *is_shared = ld_equal(algebra, ld_mod(algebra, divisor, step), algebra->zero);
  return tighter(algebra, 1, largest,
                 ld_select(algebra, is_shared, ld_sub(algebra, divisor, step), largest));
}

/* What the symbol's definition says about it. */
static const ld_poly *own_limit(search *s, const ld_symbol *symbol, int side,
                                const ld_poly *facts) {
  ld_algebra *algebra = s->algebra;
  const ld_poly *const *operand = symbol->operand;
  if (symbol->kind != LD_OUTER_COUNTER && side > 0 && symbol->last)
    return symbol->last;
  if (side < 0 && symbol->least)
    return symbol->least;
  if (symbol->kind == LD_DIV && ld_is_invariant(operand[1]))
    return ld_div(algebra, bound(s, operand[0], side, facts), operand[1]);
  if (symbol->kind == LD_MOD && side > 0)
    return tighter(algebra, side, largest_remainder(algebra, operand[0], operand[1]),
                   sign_of(algebra, operand[0], facts) > 0 ? upper(s, operand[0], facts) : NULL);
  ld_wide end = side > 0 ? symbol->range.high : symbol->range.low;
  return ld_wide_abs(end) <= USEFUL_LIMIT ? ld_constant(algebra, end) : NULL;
}

/* For a fact that says x != v, where x is the latest symbol in it, that x and v; else zeros. */
typedef struct {
  const ld_symbol *symbol;
  const ld_poly *value;
} exclusion;

static exclusion exclusion_in(ld_algebra *algebra, const ld_poly *fact) {
  const ld_symbol *either = ld_as(fact, LD_OR);
  const ld_symbol *a = either ? ld_as(either->operand[0], LD_NONNEGATIVE) : NULL,
                  *b = either ? ld_as(either->operand[1], LD_NONNEGATIVE) : NULL;
  if (!a || !b || !fact->depth || !ld_parallel(a->operand[0], b->operand[0], -1) ||
      ld_constant_term(a->operand[0]) + (ld_wide)ld_constant_term(b->operand[0]) != -2)
    return (exclusion){0};
  const ld_symbol *symbol = latest(a->operand[0]);
  ld_division parts = ld_divide(algebra, ld_plus(algebra, a->operand[0], 1), symbol->poly);
  int64_t sign = ld_is_constant(parts.quotient) ? ld_constant_term(parts.quotient) : 0;
  return (sign == 1 || sign == -1) && ld_is_invariant(parts.remainder)
             ? (exclusion){symbol, ld_times(algebra, parts.remainder, -sign)}
             : (exclusion){0};
}

/* Behind `if (y == 0 || y == n - 1) continue`, y is from 1 to n - 2. A value that is only likely to
 * be the bound is tested. */
static const ld_poly *past_exclusions(ld_algebra *algebra, const ld_symbol *symbol, int side,
                                      const ld_poly *best, const ld_poly *facts) {
  LD_EACH_CONJUNCT (fact,
                    ld_is_invariant(best) && facts && ld_contains(facts, LD_OR) ? facts : NULL) {
    exclusion out = exclusion_in(algebra, fact);
    if (out.symbol != symbol)
      continue;
    bool is_likely = ld_is_constant(out.value) ? symbol->kind == LD_UNKNOWN && side < 0
                                               : symbol->kind == LD_DIV && side > 0;
    if (out.value == best || is_likely)
      best = ld_select(algebra, ld_equal(algebra, best, out.value),
                       ld_plus(algebra, out.value, -side), best);
  }
  return best;
}

/* A bound on `symbol` in terms of those that come before it. */
static const ld_poly *limit(search *s, const ld_symbol *symbol, int side, const ld_poly *facts) {
  ld_algebra *algebra = s->algebra;
  const ld_poly *best = own_limit(s, symbol, side, facts);
  LD_EACH_CONJUNCT (fact, facts) {
    const ld_symbol *atom = ld_as(fact, LD_NONNEGATIVE);
    if (!atom || latest(atom->operand[0]) != symbol)
      continue;
    ld_division parts = ld_divide(algebra, atom->operand[0], symbol->poly);
    const ld_poly *stride = ld_times(algebra, parts.quotient, -side);
    if (ld_is_constant(stride) && ld_constant_term(stride) > 0)
      best = tighter(algebra, side, best,
                     ld_times(algebra, ld_div(algebra, parts.remainder, stride), side));
  }
  return past_exclusions(algebra, symbol, side, best, facts);
}

static const ld_poly *upper_of_selection(search *s, ld_division parts, const ld_symbol *symbol,
                                         const ld_poly *facts) {
  ld_algebra *algebra = s->algebra;
  const ld_poly *condition = symbol->operand[0];
  const ld_poly *yes =
      upper(s, at(algebra, parts, symbol->operand[1]), ld_and(algebra, facts, condition));
  const ld_poly *no = upper(s, at(algebra, parts, symbol->operand[2]),
                            ld_and(algebra, facts, ld_not(algebra, condition)));
  return ld_is_invariant(condition) ? ld_select(algebra, condition, yes, no)
                                    : ld_max(algebra, yes, no);
}

static const ld_poly *upper_of_extremum(search *s, ld_division parts, const ld_symbol *symbol,
                                        const ld_poly *facts) {
  ld_algebra *algebra = s->algebra;
  const ld_poly *a = upper(s, at(algebra, parts, symbol->operand[0]), facts);
  const ld_poly *b = upper(s, at(algebra, parts, symbol->operand[1]), facts);
  /* Where this is not negative, the product is the smaller of the two. */
  const ld_poly *stride = ld_times(algebra, parts.quotient, symbol->kind == LD_MIN ? 1 : -1);
  int sign = sign_of(algebra, stride, facts);
  if (sign > 0)
    return tighter(algebra, 1, a, b);
  if (sign < 0 || !ld_is_invariant(stride))
    return ld_max(algebra, a, b);
  return ld_select(algebra, ld_nonnegative(algebra, stride), ld_min(algebra, a, b),
                   ld_max(algebra, a, b));
}

static const ld_poly *upper_between_limits(search *s, ld_division parts, const ld_symbol *symbol,
                                           const ld_poly *facts) {
  ld_algebra *algebra = s->algebra;
  const ld_poly *stride = parts.quotient;
  int sign = sign_of(algebra, stride, facts);
  /* In start + 2 * ((end - start) / 2), the two starts cancel. In the middle of a range that data
   * give, they partly do. */
  bool is_middle = symbol->kind == LD_DIV && ld_contains(parts.remainder, LD_UNKNOWN) &&
                   latest(parts.remainder) &&
                   ld_mentions(symbol->operand[0], latest(parts.remainder));
  if ((sign > 0 || (sign < 0 && is_middle)) && symbol->kind == LD_DIV && ld_is_constant(stride) &&
      ld_is_constant(symbol->operand[1]) &&
      ld_constant_term(stride) % ld_constant_term(symbol->operand[1]) == 0) {
    const ld_poly *undone =
        ld_add(algebra, parts.remainder,
               ld_times(algebra,
                        ld_plus(algebra, symbol->operand[0],
                                sign > 0 ? 0 : 1 - (ld_wide)ld_constant_term(symbol->operand[1])),
                        ld_constant_term(stride) / ld_constant_term(symbol->operand[1])));
    if (undone && latest(parts.remainder) && parts.remainder->depth &&
        (is_middle || !ld_mentions(undone, latest(parts.remainder))))
      return upper(s, undone, facts);
  }
  if (sign)
    return upper(s, at(algebra, parts, limit(s, symbol, sign, facts)), facts);
  const ld_poly *low = limit(s, symbol, -1, facts), *high = limit(s, symbol, 1, facts);
  if (!ld_is_invariant(stride))
    return ld_max(algebra, upper(s, at(algebra, parts, low), facts),
                  upper(s, at(algebra, parts, high), facts));
  const ld_poly *rising = ld_mul(algebra, ld_max(algebra, stride, algebra->zero), high);
  const ld_poly *falling = ld_mul(algebra, ld_min(algebra, stride, algebra->zero), low);
  return upper(s, ld_add(algebra, ld_add(algebra, rising, falling), parts.remainder), facts);
}

/* With max(a, b) as a + b - min(a, b), or the other way round, the cases of the two go together. */
static const ld_poly *without_opposite(ld_algebra *algebra, const ld_poly *p,
                                       const ld_symbol *extremum) {
  const ld_poly *const *own = extremum->operand;
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *other = term->factor[k];
      bool is_swapped = other->operand[0] == own[1];
      if (other->kind == (extremum->kind == LD_MIN ? LD_MAX : LD_MIN) &&
          other->operand[is_swapped] == own[0] && other->operand[!is_swapped] == own[1])
        return ld_substitute(algebra, p, other,
                             ld_sub(algebra, ld_add(algebra, own[0], own[1]), extremum->poly));
    }
  return p;
}

static const ld_poly *upper(search *s, const ld_poly *p, const ld_poly *facts) {
  if (!p || p->depth == 0)
    return p;
  if (s->fuel-- <= 0 || ld_is_exhausted())
    return NULL;
  const ld_symbol *symbol = latest(p);
  const ld_poly *joined = symbol->kind == LD_MIN || symbol->kind == LD_MAX
                              ? without_opposite(s->algebra, p, symbol)
                              : p;
  if (joined != p)
    return upper(s, joined, facts);
  ld_division parts = ld_divide(s->algebra, p, symbol->poly);
  if (symbol->kind == LD_SELECT)
    return upper_of_selection(s, parts, symbol, facts);
  if (symbol->kind == LD_MIN || symbol->kind == LD_MAX)
    return upper_of_extremum(s, parts, symbol, facts);
  return upper_between_limits(s, parts, symbol, facts);
}

void ld_set_last(ld_algebra *algebra, ld_symbol *counter, const ld_poly *last) {
  counter->last = last;
  algebra->uppers = algebra->invariant_forms = (ld_table){0};
}

/* `p` with the dividend of `part` taken apart, if that is t / n or t % n for a counter in it. */
static const ld_poly *taken_apart(ld_algebra *algebra, const ld_poly *p, const ld_symbol *part) {
  const ld_symbol *whole =
      part && (part->kind == LD_DIV || part->kind == LD_MOD) && !ld_is_constant(part->operand[1])
          ? ld_as(part->operand[0], LD_COUNTER)
          : NULL;
  ld_division parts = whole ? ld_divide(algebra, p, whole->poly) : (ld_division){0};
  if (!parts.quotient || parts.quotient == algebra->zero)
    return NULL;
  const ld_poly *size = part->operand[1];
  return at(algebra, parts,
            ld_add(algebra, ld_mul(algebra, ld_div(algebra, whole->poly, size), size),
                   ld_mod(algebra, whole->poly, size)));
}

/* If the facts limit t / n, as a test for the first row does, `p` with t taken apart; else NULL. */
static const ld_poly *in_parts(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts) {
  const ld_poly *found = NULL;
  LD_EACH_CONJUNCT (
      fact, facts && (ld_contains(facts, LD_DIV) || ld_contains(facts, LD_MOD)) ? facts : NULL) {
    const ld_symbol *atom = ld_as(fact, LD_NONNEGATIVE);
    if (!atom && !found)
      found = taken_apart(algebra, p, exclusion_in(algebra, fact).symbol);
    for (int t = 0; atom && !found && t < atom->operand[0]->count; t++)
      if (atom->operand[0]->terms[t].degree == 1)
        found = taken_apart(algebra, p, atom->operand[0]->terms[t].factor[0]);
  }
  return found;
}

const ld_poly *ld_upper(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts) {
  const ld_poly *known = p;
  if (!p || !p->depth || ld_recall(&algebra->uppers, p, facts, &known))
    return known;
  return ld_remember(
      algebra, &algebra->uppers, p, facts,
      tighter(algebra, 1, upper(&(search){algebra, BOUND_FUEL}, p, facts),
              upper(&(search){algebra, BOUND_FUEL}, in_parts(algebra, p, facts), facts)));
}

const ld_poly *ld_lower(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts) {
  return ld_times(algebra, ld_upper(algebra, ld_times(algebra, p, -1), facts), -1);
}

static const ld_poly *always(ld_algebra *algebra, const ld_symbol *symbol, const ld_poly *facts) {
  if (ld_evident(symbol->poly, facts))
    return algebra->one;
  const ld_poly *p = symbol->operand[0];
  if (symbol->kind != LD_NONNEGATIVE) {
    const ld_poly *a = ld_always(algebra, p, facts);
    const ld_poly *b = ld_always(algebra, symbol->operand[1], facts);
    return symbol->kind == LD_AND ? ld_and(algebra, a, b) : ld_either(algebra, a, b);
  }
  if (prove_nonnegative(algebra, p, facts))
    return algebra->one;
  const ld_poly *least = ld_lower(algebra, p, facts);
  if (least != p && prove_nonnegative(algebra, least, facts))
    return algebra->one;
  return ld_nonnegative(algebra, ld_settle(algebra, least, ld_invariant_part(algebra, facts)));
}

const ld_poly *ld_always(ld_algebra *algebra, const ld_poly *condition, const ld_poly *facts) {
  const ld_symbol *symbol = ld_as_symbol(condition);
  const ld_poly *known = condition;
  if (!symbol || ld_recall(&algebra->invariant_forms, symbol, facts, &known))
    return known;
  if (ld_is_exhausted())
    return NULL;
  return ld_remember(algebra, &algebra->invariant_forms, symbol, facts,
                     always(algebra, symbol, facts));
}

const ld_poly *ld_settle(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts) {
  if (!p || ld_is_exhausted())
    return p;
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *symbol = term->factor[k];
      for (int larger = 0; larger < 2 && (symbol->kind == LD_MIN || symbol->kind == LD_MAX);
           larger++) {
        const ld_poly *a = symbol->operand[larger], *b = symbol->operand[1 - larger];
        if (prove_nonnegative(algebra, ld_sub(algebra, a, b), facts))
          return ld_settle(
              algebra, ld_substitute(algebra, p, symbol, symbol->kind == LD_MAX ? a : b), facts);
      }
    }
  return p;
}
