/* A plan: one way to run a loop, or a run of loops, and the guard under which it is right. */
#ifndef LD_PLAN_PLAN_H
#define LD_PLAN_PLAN_H

#include "cost/estimate.h"
#include "deps/graph.h"
#include "model/conditionals.h"
#include "model/lift.h"
#include "model/runs.h"
#include "model/updates.h"
#include "plan/transformations.h"
#include "plan/tree.h"
#include "profile/profile.h"

typedef struct {
  bool force;
  unsigned disabled; /* A set of ld_transformation. */
  ld_machine machine;
  bool instruments, always_speculates;
  bool link_follows; /* Link-time optimization does. */
  bool for_emission; /* Loops must have the form that the emitter needs. */
  int64_t buffer_bytes;
  const ld_profile *profile; /* NULL if there is none. */
} ld_settings;

typedef enum {
  LD_ASSUME_BOUNDS, /* Trip counts and subscripts are what the model says, with no wrap-around. */
  LD_ASSUME_DISTANCE,
  LD_ASSUME_APART,
  LD_ASSUME_NOT_ERRNO,
  LD_ASSUME_CHECK_PASSES, /* Its name is where that is. */
} ld_assumption_kind;

/* A fact that is needed but not proved. */
typedef struct {
  ld_assumption_kind kind;
  const ld_poly *condition;
  const char *names[2]; /* The variables that it is about. */
} ld_assumption;

/* The addresses of an ordinary array that the nest's rows must keep clear of. */
typedef struct {
  const ld_poly *base;
  ld_span span;
  bool is_written;
} ld_neighbour;

/* Two arrays of rows that may be one and the same. */
typedef struct {
  const struct ld_rows *read, *written;
} ld_twins;

typedef struct {
  LD_LIST(ld_assumption) assumptions;
  LD_LIST(ld_twins) twins;
  LD_LIST(ld_neighbour) beside_rows;
  ld_steadiness steady;
  const ld_poly *condition; /* All of them. */
  int size;                 /* In operations. */
  ld_table granted;         /* Conditions that it is known to imply. */
  ld_table separate;        /* Has the pairs of arrays between which it rules out all edges. */
} ld_guard;

/* Part of an array, of which each thread gets a copy. */
typedef struct {
  ld_accesses accesses;
  const ld_poly *low, *bytes; /* `low` is an offset. */
  ld_operator operation;      /* With which the copies are folded; none for scratch storage. */
  bool grows;                 /* `bytes` is only a limit. */
  bool needs_inlining;        /* Of callees that do not get all of it through their arguments. */
  bool is_checked;            /* It has a shadow: see scratch.c. */
  bool has_ends;              /* Of a checked one: it is the extent of its accesses. */
  bool is_covered;            /* No iteration reads what it has not written. */
  bool is_lent;               /* Summarized callees use it too. */
  int fills;                  /* If not 0, so many of the first accesses write all of it. */
  bool is_seen_after;         /* Of scratch storage. */
} ld_private;

/* A cell that is only stored to, which is done once, after the loop. */
typedef struct {
  ld_accesses stores;
  void *mirrored; /* The phi of the reduction whose value it gets, or NULL. */
} ld_last_private;

/* An access that checks, each time, that it stays out of a span of addresses. */
typedef struct {
  const ld_access *access;
  const ld_poly *base; /* Of the array that the span is in. */
  ld_span span;        /* NULLs for rows: it is then the one around all that are written. */
} ld_address_check;

/* What a plan does with the loop's variables, as OpenMP's clauses would say it. */
typedef struct {
  ld_scalars
      scalars;  /* The nest's as the plan classes them, and cells that it keeps in registers. */
  bool replays; /* Each chunk repeats the nest's `replayed` loads. */
  LD_LIST(ld_private) privates;
  LD_LIST(ld_last_private) cells;
  LD_LIST(ld_address_check) checks;
  ld_values logged;      /* Updates that are left to the replay of a log. */
  bool may_be_stale;     /* What it reads of checked copies. */
  ld_accesses doubtful;  /* Loads that may be stale until a check has failed. */
  ld_accesses invariant; /* Loads that give the same throughout their inner loop. */
  LD_LIST(const ld_loop *)
  parallel; /* Innermost loops that carry no dependence, unknown to LLVM. */
} ld_data_clauses;

/* What remarks call the ways of running in parallel. */
typedef enum {
  LD_DOALL = 1,
  LD_REDUCE = 2,
  LD_SCANS = 4,
  LD_DOACROSS = 8,
  LD_INSPECTOR = 16,
  LD_SPECULATIVE = 32,
  LD_PIPELINE = 64,
} ld_technique;

/* The loops whose iterations a strategy lets run side by side, in vector lanes. */
typedef enum { LD_NO_LOOP, LD_OUTERMOST_LOOP, LD_ANY_LOOP } ld_freedom;

/* Neighbouring iterations that must stay in one chunk. */
typedef struct {
  int64_t size;           /* 0 if there are none. */
  const ld_poly *skipped; /* The first group lacks so many. */
} ld_grouping;

typedef struct ld_plan {
  const ld_nest *nest;
  ld_graph *graph;
  const ld_run *run;  /* The loops that it reorders; NULL if it is for one loop as it is written. */
  ld_refusal refusal; /* Nothing below counts unless its reason is LD_OK. */
  const struct ld_strategy *strategy;
  const void *details; /* The strategy's own. */
  ld_step *tree;
  ld_guard guard;
  ld_data_clauses data;
  ld_grouping grouping;
  ld_conditionals conditionals;
  unsigned techniques, transformations;
  bool forced;
  bool trusts;         /* It relies on the word of the loop's author. */
  bool avoids_pivot;   /* Its guard rules out an edge that the pivot strategy could take, */
  bool keeps_pivot;    /* unless this is set. */
  bool repeats_stores; /* Several iterations may store one value to one cell. */
  bool regroups;       /* Floating-point results depend on where the chunks start. */

  ld_cost cost;
  ld_estimate time;    /* The original's is 1. */
  int least_threads;   /* With fewer, it cannot pay. */
  const ld_poly *pays; /* The sizes for which it is worth a try. */
  const ld_poly
      *outgrows; /* Of a new order: the sizes at which its data are far from fitting the caches. */
  double touching;      /* What `time` has for the case that its private copies are that large. */
  const ld_poly *limit; /* At other sizes, the plans of its inner loops are better. */

  /* While it is being made. */
  bool collects;      /* An edge that the guard cannot rule out is no refusal, */
  ld_edges conflicts; /* but one of these, which the strategy has to deal with. */
  bool is_coarse;     /* They were too many, and tell no more than which accesses are involved. */
  bool only_lists;    /* It is made for its conflicts, and so collects all of them. */
  ld_freedom freedom;
} ld_plan;

/* plan.c. Plans belong to the nest's arena. */
ld_plan *ld_new_plan(ld_graph *graph, const ld_settings *settings);
/* A copy that can be changed without changing the original. */
ld_plan *ld_copy_plan(const ld_plan *plan);
/* It is, once the budget is exhausted. */
bool ld_is_refused(ld_plan *plan);
/* Are its results the original's, bit for bit? Only then may timing decide which of the two runs.
 */
static inline bool ld_is_exact(const ld_plan *plan) {
  return !plan->regroups && !plan->nest->is_inexact;
}

/* Does a chunk need its value from the chunk before? */
bool ld_is_carried(const ld_scalar *scalar);
bool ld_has_carried_scalars(const ld_plan *plan);
/* Has it a floating-point variable whose updates it may regroup? */
bool ld_regroups_scalars(const ld_plan *plan);
/* Does the plan rely on nothing overwriting what the load reads? */
bool ld_is_hoisted(const ld_plan *plan, const ld_access *access);

/* conflicts.c: goes through the edges within each array. */
void ld_check_dependences(ld_plan *plan);
/* Refuses, unless the plan collects. An edge with no answer stands for both directions. */
void ld_add_conflict(ld_plan *plan, ld_edge edge);
void ld_drop_conflicts_of(ld_plan *plan, const ld_access *access);
/* Is it a read that may see the write of some conflict? */
bool ld_may_be_stale(const ld_plan *plan, const ld_access *read);
/* Adds `other` to what `access` must stay out of. */
void ld_add_address_check(ld_plan *plan, const ld_access *access, const ld_access *other);

/* privatize.c: removes conflicts by giving threads storage of their own. */
void ld_privatize(ld_plan *plan, bool only_cells);
/* The one operator with which the group only ever updates whole elements, if there is one. */
ld_cell_update ld_common_update(const ld_plan *plan, ld_accesses group);
/* Sets `low` and `bytes`, in whole units; false if it has no bounds. */
bool ld_find_extent(const ld_plan *plan, ld_private *own, const ld_poly *unit);
/* The condition under which scratch with that extent `is_covered`, or NULL. Sets `fills`, and
 * `*is_repeated` if each iteration writes all of it. */
const ld_poly *ld_if_covered(const ld_plan *plan, ld_private *own, bool *is_repeated);
/* As the results are of a computation that a loop repeats. */
bool ld_is_only_written(const ld_private *own);
bool ld_is_last_private(const ld_plan *plan, const ld_access *access);
/* For scratch that the guard's probe vouches for. */
void ld_privatize_probed(ld_plan *plan, const ld_array *array);
/* For an array reduction with no bounds, if it is all that the loop writes. */
void ld_privatize_unbounded(ld_plan *plan);

/* scratch.c */
/* The nest again, if it has stack variables that it can keep to each iteration; else itself. */
const ld_nest *ld_with_more_locals(const ld_nest *nest, isl_ctx *isl);
/* Does the access, which is one of the copy's, use its shadow? */
bool ld_is_shadowed(const ld_private *own, const ld_access *access);
void ld_drop_copies_of(ld_plan *plan, const ld_poly *base);
/* Do summarized callees write it, and can all its other accesses go to a copy? */
bool ld_is_lent_scratch(const ld_plan *plan, const ld_array *array);
bool ld_looks_like_scratch(const ld_plan *plan, const ld_array *array);
/* Takes the arrays that have those first accesses for scratch. False if it cannot. */
bool ld_check_scratch(ld_plan *plan, ld_accesses firsts);

/* grouping.c: removes the conflicts within groups of neighbouring iterations. */
void ld_group_iterations(ld_plan *plan);

/* collapse.c, for a finished plan */
/* Throughout an iteration of `scope`, do both keep to the same stretch in each iteration of `loop`,
 * and to another in the next? */
bool ld_keep_step(const ld_plan *plan, const ld_access *a, const ld_access *b, const ld_loop *loop,
                  const ld_loop *scope);
/* Do different iterations of the inner `loop` keep clear of each other's writes, and of all other
 * accesses in the same iteration of `scope`? */
bool ld_is_independent_within(const ld_plan *plan, const ld_loop *loop, const ld_loop *scope);
void ld_plan_collapse(ld_plan *plan);

/* vectorize.c: for a finished plan, puts a loop into vector lanes where that pays. Returns the
 * share of the time that is left. */
double ld_plan_vectorization(ld_plan *plan, const ld_settings *settings);
/* The loads from arrays that the guard keeps apart from all that the nest writes. */
ld_values ld_reads_of_constants(const ld_plan *plan);

/* invariants.c, for a finished plan that runs whole iterations and checks nothing */
void ld_plan_invariant_reads(ld_plan *plan);

/* inner.c, likewise */
void ld_plan_parallel_loops(ld_plan *plan);

/* interior.c, for a finished plan */
void ld_plan_interiors(ld_plan *plan);

/* form.c: what the emitter needs of a loop. */
bool ld_has_preheader(ld_ir_loop *loop);
bool ld_tests_at_end(ld_ir_loop *loop);
ld_refusal ld_check_form(const ld_plan *plan);

/* guard.c: each of these may set the plan's refusal. */
void ld_assume(ld_plan *plan, ld_assumption assumption);
/* The same, but if the guard could then never hold, it only returns false. */
bool ld_try_assuming(ld_plan *plan, ld_assumption assumption);
/* Extends `span`, which starts as zeros, over the addresses of an access that has an extent. */
void ld_widen_span(ld_plan *plan, ld_span *span, const ld_access *access);
/* Assumes that the edge is absent, or else adds it to the conflicts. */
void ld_assume_absent(ld_plan *plan, const ld_edge *edge);
void ld_assume_valid(ld_plan *plan, const ld_access *access);
/* Assumes what the model does of the nest as a whole. */
void ld_assume_model(ld_plan *plan);
/* Does the guard have the rows of arrays of pointers checked? */
bool ld_checks_rows(const ld_plan *plan);
/* The bounds of a read may reach into the next array, and then it is better checked. So it is with
 * a short for a subscript, and with a signed remainder of data, which may be negative. */
bool ld_has_useful_bounds(const ld_nest *nest, const ld_access *access);
/* Assumes that different arrays do not overlap. If `in_place`, they may coincide instead where each
 * iteration touches just its own element of both. */
void ld_separate_arrays(ld_plan *plan, bool in_place);
/* Assumes that nothing overwrites what the model has read ahead of the nest. */
void ld_protect_hoisted(ld_plan *plan);
void ld_protect_errno(ld_plan *plan);
bool ld_guard_implies(const ld_plan *plan, const ld_poly *condition);
/* Sets the guard's size. */
void ld_check_guard_size(ld_plan *plan);
/* The work that a nest must have for the guard to be a small part of it. */
int64_t ld_cost_of_guard(const ld_plan *plan);
/* Could the guard fail for a loop that is in no way unusual? */
bool ld_guard_may_fail(const ld_plan *plan);

/* remedies.c: fits the words and the remedy of a refusal to what it is about. The loop must still
 * be as it was lifted. */
void ld_find_remedy(const ld_graph *graph, ld_refusal *refusal);
/* Is it too small for threads, whatever else is done? */
bool ld_is_too_small(const ld_graph *graph);

/* obstacles.c: all that keeps the loop of a refused plan sequential, with the remedies. */
ld_refusals ld_list_obstacles(ld_arena *arena, const ld_plan *refused, const ld_settings *settings);

/* explain.c */
void ld_refuse_scalar(ld_plan *plan, const ld_scalar *scalar);
void ld_refuse_edge(ld_plan *plan, const ld_edge *edge);
/* `list` with `item` at its end, unless it has it already. */
const char *ld_with_item(ld_arena *arena, const char *list, const char *item);
const char *ld_with_operator(ld_arena *arena, const char *list, ld_operator operation,
                             const char *name);
/* The chief one of "doall", "reduction" and so on, or "sequential". */
const char *ld_technique_text(const ld_plan *plan);
/* "tiled, fused" and so on. */
const char *ld_transformations_text(ld_arena *arena, const ld_plan *plan);
/* The one, or for a new order the other. */
const char *ld_plan_summary(ld_arena *arena, const ld_plan *plan);
/* The text of the remark. */
const char *ld_verdict_text(ld_arena *arena, const ld_plan *plan);
const char *ld_assumption_text(const ld_plan *plan, const ld_assumption *assumption);
/* The same, but short. */
const char *ld_clause_text(const ld_plan *plan, const ld_assumption *assumption);
/* Short enough for a remark; the report has the conditions themselves. */
const char *ld_guard_text(const ld_plan *plan);
const char *ld_rows_text(const ld_plan *plan);
const char *ld_probe_text(const ld_plan *plan);

#endif
