/* The associative operators, as instructions. */
#ifndef LD_MODEL_OPERATORS_H
#define LD_MODEL_OPERATORS_H

#include "model/ir.h"
#include "model/nest.h"

/* A subtraction and a multiply-add count as additions. */
ld_operator ld_operator_of(LLVMValueRef instruction);
/* Is the result that operand, combined with a value made of the others? */
bool ld_accumulates_operand(LLVMValueRef instruction, unsigned operand);
/* Is it floating-point arithmetic that the program does not allow to be regrouped? */
bool ld_keeps_order(LLVMValueRef instruction);

#endif
