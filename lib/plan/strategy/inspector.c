/* Loops whose addresses come from memory. If only reads are irregular, each is checked as it is
 * made. If writes are, an inspector goes ahead. */
#include "deps/slice.h"
#include "model/updates.h"
#include "plan/plan.h"
#include "runtime/abi.h"

enum {
  /* In operations, for recording an access and giving it a level. */
  RECORD_COST = 25,
  ASSUMED_TRIPS = 16,
  LARGEST_STRIDE = 1 << 24,
};

static bool is_irregular(const ld_nest *nest, ld_access *access) {
  return !ld_extent(nest, access) || ld_contains(access->offset, LD_UNKNOWN);
}

/* Finds the stretch of the array that each iteration's writes keep to. */
static bool find_producers(ld_plan *plan, const ld_poly *base) {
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
  plan->stride = stride ? ld_constant_term(stride) : 0;
  ld_wide room = ld_wide_abs(plan->stride);
  plan->produced = ld_add(algebra, base, plan->stride < 0 ? high : low);
  const ld_poly *fits = ld_at_most(algebra, ld_sub(algebra, high, low), ld_constant(algebra, room));
  return room && room <= LARGEST_STRIDE && plan->produced &&
         ld_try_assuming(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = fits});
}

static bool watch_read(ld_plan *plan, ld_access *write, ld_access *read) {
  if (read->writes || !is_irregular(plan->nest, read) || !ld_can_check(read) ||
      !ld_extent(plan->nest, write))
    return false;
  if (write->base != read->base) {
    ld_add_address_check(plan, read, write);
    return true;
  }
  if (!ld_is_direct(read))
    return false;
  if (plan->awaited.count ? plan->awaited.items[0]->base != read->base
                          : !find_producers(plan, read->base))
    return false;
  if (!ld_accesses_contain(plan->awaited, read))
    LD_PUSH(plan->nest->algebra->arena, plan->awaited, read);
  return true;
}

bool ld_plan_watches(ld_plan *plan) {
  ld_algebra *algebra = plan->nest->algebra;
  LD_EACH (conflict, plan->conflicts)
    if (!(conflict->source->writes ? watch_read(plan, conflict->source, conflict->sink)
                                   : watch_read(plan, conflict->sink, conflict->source)))
      return false;
  plan->written = algebra->zero;
  LD_EACH (write, plan->nest->accesses) {
    if (write->writes && !ld_can_check(write))
      return false;
    const ld_poly *more =
        write->writes && ld_extent(plan->nest, write)
            ? ld_max(algebra, plan->written, ld_sub(algebra, write->high, write->low))
            : NULL;
    plan->written = more ? more : plan->written;
  }
  plan->execution = LD_WATCHED;
  plan->strategies |= plan->awaited.count ? LD_DOACROSS : LD_DOALL;
  return !plan->refusal.reason;
}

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

static costs costs_of(const ld_plan *plan, const ld_slice *slice, const ld_loop *loop) {
  costs own = {loop->cost, 0};
  int records = 0;
  LD_EACH (each, plan->inspected)
    records += is_recorded_in(each->access, loop);
  bool is_walked = records;
  LD_EACH (inner, plan->nest->loops) {
    costs more = (*inner)->parent == loop ? costs_of(plan, slice, *inner) : (costs){0};
    int64_t trips = (int64_t)ld_wide_min((*inner)->counter->range.high + 1, ASSUMED_TRIPS);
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

bool ld_plan_inspector(ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  ld_arena *arena = nest->algebra->arena;
  ld_accesses involved = {0};
  LD_EACH (conflict, plan->conflicts) {
    if (!is_irregular(nest, conflict->source) && !is_irregular(nest, conflict->sink) &&
        !(moves_unevenly(nest, conflict->source) && moves_unevenly(nest, conflict->sink)))
      return false;
    for (int k = 0; k < 2; k++) {
      ld_access *access = k ? conflict->sink : conflict->source;
      if (!ld_is_direct(access))
        return false;
      if (!ld_accesses_contain(involved, access))
        LD_PUSH(arena, involved, access);
    }
  }
  const ld_slice *slice = ld_slice_for(nest, involved.items, involved.count);
  if (!slice->is_plain || is_dear(plan, slice))
    return false;
  LD_EACH (access, nest->accesses) {
    bool feeds = ld_get(&slice->instructions, access->site),
         is_written = writes_to(nest, access->base);
    if (feeds && is_written && !access->hoisted)
      return false;
    if (!ld_accesses_contain(involved, access) || (!feeds && comes_with_write(involved, access)))
      continue;
    int kind = access->writes ? LD_TOUCH_WRITE : LD_TOUCH_READ;
    if (feeds || (!is_written && !is_irregular(plan->nest, access)))
      kind = LD_TOUCH_FIXED;
    LD_PUSH(arena, plan->inspected, (ld_inspected){access, kind});
    plan->doubts_inspector |= feeds && ld_may_be_stale(plan, access);
  }
  costs estimate = costs_of(plan, slice, nest->loops.items[0]);
  plan->slice = &slice->instructions;
  plan->execution = LD_INSPECTED;
  plan->strategies |= LD_INSPECTOR;
  return plan->inspected.count <= LD_MAX_TOUCHES &&
         (plan->forced || nest->cost_varies || estimate.inspection <= estimate.work);
}
