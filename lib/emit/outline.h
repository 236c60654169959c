/* What the files that emit a parallel loop have in common. */
#ifndef LD_EMIT_OUTLINE_H
#define LD_EMIT_OUTLINE_H

#include "emit/emitter.h"
#include "ir/strides.h"

/* Something that each chunk of iterations stores for itself, and the runtime merges in order. */
typedef struct {
  LLVMValueRef value;         /* In the loop; NULL for a cell. */
  const ld_scalar *reduction; /* NULL if the last iteration, or the last store, decides. */
  const ld_last_private *cell;
  unsigned field;
  bool has_flag; /* The next field says whether there was an assignment. */
} ld_result;

/* The loop, as the dispatching function sees it. */
typedef struct {
  ld_emitter *emitter;
  ld_ir_loop *loop;
  LLVMBuilderRef builder;
  ld_evaluator *invariants;
  LD_LIST(ld_result) results;
  LLVMTypeRef results_type;
  LLVMValueRef total;
  /* For each scalar: its value before the loop, and if it is carried, the variable that holds it
   * from one chunk to the next. */
  LLVMValueRef *firsts, *states;
} ld_parallel_loop;

/* parallel.c: runs the loop, or goes to `decline`. Gives the values of `phis`, which are in its
 * exit or its header, and returns how many iterations have run. */
LLVMValueRef ld_emit_parallel_loop(ld_parallel_loop *s, LLVMValueRef site, LLVMValueRef work,
                                   LLVMBasicBlockRef decline, ld_values phis, LLVMValueRef *values);

/* An access of a callee that is to go to a private copy. */
typedef struct {
  const ld_access *access;
  const ld_private *own;
  LLVMValueRef start, copy, shadow;
} ld_redirection;

/* range.c: a function of type ld_body that is being built. */
typedef struct {
  const ld_parallel_loop *whole;
  ld_emitter *emitter;
  LLVMValueRef function, first, end, partial, worker;
  LLVMBuilderRef builder; /* Where its code goes on. */
  LLVMValueRef *cells;    /* For each last-private cell, a variable for its value and a flag. */
  bool defers;            /* It leaves the deferred scalars alone. */
  /* Of the latest copy of the loop. */
  ld_copier copier;
  LLVMValueRef counter;
  LLVMBasicBlockRef preheader, stop;
  ld_redirection copies[LD_MAX_COPIES];
  LD_LIST(ld_redirection) redirections; /* These wait until it is closed. */
  ld_table inlined; /* For the frames of callees, the copies of their instructions. */
} ld_outline;

ld_outline ld_start_outline(const ld_parallel_loop *s, const char *suffix);
/* Adds a copy of the loop that runs the function's iterations. A scalar starts with its entry in
 * `starts` if it has one, and else as a chunk of independent iterations does. */
void ld_copy_range(ld_outline *o, const LLVMValueRef *starts);
/* The value of an induction or a forwarded scalar in any iteration. */
LLVMValueRef ld_scalar_in(const ld_parallel_loop *s, ld_copier *copier, LLVMBuilderRef builder,
                          const ld_scalar *scalar, LLVMValueRef iteration);
/* The same for anything that is computed from those alone. */
LLVMValueRef ld_value_in(const ld_parallel_loop *s, ld_copier *copier, LLVMBuilderRef builder,
                         LLVMValueRef value, LLVMValueRef iteration);
/* In the latest copy. */
LLVMValueRef ld_new_header_phi(const ld_outline *o, LLVMTypeRef type, const char *name);
/* `start` after `count` increments. All three may be vectors. */
LLVMValueRef ld_advance(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef start,
                        ld_increment increment, LLVMValueRef count);
/* Returns the function, which is not yet closed. */
LLVMValueRef ld_end_outline(ld_outline *o);

static inline int ld_number_of(const ld_emitter *e, const ld_scalar *scalar) {
  return (int)(scalar - e->plan->data.scalars.items);
}

/* results.c */
/* Lists the results, and sets up `total`, `firsts` and `states`. */
void ld_start_results(ld_parallel_loop *s);
/* Stores the chunk's value of it, from the latest copy. */
void ld_store_result(ld_outline *o, const ld_result *result);
LLVMValueRef ld_emit_merge(const ld_parallel_loop *s);
/* What `value` is after the loop. */
LLVMValueRef ld_final_value(const ld_parallel_loop *s, LLVMValueRef value);
/* Makes the last-private stores. */
void ld_store_cells(const ld_parallel_loop *s);

/* combine.c */
LLVMValueRef ld_identity(ld_operator operation, LLVMTypeRef type);
/* What a chunk starts a reduction or the summary of a scan with. */
LLVMValueRef ld_neutral_value(const ld_scalar *scalar, LLVMValueRef first_value);
/* For an extremum that restarts. `history` is the later chunk's shadow of it. */
LLVMValueRef ld_combine_restarting(const ld_emitter *e, LLVMBuilderRef builder,
                                   const ld_scalar *scalar, LLVMValueRef earlier,
                                   LLVMValueRef later, LLVMValueRef history);
/* `later` comes from the iterations after those of `earlier`. */
LLVMValueRef ld_combine(LLVMBuilderRef builder, ld_operator operation, bool takes_ties,
                        LLVMValueRef earlier, LLVMValueRef later);
/* For an extremum: does the later value replace the earlier? */
LLVMValueRef ld_wins(LLVMBuilderRef builder, ld_operator operation, bool takes_ties,
                     LLVMValueRef earlier, LLVMValueRef later);
/* Follows a link of the scalar's chain through the latest copy. For LD_OP_LAST it gives whether the
 * chunk has assigned it, and for LD_OP_LINEAR the factor of the value that the chunk starts with.
 */
LLVMValueRef ld_shadow_of(ld_outline *o, const ld_scalar *scalar, LLVMValueRef link);

/* latest.c: for an LD_OP_LAST variable, its value after the latest copy and whether that has
 * assigned it. False if the value does not follow from the number of the iteration. */
bool ld_find_latest(ld_outline *o, const ld_scalar *scalar, LLVMValueRef *value,
                    LLVMValueRef *is_assigned);

/* prefetch.c: for the latest copy. */
void ld_prefetch_streams(ld_outline *o);

/* private.c */
/* Points the latest copy's accesses at the thread's own arrays. Adds their stores to `checked`. */
void ld_use_private_copies(ld_outline *o, ld_values *checked);
/* Where the access finds that address, which is an i64. */
LLVMValueRef ld_address_in_copy(const ld_outline *o, LLVMBuilderRef builder,
                                const ld_access *access, LLVMValueRef address);
/* Does the rest of that, once the function is closed. */
void ld_redirect_callees(ld_outline *o);
void ld_describe_private_copies(const ld_parallel_loop *s, ld_launch *launch);

/* What code that runs ahead cannot rely on. */
typedef struct {
  ld_values doubtful, checked; /* Loads that may be stale, and stores that need no check. */
  LLVMBasicBlockRef header;    /* Of the loop in which they are. */
  LLVMBasicBlockRef limit;     /* The first block after it that is sure to be needed, or NULL. */
  bool is_total;               /* All of it may be needless. */
  bool may_fault;              /* The runtime catches a read of what is not there. */
} ld_doubts;

/* body.c: the steps by which a strategy makes the function that threads run, in their order. */

typedef struct {
  ld_outline outline;
  ld_launch *launch;
  ld_doubts doubts;
} ld_body_builder;

ld_body_builder ld_start_body(const ld_parallel_loop *s, ld_launch *launch);
/* Adds one copy of the whole loop. */
void ld_copy_whole_loop(ld_body_builder *b);
/* From here on, it has no values of other functions. */
void ld_close_body(ld_body_builder *b);
/* Makes whatever depends on its doubts harmless. */
void ld_secure_body(ld_body_builder *b);
void ld_finish_body(ld_body_builder *b);
/* The three before at once. */
void ld_complete_body(ld_body_builder *b);
/* For the executors that run in batches: the loop as it is, for the stretches between them. */
void ld_emit_plain_body(const ld_parallel_loop *s, ld_launch *launch);
/* Are the plan's copies of loops just as the program has them? */
bool ld_keeps_variables(const ld_plan *plan);

/* strategy/: each makes its bodies and fills in its fields of the call. */

typedef struct {
  const char *executor; /* The runtime's function, without "ld_runtime_". */
  int64_t stack;        /* Bytes that the body needs beyond the loop's own. */
} ld_emitted;

/* walks.c, for a fresh copy whose iterations are sure to be those of the program. */
void ld_straighten_walks(ld_outline *o);

/* interior.c: the last change to a body before it is closed. */
void ld_add_interiors(ld_outline *o);

typedef ld_emitted ld_strategy_emitter(const ld_parallel_loop *s, ld_launch *launch);

ld_strategy_emitter ld_emit_doall, ld_emit_search, ld_emit_chains, ld_emit_doacross,
    ld_emit_checked, ld_emit_inspector, ld_emit_stages, ld_emit_speculation, ld_emit_pivot,
    ld_emit_tentative;

/* strategy/checked.c. A check of an access in a callee has to wait until the body is closed. */
typedef struct {
  const ld_access *access;
  const char *name;
  LLVMValueRef more[3];
  int count;
} ld_pending_check;

typedef LD_LIST(ld_pending_check) ld_pending_checks;

/* The plan's address checks, the waits of `awaited`, and an undo log for all shared stores but
 * those in `spared`. */
ld_pending_checks ld_add_access_checks(ld_outline *o, const ld_launch *launch, ld_accesses awaited,
                                       ld_accesses spared);
/* These two inline the calls that lead to an access. */
void ld_check_callees(ld_outline *o, ld_pending_checks pending);
/* NULL for one that is never reached. */
LLVMValueRef ld_copy_in_body(ld_outline *o, const ld_access *access);
/* The same for all that a merged one stands for. */
ld_values ld_copies_in_body(ld_outline *o, const ld_access *access);

/* checks.c: checks by the runtime. A chunk gives up at one that fails. */
/* On the end of one of the worker's spans, in a function that may be too short to keep it at hand.
 */
#define LD_IN_CALLEE "loopdep.span-in-callee"
LLVMValueRef ld_load_from_worker(const ld_emitter *e, LLVMBuilderRef builder, size_t offset);
/* `arguments` are i64 values, and follow the worker. */
LLVMValueRef ld_add_check(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                          LLVMValueRef *arguments, int count);
/* One that gives a pointer, or NULL where it fails. */
LLVMValueRef ld_add_pointer_check(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                                  LLVMValueRef *arguments, int count);
/* Its first two arguments are the ends of what a load, a store or a memory intrinsic reads, or
 * writes. */
LLVMValueRef ld_check_access(const ld_emitter *e, LLVMValueRef access, bool writes,
                             const char *name, LLVMValueRef *more, int count);
LLVMValueRef ld_check_bytes(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef pointer,
                            LLVMValueRef bytes, const char *name, LLVMValueRef *more, int count);
/* Do the bytes lie outside the span, which may go round the end of the address space? Both count as
 * at least one byte. All four may be vectors. */
LLVMValueRef ld_keeps_out(LLVMBuilderRef builder, LLVMValueRef low, LLVMValueRef bytes,
                          LLVMValueRef from, LLVMValueRef to);
/* One of an i1. */
void ld_require(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition);
/* Ends a block of a tentative body, or of its callees: the chunk fails there. */
void ld_build_leaving(const ld_emitter *e, LLVMBuilderRef builder);
bool ld_calls_runtime(LLVMValueRef instruction);
/* The number of the operand that is that address. */
unsigned ld_address_operand(LLVMValueRef access, bool writes);
/* It takes a call of the library too, if its arguments tell. */
LLVMValueRef ld_bytes_of(const ld_emitter *e, LLVMValueRef access);
/* If the pointer leads into one local variable of a fixed size: that, and the size. Else NULL. */
LLVMValueRef ld_size_of_local(const ld_emitter *e, LLVMValueRef pointer, LLVMValueRef *local);

/* Marks a check of a read that passes after all where no other chunk writes its bytes. */
#define LD_MAY_BE_SPARED "loopdep.may-be-spared"
/* Adds the branches, in a function that is closed and otherwise finished. */
void ld_lower_checks(ld_emitter *e, LLVMValueRef function);

/* Gives the function's loops the form that the following need, and forgets its analyses. */
void ld_canonicalize(ld_emitter *e, LLVMValueRef function, const char *first_passes);
/* Is the check about bytes, and do they have to be exactly those that are accessed? */
bool ld_checks_bytes(LLVMValueRef check);
bool ld_checks_exactly(LLVMValueRef check);
/* How many bytes it is about, if that is a constant; else 0. */
uint64_t ld_checked_bytes(LLVMValueRef check);
/* Does it call the runtime's function of that name? */
bool ld_check_is(LLVMValueRef check, const char *name);

/* Marks a loop that no check may leave. */
#define LD_KEEPS_CHECKS "loopdep.keeps-checks"
/* spans.c: has one check before a loop stand for those of all its iterations. If the function does
 * nothing but check, loops are also cut down to one iteration. */
void ld_hoist_checks(ld_emitter *e, LLVMValueRef function, bool only_checks);
/* sinking.c, for a body whose chunks are undone if a check fails. */
void ld_sink_stores(ld_emitter *e, LLVMValueRef function);

/* intervals.c */
/* Marks a load of memory that nothing writes while the body runs. */
#define LD_STEADY "loopdep.steady"
/* Moves those checks out of the loop whose addresses it can enclose. Each iteration makes
 * them all, and the loop goes round again `count` times. */
void ld_enclose_checks(ld_emitter *e, ld_ir_loop *loop, LLVMValueRef count, ld_values checks);

/* suspend.c: in a closed body, makes `call`, in its outermost loop, a place to be resumed at.
 * Unless `goes_on` holds, which follows the call, the body saves its state in the worker's frame
 * and returns. Returns the size of that, or 0 if the body has variables in memory and stays as it
 * is. */
uint64_t ld_make_resumable(ld_emitter *e, LLVMValueRef call, LLVMValueRef goes_on);

/* instrument.c */
void ld_instrument(ld_emitter *e, ld_ir_loop *loop);

/* collapse.c */
const char *ld_vector_mark(const ld_emitter *e, const ld_vector_loop *loop);
/* Marks the loads of ld_reads_of_constants. */
#define LD_READS_CONSTANT "loopdep.constant"
#define LD_COLLAPSED "loopdep.collapsed"

/* Marks the latest copy of the loop, in a closed body. */
void ld_mark_copy(const ld_outline *o, const ld_loop *loop, const char *mark);

typedef struct {
  ld_ir_loop *loop;
  LLVMValueRef trips; /* An i64, in the preheader; NULL if the loop or its count cannot be found. */
} ld_marked_loop;

/* Canonicalizes the function. */
ld_marked_loop ld_find_marked(ld_emitter *e, LLVMValueRef function, const char *mark);
/* Has the collapsed loop run just the part that the body is given. False if it cannot. */
bool ld_run_in_parts(ld_emitter *e, LLVMValueRef function);

/* vector/loop.c: puts the marked loops into vector lanes. False if LLVM has done away with them. */
bool ld_vectorize_loops(ld_emitter *e, LLVMValueRef function);

/* safety.c: makes whatever depends on the doubtful loads harmless, in a closed function.
 * Returns whether the code may want to read what is not there. */
bool ld_make_speculation_safe(ld_emitter *e, LLVMValueRef function, const ld_doubts *doubts);

#endif
