/* Loops that write to addresses which come from memory. An inspector goes ahead. */
#include "deps/slice.h"
#include "ir/library.h"
#include "model/updates.h"
#include "plan/strategy.h"
#include "runtime/abi.h"

/* In operations, for recording an access and giving it a level. */
enum { RECORD_COST = 25 };

static bool writes_to(const ld_nest *nest, const ld_poly *base) {
  LD_EACH (access, nest->accesses)
    if (access->writes && access->base == base)
      return true;
  return false;
}

static bool comes_with_write(ld_accesses all, const ld_access *read) {
  LD_EACH (write, all)
    if ((*write)->writes && !read->writes && ld_accompanies(read, *write))
      return true;
  return false;
}

/* The inspector has one record for all iterations of a loop along which the address is linear. */
static bool is_recorded_in(const ld_access *access, const ld_loop *loop) {
  ld_wide depth = access->base->depth;
  LD_EACH_TERM (term, access->offset)
    for (int k = 0; k < term->degree; k++)
      if (term->factor[k]->kind != LD_COUNTER)
        depth = ld_wide_max(depth, term->factor[k]->depth);
  return depth == loop->depth && ld_encloses(loop, access->loop);
}

typedef struct {
  int64_t work, inspection;
} costs;

static costs costs_of(const ld_plan *plan, const ld_inspection *inspection, const ld_slice *slice,
                      const ld_loop *loop) {
  costs own = {loop->cost, 0};
  int records = 0;
  LD_EACH (each, inspection->inspected)
    records += is_recorded_in(each->access, loop);
  bool is_walked = records;
  LD_EACH (inner, plan->nest->loops) {
    costs more = (*inner)->parent == loop ? costs_of(plan, inspection, slice, *inner) : (costs){0};
    int64_t trips = ld_guess_trips(*inner);
    own.work += trips * more.work;
    /* What only the rows of a matrix of pointers decide is walked once, not for each column. */
    own.inspection += (is_walked || loop->depth > 1 ? 1 : trips) * more.inspection;
    is_walked |= more.inspection > 0;
  }
  if (is_walked || loop->depth == 1)
    own.inspection += (loop->in_callee ? 0 : ld_cost_of_slice(plan->nest, slice, loop)) +
                      (int64_t)records * RECORD_COST;
  return own;
}

/* Did a loop with its own work go into the addresses? Then inspecting would do that work twice. */
static bool is_dear(const ld_plan *plan, const ld_slice *slice) {
  enum { CHEAP_SLICE = 24 };
  LD_EACH (loop, plan->nest->loops)
    if (!(*loop)->in_callee && ld_cost_of_slice(plan->nest, slice, *loop) > CHEAP_SLICE)
      return true;
  return slice->has_recurrence;
}

/* As the rows of a packed triangle do. One record then stands for a whole inner loop. */
static bool moves_unevenly(const ld_nest *nest, const ld_access *access) {
  const ld_symbol *counter = nest->loops.items[0]->counter;
  ld_division parts = ld_divide(nest->algebra, access->offset, counter->poly);
  return ld_depth_of(access->loop) > 1 && parts.remainder &&
         (ld_mentions(parts.quotient, counter) || ld_mentions(parts.remainder, counter)) &&
         !ld_contains(access->offset, LD_MIN) && !ld_contains(access->offset, LD_MAX);
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)settings;
  const ld_nest *nest = plan->nest;
  ld_arena *arena = nest->algebra->arena;
  ld_inspection *inspection = LD_NEW(arena, ld_inspection);
  ld_accesses involved = {0};
  LD_EACH (conflict, plan->conflicts) {
    if (!ld_is_irregular(nest, conflict->source) && !ld_is_irregular(nest, conflict->sink) &&
        !(moves_unevenly(nest, conflict->source) && moves_unevenly(nest, conflict->sink)))
      return false;
    for (int k = 0; k < 2; k++) {
      const ld_access *access = k ? conflict->sink : conflict->source;
      if (!ld_is_direct(access) &&
          !(access->site == access->instruction && ld_role_of(access->site) == LD_SORTS))
        return false;
      if (!ld_accesses_contain(involved, access))
        LD_PUSH(arena, involved, access);
    }
  }
  const ld_slice *slice = ld_slice_for(nest, involved.items, involved.count);
  if (!slice->is_plain || !slice->moves || is_dear(plan, slice))
    return false;
  LD_EACH (access, nest->accesses) {
    bool feeds = ld_get(&slice->instructions, access->site),
         is_written = writes_to(nest, access->base);
    if (feeds && is_written && !ld_is_hoisted(plan, access))
      return false;
    if (!ld_accesses_contain(involved, access) || (!feeds && comes_with_write(involved, access)))
      continue;
    int kind = access->writes ? LD_TOUCH_WRITE : LD_TOUCH_READ;
    if (feeds || (!is_written && !ld_is_irregular(plan->nest, access)))
      kind = LD_TOUCH_FIXED;
    LD_PUSH(arena, inspection->inspected, (ld_inspected){access, kind});
    inspection->is_doubtful |= feeds && ld_may_be_stale(plan, access);
  }
  costs estimate = costs_of(plan, inspection, slice, nest->loops.items[0]);
  inspection->slice = &slice->instructions;
  plan->details = inspection;
  plan->techniques |= LD_INSPECTOR;
  /* Iterations that only the inspector finds apart are seldom side by side in memory. */
  plan->freedom = plan->regroups || nest->loops.count == 1 ? LD_NO_LOOP : LD_OUTERMOST_LOOP;
  /* One thread assigns the levels. Where the addresses stay the same, that is done only once. */
  double share = nest->cost_varies ? 0 : (double)estimate.inspection / (double)(estimate.work + 1);
  *demand = (ld_demand){1.04 + share / 2, .serial = share / 8};
  return involved.count && (plan->forced || share <= 1) &&
         inspection->inspected.count <= LD_MAX_TOUCHES;
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)technique;
  const ld_inspection *inspection = plan->details;
  const char *text = "";
  LD_EACH (each, inspection->inspected)
    if (each->access->writes)
      text = ld_with_item(arena, text, ld_format(arena, "'%s'", each->access->name));
  return ld_format(arena, "of where %s is written", text);
}

const ld_strategy ld_inspector_strategy = {propose, describe, .option = LD_INSPECTING};
