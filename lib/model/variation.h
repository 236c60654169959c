/* What, within one loop, follows from a set of values: by computation, or through branches. */
#ifndef LD_MODEL_VARIATION_H
#define LD_MODEL_VARIATION_H

#include "model/ir.h"

typedef struct {
  ld_ir_loop *loop;
  ld_table values, blocks;
} ld_variation;

/* A load varies if its address does, whatever the loop stores. */
const ld_variation *ld_find_variation(ld_program *program, ld_ir_loop *loop, ld_values seeds);

static inline bool ld_varies(const ld_variation *variation, LLVMValueRef value) {
  return ld_get(&variation->values, value);
}

/* Does a branch that varies decide whether the block runs, or how often? */
static inline bool ld_diverges(const ld_variation *variation, LLVMBasicBlockRef block) {
  return ld_get(&variation->blocks, block);
}

#endif
