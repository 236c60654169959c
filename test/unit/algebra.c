// Polynomials, their simplifications and their bounds, against evaluation at every point.
// RUN: test-algebra
#include "algebra/bounds.h"
#include "check.h"

#include <string.h>

enum { N, S, I, J, SYMBOLS };

static ld_algebra *algebra;
static ld_symbol *symbols[SYMBOLS];
static ld_wide point[SYMBOLS];

static ld_wide evaluate(const ld_poly *p);

static ld_wide apply(ld_symbol_kind kind, ld_wide a, ld_wide b, ld_wide c) {
  switch (kind) {
  case LD_MIN:
  case LD_AND:
    return ld_wide_min(a, b);
  case LD_MAX:
  case LD_OR:
    return ld_wide_max(a, b);
  case LD_DIV:
    return ld_floor_div(a, b);
  case LD_MOD:
    return a - b * ld_floor_div(a, b);
  case LD_SELECT:
    return a ? b : c;
  default:
    return a >= 0;
  }
}

static ld_wide evaluate(const ld_poly *p) {
  ld_wide sum = 0;
  for (int t = 0; p && t < p->count; t++) {
    ld_wide product = p->terms[t].coefficient;
    for (int k = 0; k < p->terms[t].degree; k++) {
      const ld_symbol *s = p->terms[t].factor[k];
      product *= s->id < SYMBOLS ? point[s->id]
                                 : apply(s->kind, evaluate(s->operand[0]), evaluate(s->operand[1]),
                                         evaluate(s->operand[2]));
    }
    sum += product;
  }
  return sum;
}

/* A polynomial, with the value at `point` that it should have. */
typedef struct {
  const ld_poly *p;
  ld_wide value;
} sample;

static sample random_value(int depth);

static sample random_condition(int depth) {
  sample a = depth ? random_condition(depth - 1) : random_value(1);
  sample b = depth ? random_condition(depth - 1) : random_value(0);
  int choice = random_between(0, 2);
  if (!depth)
    return choice ? (sample){ld_below(algebra, a.p, b.p), a.value < b.value}
                  : (sample){ld_equal(algebra, a.p, b.p), a.value == b.value};
  if (!choice)
    return (sample){ld_not(algebra, a.p), !a.value};
  return choice == 1 ? (sample){ld_and(algebra, a.p, b.p), a.value && b.value}
                     : (sample){ld_or(algebra, a.p, b.p), a.value || b.value};
}

static sample random_value(int depth) {
  int small = random_between(-3, 3), which = random_between(0, SYMBOLS);
  if (!depth)
    return which == SYMBOLS
               ? (sample){ld_constant(algebra, small), small}
               : (sample){ld_plus(algebra, symbols[which]->poly, small), point[which] + small};
  sample a = random_value(depth - 1), b = random_value(random_between(0, depth - 1));
  const ld_poly *divisor = ld_constant(algebra, which + 1);
  switch (random_between(0, 7)) {
  case 0:
    return (sample){ld_add(algebra, a.p, ld_times(algebra, b.p, small)), a.value + small * b.value};
  case 1:
    return (sample){ld_sub(algebra, a.p, b.p), a.value - b.value};
  case 2:
    return (sample){ld_mul(algebra, a.p, b.p), a.value * b.value};
  case 3:
    return (sample){ld_min(algebra, a.p, b.p), ld_wide_min(a.value, b.value)};
  case 4:
    return (sample){ld_max(algebra, a.p, b.p), ld_wide_max(a.value, b.value)};
  case 5:
    return (sample){ld_div(algebra, a.p, divisor), apply(LD_DIV, a.value, which + 1, 0)};
  case 6:
    return (sample){ld_mod(algebra, a.p, divisor), apply(LD_MOD, a.value, which + 1, 0)};
  default: {
    sample test = random_condition(random_between(0, 1));
    return (sample){ld_select(algebra, test.p, a.p, b.p), test.value ? a.value : b.value};
  }
  }
}

/* for (i = 0; i <= n; i++) for (j = 0; j <= i; j++), with a stride s of either sign. */
static void start_nest(ld_arena *arena) {
  static const char *const names[] = {"n", "s", "i", "j"};
  algebra = ld_algebra_new(arena);
  for (int k = 0; k < SYMBOLS; k++) {
    symbols[k] = ld_symbol_new(algebra, k < I ? LD_PARAMETER : LD_COUNTER, k < I ? 0 : k - 1,
                               (ld_range){k == S ? INT32_MIN : 0, INT32_MAX});
    symbols[k]->name = names[k];
  }
  symbols[I]->last = symbols[N]->poly;
  symbols[J]->last = symbols[I]->poly;
  point[N] = random_between(0, 5), point[S] = random_between(-4, 4);
  point[I] = random_between(0, (int)point[N]), point[J] = random_between(0, (int)point[I]);
}

/* Returns whether bounds were found. */
static bool check_random_expression(void) {
  sample x = random_value(random_between(1, 3)), facts = random_condition(random_between(0, 2));
  sample claim = random_condition(1);
  CHECK(!x.p || evaluate(x.p) == x.value);
  CHECK(evaluate(facts.p) == facts.value && evaluate(claim.p) == claim.value);
  const ld_poly *low = ld_lower(algebra, x.p, facts.p), *high = ld_upper(algebra, x.p, facts.p);
  const ld_poly *always = ld_always(algebra, claim.p, facts.p),
                *settled = ld_settle(algebra, x.p, facts.p);
  const ld_poly *on_diagonal = ld_substitute(algebra, x.p, symbols[J], symbols[I]->poly);
  CHECK((!low || !low->depth) && (!high || !high->depth) && (!always || !always->depth));
  for (point[I] = 0; x.p && point[I] <= point[N]; point[I]++)
    for (point[J] = 0; point[J] <= point[I]; point[J]++) {
      ld_wide value = evaluate(x.p);
      CHECK(ld_range_within((ld_range){value, value}, ld_range_of(x.p)));
      CHECK(point[J] != point[I] || !on_diagonal || evaluate(on_diagonal) == value);
      if (!evaluate(facts.p))
        continue;
      CHECK((!low || evaluate(low) <= value) && (!high || evaluate(high) >= value));
      CHECK(!settled || evaluate(settled) == value);
      CHECK(!evaluate(always) || evaluate(claim.p));
    }
  return low && high;
}

static void check_examples(void) {
  const ld_poly *n = symbols[N]->poly, *i = symbols[I]->poly, *j = symbols[J]->poly;
  const ld_poly *row = ld_plus(algebra, n, 1), *flat = ld_add(algebra, ld_mul(algebra, i, row), j);
  ld_division parts = ld_divide(algebra, flat, row);
  CHECK(parts.quotient == i && parts.remainder == j);
  CHECK(!strcmp(ld_poly_text(algebra, ld_upper(algebra, flat, algebra->one)), "n*n + 2*n"));
  CHECK(ld_proves(algebra, ld_below(algebra, j, row), algebra->one));
  CHECK(!ld_proves(algebra, ld_below(algebra, j, n), algebra->one));
  CHECK(ld_proves(algebra, ld_below(algebra, j, n), ld_below(algebra, i, n)));
  CHECK(!ld_times(algebra, ld_times(algebra, n, INT64_MAX), 2));
  CHECK(!ld_plus(algebra, ld_constant(algebra, INT64_MIN), -1));
}

int main(void) {
  enum { ROUNDS = 20000 };
  int bounded = 0;
  for (int round = 0; round < ROUNDS; round++) {
    ld_arena arena = {0};
    start_nest(&arena);
    if (round)
      bounded += check_random_expression();
    else
      check_examples();
    ld_arena_release(&arena);
  }
  CHECK(bounded > ROUNDS * 9 / 10);
}
