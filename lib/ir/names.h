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
/* For a value with no name: how it is computed, or else where. `number` tells such values apart. */
const char *ld_expression_text(ld_program *program, LLVMValueRef value, int number);
/* For an argument with no name; `number` is its position. */
const char *ld_argument_name(ld_program *program, LLVMValueRef argument, unsigned number);
/* What the source has there, which is `printf` where the optimizer has made `puts` of it. */
const char *ld_called_name(ld_program *program, LLVMValueRef call);
/* Of a phi in the loop's header, which is updated at `written`. Never NULL. */
const char *ld_carried_name(ld_program *program, ld_ir_loop *loop, LLVMValueRef phi,
                            ld_place written);

typedef struct {
  const char *variable; /* That the loop counts with. NULL without debug information. */
  const char *text;     /* An expression of it that is `first` plus the iteration number. */
  int64_t first;
} ld_counter_name;

ld_counter_name ld_name_counter(ld_program *program, ld_ir_loop *loop);
/* Are they at one line and column, in one inlined copy? */
bool ld_is_same_place(ld_place a, ld_place b);
const char *ld_function_name(ld_program *program, LLVMValueRef function);
/* The function in which the place was before inlining; NULL if that is not known. */
const char *ld_written_in(ld_program *program, ld_place place);
/* Does flang compile the function? */
bool ld_is_fortran(const ld_program *program);

#endif
