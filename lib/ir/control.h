/* Control dependence: what a branch decides within one iteration of a loop around it. */
#ifndef LD_IR_CONTROL_H
#define LD_IR_CONTROL_H

#include "ir/ir.h"

typedef struct {
  LLVMBasicBlockRef from, to;
} ld_jump;

typedef struct {
  ld_blocks blocks;          /* The branch decides whether these run, or how often. */
  LLVMBasicBlockRef meeting; /* Where its paths meet again; NULL if that is not in the loop. */
  LD_LIST(ld_jump) jumps;    /* Those on its paths, the ones into `meeting` included. */
} ld_control;

/* For the branch that ends `choice`. The loop's own back edge is not followed. */
const ld_control *ld_control_of(ld_program *program, ld_ir_loop *loop, LLVMBasicBlockRef choice);

#endif
