/* What the source asks for, with `#pragma clang loop`, `annotate` and calls of
 * `loopdep_independent`. */
#ifndef LD_IR_PRAGMAS_H
#define LD_IR_PRAGMAS_H

#include "bridge/bridge.h"

LLVM_C_EXTERN_C_BEGIN

/* Before inlining: turns the annotations of functions into attributes, and marks their loops and
 * those that call the marker. Returns whether it has removed such calls. */
bool ld_read_annotations(ld_analyses *analyses, LLVMModuleRef module);
/* Before the inliner: keeps it from the calls of std::sort in loops, whose ranges would be lost. */
void ld_keep_sorts_whole(ld_analyses *analyses, LLVMModuleRef module);
/* For the loops that have been inlined since. The marks outlast the function's own inlining. */
void ld_mark_annotated_loops(ld_analyses *analyses, LLVMValueRef function);

/* Is it to be left alone? That holds for the loops inside it too. */
bool ld_is_off_limits(ld_ir_loop *loop);
/* Has its author vouched that its iterations are independent? */
bool ld_is_vouched_for(ld_ir_loop *loop);
LLVM_C_EXTERN_C_END

#endif
