/* What the files that cut a loop into stages share. */
#ifndef LD_PLAN_STRATEGY_STAGES_H
#define LD_PLAN_STRATEGY_STAGES_H

#include "plan/plan.h"

typedef struct {
  int from;
  bool carried;
  const ld_scalar *scalar; /* The variable that carries it, or NULL. */
} ld_link;

/* A piece of the loop, with the dependences that lead to it. */
typedef struct {
  LD_LIST(ld_link) links;
  int component;
  bool touches_written;    /* It is in some dependence through memory. */
  bool is_repeatable;      /* Any stage can compute it for itself. */
  const ld_scalar *scalar; /* The one whose phi it is, or NULL. */
} ld_node;

typedef struct {
  ld_plan *plan;
  const ld_pieces *pieces;
  ld_node *nodes;
  int components; /* Each depends only on itself and on those with lower numbers. */
} ld_flow;

/* flow.c: turns dependences of distance 1 into scalars, and overlaps into watches if `watches`. */
ld_flow ld_build_flow(ld_plan *plan, const ld_pieces *pieces, bool watches);

#endif
