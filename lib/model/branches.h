/* LLVM's optimizer takes floating-point operations out of their conditions, and its code generator
 * puts some of them back. A copy in another form would run those regardless, and raise exceptions
 * that the original does not. */
#ifndef LD_MODEL_BRANCHES_H
#define LD_MODEL_BRANCHES_H

#include "ir/ir.h"

/* Gives such operations in the function's loops their branches. Returns whether there were any. */
bool ld_restore_branches(ld_program *program, LLVMValueRef function);

#endif
