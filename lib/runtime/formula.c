/* Interval arithmetic, in doubles that are widened by more than each step's rounding error. */
#include "runtime/formula.h"

#include "runtime/floating.h"

typedef struct {
  double low, high;
} interval;

/* Within these, nothing overflows or is subnormal, and integer parts fit. */
static const double TINY = 1e-30, HUGE = 0x1p60, EXACT_FLOAT = 0x1p24;

static double least(double a, double b) { return a < b ? a : b; }
static double most(double a, double b) { return a > b ? a : b; }
static double size_of(double x) { return __builtin_fabs(x); }
static bool is_moderate(double x) { return x == 0 || (size_of(x) > TINY && size_of(x) < HUGE); }

static double floor_of(double x) {
  double whole = (double)(int64_t)x;
  return whole > x ? whole - 1 : whole;
}

static interval widened(interval x, bool is_float) {
  double error = is_float ? 0x1p-21 : 0x1p-49;
  return (interval){x.low - error * size_of(x.low), x.high + error * size_of(x.high)};
}

static interval product(interval a, interval b) {
  double p = a.low * b.low, q = a.low * b.high, r = a.high * b.low, s = a.high * b.high;
  return (interval){least(least(p, q), least(r, s)), most(most(p, q), most(r, s))};
}

static interval leaf(const ld_formula_term *term) {
  interval x = {(double)term->low, (double)term->high};
  if (term->kind == LD_TERM_INTEGER)
    return most(size_of(x.low), size_of(x.high)) > EXACT_FLOAT ? widened(x, term->is_float) : x;
  union {
    int32_t bits;
    float number;
  } narrow = {(int32_t)term->low};
  union {
    int64_t bits;
    double number;
  } wide = {term->low};
  x.low = x.high = term->is_float ? narrow.number : wide.number;
  return x;
}

/* With one operand, that is `b`. */
static interval apply(const ld_formula_term *term, interval a, interval b) {
  switch (term->kind) {
  case LD_TERM_NEGATIVE:
    return (interval){-b.high, -b.low};
  case LD_TERM_FLOOR:
    return (interval){floor_of(b.low), floor_of(b.high)};
  case LD_TERM_CEILING:
    return (interval){-floor_of(-b.low), -floor_of(-b.high)};
  case LD_TERM_NEAREST:
    return (interval){-floor_of(0.5 - b.low), floor_of(b.high + 0.5)};
  case LD_TERM_MINIMUM:
    return (interval){least(a.low, b.low), least(a.high, b.high)};
  case LD_TERM_MAXIMUM:
    return (interval){most(a.low, b.low), most(a.high, b.high)};
  case LD_TERM_SUM:
    return widened((interval){a.low + b.low, a.high + b.high}, term->is_float);
  case LD_TERM_DIFFERENCE:
    return widened((interval){a.low - b.high, a.high - b.low}, term->is_float);
  case LD_TERM_PRODUCT:
    return widened(product(a, b), term->is_float);
  case LD_TERM_QUOTIENT:
    return b.low <= 0 && b.high >= 0
               ? (interval){-HUGE, HUGE}
               : widened(product(a, (interval){1 / b.high, 1 / b.low}), term->is_float);
  default:
    return widened(b, term->is_float);
  }
}

/* Not inlined, so that its arithmetic stays between the changes of mode. */
static __attribute__((noinline)) bool evaluate(const ld_formula_term *terms, uint64_t count,
                                               int64_t *ends) {
  interval stack[LD_LONGEST_FORMULA + 1] = {0};
  int top = 0;
  for (const ld_formula_term *term = terms; term != terms + count; term++) {
    bool is_leaf = term->kind <= LD_TERM_NUMBER;
    interval x = is_leaf ? leaf(term) : apply(term, stack[top ? top - 1 : 0], stack[top]);
    if (!is_moderate(x.low) || !is_moderate(x.high))
      return false;
    top += is_leaf ? 1 : term->kind >= LD_TERM_SUM && top ? -1 : 0;
    stack[top] = x;
  }
  ends[0] = (int64_t)stack[top].low;
  ends[1] = (int64_t)stack[top].high;
  return true;
}

bool ld_runtime_enclose(const ld_formula_term *terms, uint64_t count, int64_t *ends) {
  ld_floating_state own = ld_get_floating();
  ld_set_floating((ld_floating_state){LD_DEFAULT_MODES, own.flags});
  ends[0] = ends[1] = 0;
  bool is_found = evaluate(terms, count, ends);
  ld_set_floating(own);
  return is_found;
}
