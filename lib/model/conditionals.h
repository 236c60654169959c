/* Floating-point operations under a condition. LLVM runs them regardless of it where that is
 * faster, which may raise exceptions. It must not get the chance in a copy if it has none in the
 * original. */
#ifndef LD_MODEL_CONDITIONALS_H
#define LD_MODEL_CONDITIONALS_H

#include "ir/ir.h"
#include "model/nest.h"

typedef struct {
  ld_table scalar_latches; /* The back edges of the loops that LLVM must not vectorize. */
  ld_table fixed_loads;    /* If they left their loop, such an operation would follow them. */
  /* For such an operation, the operand that is to keep it in place in a copy that lacks some of the
   * stores: one that is split, or has private cells. */
  ld_table pinned;
} ld_conditionals;

/* If `is_split`, copies have only parts of the outermost loop. They may lack what is `logged`. */
ld_conditionals ld_find_conditionals(const ld_nest *nest, bool is_split, ld_values logged);

#endif
