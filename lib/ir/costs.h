/* What instructions cost, from LLVM's tables for the function's target. The unit of work is one
 * simple operation, of which a processor starts LD_ISSUE_WIDTH in a cycle. */
#ifndef LD_IR_COSTS_H
#define LD_IR_COSTS_H

#include "ir/ir.h"

enum { LD_ISSUE_WIDTH = 3 };

/* In operations. A call that stays one counts without the callee's code. */
int ld_cost_of_instruction(ld_program *program, LLVMValueRef instruction);
/* The same for arithmetic or a conversion on vectors of that many lanes; 0 for anything else. */
int ld_cost_in_lanes(ld_program *program, LLVMValueRef instruction, int lanes);
/* In cycles, from its operands to its result. */
int ld_latency_of_instruction(ld_program *program, LLVMValueRef instruction);
bool ld_divides_integers(LLVMValueRef instruction);

#endif
