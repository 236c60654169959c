/* What the files of lib/emit share while they emit one plan. */
#ifndef LD_EMIT_EMITTER_H
#define LD_EMIT_EMITTER_H

#include "emit/emit.h"
#include "runtime/abi.h"
#include "runtime/stats.h"

typedef struct {
  ld_output *output;
  ld_program *program;
  ld_arena *arena;
  const ld_plan *plan;
  const char *name;
  LLVMValueRef source; /* The function that holds the nest. */
  LLVMContextRef context;
  LLVMTypeRef i1, i8, i32, i64, pointer;
  LLVMValueRef due;          /* The iteration of the loop around for which its memos are good. */
  LLVMValueRef written_rows; /* A variable for the two ends of the span around them. */
  LLVMValueRef has_probe_passed; /* An i1 in the guard. */
  unsigned transformations;      /* The plan's, less any that LLVM has left nothing to apply to. */
  uint64_t packed_bytes;         /* Of the stack, for all buffers so far. */
} ld_emitter;

/* With no plan yet. */
ld_emitter ld_emitter_for(ld_output *output, ld_arena *arena);

static inline LLVMValueRef ld_i64(const ld_emitter *e, int64_t value) {
  return LLVMConstInt(e->i64, (uint64_t)value, true);
}

/* evaluate.c: polynomials as 64-bit arithmetic, all in straight-line code. */
typedef struct ld_evaluator {
  ld_emitter *emitter;
  LLVMBuilderRef builder;
  /* If not NULL, arithmetic is checked, and this i1 says whether anything has overflowed. */
  LLVMValueRef failed;
  bool is_estimate;                 /* Even so, what is not known to be readable counts as 0. */
  struct ld_evaluator *invariants;  /* If not NULL, it evaluates the invariant symbols. */
  const struct ld_evaluator *outer; /* What it has evaluated is available here too. */
  ld_table values;
} ld_evaluator;

LLVMValueRef ld_evaluate(ld_evaluator *evaluator, const ld_poly *p);
/* A condition as an i1. */
LLVMValueRef ld_evaluate_condition(ld_evaluator *evaluator, const ld_poly *condition);
/* An LD_LOADED symbol in the type of its load. */
LLVMValueRef ld_evaluate_load(ld_evaluator *evaluator, const ld_symbol *symbol);
/* The base of an address, as a pointer. */
LLVMValueRef ld_evaluate_base(ld_evaluator *evaluator, const ld_poly *base);
/* The number of the iteration, for a loop of the original function. */
LLVMValueRef ld_outer_counter(ld_emitter *e, ld_ir_loop *loop);
/* A new phi that counts the iterations from 0. */
LLVMValueRef ld_add_counter(const ld_emitter *e, LLVMBasicBlockRef header, LLVMBasicBlockRef latch);
void ld_bind(ld_evaluator *evaluator, const ld_symbol *symbol, LLVMValueRef value);

/* functions.c. A generated function is first built with direct references to the values of other
 * functions, and then closed over them. */
LLVMValueRef ld_new_function(ld_emitter *e, const char *suffix, LLVMTypeRef type);
/* For a function with no foreign values; closing one does this too. */
void ld_finish_function(ld_emitter *e, LLVMValueRef function);
LLVMBasicBlockRef ld_new_block(const ld_emitter *e, LLVMValueRef function, const char *name);
LLVMBuilderRef ld_builder_at_end(const ld_emitter *e, LLVMBasicBlockRef block);
LLVMValueRef ld_entry_alloca(const ld_emitter *e, LLVMValueRef function, LLVMTypeRef type,
                             const char *name);
LLVMBuilderRef ld_builder_before(const ld_emitter *e, LLVMValueRef instruction);
/* After its phis and its landing pad. */
LLVMBuilderRef ld_builder_in(const ld_emitter *e, LLVMBasicBlockRef block);
/* Goes on in a new block if `condition` holds, which it rarely does, and to `original` if not. */
void ld_branch_off(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                   const char *name, LLVMBasicBlockRef original);
void ld_add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from);
/* Says whether the branch's condition usually holds, or rarely. */
void ld_set_odds(const ld_emitter *e, LLVMValueRef branch, bool usually);
void ld_add_attribute(LLVMValueRef function, const char *name);
void ld_mark_call(LLVMValueRef call, const char *mark);
void ld_leave_unoptimized(LLVMValueRef function);
/* Calls a function that is declared on demand. */
LLVMValueRef ld_call_named(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                           LLVMTypeRef result, LLVMValueRef *arguments, int count);
LLVMValueRef ld_thread_pointer(LLVMBuilderRef builder);
/* Calls an intrinsic that is overloaded on the type of its first argument. */
LLVMValueRef ld_call_intrinsic(LLVMBuilderRef builder, const char *name, LLVMValueRef *arguments,
                               int count);
ld_values ld_foreign_values(const ld_emitter *e, LLVMValueRef function);
/* A variable with the values as its fields. With `clears`, its padding is zeros. */
LLVMValueRef ld_pack_values(const ld_emitter *e, LLVMBuilderRef builder, ld_values values,
                            bool clears);
/* Makes `function` read those values from such a variable, through its first argument. */
void ld_close_over_values(ld_emitter *e, LLVMValueRef function, ld_values values);
/* Makes `function` read its foreign values through its first argument, and returns a pointer to a
 * structure that `caller` fills with them. */
LLVMValueRef ld_close_over_context(ld_emitter *e, LLVMValueRef function, LLVMBuilderRef caller);
/* Replaces `function`, which has no arguments, by one that takes its foreign values, and calls it.
 */
LLVMValueRef ld_close_over_arguments(ld_emitter *e, LLVMValueRef function, const char *suffix,
                                     LLVMBuilderRef caller);

/* For vector lanes, these mark where a body's own memory starts: scratch, and an array reduction.
 */
#define LD_SCRATCH "loopdep.scratch"
#define LD_UPDATED "loopdep.updated"

/* copy.c: copies instructions of the nest into a generated function. */
typedef struct {
  ld_emitter *emitter;
  LLVMBuilderRef entry; /* In the function's entry block. */
  ld_table copies;      /* Values and blocks of the nest. */
  ld_table shortcuts;
  ld_table foreign;        /* Addresses that are known to lead into no local. */
  int repeats_left;        /* So many more values from before the nest may be computed again. */
  LLVMMetadataRef *scopes; /* One for each array, or NULL. */
} ld_copier;

/* `invariants` evaluates what replaces the loads that the guard has made. */
void ld_start_copying(ld_copier *copier, ld_evaluator *invariants);
/* For another copy of the nest in the same function, with the same locals. */
void ld_restart_copying(ld_copier *copier);
/* Has `value` take the place of the copy of `original`, which it deletes. NULL stands for poison.
 */
void ld_replace_copy(ld_copier *copier, LLVMValueRef original, LLVMValueRef value);
/* Makes each round as it would in the nest's function, whatever its operands turn out to be. */
void ld_pin_multiply_adds(ld_emitter *e, LLVMValueRef function);
/* One for each of the plan's arrays; NULL if there are too many. */
LLVMMetadataRef *ld_scopes_for_arrays(const ld_emitter *e);
/* Says which arrays `copy`, a load or store of the same array as `original`, does not touch. */
void ld_add_scopes(const ld_copier *copier, LLVMValueRef original, LLVMValueRef copy);
/* What stands for `value` in the copy; the value itself if it is from outside the nest. */
LLVMValueRef ld_copy_of(ld_copier *copier, LLVMValueRef value);
/* NULL if it has not been copied. */
LLVMBasicBlockRef ld_copy_of_block(const ld_copier *copier, LLVMBasicBlockRef block);
/* Copies an instruction that is no phi, with the operands that it is given; they may be vectors. */
LLVMValueRef ld_copy_instruction(ld_copier *copier, LLVMBuilderRef builder,
                                 LLVMValueRef instruction, LLVMValueRef *operands);
/* The intrinsic that `call` calls, for these vectors. */
LLVMValueRef ld_widen_intrinsic(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                                LLVMValueRef *operands);
/* Copies blocks in which each value is defined before it is used, but for phis. Those get the
 * incoming values from the copied blocks only. Branches to other blocks need them in `copies`. */
void ld_copy_blocks(ld_copier *copier, LLVMValueRef function, ld_blocks blocks);

/* guard.c: ends the block of `checked`, which must have evaluated all that the plan's code needs.
 */
void ld_emit_guard(ld_emitter *e, ld_evaluator *checked, LLVMBasicBlockRef run,
                   LLVMBasicBlockRef decline);

/* Room for what the runtime finds out for the guard (runtime/memo.h), or a null pointer. */
LLVMValueRef ld_new_memo(ld_emitter *e, LLVMBuilderRef builder, int words);

/* scan.c: an LD_LEAST or LD_GREATEST, which only the guard can evaluate. */
LLVMValueRef ld_evaluate_range(ld_evaluator *checked, const ld_symbol *end);

/* probe.c: the same for the extent of a probed array. */
LLVMValueRef ld_evaluate_probe(ld_evaluator *checked, const ld_symbol *end);

/* rows.c */
typedef struct {
  LLVMValueRef arrays;
  int count, words; /* 0 if nothing is to be checked. */
} ld_row_check;

ld_row_check ld_describe_rows(ld_evaluator *checked);
/* An i1. It reads no pointer unless `is_wanted`. */
LLVMValueRef ld_emit_row_check(ld_emitter *e, LLVMBuilderRef builder, ld_row_check check,
                               LLVMValueRef is_wanted);
/* Gives the two ends of an address check's span, at `builder`, which comes after the guard. */
void ld_evaluate_span(ld_evaluator *invariants, LLVMBuilderRef builder, ld_span span,
                      LLVMValueRef *ends);
/* Of a cell in any array, once the guard has passed. `copier` may be NULL. */
LLVMValueRef ld_emit_address(ld_evaluator *scope, const ld_copier *copier, const ld_poly *base,
                             const ld_poly *offset);

/* callees.c */

/* An i1: has the dynamic linker bound the nest's callees to this module's definitions? */
LLVMValueRef ld_emit_callees_are_ours(const ld_emitter *e, LLVMBuilderRef builder);
/* The linker may keep another file's copy of an inline function, with accesses that were optimized
 * out of ours. So generated code gets clones. */
void ld_call_private_clones(ld_output *output);

/* pragmas.c */

/* Marks a body whose loops are just as the program has them. */
#define LD_VERBATIM "loopdep.verbatim"
/* A body with a copy of an inner loop that leaves out the tests for its borders. */
#define LD_HAS_INTERIOR "loopdep.interior"
/* Takes back what pragmas ask of LLVM, where a copy might not allow it. */
void ld_drop_requests(ld_output *output, LLVMValueRef function);

/* tree.c: emits the plan's steps at `builder`, and returns whether they ran. */
LLVMValueRef ld_emit_steps(ld_emitter *e, LLVMBuilderRef builder, ld_evaluator *invariants);

/* One function that steps are being written into. */
typedef struct {
  ld_copier copier;
  LLVMValueRef function;
  ld_table buffers;
  ld_values accesses; /* The loads and stores of cells, since it was last emptied. */
} ld_writer;

/* assign.c: one instance of an assignment, or a vector of them along `step.across`. */
typedef struct {
  ld_writer *writer;
  ld_evaluator *scope;
  ld_step step;
  int row, column, lanes;
  LLVMValueRef accumulator; /* If not NULL, what the cell that it writes holds. */
  /* In a transposed kernel: its innermost loop's variable, how many iterations the instance is past
   * that, and the columns that have been loaded for these lanes. NULL elsewhere. */
  const ld_symbol *sweep;
  int ahead;
  ld_table *columns;
  ld_table values;
} ld_instance;

/* The instance so many rows down and columns across from the step's own. */
ld_instance ld_instance_of(ld_writer *w, ld_evaluator *scope, const ld_step *step, int down,
                           int across);
/* Makes it the one so many iterations of `sweep` further on. */
void ld_move_ahead(ld_instance *at, const ld_symbol *sweep, int ahead, ld_table *columns);
/* For a transposed kernel: fetches a part of what the kernel below it will read. */
void ld_prefetch_rows(const ld_instance *at);
/* Only where its lanes are side by side. */
void ld_prefetch_cell(const ld_instance *at, const ld_cell *cell);
/* These two give a scalar if all lanes are the same. */
LLVMValueRef ld_emit_operand(ld_instance *at, const ld_operand *operand);
LLVMValueRef ld_load_cell(const ld_instance *at, const ld_cell *cell);
LLVMValueRef ld_widened(const ld_instance *at, LLVMValueRef value);
void ld_store_cell(const ld_instance *at, const ld_cell *cell, LLVMValueRef value);
LLVMValueRef ld_buffer_address(const ld_instance *at, const ld_buffer *buffer);
void ld_store_factor(ld_instance *at);
void ld_emit_assignment(ld_instance *at);
/* Makes the reads whose addresses do not depend on `variable` now. */
void ld_hoist_reads(ld_instance *at, const ld_symbol *variable);

/* prefetch.c */

void ld_emit_prefetch(LLVMBuilderRef builder, LLVMValueRef address);

/* transpose.c: `rows` are short vectors, one for each lane. Gives one column for each of their
 * elements. */
void ld_transpose(const ld_emitter *e, LLVMBuilderRef builder, const LLVMValueRef *rows, int lanes,
                  LLVMValueRef *columns);

/* launch.c: fills in an ld_call, and hands it to the runtime. */
typedef struct {
  ld_emitter *emitter;
  LLVMBuilderRef builder;
  LLVMValueRef record;
  int64_t flags;
} ld_launch;

/* Zeroed memory for the runtime to keep its measurements in. */
LLVMValueRef ld_new_state(const ld_emitter *e, const char *suffix, uint64_t bytes);
LLVMValueRef ld_new_site(const ld_emitter *e);
/* A variable of the runtime. */
LLVMValueRef ld_runtime_variable(const ld_emitter *e, const char *name);
/* An empty function of type ld_body. */
LLVMValueRef ld_new_body(ld_emitter *e, const char *suffix);
LLVMValueRef ld_call_runtime(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                             LLVMTypeRef result, LLVMValueRef *arguments, int count);
LLVMValueRef ld_emit_wanted(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site,
                            LLVMValueRef work);
/* An i1: does this call draw a lot that is high enough for the site? */
LLVMValueRef ld_emit_lot(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site);
/* Threads are never off while there are statistics. */
LLVMValueRef ld_emit_is_on(const ld_emitter *e, LLVMBuilderRef builder);
ld_launch ld_start_launch(ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site);
/* `value` is a pointer or an i64; NULL leaves the field zero. */
void ld_set_at(const ld_launch *launch, size_t offset, LLVMValueRef value);
#define LD_SET(launch, field, value) ld_set_at(launch, offsetof(ld_call, field), value)
/* Closes the function, and sets the field at `offset` to it and the next to its context. */
void ld_set_function(const ld_launch *launch, size_t offset, LLVMValueRef function);
/* Calls that entry of the runtime, and returns the number of iterations that it ran. */
LLVMValueRef ld_emit_launch(const ld_launch *launch, const char *entry);

/* inlining.c */
/* Maps the callee's accesses and calls to their copies, unless `copies` is NULL. */
bool ld_inline_exactly(ld_emitter *e, LLVMValueRef call, ld_table *copies);
/* Inlines the calls of functions that have a body, in the blocks before `limit` or else in all. */
void ld_inline_callees(ld_emitter *e, LLVMValueRef function, LLVMBasicBlockRef limit);

/* hooks.c: calls that are made only under a condition. Their branches are added once all plans are
 * emitted, since the function's blocks must stay as they are until then. */
LLVMValueRef ld_call_if(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                        const char *name, LLVMValueRef *arguments, int count);
/* The same for one that keeps the integer registers, so that the code around it is none the worse.
 */
LLVMValueRef ld_add_hook(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                         const char *name, LLVMValueRef *arguments, int count);
void ld_keep_registers(LLVMValueRef call);
void ld_branch_around_calls(ld_output *output);
/* A private constant, with a zero after them. */
LLVMValueRef ld_constant_bytes(const ld_emitter *e, const void *bytes, size_t count);
/* A call in a function with debug information must have a location. NULL in any other. */
LLVMMetadataRef ld_no_line(const ld_emitter *e);
/* What is timed, for LOOPDEP_STATS and for the race, from the start of a loop to its end. */
typedef struct {
  LLVMValueRef record;
  LLVMValueRef race; /* NULL unless it races. */
  LLVMValueRef lap;  /* A variable, which is 0 unless the timer runs. */
} ld_timer;

ld_timer ld_new_timer(const ld_emitter *e, ld_ir_loop *loop, const char *plan, bool races);
/* An i1: is LOOPDEP_STATS set? */
LLVMValueRef ld_emit_is_counting(const ld_emitter *e, LLVMBuilderRef builder);
void ld_start_timer(const ld_emitter *e, const ld_timer *timer, LLVMBuilderRef builder);
void ld_set_lap(const ld_emitter *e, const ld_timer *timer, LLVMBuilderRef builder,
                LLVMValueRef lap);
/* At `exit` or, if that is NULL, at the loop's own exits. */
void ld_stop_timer(const ld_emitter *e, const ld_timer *timer, ld_ir_loop *loop,
                   LLVMBasicBlockRef exit);
void ld_emit_outcome(const ld_emitter *e, LLVMBuilderRef builder, ld_outcome outcome);

/* gpu/version.c: goes on in a new block where the CPU's version is to be tried. */
void ld_emit_gate(ld_emitter *e, LLVMBuilderRef builder, const ld_step *version,
                  LLVMBasicBlockRef original);

/* checks.c: is it a check by the runtime? */
bool ld_is_check(LLVMValueRef instruction);

/* runtime.c */
/* A runtime function's name in the module. */
const char *ld_runtime_name(const ld_output *output, const char *name);
/* Adds what the module refers to, but for the bodies that the next function has compiled. */
void ld_link_runtime(ld_output *output);
/* Where it can, adds the runtime as assembly. */
void ld_use_compiled_runtime(ld_output *output);

/* extrema.c: lets LLVM make vectors of the function's searches for minima and maxima. */
void ld_try_extrema_unordered(ld_output *output, LLVMValueRef function);

#endif
