/* Loops whose dependences all span a multiple of one distance. */
#include "plan/strategy.h"

#include <inttypes.h>

/* In operations. The body is called for each thread's part of each period. */
static const double CALL = 60;

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)settings;
  const ld_nest *nest = plan->nest;
  ld_wide period = 0;
  LD_EACH (conflict, plan->conflicts) {
    if (!conflict->answer || !conflict->answer->vectors.count)
      return false;
    LD_EACH (vector, conflict->answer->vectors)
      period = ld_gcd(period, vector->has_distance[0] ? vector->distance[0] : 1);
  }
  if (period < 2 || period > INT32_MAX || plan->data.cells.count || !ld_results_commute(nest))
    return false;
  ld_chains *chains = LD_NEW(nest->algebra->arena, ld_chains);
  chains->period = (int64_t)period;
  plan->details = chains;
  plan->techniques |= LD_DOACROSS;
  const ld_loop *root = nest->loops.items[0];
  double iteration = (double)ld_guess_work(nest, root) / ld_guess_trips(root);
  /* Threads that take turns in one cache line gain nothing from being more. */
  double calls = CALL / ((double)period / 2 * iteration);
  *demand = (ld_demand){1 + calls, (1 + calls) / 2 * (calls > 0.5), (double)period};
  return true;
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)technique;
  const ld_chains *chains = plan->details;
  return ld_format(arena, "%" PRId64 " independent chains", chains->period);
}

const ld_strategy ld_chains_strategy = {propose, .describe = describe};
