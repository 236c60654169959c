/* Loops in which only reads have addresses that come from memory. Each is checked as it is made. */
#include "model/updates.h"
#include "plan/strategy.h"

enum { LARGEST_STRIDE = 1 << 24 };

/* In operations. Many checks leave their loops, or run beside the loads, hence the limit. */
static const double CHECK_COST = 1.5, MOST_CHECKING = 0.1;
static const ld_demand CHECKING = {.total = 1.01}, AWAITING = {.total = 1.05, .serial = 0.1};

/* Finds the stretch of the array that each iteration's writes keep to. */
static bool find_producers(ld_plan *plan, ld_checked *checked, const ld_poly *base) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *stride = NULL, *low = NULL, *high = NULL;
  LD_EACH (write, plan->nest->accesses) {
    if (!write->writes || write->base != base)
      continue;
    ld_division parts =
        ld_divide(algebra, write->offset, plan->nest->loops.items[0]->counter->poly);
    const ld_poly *least = ld_lower(algebra, parts.remainder, write->facts);
    const ld_poly *most =
        ld_upper(algebra, ld_add(algebra, parts.remainder, write->size), write->facts);
    if (!ld_is_constant(parts.quotient) || (stride && stride != parts.quotient))
      return false;
    low = stride ? ld_min(algebra, low, least) : least;
    high = stride ? ld_max(algebra, high, most) : most;
    stride = parts.quotient;
    ld_assume_valid(plan, write);
  }
  checked->stride = stride ? ld_constant_term(stride) : 0;
  ld_wide room = ld_wide_abs(checked->stride);
  checked->produced = ld_add(algebra, base, checked->stride < 0 ? high : low);
  const ld_poly *fits = ld_at_most(algebra, ld_sub(algebra, high, low), ld_constant(algebra, room));
  return room && room <= LARGEST_STRIDE && checked->produced &&
         ld_try_assuming(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = fits});
}

static bool check_read(ld_plan *plan, ld_checked *checked, const ld_access *write,
                       const ld_access *read) {
  if (read->writes || !ld_is_irregular(plan->nest, read) || !ld_can_check(read) ||
      !ld_is_bounded(plan->nest, write))
    return false;
  if (write->base != read->base) {
    ld_add_address_check(plan, read, write);
    return true;
  }
  if (!ld_is_direct(read) || ld_as(write->base, LD_ROWS))
    return false;
  if (checked->awaited.count ? checked->awaited.items[0]->base != read->base
                             : !find_producers(plan, checked, read->base))
    return false;
  if (!ld_accesses_contain(checked->awaited, read))
    LD_PUSH(plan->nest->algebra->arena, checked->awaited, read);
  return true;
}

double ld_share_of_checks(const ld_plan *plan) {
  double share = 0;
  LD_EACH (check, plan->data.checks)
    share += CHECK_COST * ld_share_of_operation(plan->nest, check->access->loop);
  return share < MOST_CHECKING ? share : MOST_CHECKING;
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)settings;
  ld_algebra *algebra = plan->nest->algebra;
  ld_checked *checked = LD_NEW(algebra->arena, ld_checked);
  ld_group_iterations(plan);
  LD_EACH (conflict, plan->conflicts)
    if (!(conflict->source->writes ? check_read(plan, checked, conflict->source, conflict->sink)
                                   : check_read(plan, checked, conflict->sink, conflict->source)))
      return false;
  checked->written = algebra->zero;
  LD_EACH (write, plan->nest->accesses) {
    if (write->writes && !ld_can_check(write))
      return false;
    ld_span extent = write->writes ? ld_extent(plan->nest, write) : (ld_span){0};
    const ld_poly *more =
        ld_max(algebra, checked->written, ld_sub(algebra, extent.high, extent.low));
    checked->written = more ? more : checked->written;
  }
  plan->details = checked;
  plan->techniques |= checked->awaited.count ? LD_DOACROSS : LD_DOALL;
  plan->freedom = checked->awaited.count ? LD_NO_LOOP : LD_OUTERMOST_LOOP;
  *demand = checked->awaited.count ? AWAITING : CHECKING;
  demand->total += ld_share_of_checks(plan);
  return plan->conflicts.count && !(checked->awaited.count && plan->grouping.size);
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)technique;
  const ld_checked *checked = plan->details;
  return checked->awaited.count ? ld_format(arena, "reads of '%s' wait for their writers",
                                            checked->awaited.items[0]->name)
                                : NULL;
}

const ld_strategy ld_checked_strategy = {propose, describe, .option = LD_ADDRESS_CHECKS};
