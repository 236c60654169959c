/* Loops with no conflicts, once each thread has its own copies of scratch arrays and reductions. */
#include "plan/strategy.h"

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)demand;
  ld_group_iterations(plan);
  if (!(settings->disabled & LD_ADDRESS_CHECKS) && !plan->grouping.size)
    ld_privatize_unbounded(plan);
  plan->freedom = LD_ANY_LOOP;
  return !plan->conflicts.count;
}

const ld_strategy ld_doall_strategy = {propose, .takes_copies = true};
