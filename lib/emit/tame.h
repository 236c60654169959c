/* What the files that emit a tentative body have in common. */
#ifndef LD_EMIT_TAME_H
#define LD_EMIT_TAME_H

#include "emit/outline.h"

/* A callee's copy, which takes the worker as a last argument. */
typedef struct {
  LLVMValueRef callee, copy;
  uint64_t own; /* Bit k: argument k is sure to lead into the thread's own memory. */
} ld_tamed;

typedef struct {
  ld_emitter *emitter;
  LLVMValueRef body;
  LD_LIST(ld_tamed) copies;
  LLVMValueRef ends[2 * LD_MAX_SPANS]; /* Of what the loop writes, in the copy at hand. */
  /* The function that replays a log; NULL until there is a record. */
  LLVMValueRef replay, dispatch, cursor, statement;
  LLVMValueRef *sums; /* Its variables for the deferred scalars. */
  ld_table log_accesses;
  LLVMMetadataRef scopes[2]; /* Of the log, and of the pointer to its end. */
} ld_tamer;

/* tame.c */
/* Says that the plan has seen to what it reads, or writes. All else is checked as it is made. */
void ld_set_modelled(LLVMValueRef instruction, bool writes);
bool ld_is_modelled(LLVMValueRef instruction, bool writes);
/* Finishes the body, which is closed, and gives it copies of all that it calls. None of them then
 * writes shared memory, calls unknown code, allocates or prints, but as the plan allows. */
void ld_tame(ld_tamer *t);
/* Checks that a read of those bytes keeps out of all that the loop writes. */
void ld_check_read(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef pointer, LLVMValueRef bytes);

/* logs.c */
/* Replaces the deferred steps of the latest copy by records. */
void ld_log_updates(ld_tamer *t, ld_outline *o);
/* The same for one call. */
void ld_log_output(ld_tamer *t, LLVMValueRef call);
/* Tells LLVM that the function's other accesses do not touch the log. */
void ld_separate_log(const ld_tamer *t, LLVMValueRef function);
void ld_emit_replay(ld_tamer *t, const ld_parallel_loop *s, const ld_launch *launch);

#endif
