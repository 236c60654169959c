/* Fast-math flags that a loop can do without.
 *
 * Two copies of a loop may round differently as long as LLVM is free to regroup their arithmetic,
 * and so cannot race. But by now it has made what it could of the flags on plain sums and products,
 * except to fuse them and to split a chain that goes round a loop. Without those flags the loop is
 * as fast, and every copy gives the same bits. */
#ifndef LD_IR_LIBERTIES_H
#define LD_IR_LIBERTIES_H

#include "ir/ir.h"

/* Has it flags that allow regrouping, and that it can give up? */
bool ld_has_spare_liberties(ld_program *program, LLVMValueRef instruction);
/* Takes them from all such instructions in the blocks. */
void ld_drop_spare_liberties(ld_program *program, ld_blocks blocks);

#endif
