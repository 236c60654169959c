/* Loops that write nothing, and may exit early. */
#include "plan/strategy.h"

/* In operations for each iteration: waiting for memory, which threads do not shorten, and asking
 * whether an address that cannot be foreseen can be read. */
static const double WAIT = 16, CHECK = 6.4;

static int checks_in(const ld_nest *nest, const ld_loop *loop) {
  int checks = 0;
  LD_EACH (access, nest->accesses)
    checks += access->loop == loop && (!loop->counter->last || access->base->depth >= loop->depth ||
                                       ld_contains(access->offset, LD_UNKNOWN));
  return checks;
}

/* Which of its loops takes the time is not known, so this goes by the one that does best. */
static double serial_share(const ld_nest *nest) {
  double least = 1;
  LD_EACH (loop, nest->loops) {
    int checks = checks_in(nest, *loop);
    double share = (*loop)->parent && !checks ? 0 : (WAIT + CHECK * checks) / ((*loop)->cost + 1);
    least = share < least ? share : least;
  }
  return least;
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)settings;
  LD_EACH (access, plan->nest->accesses)
    if (access->writes || !access->size)
      return false;
  plan->techniques |= LD_DOALL;
  demand->serial = serial_share(plan->nest);
  return ld_can_run_ahead(plan->nest);
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)arena, (void)plan, (void)technique;
  return "a search that runs ahead";
}

const ld_strategy ld_search_strategy = {propose, describe, .resumes = true};
