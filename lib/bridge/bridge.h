/* What loopdep needs from LLVM and llvm-c lacks. These functions translate; they decide nothing. */
#ifndef LD_BRIDGE_BRIDGE_H
#define LD_BRIDGE_BRIDGE_H

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

LLVM_C_EXTERN_C_BEGIN

/* analyses.cpp ---------------------------------------------------------------------------------*/

typedef struct ld_analyses ld_analyses; /* LLVM's analysis managers. */
typedef struct ld_ir_loop ld_ir_loop;   /* Valid until its function is forgotten. */

/* For use outside a pass; a pass borrows those of its pipeline. */
ld_analyses *ld_analyses_create(void);
void ld_analyses_dispose(ld_analyses *analyses);
/* Drops all results for a function that has changed or is about to be deleted. */
void ld_analyses_forget(ld_analyses *analyses, LLVMValueRef function);
/* Recomputes whole-module alias facts, which survive ordinary invalidation. */
void ld_analyses_refresh(ld_analyses *analyses, LLVMModuleRef module);
/* `pipeline` is a list of function passes in the notation of `opt -passes`. */
void ld_run_passes(ld_analyses *analyses, LLVMValueRef function, const char *pipeline);

bool ld_has_cycle(LLVMValueRef function);
bool ld_takes_label_address(LLVMValueRef function);
/* Would mem2reg keep the stack variable in registers? */
bool ld_is_promotable(LLVMValueRef variable);
/* Does -filter-print-funcs let it through? */
bool ld_is_in_print_list(LLVMValueRef function);
ld_ir_loop *ld_ir_loop_of(ld_analyses *analyses, LLVMBasicBlockRef block);
ld_ir_loop *ld_ir_loop_parent(ld_ir_loop *loop);
int ld_ir_loop_depth(ld_ir_loop *loop); /* 1 for an outermost loop, 0 for NULL. */
int ld_ir_loop_size(ld_ir_loop *loop);  /* In blocks. */
bool ld_ir_loop_contains(ld_ir_loop *loop, LLVMBasicBlockRef block);
LLVMBasicBlockRef ld_ir_loop_header(ld_ir_loop *loop);
/* Each of these four is NULL unless there is exactly one. */
LLVMBasicBlockRef ld_ir_loop_entering(ld_ir_loop *loop);
LLVMBasicBlockRef ld_ir_loop_latch(ld_ir_loop *loop);
LLVMBasicBlockRef ld_ir_loop_exiting(ld_ir_loop *loop);
LLVMBasicBlockRef ld_ir_loop_exit(ld_ir_loop *loop);
LLVMMetadataRef ld_ir_loop_location(ld_ir_loop *loop);
/* Puts the location into the loop's metadata. */
void ld_ir_loop_set_location(ld_ir_loop *loop, LLVMMetadataRef location);
bool ld_ir_loop_is_marked(ld_ir_loop *loop, const char *property);
void ld_ir_loop_mark(ld_ir_loop *loop, const char *property);
/* Removes all properties whose names start so. */
void ld_ir_loop_unmark(ld_ir_loop *loop, const char *prefix);
/* -1 if the loop lacks it, and 1 if its value is not a number. */
int64_t ld_ir_loop_property(ld_ir_loop *loop, const char *property);

bool ld_dominates(ld_analyses *analyses, LLVMBasicBlockRef a, LLVMBasicBlockRef b);
bool ld_instruction_dominates(ld_analyses *analyses, LLVMValueRef a, LLVMValueRef b);
LLVMBasicBlockRef ld_dominator(ld_analyses *analyses, LLVMBasicBlockRef block);
LLVMBasicBlockRef ld_post_dominator(ld_analyses *analyses, LLVMBasicBlockRef block);

/* All memory that `instruction` might reach through `pointer`, in any iteration. Without a pointer,
 * only the type of the access counts. */
typedef struct {
  LLVMValueRef pointer, instruction;
  bool use_scopes, use_types;
} ld_ir_memory;

bool ld_ir_may_alias(ld_analyses *analyses, LLVMValueRef function, ld_ir_memory a, ld_ir_memory b);
bool ld_ir_may_be_errno(ld_analyses *analyses, LLVMValueRef function, ld_ir_memory memory);
/* Stores up to `capacity` of the objects that `pointer` is based on, and returns their number. */
int ld_underlying_objects(LLVMValueRef pointer, LLVMValueRef *objects, int capacity);
/* Is the load harmless wherever it is placed? */
bool ld_is_dereferenceable(LLVMValueRef load);

typedef struct {
  bool reads_arguments, writes_arguments, writes_errno, touches_other;
  bool may_throw, will_return, is_convergent, is_library_function, has_vector_form;
} ld_call_effects;

ld_call_effects ld_effects_of(ld_analyses *analyses, LLVMValueRef call);
/* Does the call write no memory, and throw nothing? */
bool ld_only_reads(LLVMValueRef call);
bool ld_may_keep_argument(LLVMValueRef call, unsigned index);
bool ld_only_reads_argument(LLVMValueRef call, unsigned argument);
/* May the linker replace this definition with one that behaves differently? */
bool ld_is_interposable(LLVMValueRef function);
/* May it replace it with another compilation of the same source? */
bool ld_has_other_copies(LLVMValueRef function);
/* May the dynamic linker bind calls of it to another program's or library's function? */
bool ld_is_preemptible(LLVMValueRef function);
/* Do the attributes and the targets of the two allow it? */
bool ld_may_inline(ld_analyses *analyses, LLVMValueRef caller, LLVMValueRef callee);
bool ld_depends_on_thread(LLVMValueRef constant);

typedef struct {
  int vector_bytes, vector_registers;
  int level_1_bytes, level_2_bytes; /* Of the data caches; 0 if not known. */
} ld_ir_target;

ld_ir_target ld_target_of(ld_analyses *analyses, LLVMValueRef function);

typedef enum { LD_THROUGHPUT, LD_LATENCY } ld_cost_kind;

/* From the target's cost tables; 0 if they have none. */
int ld_table_cost(ld_analyses *analyses, LLVMValueRef instruction, ld_cost_kind kind);
/* The throughput of a binary operator or a cast on vectors of its scalars; 0 for anything else. */
int ld_table_cost_in_lanes(ld_analyses *analyses, LLVMValueRef instruction, unsigned lanes);
/* Do the accesses of this innermost loop let LLVM vectorize it, if need be with checks? */
bool ld_accesses_allow_vectors(ld_analyses *analyses, ld_ir_loop *loop);
/* May the vectorizer take a floating-point sum that must keep its order? */
bool ld_vectorizes_in_order(ld_analyses *analyses, LLVMValueRef function);
/* Can it run where the program would not run it? */
bool ld_is_speculatable(LLVMValueRef instruction);

/* scev.cpp -------------------------------------------------------------------------------------*/

typedef struct ld_scev ld_scev;

typedef enum {
  LD_SCEV_VALUE, /* A constant too. */
  LD_SCEV_SAME_BITS,
  LD_SCEV_ZEXT,
  LD_SCEV_SEXT,
  LD_SCEV_ADD,
  LD_SCEV_MUL,
  LD_SCEV_UDIV,
  LD_SCEV_SMIN,
  LD_SCEV_SMAX,
  LD_SCEV_UMIN,
  LD_SCEV_UMAX,
  LD_SCEV_RECURRENCE,
  LD_SCEV_OTHER,
} ld_scev_kind;

typedef struct {
  ld_scev_kind kind;
  LLVMTypeRef type;
  int operand_count;
  const ld_scev *const *operands;
  bool no_signed_wrap, no_unsigned_wrap;
  LLVMValueRef value;
  ld_ir_loop *loop;
} ld_scev_view;

/* Both are NULL where ScalarEvolution has no answer. */
const ld_scev *ld_scev_of(ld_analyses *analyses, LLVMValueRef instruction);
const ld_scev *ld_scev_exit_count(ld_analyses *analyses, ld_ir_loop *loop,
                                  LLVMBasicBlockRef exiting);
/* Is the integer `b` a constant more than `a`, which is then `*gap`? */
bool ld_scev_gap(ld_analyses *analyses, LLVMValueRef function, LLVMValueRef a, LLVMValueRef b,
                 int64_t *gap);
/* Will the integer `a` have in the next iteration the value that `b` has in this one? */
bool ld_scev_steps_to(ld_analyses *analyses, ld_ir_loop *loop, LLVMValueRef a, LLVMValueRef b);
/* 0 if there is no small limit. */
unsigned ld_scev_most_trips(ld_analyses *analyses, ld_ir_loop *loop);
/* Code for it, before the instruction; NULL if that is not safe. */
LLVMValueRef ld_scev_expand(ld_analyses *analyses, const ld_scev *scev, LLVMValueRef before);
ld_scev_view ld_scev_inspect(const ld_scev *scev);
/* `value` is an integer of up to 64 bits. */
void ld_signed_range(ld_analyses *analyses, LLVMValueRef function, LLVMValueRef value, int64_t *low,
                     int64_t *high);

/* edit.cpp -------------------------------------------------------------------------------------*/

/* A private clone that shares the original's debug information; it must not outlive the pass. */
LLVMValueRef ld_clone_function(LLVMValueRef function);
/* A copy that stays, with internal linkage. */
LLVMValueRef ld_clone_privately(LLVMValueRef function);
/* Gives the body of `clone` to `function`, and deletes `clone`. */
void ld_adopt_body(LLVMValueRef function, LLVMValueRef clone);
/* Describes the code of `function`, which was copied out of `source`, as inlined from there. */
void ld_adopt_debug_locations(LLVMValueRef function, LLVMValueRef source, unsigned line);
/* Do two instructions differ in nothing but their operands? */
bool ld_same_operation(LLVMValueRef a, LLVMValueRef b);
/* LLVMSetFastMathFlags only adds to them. */
void ld_drop_fast_math_flags(LLVMValueRef instruction, LLVMFastMathFlags flags);
void ld_drop_poison_flags(LLVMValueRef instruction);
/* Gives an instruction whose operands have been replaced by vectors the type that goes with them.
 */
void ld_widen_type(LLVMValueRef instruction, unsigned lanes);
/* Moves the instruction and those after it into a new block, which it returns, and leaves the old
 * block without a terminator. */
LLVMBasicBlockRef ld_split_at(LLVMValueRef instruction);
/* Has the instruction's users load it from a new stack variable, which it returns. */
LLVMValueRef ld_demote_to_stack(LLVMValueRef instruction);
/* Puts a new block on the edge, and returns it. */
LLVMBasicBlockRef ld_split_edge(LLVMValueRef branch, unsigned successor);
/* Makes the phis of `block` take from `to` what they took from `from`. */
void ld_retarget_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to);
/* What `access`, a load or a store, does, for each lane that `mask` has. `address` is that of the
 * first lane, or a vector. `value` is NULL for a load. */
LLVMValueRef ld_build_masked(LLVMBuilderRef builder, LLVMValueRef access, LLVMValueRef address,
                             LLVMValueRef value, LLVMValueRef mask);
/* Says, or takes back, that the call returns and touches no memory that the module can see. */
void ld_isolate_call(LLVMValueRef call, bool is_isolated);
/* Removes what a load, a store or a memory intrinsic says about alignment and aliasing. */
void ld_forget_memory_facts(LLVMValueRef access);
/* Makes it the module's first constructor, or its last destructor. */
void ld_call_at_start_or_exit(LLVMValueRef function, bool at_exit);
/* Keeps the optimizer and the linker from dropping it. */
void ld_keep_global(LLVMValueRef global);
/* Replaces a terminator by a branch to one of its successors. */
void ld_keep_one_way(LLVMValueRef branch, unsigned successor);
/* A call like the invoke, before it. */
LLVMValueRef ld_call_like(LLVMValueRef invoke);
/* Turns its invokes into calls, and deletes the blocks that nothing reaches. */
void ld_drop_unwinding(LLVMValueRef function);
/* False if LLVM cannot. */
bool ld_inline_call(LLVMValueRef call);
/* Removes whatever makes a wrong operand or result poison, or undefined behaviour. */
void ld_drop_promises(LLVMValueRef instruction);
/* Says that no iteration of the loop whose back edge this is depends on another through `accesses`.
 */
void ld_mark_parallel(LLVMValueRef branch, LLVMValueRef *accesses, int count);
/* Has the vectorizer take one vector at a time. */
void ld_mark_uninterleaved(LLVMValueRef branch);
/* Keeps the vectorizer away from the loop whose back edge this is. */
void ld_mark_scalar(LLVMValueRef branch);
/* Keeps the vectorizer and the unroller away from the loop. */
void ld_mark_final(LLVMValueRef branch);
/* Appends `scopes` to the list that the instruction has under the metadata kind. */
void ld_append_scopes(LLVMValueRef instruction, const char *kind, LLVMMetadataRef *scopes,
                      int count);
/* `count` new alias scopes in one new domain. */
void ld_new_scopes(LLVMContextRef context, LLVMMetadataRef *scopes, int count);
/* Drops the definition of a function or a variable. */
void ld_make_declaration(LLVMValueRef global);
/* Of functions; with their visibility and the like. */
void ld_copy_attributes(LLVMValueRef to, LLVMValueRef from);
void ld_strip_module_metadata(LLVMModuleRef module);
void ld_strip_debug_info(LLVMValueRef function);
/* Those of the function itself, not of its arguments. */
void ld_clear_attributes(LLVMValueRef function);
/* Says that the call returns, and touches no memory. */
void ld_make_pure_call(LLVMValueRef call);
/* A new module that defines only copies of these, which take their places in the array. */
LLVMModuleRef ld_extract_functions(LLVMModuleRef module, LLVMValueRef *functions, int count);
/* Links in what `module` refers to, and disposes of `library`. False on failure. */
bool ld_link_needed(LLVMModuleRef module, LLVMModuleRef library);
/* Does the code generator turn llvm.fmuladd on this type into one instruction? */
bool ld_target_fuses(LLVMValueRef function, LLVMTypeRef type);

/* diagnostics.cpp ------------------------------------------------------------------------------*/

typedef enum { LD_REMARK_PASSED, LD_REMARK_MISSED, LD_REMARK_ANALYSIS } ld_remark_kind;

bool ld_remarks_enabled(LLVMContextRef context);
/* Optimization records have these beside the message. A NULL key ends a list of them. */
typedef struct {
  const char *key, *value; /* One whose value is NULL or empty is left out. */
} ld_remark_field;

void ld_remark(ld_remark_kind kind, const char *id, LLVMValueRef function, LLVMMetadataRef location,
               const char *message, const ld_remark_field *fields);
void ld_warning(LLVMValueRef function, LLVMMetadataRef location, const char *message);
/* Makes the compilation fail. */
void ld_error(LLVMContextRef context, const char *message);
/* The source variable that holds `value`, or NULL; the text belongs to the context. */
const char *ld_variable_name(LLVMValueRef value, size_t *length);
/* The caller frees the result. */
char *ld_demangle(const char *name);
/* The name of the function that a location was written in, or NULL. The caller frees it. */
char *ld_function_at(LLVMMetadataRef location);

/* older.cpp: what llvm-c has gained since LLVM 19 ----------------------------------------------*/

#if LLVM_VERSION_MAJOR == 19
LLVMContextRef LLVMGetValueContext(LLVMValueRef value);
LLVMBool LLVMGetICmpSameSign(LLVMValueRef compare);
LLVMValueRef LLVMGetSwitchCaseValue(LLVMValueRef branch, unsigned successor);
LLVMValueRef LLVMGetOrInsertFunction(LLVMModuleRef module, const char *name, size_t length,
                                     LLVMTypeRef type);
#endif

LLVM_C_EXTERN_C_END

#endif
