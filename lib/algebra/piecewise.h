/* Conditions, and the functions that are not polynomials. Each simplifies what it can. */
#ifndef LD_ALGEBRA_PIECEWISE_H
#define LD_ALGEBRA_PIECEWISE_H

#include "algebra/poly.h"

const ld_poly *ld_min(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_max(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
/* `p` as one symbol, whose terms do not mix with those of others. */
const ld_poly *ld_sealed(ld_algebra *algebra, const ld_poly *p);
/* Both round down, and are meaningful only where the divisor is positive. */
const ld_poly *ld_div(ld_algebra *algebra, const ld_poly *a, const ld_poly *divisor);
const ld_poly *ld_mod(ld_algebra *algebra, const ld_poly *a, const ld_poly *divisor);
const ld_poly *ld_select(ld_algebra *algebra, const ld_poly *condition, const ld_poly *yes,
                         const ld_poly *no);

const ld_poly *ld_nonnegative(ld_algebra *algebra, const ld_poly *p);
const ld_poly *ld_at_most(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_below(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_equal(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_and(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_or(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_not(ld_algebra *algebra, const ld_poly *condition);
/* For sufficient conditions: like ld_or, but it passes over an alternative that is NULL. */
const ld_poly *ld_either(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);

/* Does one conjunct of `facts` alone imply `condition`? */
bool ld_evident(const ld_poly *condition, const ld_poly *facts);
/* `condition` without the conjuncts that are evident from `facts`. */
const ld_poly *ld_given(ld_algebra *algebra, const ld_poly *condition, const ld_poly *facts);
/* The conjuncts that do not change inside the nest; they hold if `condition` ever does. */
const ld_poly *ld_invariant_part(ld_algebra *algebra, const ld_poly *condition);

/* Replaces `symbol` everywhere, in operands too. */
const ld_poly *ld_substitute(ld_algebra *algebra, const ld_poly *p, const ld_symbol *symbol,
                             const ld_poly *replacement);

/* Takes the last conjunct off `*rest`; NULL when none is left. */
const ld_poly *ld_next_conjunct(const ld_poly **rest);

#define LD_EACH_CONJUNCT(part, condition)                                                          \
  for (const ld_poly *part##_rest = (condition), *part; (part = ld_next_conjunct(&part##_rest));)

#endif
