/* The form of a loop whose iterations go in strips, as the model and the emitter both see it. */
#ifndef LD_MODEL_VECTOR_FORM_H
#define LD_MODEL_VECTOR_FORM_H

#include "ir/strides.h"
#include "model/lane_memory.h"
#include "model/vectors.h"

struct ld_lanes {
  ld_strides strides, piecewise;
  ld_values fixed;
  ld_table
      even; /* While planning: the strides of the accesses that the copy will show to be even. */
  /* What follows from the variables that one iteration hands to the next. It is plain arithmetic,
   * and runs lane after lane once the rest is done. */
  ld_table in_order;
  /* Loads whose lanes are apart, and which read the same sequence of values in each iteration of
   * the loop around their own. */
  ld_values repeated;
  /* Loads under a mask, for which each lane has one address throughout their inner loop. */
  ld_values steady;
  ld_lane_memory memory;
};

/* NULL if the loop has not that form. The phis in `fixed` keep their values. */
ld_lanes *ld_lanes_in(ld_program *program, ld_ir_loop *loop, ld_values fixed,
                      const ld_lane_memory *memory);
/* Do lanes go without it? */
bool ld_is_only_hint(LLVMValueRef instruction);
/* Fills in `repeated` and `steady`. Nothing writes what the loads in `constant` read. */
void ld_find_repeated(ld_lanes *lanes, ld_values constant);
/* The header phi whose next value this is; NULL if there is none. */
LLVMValueRef ld_phi_fed_by(ld_ir_loop *loop, LLVMValueRef value);
ld_layout ld_layout_of_instruction(ld_lanes *lanes, LLVMValueRef load_or_store);
/* Is it in an inner loop, where each lane goes along a row of its own? */
bool ld_is_in_own_row(ld_lanes *lanes, LLVMValueRef load_or_store);
/* Is it a call of sqrt that sets errno? */
bool ld_is_checked_root(ld_program *program, LLVMValueRef instruction);

/* Is it a call that each lane has to make in turn? */
bool ld_is_called_by_lane(ld_program *program, LLVMValueRef instruction);

#endif
