/* What flang's type tags say about aliasing. */
#ifndef LD_MODEL_FORTRAN_H
#define LD_MODEL_FORTRAN_H

#include "bridge/bridge.h"

LLVM_C_EXTERN_C_BEGIN

/* Before inlining: marks each loop with its line, and the procedure that it is written in. */
void ld_mark_fortran_loops(ld_analyses *analyses, LLVMModuleRef module);

bool ld_has_fortran_tag(LLVMValueRef access);
bool ld_accesses_descriptor(LLVMValueRef access);
/* Is it tagged as a dummy argument of a call that may end within `loop`? Any call may, for NULL. */
bool ld_has_expiring_tag(LLVMValueRef access, ld_ir_loop *loop);
void ld_drop_expiring_tag(LLVMValueRef access, ld_ir_loop *loop);

LLVM_C_EXTERN_C_END

#endif
