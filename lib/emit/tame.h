/* What the files that emit code which runs ahead of its effects have in common. */
#ifndef LD_EMIT_TAME_H
#define LD_EMIT_TAME_H

#include "emit/outline.h"

/* A callee's copy, which takes the worker as a last argument. */
typedef struct {
  LLVMValueRef callee, copy;
  uint64_t own;  /* Bit k: argument k is sure to lead into the thread's own memory. */
  uint64_t lent; /* Hex digit k: where it is expected to lead; see lent_copies.c. */
} ld_tamed;

typedef struct ld_tamer ld_tamer;

typedef struct {
  /* For each instruction of the body and of its callees' copies. `builder` is before it. */
  void (*apply)(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef instruction);
  /* Then for each of those functions, before its checks get their branches. */
  void (*finish)(ld_tamer *t, LLVMValueRef function);
} ld_rules;

struct ld_tamer {
  ld_emitter *emitter;
  const ld_rules *rules;
  void *state; /* The rules' own. */
  LLVMValueRef body;
  LD_LIST(ld_tamed) copies;
  LLVMValueRef ends[2 * LD_MAX_SPANS]; /* Of what the loop writes, in the copy at hand. */
  /* The function that replays a log; NULL until there is a record. */
  LLVMValueRef replay, dispatch, cursor, statement;
  LLVMValueRef *sums; /* Its variables for the deferred scalars. */
  bool has_updates;
  ld_table log_accesses;
  bool lends_copies;
  ld_table lent;             /* For operands of the body's calls, such a digit. */
  LLVMMetadataRef scopes[2]; /* Of the log, and of the pointer to its end. */
};

/* confine.c: under these, nothing writes shared memory, calls unknown code, allocates or prints,
 * but as the plan allows. */
extern const ld_rules ld_tentative_rules;
/* Says that the plan has seen to what it reads, or writes. All else is checked as it is made. */
void ld_set_modelled(LLVMValueRef instruction, bool writes);
bool ld_is_modelled(LLVMValueRef instruction, bool writes);
/* Checks that those bytes keep out of what other chunks write. */
void ld_check_read(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef pointer, LLVMValueRef bytes);
/* tame.c */
/* Finishes the body, which is closed, and gives it copies of all that it calls. */
void ld_tame(ld_tamer *t);
/* The rest is for rules. Is it sure to lead into the thread's stack or heap? */
bool ld_is_own(ld_tamed in, LLVMValueRef pointer);
/* That, or into a constant. */
bool ld_needs_no_check(ld_tamed in, LLVMValueRef pointer);
/* Checks that a write of those bytes stays there. */
void ld_check_own_write(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef pointer,
                        LLVMValueRef bytes);
bool ld_calls_program(LLVMValueRef call);
/* Has the next function made it? */
static inline bool ld_is_generated_call(LLVMValueRef call) {
  return ld_callee_of(call) && !LLVMIsDeclaration(ld_callee_of(call)) &&
         ld_has_attribute(ld_callee_of(call), LD_DONE);
}
/* These two replace the call. */
void ld_call_copy(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef call);
void ld_use_own_heap(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call);
/* While it is made, the thread is not interrupted. */
void ld_shield_call(const ld_emitter *e, LLVMValueRef call);

/* loans.c: the first comes before the body is closed, and the second after. */
LLVMValueRef *ld_find_lent_variables(ld_outline *o);
void ld_check_loans(ld_tamer *t, ld_outline *o, const LLVMValueRef *variables);

/* lent_copies.c */
/* Notes that the call's operand for the loan is expected to lead into its array. */
void ld_lend_copy(ld_tamer *t, const ld_access *loan, LLVMValueRef call);
/* For a fresh copy: a variable that the loop only reads is checked once, before a call. */
void ld_check_shown_variables(ld_tamer *t, ld_outline *o);
/* Is it what ld_follow_copies has made, and so not in that array, since that has a copy? */
bool ld_has_left_array(const ld_tamer *t, LLVMValueRef pointer, const ld_poly *base);
/* The pointer that it was made from, or else itself. */
LLVMValueRef ld_before_copies(LLVMValueRef pointer);
/* As `lent` of ld_tamed, for the call's operands. */
uint64_t ld_lent_operands(const ld_tamer *t, ld_tamed in, LLVMValueRef call);
/* Has the operand, with which `user` makes that `use` of so many bytes, follow an array into the
 * thread's copy. False if it may lead elsewhere, and so needs the usual checks. */
bool ld_follow_copies(const ld_tamer *t, ld_tamed in, LLVMValueRef user, unsigned operand,
                      LLVMValueRef bytes, unsigned use);

/* sections.c, for a fresh copy */
void ld_add_sections(ld_outline *o);

/* logs.c */
/* Replaces the deferred steps of the latest copy by records. */
void ld_log_updates(ld_tamer *t, ld_outline *o);
/* Adds a record that stores the sign in signgam. */
void ld_log_sign(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef sign);
/* Replaces one call by a record. */
void ld_log_output(ld_tamer *t, LLVMValueRef call);
/* Tells LLVM that the function's other accesses do not touch the log. */
void ld_separate_log(const ld_tamer *t, LLVMValueRef function);
void ld_emit_replay(ld_tamer *t, const ld_parallel_loop *s, ld_launch *launch);

#endif
