/* Builds the model of a nest from its IR, which it does not change. */
#ifndef LD_MODEL_LIFT_H
#define LD_MODEL_LIFT_H

#include "ir/ir.h"
#include "model/nest.h"

typedef enum {
  LD_STOP_AT_EFFECT, /* A nest with an effect has nothing else, unless it is a search. */
  LD_LIFT_EVERYTHING,
} ld_thoroughness;

/* Hides the checks (ir/checks.h) of those loops in which a guard can stand in for them. */
void ld_hide_guardable_checks(ld_program *program, LLVMValueRef function);
/* `blocks` are those of a loop or of a run of loops, in order. The nest belongs to the program's
 * arena. */
ld_nest *ld_lift_nest(ld_program *program, ld_blocks blocks, ld_thoroughness thoroughness);
/* The same again, assuming that the elements of its Fortran arrays lie side by side, as they do
 * unless a section was passed. NULL if that would change nothing. */
ld_nest *ld_lift_as_contiguous(const ld_nest *nest);

/* The same again, going on after each effect as if it touched no memory. The result is not for
 * planning. */
ld_nest *ld_lift_past_effects(const ld_nest *nest);
/* Is it rigid only because its accesses are merged? */
bool ld_is_only_large(const ld_nest *nest);
bool ld_assumes_doubtful_check(const ld_nest *nest);
/* The same again, with rows that may differ in length, objects that may be shared, and doubtful
 * checks that are made as it runs. A large nest whose plan was `refused` gets coarser too. NULL if
 * that would change nothing. */
ld_nest *ld_lift_otherwise(const ld_nest *nest, ld_reason refused, const ld_nest *chosen);
/* Does it write rows up to a count from memory? The guard then needs room for the greatest in each.
 */
bool ld_has_counted_rows(const ld_nest *nest);
/* Does it write up to a count from memory that only its narrow type bounds? Few have room for that.
 */
bool ld_has_narrow_counts(const ld_nest *nest);
/* Has it a short from memory that only its type bounds? Hardly any array is that long. */
bool ld_has_short_index(const ld_poly *offset);
/* Has a row that the nest writes such a subscript? */
bool ld_has_short_row_index(const ld_nest *nest);
/* The same again, with bounds on the subscripts that it loads. NULL if there can be none. */
ld_nest *ld_lift_with_bounded_indices(const ld_nest *nest);
/* The same again, where stores with no bounds are taken to keep to a row for each iteration, and
 * if `to_arrays`, else to a guess at their array. Only a plan that checks that can use it. NULL if
 * there are none. */
ld_nest *ld_lift_confined(const ld_nest *nest, bool to_arrays);
/* The same again, where a summarized callee writes stack variables from outside the nest. It counts
 * as reading all of them, and the result is not for planning. NULL if there are none. */
ld_nest *ld_lift_with_loans(const ld_nest *nest, ld_values *variables);
/* The same again, with those variables as locals. */
ld_nest *ld_lift_with_locals(const ld_nest *nest, ld_values variables);
/* Summarized callees may write whole variables, and arrays that the iteration has filled. NULL
 * unless there are such. */
ld_nest *ld_lift_with_shared_scratch(const ld_nest *nest);
/* The same again, with a probe (model/probe.h). NULL if there can be none. */
ld_nest *ld_lift_with_probe(const ld_nest *nest);
/* Is the load an index with such bounds, which the store can change only for other iterations? */
bool ld_is_scanned_first(const ld_nest *nest, const ld_access *load, const ld_access *store);

/* For how long the row pointers and indices that a nest's guard reads stay as they are. */
typedef struct {
  ld_ir_loop *loop;         /* The outermost around it that leaves them alone; or NULL. */
  LLVMBasicBlockRef before; /* The way into that, before there is any generated code. */
  bool needs_guard;         /* The nest itself leaves them alone only where its guard holds. */
} ld_steadiness;

ld_steadiness ld_steadiness_of(const ld_nest *nest);

#endif
