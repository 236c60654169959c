/* Interning and the ring operations. */
#include "algebra/poly.h"

#include <string.h>

/* A polynomial under construction. */
typedef struct {
  int count;
  bool failed;
  ld_term terms[LD_MAX_TERMS];
} sum;

typedef struct link {
  const void *item;
  const struct link *next;
} link;

static void prepend(ld_arena *arena, ld_table *table, const void *key, const void *subkey,
                    const void *item) {
  link *first = LD_NEW(arena, link);
  *first = (link){item, ld_get2(table, key, subkey)};
  ld_put2(arena, table, key, subkey, first);
}

/* Negative if `a` comes first; coefficients do not count. */
static int compare(const ld_term *a, const ld_term *b) {
  if (a->degree != b->degree)
    return b->degree - a->degree;
  for (int k = 0; k < a->degree; k++)
    if (a->factor[k] != b->factor[k])
      return b->factor[k]->id - a->factor[k]->id;
  return 0;
}

static void start(sum *s) {
  s->count = 0;
  s->failed = false;
}

static void accumulate(sum *s, const ld_term *term, ld_wide coefficient) {
  int at = s->count;
  while (at > 0 && compare(&s->terms[at - 1], term) >= 0)
    at--;
  bool present = at < s->count && compare(&s->terms[at], term) == 0;
  if (present)
    coefficient += s->terms[at].coefficient;
  if (coefficient != (int64_t)coefficient || (!present && s->count == LD_MAX_TERMS)) {
    s->failed = true;
    return;
  }
  int from = at + present, to = at + (coefficient != 0);
  memmove(&s->terms[to], &s->terms[from], (size_t)(s->count - from) * sizeof *term);
  s->count += to - from;
  if (coefficient) {
    s->terms[at] = *term;
    s->terms[at].coefficient = (int64_t)coefficient;
  }
}

static bool same_terms(const ld_poly *p, const sum *s) {
  if (p->count != s->count)
    return false;
  for (int t = 0; t < s->count; t++)
    if (p->terms[t].coefficient != s->terms[t].coefficient || compare(&p->terms[t], &s->terms[t]))
      return false;
  return true;
}

static void summarize(ld_poly *p, const ld_symbol *symbol) {
  p->depth = symbol->depth > p->depth ? symbol->depth : p->depth;
  p->kinds |= 1U << symbol->kind;
  p->filter |= (uint64_t)1 << symbol->id % 64;
  for (int k = 0; k < 3 && symbol->operand[k]; k++) {
    p->kinds |= symbol->operand[k]->kinds;
    p->filter |= symbol->operand[k]->filter;
  }
}

static const ld_poly *intern(ld_algebra *algebra, const sum *s) {
  if (s->failed)
    return NULL;
  ld_charge(LD_BUILDING_COST + s->count * LD_STEP_COST);
  uint64_t hash = 0;
  for (int t = 0; t < s->count; t++) {
    hash = hash * 1000003 + (uint64_t)s->terms[t].coefficient;
    for (int k = 0; k < s->terms[t].degree; k++)
      hash = hash * 8191 + (uint64_t)s->terms[t].factor[k]->id + 1;
  }
  const void *key = (const void *)(uintptr_t)(2 * hash + 1);
  for (const link *known = ld_get(&algebra->polys, key); known; known = known->next)
    if (same_terms(known->item, s))
      return known->item;
  ld_poly *p = ld_allocate(algebra->arena, sizeof *p + (size_t)s->count * sizeof(ld_term));
  p->count = s->count;
  if (s->count == 1 && s->terms[0].degree == 1 && s->terms[0].coefficient == 1)
    p->symbol = s->terms[0].factor[0];
  for (int t = 0; t < s->count; t++) {
    p->terms[t] = s->terms[t];
    for (int k = 0; k < s->terms[t].degree; k++)
      summarize(p, s->terms[t].factor[k]);
  }
  prepend(algebra->arena, &algebra->polys, key, NULL, p);
  return p;
}

ld_algebra *ld_algebra_new(ld_arena *arena) {
  ld_algebra *algebra = LD_NEW(arena, ld_algebra);
  algebra->arena = arena;
  algebra->zero = ld_constant(algebra, 0);
  algebra->one = ld_constant(algebra, 1);
  return algebra;
}

static const char NO_RESULT;

bool ld_recall(const ld_table *table, const void *key, const void *subkey, const ld_poly **result) {
  const void *entry = ld_get2(table, key, subkey);
  *result = entry == &NO_RESULT ? NULL : entry;
  return entry;
}

const ld_poly *ld_remember(ld_algebra *algebra, ld_table *table, const void *key,
                           const void *subkey, const ld_poly *result) {
  ld_charge(LD_BUILDING_COST);
  ld_put2(algebra->arena, table, key, subkey, result ? (const void *)result : &NO_RESULT);
  return result;
}

static ld_symbol *new_symbol(ld_algebra *algebra, ld_symbol contents) {
  ld_symbol *symbol = LD_NEW(algebra->arena, ld_symbol);
  *symbol = contents;
  symbol->id = algebra->symbol_count++;
  symbol->poly = ld_monomial(algebra, &(ld_term){.degree = 1, .factor = {symbol}}, 1);
  return symbol;
}

ld_symbol *ld_symbol_new(ld_algebra *algebra, ld_symbol_kind kind, int depth, ld_range range) {
  return new_symbol(algebra, (ld_symbol){.kind = kind, .depth = depth, .range = range});
}

ld_symbol *ld_symbol_of(ld_algebra *algebra, ld_symbol_kind kind, ld_range range, const ld_poly *a,
                        const ld_poly *b, const ld_poly *c) {
  for (const link *known = ld_get2(&algebra->derived, a, b); known; known = known->next) {
    ld_symbol *symbol = (ld_symbol *)known->item;
    if (symbol->kind == kind && symbol->operand[2] == c)
      return symbol;
  }
  ld_symbol contents = {.kind = kind, .range = range, .operand = {a, b, c}};
  for (int k = 0; k < 3 && contents.operand[k]; k++)
    if (contents.operand[k]->depth > contents.depth)
      contents.depth = contents.operand[k]->depth;
  ld_symbol *symbol = new_symbol(algebra, contents);
  prepend(algebra->arena, &algebra->derived, a, b, symbol);
  return symbol;
}

const ld_poly *ld_monomial(ld_algebra *algebra, const ld_term *term, ld_wide coefficient) {
  sum s;
  start(&s);
  accumulate(&s, term, coefficient);
  return intern(algebra, &s);
}

const ld_poly *ld_constant(ld_algebra *algebra, ld_wide value) {
  return ld_monomial(algebra, &(ld_term){0}, value);
}

static const ld_poly *combine(ld_algebra *algebra, const ld_poly *a, const ld_poly *b, int sign) {
  if (!a || !b)
    return NULL;
  sum s;
  start(&s);
  LD_EACH_TERM (term, a)
    s.terms[s.count++] = *term;
  LD_EACH_TERM (term, b)
    accumulate(&s, term, (ld_wide)sign * term->coefficient);
  return intern(algebra, &s);
}

const ld_poly *ld_add(ld_algebra *algebra, const ld_poly *a, const ld_poly *b) {
  return combine(algebra, a, b, 1);
}

const ld_poly *ld_sub(ld_algebra *algebra, const ld_poly *a, const ld_poly *b) {
  return combine(algebra, a, b, -1);
}

static ld_term merge_factors(const ld_term *a, const ld_term *b) {
  ld_term product = {0};
  for (int i = 0, j = 0; i < a->degree || j < b->degree;) {
    bool from_a = j == b->degree || (i < a->degree && a->factor[i]->id > b->factor[j]->id);
    product.factor[product.degree++] = from_a ? a->factor[i++] : b->factor[j++];
  }
  return product;
}

const ld_poly *ld_mul(ld_algebra *algebra, const ld_poly *a, const ld_poly *b) {
  if (!a || !b)
    return NULL;
  sum s;
  start(&s);
  LD_EACH_TERM (x, a)
    LD_EACH_TERM (y, b) {
      if (x->degree + y->degree > LD_MAX_DEGREE)
        return NULL;
      ld_term product = merge_factors(x, y);
      accumulate(&s, &product, (ld_wide)x->coefficient * y->coefficient);
    }
  return intern(algebra, &s);
}

const ld_poly *ld_plus(ld_algebra *algebra, const ld_poly *p, ld_wide constant) {
  return ld_add(algebra, p, ld_constant(algebra, constant));
}

const ld_poly *ld_times(ld_algebra *algebra, const ld_poly *p, ld_wide constant) {
  return ld_mul(algebra, p, ld_constant(algebra, constant));
}

/* The first term of `p` that `by` divides, divided by it; zero if there is none. */
static const ld_poly *first_multiple(ld_algebra *algebra, const ld_poly *p, const ld_term *by) {
  LD_EACH_TERM (term, p) {
    ld_term rest = {0};
    int matched = 0;
    for (int k = 0; k < term->degree; k++) {
      if (matched < by->degree && term->factor[k] == by->factor[matched])
        matched++;
      else
        rest.factor[rest.degree++] = term->factor[k];
    }
    if (matched == by->degree && (ld_wide)term->coefficient % by->coefficient == 0)
      return ld_monomial(algebra, &rest, (ld_wide)term->coefficient / by->coefficient);
  }
  return algebra->zero;
}

ld_division ld_divide(ld_algebra *algebra, const ld_poly *p, const ld_poly *divisor) {
  ld_division result = {algebra->zero, p};
  while (divisor && divisor->count && result.quotient && result.remainder) {
    const ld_poly *step = first_multiple(algebra, result.remainder, &divisor->terms[0]);
    if (step == algebra->zero)
      return result;
    result.quotient = ld_add(algebra, result.quotient, step);
    result.remainder = ld_sub(algebra, result.remainder, ld_mul(algebra, step, divisor));
  }
  return (ld_division){0};
}

bool ld_is_constant(const ld_poly *p) { return p && !p->kinds; }

static int variable_terms(const ld_poly *p) {
  return p->count - (p->count && p->terms[p->count - 1].degree == 0);
}

int64_t ld_constant_term(const ld_poly *p) {
  return variable_terms(p) < p->count ? p->terms[p->count - 1].coefficient : 0;
}

int ld_term_depth(const ld_term *term) {
  int depth = 0;
  for (int k = 0; k < term->degree; k++)
    depth = term->factor[k]->depth > depth ? term->factor[k]->depth : depth;
  return depth;
}

ld_wide ld_content(const ld_poly *p) {
  ld_wide content = 0;
  for (int t = 0; t < variable_terms(p); t++)
    content = ld_gcd(content, p->terms[t].coefficient);
  return content;
}

bool ld_parallel(const ld_poly *a, const ld_poly *b, int sign) {
  int count = variable_terms(a);
  if (a->filter != b->filter || count != variable_terms(b))
    return false;
  for (int t = 0; t < count; t++)
    if (a->terms[t].coefficient != (ld_wide)sign * b->terms[t].coefficient ||
        compare(&a->terms[t], &b->terms[t]))
      return false;
  return true;
}

static ld_range range_of_term(const ld_term *term, int64_t coefficient) {
  ld_range product = {coefficient, coefficient};
  ld_range only = term->degree == 1 ? term->factor[0]->range : product;
  /* The usual case, which cannot overflow. */
  if (term->degree == 1 && coefficient == (int32_t)coefficient &&
      ld_range_within(only, (ld_range){INT64_MIN, UINT64_MAX}))
    return coefficient > 0 ? (ld_range){only.low * coefficient, only.high * coefficient}
                           : (ld_range){only.high * coefficient, only.low * coefficient};
  for (int k = 0; k < term->degree; k++)
    product = ld_range_mul(product, term->factor[k]->range);
  return product;
}

ld_range ld_range_of(const ld_poly *p) {
  if (!p)
    return (ld_range){-LD_INFINITY, LD_INFINITY};
  ld_range total = {0, 0};
  LD_EACH_TERM (term, p)
    total = ld_range_add(total, range_of_term(term, term->coefficient));
  return total;
}

bool ld_never_below(const ld_poly *a, const ld_poly *b, ld_wide factor) {
  const ld_term *x = a->terms, *x_end = x + a->count, *y = b->terms, *y_end = y + b->count;
  ld_range total = {0, 0};
  while ((x != x_end || y != y_end) && total.low > -LD_INFINITY) {
    int order = x == x_end ? 1 : y == y_end ? -1 : compare(x, y);
    const ld_term *term = order <= 0 ? x : y;
    ld_wide coefficient = order <= 0 ? x++->coefficient : 0;
    coefficient -= order >= 0 ? factor * y++->coefficient : 0;
    if (coefficient != (int64_t)coefficient)
      return false;
    if (coefficient)
      total = ld_range_add(total, range_of_term(term, (int64_t)coefficient));
  }
  return total.low >= 0;
}

bool ld_mentions(const ld_poly *p, const ld_symbol *symbol) {
  if (!p || !(p->filter >> symbol->id % 64 & 1) || p->depth < symbol->depth)
    return false;
  ld_charge(LD_STEP_COST);
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *factor = term->factor[k];
      if (factor == symbol)
        return true;
      for (int o = 0; o < 3 && factor->id > symbol->id && factor->lacks != symbol; o++)
        if (ld_mentions(factor->operand[o], symbol))
          return true;
      ((ld_symbol *)factor)->lacks = symbol;
    }
  return false;
}

static int unseen_size(ld_arena *arena, const ld_poly *p, ld_table *seen) {
  if (!p || ld_get(seen, p))
    return 0;
  ld_put(arena, seen, p, p);
  ld_charge(LD_BUILDING_COST);
  int size = 0;
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++)
      size += 1 + unseen_size(arena, term->factor[k]->poly, seen);
  const ld_symbol *symbol = ld_as_symbol(p);
  for (int k = 0; symbol && k < 3; k++)
    size += unseen_size(arena, symbol->operand[k], seen);
  return size;
}

int ld_size_of(ld_algebra *algebra, const ld_poly *p) {
  return unseen_size(algebra->arena, p, &(ld_table){0});
}

const ld_poly *ld_base_of(ld_algebra *algebra, const ld_poly *address) {
  sum s;
  start(&s);
  LD_EACH_TERM (term, address)
    if (term->degree == 1 && term->factor[0]->is_pointer)
      s.terms[s.count++] = *term;
  return intern(algebra, &s);
}
