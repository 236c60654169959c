/* Last touches to generated code, once the optimizer is through with it. Each returns whether the
 * function changed, and leaves its blocks as they are. */
#ifndef LD_EMIT_LATE_H
#define LD_EMIT_LATE_H

#include "bridge/bridge.h"

LLVM_C_EXTERN_C_BEGIN

/* late.c: all of those below, if the function is generated code. */
bool ld_touch_up(ld_analyses *analyses, LLVMValueRef function);

/* differences.c */
bool ld_keep_differences_whole(LLVMValueRef function);
/* branchless.c */
bool ld_keep_extrema_branchless(ld_analyses *analyses, LLVMValueRef function);
/* padding.c */
bool ld_pad_short_vectors(LLVMValueRef function);

LLVM_C_EXTERN_C_END

#endif
