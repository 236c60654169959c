/* Integers and addresses that change by the same amount in each iteration of one loop. */
#ifndef LD_IR_STRIDES_H
#define LD_IR_STRIDES_H

#include "ir/divergence.h"

typedef struct {
  bool is_linear;
  bool is_known; /* The amount is `step`. */
  int64_t step;
  /* These two, and all else if `extends`, hold only between iterations that use the value. */
  bool no_signed_wrap, no_unsigned_wrap;
  bool extends;
  int wraps; /* Extensions of a value that may wrap around. A single one shows in a distance. */
  bool is_clamped; /* It comes by way of a choice. */
} ld_stride;

typedef struct {
  ld_program *program;
  const ld_divergence *divergence;
  /* Selections and extrema count as linear, as they are between two iterations in which their
   * comparisons come out alike. So do values that may wrap around. */
  bool is_piecewise;
  /* Those two are only a few apart, and are tested for a compared value that wraps around. */
  bool tests_wrapping;
  ld_table known;
} ld_strides;

/* What varies is what follows from the header's phis, but for the values in `fixed`. */
ld_strides ld_strides_in(ld_program *program, ld_ir_loop *loop, ld_values fixed);
/* The same, where `seeds` vary too. */
ld_strides ld_strides_from(ld_program *program, ld_ir_loop *loop, ld_values seeds, ld_values fixed);
ld_stride ld_stride_of(ld_strides *strides, LLVMValueRef value);
/* Do consecutive iterations access adjacent elements, even if some of them make no access? */
bool ld_is_side_by_side(ld_strides *strides, LLVMValueRef address, uint64_t bytes, bool is_masked);

/* For a selection, an extremum or a saturating difference of integers, the instruction whose first
 * two operands it compares; else NULL. */
LLVMValueRef ld_comparison_in(LLVMValueRef value);

/* For a header phi that gains `amount` times `scale` each time round; a NULL `amount` if not. */
typedef struct {
  LLVMValueRef amount;
  int64_t scale;
} ld_increment;

ld_increment ld_increment_of(ld_program *program, LLVMValueRef phi);

#endif
