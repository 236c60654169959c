/* What a function does, with all that it calls. The model reads most callees as if they were
 * inlined. It goes by summaries where it cannot: recursion, calls through pointers, large trees.
 *
 * A summary is optimistic in one respect. A pointer that is loaded from a variable or a heap block
 * of the function's own is taken to lead to another such. Generated code checks that. */
#ifndef LD_MODEL_SUMMARY_H
#define LD_MODEL_SUMMARY_H

#include "ir/ir.h"

/* Where a pointer comes from: bit k for argument k, and these two. 0 for the function's own memory.
 */
typedef uint64_t ld_origins;
#define LD_IS_SHARED ((ld_origins)1 << 63) /* A global variable, or nobody knows. */
#define LD_IS_LOADED ((ld_origins)1 << 62) /* It was found in memory that the others lead to. */
enum { LD_MOST_ARGUMENTS = 62 };

enum {
  LD_USES_HEAP = 1,
  LD_MAY_EXIT = 2, /* Or abort, or throw. */
  LD_HAS_OUTPUT = 4,
  LD_RECURSES = 8,
  LD_DISPATCHES = 16, /* It calls through a pointer. */
  LD_SETS_ERRNO = 32,
  LD_IS_INEXACT = 64,
  LD_ITERATES_48 = 128, /* It calls erand48 or its kin. */
  LD_USES_LOCALE = 256,
  LD_NEEDS_TAMING = 512, /* It makes a call that only a tentative body can. */
  LD_MAY_STRAY = 1024,   /* Of a nest: an access may leave the bounds that were guessed for it. */
};

typedef struct {
  LLVMValueRef obstacle; /* An instruction that no thread can run; nothing below counts then. */
  ld_origins reads, writes, returns;
  /* Of `writes`: those that go there with no pointer loaded on the way, and the globals among them.
   * Then the globals that it reads. Each may lack some. */
  ld_origins direct;
  ld_values variables, read_variables;
  bool roams; /* It writes through a pointer that it finds in memory which is not its own. */
  unsigned effects;
  int size, cost; /* In instructions without its callees, and in operations with them. */
  ld_values callees;
} ld_summary;

/* Those of the last two that a call of the library has. */
unsigned ld_library_needs(LLVMValueRef call);
/* Each is made once for a module, callees first, and to a fixed point over recursion. */
const ld_summary *ld_summary_of(ld_program *program, LLVMValueRef function);
/* The same for a function that has just this instruction. Its origins are those in its own.
 * It is for pipelines, to which LD_NEEDS_TAMING is an obstacle. */
ld_summary ld_summary_of_instruction(ld_program *program, LLVMValueRef instruction);
/* Has the module the definition that a call of it runs? */
bool ld_is_defined_here(LLVMValueRef function);
/* The functions with no obstacle and no write to a global that a call is expected to lead to. None
 * if most of those that it may lead to have one. */
ld_values ld_targets_of(ld_program *program, LLVMValueRef call);

#endif
