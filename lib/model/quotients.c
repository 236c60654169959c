/* A counter that is taken apart and put together again, as t is in a[t / n * n + t % n]. LLVM may
 * write either part in terms of the other. */
#include "model/lifter.h"

static int count_varying(const ld_poly *p) {
  int count = 0;
  LD_EACH_TERM (term, p)
    count += ld_term_depth(term) > 0;
  return count;
}

static const ld_poly *simpler(const ld_poly *a, const ld_poly *b) {
  return b && count_varying(b) < count_varying(a) ? b : a;
}

/* With a = d * (a / d) + a % d, writes `p` without the remainder, or without that product. */
static const ld_poly *recombine(ld_algebra *algebra, const ld_poly *p, const ld_poly *a,
                                const ld_poly *d) {
  const ld_poly *whole = ld_mul(algebra, d, ld_div(algebra, a, d)), *rest = ld_mod(algebra, a, d);
  if (!whole || !ld_as(rest, LD_MOD))
    return p;
  ld_division parts = ld_divide(algebra, p, rest);
  const ld_poly *by_quotient =
      ld_add(algebra, ld_mul(algebra, parts.quotient, ld_sub(algebra, a, whole)), parts.remainder);
  parts = ld_divide(algebra, by_quotient, whole);
  return simpler(
      simpler(p, by_quotient),
      ld_add(algebra, ld_mul(algebra, parts.quotient, ld_sub(algebra, a, rest)), parts.remainder));
}

const ld_poly *ld_recombine(ld_algebra *algebra, const ld_poly *p) {
  if (!p || !(ld_contains(p, LD_DIV) || ld_contains(p, LD_MOD)))
    return p;
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *part = term->factor[k];
      if (part->depth && (part->kind == LD_DIV || part->kind == LD_MOD) &&
          !ld_is_constant(part->operand[1]))
        return recombine(algebra, p, part->operand[0], part->operand[1]);
    }
  return p;
}
