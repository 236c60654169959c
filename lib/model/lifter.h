/* The state that the files of lib/model share while they build one nest. */
#ifndef LD_MODEL_LIFTER_H
#define LD_MODEL_LIFTER_H

#include "ir/names.h"
#include "model/hazards.h"
#include "model/lift.h"

/* One activation of a function: the one that holds the nest, or a callee read as if inlined. */
typedef struct ld_frame {
  struct ld_lifter *lifter;
  struct ld_frame *caller;
  LLVMValueRef function, call;
  const ld_order *order;
  ld_blocks blocks; /* Those that belong to the nest, in order. */
  ld_table inside;  /* The same, in the nest's own function. */
  ld_table callees, loops, symbols;
} ld_frame;

/* An instruction's read or write, before its address is lifted. */
typedef struct ld_operation {
  ld_frame *frame;
  LLVMValueRef instruction;
  LLVMValueRef pointer; /* NULL if it may touch anything. */
  LLVMValueRef length;  /* In bytes, or an end; if NULL, `size` counts, where 0 is unknown. */
  LLVMValueRef count;   /* If not NULL, `length` is that of each of so many elements. */
  uint64_t size;
  bool writes, is_local;
  bool is_merged, has_any_type; /* It stands for others too; and their type tags differ. */
  ld_values parts;              /* Of a merged one: their instructions. */
  bool is_loan;   /* A summarized callee may read and write all of the record around `pointer`; with
                   * none, all that the iteration has filled. */
  bool is_hidden; /* It is to state that the library keeps, for which `pointer` only stands. */
} ld_operation;

typedef struct {
  ld_frame *frame;
  LLVMValueRef value;
} ld_framed;

/* An integer or pointer value. `value` is congruent to it modulo the size of its type, and equal to
 * it under the readings that the flags name; all that wherever the condition `valid` holds. */
typedef struct {
  const ld_poly *value, *valid;
  bool is_signed, is_unsigned;
} ld_lifted;

typedef struct {
  const ld_poly *when;    /* The iterations that get there. */
  const ld_poly *assumes; /* Invariant. */
} ld_reach;

typedef struct {
  const ld_symbol *symbol;
  bool doubtful; /* The nest may change it before it first reads it. */
} ld_early_load;

/* What one attempt at a model leaves for the next. */
typedef struct {
  ld_table distrusted; /* Loads and phis that were taken to repeat one value, and do not. */
  ld_values locals;    /* Stack variables that the planner has shown to be as good as local. */
  ld_table untraced;   /* Instructions with their pointers: see ld_take_untraced_for_own. */
  ld_table lenders;    /* Loads of such pointers, whose records are lent too. */
  ld_table repeats;    /* For a load, the value from before the nest that it is to give. */
  bool bounds_indices; /* See indices.c. */
  bool has_tried_bounds, keeps_bounds;
  bool uses_heap;          /* See ld_is_local. */
  bool prefers_summaries;  /* Its callees are too large to be read as if inlined. */
  bool is_ragged;          /* Rows are not taken to have one length. */
  bool keeps_pointers;     /* They are not taken for rows at all. */
  bool keeps_checks;       /* The guard takes no doubtful ones. */
  bool merges;             /* It has too many accesses to test each pair. */
  bool lends;              /* See ld_lift_with_loans. */
  bool shares;             /* See ld_lift_with_shared_scratch. */
  bool lends_no_records;   /* A loan has turned out to be of none. */
  bool probes;             /* See probe.h. */
  bool confines;           /* See records.c. */
  bool guesses_ends;       /* With that, see objects.c. */
  LLVMValueRef unconfined; /* The first access for which that would be. */
  bool had_indices;        /* Their bounds might have saved a load that is now distrusted. */
  bool passes_effects;     /* See ld_lift_past_effects. */
} ld_lessons;

/* The two pointers of a row, whose distance the model takes to be `bytes`. */
typedef struct {
  const ld_symbol *start, *end;
  const ld_poly *top; /* The array, and how many levels of pointers lie between. */
  int level;
  const ld_poly *bytes;
} ld_row_length;

typedef struct ld_lifter {
  ld_program *program;
  ld_arena *arena;
  ld_algebra *algebra;
  ld_nest *nest;
  ld_frame *root;
  ld_ir_loop *root_loop; /* NULL for a run of loops. */
  ld_thoroughness thoroughness;
  int instruction_count, recursion;
  bool declares_scopes, finding_context;
  bool hopeful; /* A value was lifted in the hope that an unexplained phi is an induction. */
  bool settled; /* All inductions have been found. */
  LD_LIST(ld_operation) operations;
  LD_LIST(ld_framed) dynamic_locals;
  LD_LIST(ld_framed) unexplained; /* Header phis that may yet turn out to be inductions. */
  ld_values reloaded;             /* Phis taken to repeat one value. */
  ld_lessons *lessons;
  ld_values lent; /* Stack variables that a summarized callee writes, though they are not local. */
  LLVMValueRef generators[2]; /* The function that stands for each of the library's. */
  bool frees;
  ld_framed keeper;        /* The first instruction that ld_note_kept_memory has had, */
  const char *keeping;     /* and what it does. */
  LLVMValueRef allocation; /* The first call in the nest that allocates. */
  int bounded;             /* The number of unknowns that indices.c has given bounds. */
  ld_table scanned;        /* The loads of indices and row pointers that the guard goes through. */
  bool has_loose_rows;     /* It has arrays of row pointers that could not be made flat. */
  bool has_ended;          /* Nothing more can be assumed of rows. */
  bool is_large;           /* See merge.c. */
  bool is_pinned;          /* The nest is rigid for another reason than that. */
  bool could_lend, could_share;
  ld_values shown;               /* Pointers through which summarized callees read. */
  bool has_unseen_writes;        /* Some pointers are only hoped to lead where the model says. */
  bool has_roaming_calls;        /* See ld_summary. */
  bool has_learnt;               /* Another attempt would give a better model. */
  const ld_table *element_sizes; /* Of the Fortran arrays that are taken to be contiguous. */
  const ld_poly *contiguity;     /* That their first strides are those sizes. */
  ld_table values, reaches;      /* By frame and value; cleared when an induction is found. */
  LD_LIST(ld_early_load) loads;
  LD_LIST(ld_row_length) lengths;
  ld_table advances, monotonic, locals, hoisted, loaded, selections, entered, merged, finals;
  ld_table later;   /* The blocks that may run once the nest has started; empty until asked for. */
  ld_table lifting; /* The loads that are, or are about to be, among the `hoisted`. */
} ld_lifter;

/* lift.c */
bool ld_is_inside(const ld_frame *frame, LLVMBasicBlockRef block);
bool ld_is_computed_inside(const ld_frame *frame, LLVMValueRef value);
/* May generated code in the block use it? Not if it is in an earlier loop, whose own generated code
 * goes around it. */
bool ld_is_at_hand(const ld_frame *frame, LLVMValueRef instruction, LLVMBasicBlockRef block);
LLVMBasicBlockRef ld_entry_of(const ld_frame *frame);
/* Can control come this way once the nest has started? A run of loops may have side entries. */
bool ld_is_own_edge(const ld_frame *frame, LLVMBasicBlockRef from, LLVMBasicBlockRef to);
/* The predecessors for which that holds, without back edges. */
ld_blocks ld_edges_into(const ld_frame *frame, LLVMBasicBlockRef block);
/* The instruction itself, or the call in the nest's own function that leads to it. */
LLVMValueRef ld_site_of(const ld_frame *frame, LLVMValueRef instruction);
/* If `value` is an argument of a callee, what the caller passes for it; else NULL, as for a copy.
 */
LLVMValueRef ld_passed_for(const ld_frame *frame, LLVMValueRef value);

/* survey.c: lists the operations, opens a frame for each callee, and notes effects and costs. */
void ld_survey(ld_frame *frame);
enum { LD_MAX_ACCESSES = 512 };
/* Gives up for that reason, or has the next attempt go by summaries. */
void ld_refuse_size(ld_lifter *lifter);
void ld_add_effect(ld_lifter *lifter, LLVMValueRef site, ld_refusal refusal);
/* Notes "it WHAT at line N", and the call through which that happens. */
void ld_note_effect(ld_frame *frame, LLVMValueRef instruction, ld_reason reason, const char *what);
#define LD_MAY_FAIL "has a check that may end the program or throw, depending on the data,"
/* The same for one that is tame. `kinds` are as in a summary. */
void ld_note_tame_effect(ld_frame *frame, LLVMValueRef instruction, unsigned kinds,
                         const char *what);
/* Memory outlives an iteration. That is tame, but not worth it in a loop that only fills it. */
void ld_note_kept_memory(ld_frame *frame, LLVMValueRef instruction, const char *what);
void ld_add_operation(ld_operation operation);
void ld_add_anything(ld_frame *frame, LLVMValueRef instruction, bool writes);
void ld_add_cost(ld_frame *frame, LLVMValueRef instruction, int cost);
/* The model of the nest is not to be relied on. */
void ld_give_up(ld_lifter *lifter, const char *obstacle);

/* calls.c */
void ld_survey_call(ld_frame *frame, LLVMValueRef call);

/* locals.c */
/* Does `pointer` lead only into variables that live no longer than one iteration? If the nest uses
 * the heap, what it allocates counts too, and so does a pointer that is found in such memory.
 * Generated code then checks the accesses. */
bool ld_is_local(ld_frame *frame, LLVMValueRef pointer);
bool ld_may_be_declared_inside(ld_lifter *lifter, LLVMValueRef object);
/* `pointer` or the object behind it, as a value of the nest's own function; NULL if it is none. */
LLVMValueRef ld_pointer_in_root(ld_frame *frame, LLVMValueRef pointer);

/* temporaries.c */
/* `uses` are those of the variable in the nest. */
bool ld_is_temporary(ld_frame *frame, LLVMValueRef variable, ld_values uses);

/* For a callee's load from a variable of a caller, the store whose value it gets; or NULLs. */
ld_framed ld_stored_for(ld_frame *frame, LLVMValueRef load);

/* For an operand of a call in Fortran: the elements that it seems to describe, or NULL. */
LLVMValueRef ld_described_array(const ld_frame *frame, LLVMValueRef call, LLVMValueRef descriptor);

/* values.c */
/* `value` as the block `use` sees it. Never fails: what cannot be described becomes a symbol. */
ld_lifted ld_lift(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use);
/* Lifting any other value might make new assumptions about memory. */
bool ld_is_lifted(ld_frame *frame, LLVMValueRef value);
/* The symbol that stands for `value` itself. */
ld_lifted ld_opaque(ld_frame *frame, LLVMValueRef value);
/* Something of which nothing is known but its range, and that differs from everything else. */
ld_symbol *ld_fresh_unknown(ld_frame *frame, LLVMBasicBlockRef block, ld_range range);
/* 0 for a type that cannot be lifted. */
unsigned ld_width_of(const ld_lifter *lifter, LLVMTypeRef type);

/* joins.c */
ld_lifted ld_choose(ld_algebra *algebra, ld_reach condition, ld_lifted yes, ld_lifted no);
/* For a phi that is not in a loop's header; a NULL `value` on failure. */
ld_lifted ld_lift_join(ld_frame *frame, LLVMValueRef phi);

/* narrowing.c: these return a NULL `value` on failure. */
/* For (int)x behind tests such as x >= 0 && x < n. */
ld_lifted ld_lift_truncation(ld_frame *frame, LLVMValueRef conversion);
/* For the variable of an inner loop with a step such as half /= 2. */
ld_lifted ld_lift_halving(ld_frame *frame, LLVMValueRef phi, ld_ir_loop *loop);

/* modulo.c: a NULL `value` unless the select mends a negative remainder. */
ld_lifted ld_lift_modulo(ld_frame *frame, LLVMValueRef select);

/* quotients.c: the same value, in the form with the fewest terms that change. */
const ld_poly *ld_recombine(ld_algebra *algebra, const ld_poly *p);

/* arithmetic.c: these return a NULL `value` on failure, and pass one on. */
/* Is it a sum of parameters and constants with no minus sign, as sizes and starts are? */
bool ld_grows_from_zero(const ld_poly *p);
/* Makes `x`, a value of `bits` bits, exact under one reading. */
ld_lifted ld_read_as(ld_frame *frame, ld_lifted x, unsigned bits, bool is_signed,
                     LLVMBasicBlockRef block);
ld_lifted ld_lift_exact(ld_frame *frame, LLVMValueRef value, bool is_signed, LLVMBasicBlockRef use);
ld_lifted ld_lift_arithmetic(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef block);
ld_lifted ld_lift_scev(ld_frame *frame, const ld_scev *scev, LLVMBasicBlockRef use);

/* reach.c */
ld_reach ld_reach_block(ld_frame *frame, LLVMBasicBlockRef block);
ld_reach ld_reach_edge(ld_frame *frame, LLVMBasicBlockRef from, LLVMBasicBlockRef to);
/* The assumptions of the block's domain and of the loops around it. */
const ld_poly *ld_assumptions_at(ld_frame *frame, LLVMBasicBlockRef block);
const ld_poly *ld_facts_at(ld_frame *frame, LLVMBasicBlockRef block);
/* An integer comparison, with no attempt to prove it valid. */
ld_lifted ld_lift_comparison(ld_frame *frame, LLVMValueRef compare, LLVMBasicBlockRef use);
/* An i1 value. Unless `may_assume`, a part whose validity is in real doubt becomes an unknown. */
ld_reach ld_lift_condition(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use,
                           bool may_assume);
void ld_find_context(ld_lifter *lifter);

/* loops.c */
/* A loop around the nest has depth 0. The trip count is not looked for yet. */
ld_loop *ld_loop_for(ld_frame *frame, ld_ir_loop *loop);
ld_loop *ld_counted_loop(ld_frame *frame, ld_ir_loop *loop);
/* The innermost loop of the nest around `block`, which may be in a caller; NULL if there is none.
 */
ld_loop *ld_loop_around(ld_frame *frame, LLVMBasicBlockRef block);
/* Lets loops whose count involves an unknown be counted again. */
void ld_recount_loops(ld_lifter *lifter);

/* inductions.c */
/* What a header phi has gained since the first iteration; a NULL `value` if it is no induction. */
ld_lifted ld_advance_of(ld_frame *frame, LLVMValueRef phi);
/* Looks for inductions that ScalarEvolution missed, and returns whether it found any. */
bool ld_discover_inductions(ld_lifter *lifter);

/* webs.c */
/* If `value` is a load, or a phi that only hands on loads through one pointer: one of those. Adds
 * the loads and phis to `members`. If it `takes_constants`, a load may come as the constant that a
 * branch has found it to be. */
LLVMValueRef ld_load_behind(ld_lifter *lifter, LLVMValueRef value, bool takes_constants,
                            ld_values *members);
bool ld_is_reloaded(ld_frame *frame, LLVMValueRef phi);
ld_lifted ld_lift_reloaded(ld_frame *frame, LLVMValueRef phi);
/* Assumes that such a phi does repeat its value; false if no guard can tell. */
bool ld_confirm_web(ld_lifter *lifter, LLVMValueRef phi);

/* reloads.c */
/* A NULL `value` unless the load can be made once, before the nest. */
ld_lifted ld_lift_load(ld_frame *frame, LLVMValueRef load);
/* In k < count[cell], the bound stays what it was before its loop if nothing writes the array. It
 * is a load or a phi; a NULL `value` if it is no such bound. */
ld_lifted ld_lift_repeated_bound(ld_frame *frame, LLVMValueRef bound);
/* As ld_lift_load, for one that is being lifted, and that the count of its own loop needs
 * meanwhile. */
ld_lifted ld_known_load(ld_frame *frame, LLVMValueRef load);
/* The load just before the nest whose value `address` still holds when it starts, or NULL. */
LLVMValueRef ld_value_at_entry(ld_lifter *lifter, const ld_poly *address);
/* `value` is from a loop around the nest, and is what `load` or its like has given. If that repeats
 * an earlier load, returns that one, which the nest then assumes to be equal. Else NULL. */
LLVMValueRef ld_assume_repeated(ld_lifter *lifter, LLVMValueRef value, LLVMValueRef load);
/* Turns reloaded phis and lifted loads into assumptions. False if the nest is to be lifted again.
 */
bool ld_confirm_reloads(ld_lifter *lifter);

/* What the guard finds at `address`, which is invariant, and the load's own in the first iteration.
 */
ld_lifted ld_load_in_guard(ld_frame *frame, LLVMValueRef load, ld_lifted address);
/* May the guard go by `p` in reading memory? Not if it needs a value that may be stale. */
bool ld_is_dependable(const ld_lifter *lifter, const ld_poly *p);
/* A condition under which no iteration runs the block. */
const ld_poly *ld_never_runs(ld_frame *frame, LLVMBasicBlockRef block);
/* What a load from before the nest would give when the nest starts. */
const ld_poly *ld_load_again(ld_lifter *lifter, LLVMValueRef load, ld_lifted address);

/* checks.c */
void ld_lift_checks(ld_lifter *lifter);
/* Makes each an assumption of the nest, or else an effect. */
void ld_assume_checks(ld_lifter *lifter);
bool ld_comes_after_check(const ld_frame *frame, LLVMBasicBlockRef block);

/* lengths.c: NULL unless the two are the ends of a row. */
const ld_poly *ld_lift_length(ld_frame *frame, const ld_poly *end, const ld_poly *start);

/* rows.c */
void ld_flatten_rows(ld_lifter *lifter);

/* fortran.c */
/* `x`, which is what the load gives; or for a stride of an array in `element_sizes`, what it has to
 * be: the size of an element in the first dimension, and from the third on, a multiple of the one
 * before. */
ld_lifted ld_as_contiguous(ld_frame *frame, LLVMValueRef load, ld_lifted x);
/* For each descriptor whose first stride the nest uses, the size of what it accesses there. */
const ld_table *ld_find_element_sizes(const ld_lifter *lifter);
/* If the load is from the descriptor of a dummy array, that descriptor, which is either null or all
 * readable. It knows only those in `element_sizes`. */
LLVMValueRef ld_dummy_descriptor(const ld_frame *frame, LLVMValueRef load);
/* NULL unless it is an access in Fortran. */
const char *ld_fortran_name(ld_program *program, LLVMValueRef instruction);

/* accesses.c */
static inline bool ld_is_loan(const ld_access *access) { return access->operation->is_loan; }
void ld_lift_accesses(ld_lifter *lifter);
/* NULL if there is none, or if a choice among addresses has split it. */
const ld_access *ld_access_that_loads(const ld_nest *nest, const ld_symbol *unknown);
bool ld_has_exact_loops(const ld_access *access);
/* If its domain holds, does every iteration of its loops make it? */
bool ld_is_made_throughout(const ld_access *access);
/* Does `p` reach its bounds in such an access? */
bool ld_fills_bounds(const ld_poly *p);

/* merge.c: false if too many are left. */
bool ld_merge_accesses(ld_lifter *lifter);

/* borders.c */
void ld_find_borders(ld_lifter *lifter);

/* indices.c */

/* May the next function find something? */
bool ld_has_unbounded_indices(ld_lifter *lifter, bool is_independent);
/* Gives unknowns in addresses bounds, and returns whether it has. */
bool ld_bound_indices(ld_lifter *lifter);

/* records.c */
/* The first access to which the next function would give bounds, or NULL. */
LLVMValueRef ld_first_unconfined(ld_lifter *lifter);
void ld_confine_accesses(ld_lifter *lifter);
/* For a nest that uses the heap. If it writes through pointers that lead back to no array, or that
 * it replaces, the next attempt takes all such for the iteration's own, and this returns true. */
bool ld_take_untraced_for_own(ld_lifter *lifter);
/* Fills in the base, the offset and the size of a loan. False if it seems to be neither of a record
 * nor of a whole variable. */
bool ld_find_record(ld_lifter *lifter, ld_access *loan);
void ld_lend_whole(ld_lifter *lifter, ld_access *loan, const ld_poly *base, ld_span ends);

/* objects.c: the same two for whole arrays. */
LLVMValueRef ld_first_without_ends(const ld_nest *nest);
void ld_confine_to_arrays(ld_nest *nest);
/* NULL unless the base is a whole variable. */
const ld_poly *ld_size_of_variable(const ld_nest *nest, const ld_poly *base);
/* What an iteration starts by writing, in loops or in bulk; NULLs if it does not. */
ld_span ld_first_fill(const ld_nest *nest, const ld_poly *base);
ld_span ld_guess_ends(const ld_nest *nest, const ld_poly *base);

/* aliasing.c */

bool ld_operations_may_alias(const ld_operation *a, const ld_operation *b, bool use_types);
void ld_find_retyping_stores(ld_lifter *lifter);

/* scalars.c */
void ld_classify_scalars(ld_lifter *lifter);

/* reductions.c: fills in kind, operation, chain and observers, if the variable is a reduction, a
 * scan or a linear recurrence. */
bool ld_match_reduction(ld_lifter *lifter, ld_scalar *scalar);

/* extrema.c */
/* A select, or a phi where the two sides of a branch meet. */
typedef struct {
  LLVMValueRef result, test, yes, no;
  LLVMValueRef branch; /* NULL for a select. */
} ld_choice;

/* A NULL `result` if it is neither, or if a side does more than compute. */
ld_choice ld_choice_of(ld_lifter *lifter, LLVMValueRef value);
/* Is there nothing but arithmetic and loads from `instruction` to the end of its block? */
bool ld_is_quiet_from(ld_lifter *lifter, LLVMValueRef instruction);

/* When a comparison has `old` replaced by `fresh`. */
typedef struct {
  LLVMValueRef fresh;
  ld_operator operation; /* LD_OP_NONE unless that keeps an extremum, and leaves it for a NaN. */
  bool takes_ties;
  ld_operator restarting; /* The same, where a NaN on either side has it replaced. */
} ld_contest;

ld_contest ld_contest_of(LLVMValueRef compare, LLVMValueRef old, bool replaces_if);
/* Makes an extremum a reduction if nothing but the variables that are assigned with it sees it. */
void ld_match_positions(ld_lifter *lifter, ld_scalar *leader);

/* monotonic.c: counts that grow by a bounded amount, as in out[count++]. */
/* Gives them bounded unknowns as their advances, and returns whether there are any. */
bool ld_discover_monotonic(ld_lifter *lifter);
void ld_describe_monotonic(ld_lifter *lifter, ld_scalar *scalar);

#endif
