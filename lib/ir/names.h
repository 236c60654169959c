/* Source places and variable names. All results belong to the program's arena. */
#ifndef LD_IR_NAMES_H
#define LD_IR_NAMES_H

#include "ir/ir.h"
#include "support/place.h"

/* Code inlined from a system header is placed at the user's call. `location` may be NULL. */
ld_place ld_place_at(ld_program *program, LLVMMetadataRef location);
ld_place ld_place_of(ld_program *program, LLVMValueRef instruction);

/* From debug information, else from the IR; NULL if it has none. */
const char *ld_name_of(ld_program *program, LLVMValueRef value);
/* The variable that holds `value`. If only line tables exist, as with a bare -Rpass, it is read
 * from the source at `place`: the one assigned there, or the one that starts there. */
const char *ld_name_in_source(ld_program *program, LLVMValueRef value, ld_place place,
                              bool assigned);
const char *ld_function_name(ld_program *program, LLVMValueRef function);

#endif
