/* Instructions that do something else on another thread, or in a copy. */
#ifndef LD_MODEL_HAZARDS_H
#define LD_MODEL_HAZARDS_H

#include "ir/ir.h"
#include "model/refusal.h"

typedef struct {
  ld_reason reason; /* LD_OK if there is none. */
  const char *what; /* It follows "it". */
} ld_hazard;

/* What the function that it calls does is not looked at. */
ld_hazard ld_hazard_of(LLVMValueRef instruction);
/* Is it a call that only tells LLVM something? */
bool ld_is_marker(LLVMValueRef call);
/* For a call that touches no memory. */
bool ld_asks_about_thread(LLVMValueRef call);
/* Those of its attributes, corrected where the library is known to do less, or more. */
ld_call_effects ld_known_effects(ld_program *program, LLVMValueRef call);
/* LLVM rounds a constant product of llvm.fmuladd on its own. Whether it will make this one constant
 * in the sequential build cannot be known yet, so no copy is sure to give its bits. */
bool ld_may_fold_product(ld_program *program, LLVMValueRef instruction);

#endif
