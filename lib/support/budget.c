#include "support/budget.h"

#include "support/integer.h"

#include <limits.h>

/* Work that can be done without gets at most half of the reserve, a little at a time. */
enum { RESERVE = 12000000, A_LITTLE = 3000000 };

/* isl reports its work through functions that take no context, so this is global. */
static _Thread_local struct {
  long spent, end_of_budget, end_of_task;
} meter = {.end_of_task = LONG_MAX};

void ld_set_budget(long units) {
  meter.end_of_budget = meter.spent + units;
  ld_start_task();
}

void ld_add_to_budget(long units) { meter.end_of_budget += units; }

long ld_set_budget_aside(void) {
  long left = meter.end_of_budget - meter.spent;
  ld_set_budget((long)ld_wide_min(left, RESERVE));
  return left;
}

void ld_start_task(void) {
  meter.end_of_task = (long)ld_wide_max(meter.end_of_budget, meter.spent) + RESERVE;
}

void ld_lift_limit(void) { meter.end_of_task = LONG_MAX; }

void ld_charge(long units) { meter.spent += units; }

long ld_spent(void) { return meter.spent; }

bool ld_is_exhausted(void) { return meter.spent > meter.end_of_task; }

long ld_affordable(long units) {
  long little = meter.end_of_task - meter.spent > RESERVE / 2 ? A_LITTLE : 0;
  return (long)ld_wide_min(units, ld_wide_max(meter.end_of_budget - meter.spent, little));
}
