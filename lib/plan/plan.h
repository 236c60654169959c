/* What to do with a nest, and under which guard. */
#ifndef LD_PLAN_PLAN_H
#define LD_PLAN_PLAN_H

#include "deps/pair.h"
#include "plan/steps.h"
#include "plan/transformations.h"

typedef struct {
  bool force;
  unsigned disabled; /* A set of ld_transformation. */
  int vector_bytes, vector_registers;
  int level_1_bytes, level_2_bytes;
} ld_settings;

typedef enum {
  LD_ASSUME_BOUNDS, /* Trip counts and subscripts are what the model says, with no wrap-around. */
  LD_ASSUME_DISTANCE,
  LD_ASSUME_APART,
  LD_ASSUME_NOT_ERRNO,
} ld_assumption_kind;

/* A fact that is needed but not proved. */
typedef struct {
  ld_assumption_kind kind;
  const ld_poly *condition;
  const char *names[2]; /* The variables that it is about. */
} ld_assumption;

/* The accesses to one base. */
typedef struct {
  const ld_poly *base;
  LD_LIST(ld_access *) accesses;
} ld_array;

typedef struct {
  const ld_poly *work; /* In the runtime's units. */
  bool is_guess;
  int64_t grain; /* The fewest iterations that make a block. */
} ld_cost;

typedef enum { LD_DOALL = 1, LD_REDUCE = 2 } ld_strategy;

typedef struct {
  ld_nest *nest;
  ld_refusal refusal; /* Nothing below counts unless its reason is LD_OK. */
  unsigned strategies;
  bool forced;
  bool regroups; /* Floating-point results depend on where the blocks start. */
  ld_cost cost;
  const ld_poly *pays; /* The sizes for which it is worth a try. */
  unsigned transformations;
  ld_step *steps; /* The new order; NULL if the outermost loop is shared as it is. */
  LD_LIST(ld_assumption) assumptions;
  const ld_poly *guard; /* All the assumptions. */
  int guard_size;       /* In operations. */
  LD_LIST(ld_array) arrays;
  ld_table separate; /* Has the pairs of arrays between which, under the guard, nothing depends. */
} ld_plan;

/* Plans belong to the nest's arena. */
ld_plan *ld_plan_doall(ld_nest *nest, isl_ctx *isl, const ld_settings *settings);
/* NULL unless the nest is affine and has a better order. */
ld_plan *ld_plan_reordering(ld_nest *nest, isl_ctx *isl, const ld_settings *settings);

/* cost.c */
ld_cost ld_cost_of(const ld_nest *nest);
/* About the mean of `p` over the nest; NULL if it has no bound. */
const ld_poly *ld_typical(const ld_nest *nest, const ld_poly *p);

/* guard.c: each of these may set the plan's refusal. */
void ld_assume(ld_plan *plan, ld_assumption assumption);
/* `safe` rules out the dependence that `answer` describes; it is NULL if nothing does. */
void ld_assume_independent(ld_plan *plan, ld_access *source, ld_access *sink,
                           const ld_answer *answer, const ld_poly *safe);
void ld_assume_valid(ld_plan *plan, const ld_access *access);
void ld_group_arrays(ld_plan *plan);
/* Assumes that different arrays do not overlap. If `in_place`, they may coincide instead where each
 * iteration touches just its own element of both. */
void ld_separate_arrays(ld_plan *plan, bool in_place);
/* Assumes that nothing overwrites what the model has read ahead of the nest. */
void ld_protect_hoisted(ld_plan *plan, ld_tester *tester);
void ld_protect_errno(ld_plan *plan);
/* Sets `guard_size`. */
void ld_check_guard_size(ld_plan *plan);
/* The work that a nest must have for the guard to be a small part of it. */
int64_t ld_cost_of_guard(const ld_plan *plan);

/* explain.c */
void ld_refuse_scalar(ld_plan *plan, const ld_scalar *scalar);
void ld_refuse_dependence(ld_plan *plan, const ld_access *source, const ld_access *sink,
                          const ld_answer *answer);
void ld_refuse_overlap(ld_plan *plan, ld_access *write, ld_access *other);
/* "doall", "reduction" and so on, or "sequential". */
const char *ld_strategy_text(const ld_plan *plan);
/* "tiled, fused" and so on. */
const char *ld_transformations_text(ld_arena *arena, const ld_plan *plan);
/* The text of the remark. */
const char *ld_verdict_text(ld_arena *arena, const ld_plan *plan);
const char *ld_assumption_text(const ld_plan *plan, const ld_assumption *assumption);

#endif
