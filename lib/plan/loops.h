/* The candidates for each loop of a function, made when they are first asked for. */
#ifndef LD_PLAN_LOOPS_H
#define LD_PLAN_LOOPS_H

#include "plan/strategy.h"

/* Marks a function that has loops which generated code stands in for. */
#define LD_CHANGED "loopdep.changed"

typedef struct {
  ld_program *program;
  isl_ctx *isl;
  ld_settings settings;
  ld_refusal refusal;   /* Applies to all the loops. */
  ld_blocks short_sums; /* See ld_find_short_sums. */
  ld_table known;       /* The ld_candidates of each loop. */
} ld_planner;

typedef struct {
  ld_graph *graph;      /* NULL if the loop is not looked at. */
  ld_plan *independent; /* A refusal, if that says so. */
  ld_plan *best;        /* That one, unless it is a refusal and a strategy has a plan. */
  ld_advice advice;
  ld_plan *reordering; /* For the longest run that starts with the loop, or else for it alone. */
  bool has_tried_reordering;
  /* For when the best has a guard that fails on ordinary data, such as rows of different lengths.
   */
  ld_plan *second;
} ld_candidates;

/* Fills in `graph` and `independent`. */
ld_candidates *ld_candidates_for(ld_planner *planner, ld_ir_loop *loop);
ld_plan *ld_best_plan(ld_planner *planner, ld_ir_loop *loop);
/* NULL if there is no better order. */
ld_plan *ld_reordering_from(ld_planner *planner, ld_ir_loop *loop);

/* select.c: the function's plan tree; NULL if nothing is to change. */
ld_step *ld_select_plans(ld_planner *planner, LLVMValueRef function);

#endif
