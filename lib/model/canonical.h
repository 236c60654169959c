/* The form in which a function is planned and transformed. */
#ifndef LD_MODEL_CANONICAL_H
#define LD_MODEL_CANONICAL_H

#include "bridge/bridge.h"

/* Simplifies and rotates its loops, and puts them in LCSSA form. */
void ld_make_canonical(ld_analyses *analyses, LLVMValueRef function);

#endif
