/* Where a call may lead, as far as the module shows. Other files may have further functions. */
#ifndef LD_IR_TARGETS_H
#define LD_IR_TARGETS_H

#include "ir/ir.h"

/* For a virtual call, the functions in its slot of each table. For any other through a pointer,
 * those of its type whose address is taken. None if they are too many. */
ld_values ld_possible_callees(ld_program *program, LLVMValueRef call);
/* If it loads from a table of virtual functions, the offset there; else -1. */
int64_t ld_virtual_slot(LLVMValueRef load);

#endif
