/* A last touch to generated code, once the optimizer is through with it. */
#ifndef LD_EMIT_BRANCHLESS_H
#define LD_EMIT_BRANCHLESS_H

#include "bridge/bridge.h"

LLVM_C_EXTERN_C_BEGIN

/* Returns whether the function changed. Its blocks stay as they are. */
bool ld_keep_extrema_branchless(ld_analyses *analyses, LLVMValueRef function);

LLVM_C_EXTERN_C_END

#endif
