/* What the files that cut a loop into stages share. */
#ifndef LD_PLAN_STRATEGY_STAGES_H
#define LD_PLAN_STRATEGY_STAGES_H

#include "plan/strategy.h"

typedef struct {
  int from;
  bool carried;
  const ld_scalar *scalar; /* The variable that carries it, or NULL. */
} ld_link;

/* A node of the loop, with the dependences that lead to it. */
typedef struct {
  LD_LIST(ld_link) links;
  int component;
  bool touches_written;    /* It is in some dependence through memory. */
  bool is_repeatable;      /* Any stage can compute it for itself. */
  const ld_scalar *scalar; /* The one whose phi it is, or NULL. */
} ld_stage_node;

typedef struct {
  ld_plan *plan;
  const ld_nodes *nodes;
  ld_stage_node *states;
  int components; /* Each depends only on itself and on those with lower numbers. */
} ld_flow;

/* flow.c: turns dependences of distance 1 into scalars, and overlaps into checks if `checks`. */
ld_flow ld_build_flow(ld_plan *plan, const ld_nodes *nodes, bool checks);

#endif
