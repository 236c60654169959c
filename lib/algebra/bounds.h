/* Statements about all iterations of a nest, reduced to ones about its parameters.
 *
 * `facts` is a condition that holds in the iterations in question. Counters and unknowns are
 * eliminated from the inside out, as in Fourier-Motzkin elimination but with symbolic strides. */
#ifndef LD_ALGEBRA_BOUNDS_H
#define LD_ALGEBRA_BOUNDS_H

#include "algebra/piecewise.h"

/* Changes the bound of a counter that is already in use. */
void ld_set_last(ld_algebra *algebra, ld_symbol *counter, const ld_poly *last);

/* An invariant bound on `p`; NULL if there is no useful one. */
const ld_poly *ld_upper(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts);
const ld_poly *ld_lower(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts);

/* An invariant condition that implies `condition` in every iteration; NULL if none was found. */
const ld_poly *ld_always(ld_algebra *algebra, const ld_poly *condition, const ld_poly *facts);

static inline bool ld_proves(ld_algebra *algebra, const ld_poly *condition, const ld_poly *facts) {
  return ld_always(algebra, condition, facts) == algebra->one;
}

/* `p` without the minima and maxima whose outcome follows from `facts`. */
const ld_poly *ld_settle(ld_algebra *algebra, const ld_poly *p, const ld_poly *facts);

#endif
