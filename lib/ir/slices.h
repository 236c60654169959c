/* The values of a loop that can be computed for any one iteration, without those before it. In
 * sum += value[k] * x[column[k]], only the addition needs them. */
#ifndef LD_IR_SLICES_H
#define LD_IR_SLICES_H

#include "ir/strides.h"

enum { LD_BY_COLUMN = 1, LD_BY_ROW = 2, LD_IN_ORDER = 4, LD_LOADS = 8 };

typedef struct {
  ld_program *program;
  ld_ir_loop *loop;
  const ld_table *steady; /* Loads of what the loop cannot write; NULL for the invariant ones. */
  /* If not NULL, what comes before the loop has to be computed again too, from the arguments. These
   * two of them are the column and the row. */
  LLVMValueRef column, row;
  bool looks_back; /* A phi may be computed as what the iteration before has handed on. */
  ld_table traits;
} ld_slicer;

/* As ld_increment_of, also where each of several ways round the loop makes the same addition. */
ld_increment ld_joined_increment_of(ld_program *program, LLVMValueRef phi);
unsigned ld_traits_of(ld_slicer *s, LLVMValueRef value);
/* Is it in the loop, computed from a load, and not by both row and column? */
bool ld_can_stage(ld_slicer *s, LLVMValueRef value);
/* Those of them that other code uses. */
ld_values ld_find_staged(ld_slicer *s);
/* For a loop with one exit: can each iteration start by itself, and is no value used after it? */
bool ld_can_start_anywhere(ld_program *program, ld_ir_loop *loop, const ld_table *steady);

static inline bool ld_is_invariant_load(LLVMValueRef load) {
  return LLVMIsALoadInst(load) && ld_has_mark(load, "invariant.load");
}

#endif
