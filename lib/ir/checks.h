/* Checks that a program does not expect to fail: assert(), at(), if (bad) abort(), and calls that
 * may throw out of their loop.
 *
 * While a function is planned and emitted, such a branch is hidden, and only its way onward is
 * left. Every analysis then sees the loop as it would be without the check. That is right for all
 * executions in which no check fails, which is either a condition of a nest's guard or
 * checked as it runs. */
#ifndef LD_IR_CHECKS_H
#define LD_IR_CHECKS_H

#include "ir/ir.h"

typedef struct {
  LLVMValueRef stand_in;  /* The branch that is there instead; NULL once the check is back. */
  LLVMBasicBlockRef stub; /* Nothing reaches it, and it leads to the failure. */
  LLVMValueRef weights;
  LLVMValueRef call;      /* If not NULL, it stands for the invoke in `stub`, and that is all. */
  LLVMValueRef condition; /* It passes if this is `passes_if`. */
  bool passes_if;
} ld_check;

/* Hides those in the function's loops, and returns whether there are any. */
bool ld_hide_checks(ld_program *program, LLVMValueRef function);
/* The hidden check at the end of the block, or NULL. */
ld_check *ld_check_in(const ld_program *program, LLVMBasicBlockRef block);
/* Analyses of the function have to be forgotten after these two. */
void ld_restore_check(ld_check *check);
void ld_restore_checks(ld_program *program, LLVMValueRef function);
/* Can control get there after a hidden check has failed? Analyses do not hold for such a block. */
bool ld_follows_failure(const ld_program *program, LLVMBasicBlockRef block);
/* The block whose hidden check leads to this one, or NULL. */
LLVMBasicBlockRef ld_failing_from(const ld_program *program, LLVMBasicBlockRef block);

/* The blocks that lie on a way through the function with no exception, and no call that the
 * library makes only rarely. */
ld_table ld_find_live_blocks(ld_arena *arena, LLVMValueRef function);
bool ld_has_rare_call(LLVMBasicBlockRef block);
/* Can that block branch to one that is not live, with no undefined behaviour? */
bool ld_may_fail_after(const ld_table *live, LLVMBasicBlockRef block);

#endif
