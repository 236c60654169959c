/* What to do with a nest, and under which guard. */
#ifndef LD_PLAN_PLAN_H
#define LD_PLAN_PLAN_H

#include "deps/pair.h"
#include "deps/pieces.h"
#include "model/conditionals.h"
#include "plan/transformations.h"
#include "plan/tree.h"
#include "profile/profile.h"

typedef struct {
  bool force;
  unsigned disabled; /* A set of ld_transformation. */
  int vector_bytes, vector_registers;
  int level_1_bytes, level_2_bytes;
  bool instruments, always_speculates;
  bool link_follows; /* Link-time optimization does. */
  int64_t buffer_bytes;
  const ld_profile *profile; /* NULL if there is none. */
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

typedef LD_LIST(ld_access *) ld_accesses;

/* The accesses to one base. */
typedef struct {
  const ld_poly *base;
  ld_accesses accesses;
} ld_array;

typedef struct {
  const ld_poly *work; /* In the runtime's units. */
  bool is_guess;
  int64_t grain; /* The fewest iterations that make a block. */
} ld_cost;

typedef enum {
  LD_DOALL = 1,
  LD_REDUCE = 2,
  LD_SCANS = 4,
  LD_DOACROSS = 8,
  LD_INSPECTOR = 16,
  LD_SPECULATIVE = 32,
} ld_strategy;

/* How threads share the outermost loop. */
typedef enum {
  LD_IN_BLOCKS,   /* Blocks of iterations in any order. */
  LD_IN_STAGES,   /* Each block goes through `stages`. */
  LD_IN_CHAINS,   /* Iterations a multiple of `period` apart stay on one thread. */
  LD_IN_PIPELINE, /* Each iteration's inner loop keeps `lag` behind that of the one before. */
  LD_AS_SEARCH,   /* Blocks run ahead of the exit, and the original loop takes it. */
  LD_WATCHED,     /* Reads check their addresses, and a block that fails is undone. */
  LD_INSPECTED,   /* An inspector finds out first what the iterations touch. */
  LD_SPECULATED,  /* Iterations run ahead into a buffer, and are validated in order. */
  LD_PROFILED,    /* They do not: the loop is instrumented instead. */
} ld_execution;

/* `sink` may depend on `source` in an earlier iteration. */
typedef struct {
  ld_access *source, *sink;
  const ld_answer *answer; /* NULL if their addresses cannot be compared. */
} ld_conflict;

/* Addresses, from `low` up to `high`. */
typedef struct {
  const ld_poly *low, *high;
} ld_span;

/* Part of an array, of which each thread gets a copy. */
typedef struct {
  ld_accesses accesses;
  const ld_poly *low, *bytes; /* `low` is an offset. */
  ld_operator operation;      /* With which the copies are folded; none for scratch storage. */
  bool grows;                 /* `bytes` is only a limit. */
  bool is_seen_after;         /* Of scratch storage. */
} ld_private;

/* A cell that is only stored to, which is done once, after the loop. */
typedef struct {
  ld_accesses stores;
  void *mirrored; /* The phi of the reduction whose value it gets, or NULL. */
} ld_last_private;

/* An access that checks, each time, that it stays out of a span. */
typedef struct {
  const ld_access *access;
  const ld_poly *base; /* Of the array that the span is in. */
  ld_span span;
} ld_address_check;

typedef struct {
  const ld_access *access;
  int kind; /* LD_TOUCH_FIXED and so on. */
} ld_inspected;

enum { LD_MAX_STAGES = 11 };

typedef enum { LD_SKIP, LD_RUN, LD_RECALL } ld_use;

/* Stages with even numbers run in parallel, and odd ones in the order of the blocks. A value gets
 * to a later stage through a buffer, from which that stage recalls it. */
typedef struct {
  const ld_pieces *pieces;
  int count;
  int *stage_of;                     /* For each piece, the stage that it belongs to. */
  bool *is_buffered;                 /* For each piece. */
  unsigned char *use[LD_MAX_STAGES]; /* For each piece, an ld_use. */
  /* For each scalar that is scanned, the stage that sums up a block; else -1. The next stage finds
   * the value with which the block starts. */
  int *summary;
  int ordered_percent; /* Of the loop's time, in the longest ordered stage. */
} ld_stages;

typedef struct {
  ld_judgement judgement;
  const ld_loop_profile *used;  /* What the profile has on the loop, */
  const ld_loop_profile *other; /* or else on some loop of its function. */
} ld_advice;

typedef struct {
  ld_nest *nest;
  ld_refusal refusal; /* Nothing below counts unless its reason is LD_OK. */
  unsigned strategies;
  bool forced;
  bool trusts;   /* It relies on the word of the loop's author. */
  bool regroups; /* Floating-point results depend on where the blocks start. */
  ld_cost cost;
  const ld_poly *pays; /* The sizes for which it is worth a try. */
  unsigned transformations;
  ld_step *steps; /* The new order; NULL if the outermost loop is shared as it is. */
  LD_LIST(ld_assumption) assumptions;
  ld_table granted;     /* Conditions that the guard is known to imply. */
  const ld_poly *guard; /* All the assumptions. */
  int guard_size;       /* In operations. */
  LD_LIST(ld_array) arrays;
  ld_table separate; /* Has the pairs of arrays between which, under the guard, nothing depends. */

  bool collects; /* A dependence is added to `conflicts`, and is no refusal. */
  LD_LIST(ld_conflict) conflicts;
  ld_execution execution;
  LD_LIST(ld_private) privates;
  LD_LIST(ld_last_private) cells;
  LD_LIST(ld_address_check) watches;
  ld_accesses doubtful; /* Loads that may be stale until a check has failed. */
  ld_stages stages;
  int64_t period, lag;
  const ld_loop *pipelined;
  ld_accesses awaited;     /* Reads that wait for the iteration that writes them. */
  const ld_poly *produced; /* It writes between this address plus `stride` times its number, */
  int64_t stride;          /* and the same for the next. */
  const ld_poly *written;  /* About how many bytes. */
  LD_LIST(ld_inspected) inspected;
  /* The instructions that the inspector needs; and for each block, where its paths meet again. */
  const ld_table *slice;
  bool doubts_inspector; /* The loop may overwrite what its addresses come from. */
  ld_accesses buffered, profiled;
  int64_t buffer_bytes;
  uint8_t *pair_of; /* As an ld_profiled_loop has it. */
  ld_loop_profile *description;
  ld_advice advice;
  ld_conditionals conditionals;

  const ld_loop *vectorized; /* If not NULL, `lanes` of its iterations run in lockstep. */
  int lanes;
  const ld_loop *collapsed; /* If not NULL, threads may share its iterations too. */
  int least_threads;        /* With fewer, it cannot pay. */
} ld_plan;

/* Plans belong to the nest's arena. */
/* For a loop whose iterations are independent, but for reductions in variables. */
ld_plan *ld_plan_doall(ld_tester *tester, const ld_settings *settings);
/* For one that ld_plan_doall has refused. NULL if there is no way. Either way, `advice` gets what a
 * profile says about the loop. */
ld_plan *ld_plan_carried(ld_tester *tester, const ld_settings *settings, ld_reason obstacle,
                         ld_advice *advice);
/* NULL unless the nest is affine and has a better order. */
ld_plan *ld_plan_reordering(ld_nest *nest, isl_ctx *isl, const ld_settings *settings);

/* sharing.c */
/* Does a block need its value from the block before? */
bool ld_is_carried(const ld_scalar *scalar);

/* conflicts.c: dependences within each array. */
void ld_check_dependences(ld_plan *plan, ld_tester *tester);
/* `answer` is NULL where the addresses cannot be compared. Refuses, unless the plan collects. */
void ld_add_conflict(ld_plan *plan, ld_access *source, ld_access *sink, const ld_answer *answer);
void ld_drop_conflicts_of(ld_plan *plan, const ld_access *access);
/* Is it a read that may see the write of some conflict? */
bool ld_may_be_stale(const ld_plan *plan, const ld_access *read);
bool ld_accesses_contain(ld_accesses accesses, const ld_access *access);

/* storage.c: removes conflicts by giving threads storage of their own. */
void ld_privatize(ld_plan *plan, ld_tester *tester, bool only_cells);
bool ld_is_last_private(const ld_plan *plan, const ld_access *access);
/* For an array reduction with no bounds, if it is all that the loop writes. */
void ld_privatize_unbounded(ld_plan *plan);

/* A copy that can be changed without changing the original. */
ld_plan ld_draft_of(const ld_plan *plan);
/* Adds `other` to what `access` must stay out of. */
void ld_add_address_check(ld_plan *plan, const ld_access *access, ld_access *other);

/* Each of these completes the plan, or returns false. */
/* stages.c */
bool ld_plan_stages(ld_plan *plan, const ld_settings *settings);
/* pipeline.c */
bool ld_plan_chains(ld_plan *plan);
bool ld_plan_pipeline(ld_plan *plan, ld_tester *tester);
/* irregular.c */
bool ld_plan_watches(ld_plan *plan);
bool ld_plan_inspector(ld_plan *plan);

/* speculate.c */
bool ld_plan_speculation(ld_plan *plan, const ld_settings *settings);
ld_advice ld_advise(const ld_plan *plan, const ld_settings *settings);

/* inner.c, for a finished plan */
/* Do different iterations of the inner `loop` keep clear of each other's writes, and of all other
 * accesses in the same iteration of `scope`? */
bool ld_is_independent_within(const ld_plan *plan, const ld_loop *loop, const ld_loop *scope);
void ld_plan_collapse(ld_plan *plan);

/* lockstep.c: for a finished plan, puts a loop into vector lanes where that pays. */
void ld_plan_vectorization(ld_plan *plan, const ld_settings *settings);

/* cost.c */
ld_cost ld_cost_of(const ld_nest *nest);
/* Of one iteration without the loops inside it, but with those of its callees. */
int64_t ld_cost_with_callees(const ld_nest *nest, const ld_loop *loop);
/* About the mean of `p` over the nest; NULL if it has no bound. */
const ld_poly *ld_typical(const ld_nest *nest, const ld_poly *p);

/* guard.c: each of these may set the plan's refusal. */
/* It is, once the budget is exhausted. */
bool ld_is_refused(ld_plan *plan);
void ld_assume(ld_plan *plan, ld_assumption assumption);
/* The same, but if the guard could then never hold, it only returns false. */
bool ld_try_assuming(ld_plan *plan, ld_assumption assumption);
/* Extends `span`, which starts as zeros, over an access that has an extent. */
void ld_widen_span(ld_plan *plan, ld_span *span, const ld_access *access);
/* `safe` rules out the dependence that `answer` describes; it is NULL if nothing does. */
void ld_assume_independent(ld_plan *plan, ld_access *source, ld_access *sink,
                           const ld_answer *answer, const ld_poly *safe);
void ld_assume_valid(ld_plan *plan, const ld_access *access);
void ld_group_arrays(ld_plan *plan);
bool ld_is_written(const ld_array *array);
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
/* The chief one of "doall", "reduction" and so on, or "sequential". */
const char *ld_strategy_text(const ld_plan *plan);
/* "tiled, fused" and so on. */
const char *ld_transformations_text(ld_arena *arena, const ld_plan *plan);
/* The one, or for a new order the other. */
const char *ld_plan_summary(ld_arena *arena, const ld_plan *plan);
/* The text of the remark. */
const char *ld_verdict_text(ld_arena *arena, const ld_plan *plan);
const char *ld_assumption_text(const ld_plan *plan, const ld_assumption *assumption);

#endif
