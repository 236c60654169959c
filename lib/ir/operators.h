/* What arithmetic instructions and calls mean. */
#ifndef LD_IR_OPERATORS_H
#define LD_IR_OPERATORS_H

#include "ir/ir.h"
#include "ir/operator.h"

/* A subtraction and a multiply-add count as additions. */
ld_operator ld_operator_of(LLVMValueRef instruction);
/* Is the result that operand, combined with a value made of the others? */
bool ld_accumulates_operand(LLVMValueRef instruction, unsigned operand);
/* Is it floating-point arithmetic that the program does not allow to be regrouped? */
bool ld_keeps_order(LLVMValueRef instruction);
/* Is fusing with its neighbours all that it allows, as by default in Fortran? */
bool ld_may_only_contract(LLVMValueRef instruction);

/* May the compiler make its result depend on the code around it, as on whether it is in a vector?
 */
bool ld_is_inexact(ld_program *program, LLVMValueRef instruction);

/* May it raise a floating-point exception? */
bool ld_may_trap(LLVMValueRef instruction);
/* The same, but not if the program says that it has no use for NaNs. */
bool ld_may_raise(LLVMValueRef instruction);
/* Is it an operation of LLVM's own for which the code generator calls libm? */
bool ld_becomes_call(LLVMValueRef value);
/* Is it a mathematical function that LLVM has no attributes for? At most it sets errno. */
bool ld_is_unmarked_math(LLVMValueRef function);

#endif
