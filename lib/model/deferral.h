/* Updates that nothing in the loop looks at. Their operands can go into a log, and they can be made
 * later, in the order of the program. */
#ifndef LD_MODEL_DEFERRAL_H
#define LD_MODEL_DEFERRAL_H

#include "ir/ir.h"
#include "model/nest.h"

typedef struct {
  ld_values steps;      /* The instructions that are put off, but for those of scalars. */
  ld_accesses accesses; /* Those among them. */
} ld_deferral;

/* Adds all accesses to the array, and what is computed from them. False if that decides anything.
 * It must either stay in its blocks or, as where LLVM keeps an element in a register for an inner
 * loop, lead to no other array. */
bool ld_defer_array(const ld_nest *nest, ld_deferral *deferral, const ld_poly *base,
                    bool across_blocks);
/* Is it a sum or a product, and does each block start from what the block before has left? */
bool ld_can_defer_scalar(const ld_nest *nest, const ld_scalar *scalar);

#endif
