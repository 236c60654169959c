/* Runs of consecutive loops that could be replaced as a whole. */
#ifndef LD_MODEL_RUNS_H
#define LD_MODEL_RUNS_H

#include "ir/ir.h"

typedef struct {
  ld_blocks blocks;       /* All that is reached from the first loop's header before `exit`. */
  LLVMBasicBlockRef exit; /* Where all those paths meet. */
  int loops;              /* The outermost ones. */
  int stores, depth;
  ld_values escaping; /* Invariant values that later code uses, each after its operands. */
} ld_run;

typedef LD_LIST(ld_run) ld_runs;

/* The runs that start with `first`, shortest first. They hold nothing but loads, stores, arithmetic
 * and branches, and no value that they compute in a loop is used after them. */
ld_runs ld_runs_from(ld_program *program, ld_ir_loop *first);

/* What a phi of the exit block gets from the run. */
LLVMValueRef ld_value_on_exit(const ld_run *run, LLVMValueRef phi);

/* Is it a call that does nothing to memory but, at times, set errno to a value that its name fixes?
 * Returns that value, or 0. */
int ld_fixed_errno(ld_program *program, LLVMValueRef instruction);

#endif
