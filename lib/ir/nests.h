/* LLVM makes two loops of one that has two ways round, as with a `continue`, or a count of what has
 * been found. The inner one may then be too short for anything. */
#ifndef LD_IR_NESTS_H
#define LD_IR_NESTS_H

#include "ir/ir.h"

/* The loop that each iteration of `outer` goes to first, with no effect before it; or NULL. */
ld_ir_loop *ld_loop_at_head(ld_program *program, ld_ir_loop *outer);
/* Makes one loop of the two, with the header of `outer`. Returns the new instructions. */
ld_values ld_join_loops(ld_program *program, ld_ir_loop *outer, ld_ir_loop *inner);

#endif
