/* Loops with no conflicts, once each thread has its own copies of scratch arrays and reductions. */
#include "plan/strategy.h"

/* In operations, for each element of a copy that is too large for the caches and has new pages. */
static const double FIRST_TOUCH = 12, MOST_TOUCHING = 0.5;

/* Scratch of several dimensions is taken to be so large. That matters where an iteration does
 * little with each element. */
static double share_of_touching(const ld_plan *plan) {
  double share = 0;
  LD_EACH (copy, plan->data.privates) {
    double most = 0;
    LD_EACH (access, copy->accesses) {
      bool is_large = !copy->operation && (*access)->writes && (*access)->loop->depth > 2 &&
                      !ld_is_constant(copy->bytes);
      for (const ld_loop *loop = (*access)->loop; loop->parent; loop = loop->parent)
        is_large &= ld_mentions((*access)->offset, loop->counter);
      double own = is_large ? FIRST_TOUCH * ld_share_of_operation(plan->nest, (*access)->loop) : 0;
      most = own > most ? own : most;
    }
    share += most;
  }
  return share < MOST_TOUCHING ? share : MOST_TOUCHING;
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  ld_group_iterations(plan);
  if (!(settings->disabled & LD_ADDRESS_CHECKS) && !plan->grouping.size)
    ld_privatize_unbounded(plan);
  plan->freedom = LD_ANY_LOOP;
  plan->touching = share_of_touching(plan);
  demand->total += plan->touching;
  return !plan->conflicts.count;
}

const ld_strategy ld_doall_strategy = {propose, .takes_copies = true};
