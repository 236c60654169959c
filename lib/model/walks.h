/* Accesses that the model knows to move evenly, where the IR hides that behind arithmetic that
 * might wrap around, as in a[(unsigned)(i * n + j)]. */
#ifndef LD_MODEL_WALKS_H
#define LD_MODEL_WALKS_H

#include "model/nest.h"

/* The bytes from one iteration of `loop` to the next, if generated code can compute that; or NULL.
 * The loops inside it are taken at their first iteration. */
const ld_poly *ld_stride_in(const ld_nest *nest, const ld_access *access, const ld_loop *loop);
/* Has it such a stride in each of its loops up to that one, and does each of their iterations make
 * it? */
bool ld_walks_evenly(const ld_nest *nest, const ld_access *access, const ld_loop *loop);
/* Can generated code compute it, given the counters? */
bool ld_is_computable(const ld_nest *nest, const ld_poly *p);

/* Is it an innermost loop that steps through an array by a variable, as through a Fortran pointer?
 */
bool ld_has_unknown_stride(const ld_nest *nest, const ld_loop *loop);

#endif
