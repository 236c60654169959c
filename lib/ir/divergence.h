/* What, within one loop, follows from a set of values: by computation, or through branches. */
#ifndef LD_IR_DIVERGENCE_H
#define LD_IR_DIVERGENCE_H

#include "ir/ir.h"

typedef struct {
  ld_ir_loop *loop;
  ld_table values, blocks;
} ld_divergence;

/* A load varies if its address does, whatever the loop stores. The values in `fixed` never do. */
const ld_divergence *ld_find_divergence(ld_program *program, ld_ir_loop *loop, ld_values seeds,
                                        ld_values fixed);

static inline bool ld_varies(const ld_divergence *divergence, LLVMValueRef value) {
  return ld_get(&divergence->values, value);
}

/* Does a branch that varies decide whether the block runs, or how often? */
static inline bool ld_diverges(const ld_divergence *divergence, LLVMBasicBlockRef block) {
  return ld_get(&divergence->blocks, block);
}

#endif
