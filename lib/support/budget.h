/* One limit on all the analysis of a nest: the lifter's, the algebra's and the solver's. Work is
 * counted, not timed, so that every machine makes the same plans.
 *
 * An outermost loop has a budget, and each task on a loop in it may use what is left of that, and a
 * reserve. A task that has run out must end soon, with answers that err on the safe side. */
#ifndef LD_SUPPORT_BUDGET_H
#define LD_SUPPORT_BUDGET_H

#include <stdbool.h>

/* What things cost. A unit takes about 5 ns. */
enum {
  LD_STEP_COST = 1,     /* Looking at one element of a list or one node of a graph. */
  LD_BUILDING_COST = 8, /* Making a polynomial or a table entry. */
  LD_SOLVER_COST = 60,  /* One of isl's operations. */
  LD_QUERY_COST = 40,   /* A question to one of LLVM's analyses. */
};

enum { LD_NEST_BUDGET = 80000000 };

/* This starts a task too. */
void ld_set_budget(long units);
void ld_add_to_budget(long units);
/* For a long shot, which should not take from other plans: sets the budget aside for a small one.
 * Returns what to give to ld_set_budget afterwards. */
long ld_set_budget_aside(void);
void ld_start_task(void);
/* For work that cannot be given up, until the next task starts. */
void ld_lift_limit(void);

void ld_charge(long units);
/* A running count of this thread's work. */
long ld_spent(void);
bool ld_is_exhausted(void);
/* As many of those as may go into work that the task can do without. */
long ld_affordable(long units);

#endif
