/* Plans a new order for an affine nest: tries schedules, and keeps the one that the cost model
 * likes best if that beats the original order with its own parallel loops. */
#include "plan/affine/reorder.h"
#include "model/rows.h"

#include "runtime/abi.h"

enum {
  QUOTA = 500000,
  SCHEDULER_QUOTA = 200000,
  MAX_STATEMENTS = 48,
  MOST_SCATTERED_WRITES = 3,
  MOST_SKEWED_ROWS = 3,
  SHORTEST_INNER_LOOP = 16,
  CACHES_TO_OUTGROW = 8
};

static const double WORTHWHILE_GAIN = 1.2;
/* A group may lose this much, or any amount if it is less than that share of the whole. */
static const double TOLERATED_LOSS = 1.15, NEGLIGIBLE_SHARE = 0.03;
/* Generated bounds are small sums of parameters, which must not overflow. */
#define LARGEST_PARAMETER ((ld_wide)1 << 52)

static bool is_skewed(const ld_group *group, const ld_member *member) {
  for (int k = 0; k < group->rows; k++) {
    int axes = 0;
    for (int axis = 0; axis < member->statement->depth; axis++)
      axes += ld_mentions(member->row[k], member->statement->axis[axis]);
    if (axes > 1)
      return true;
  }
  return member->diagonal || group->wavefront;
}

static bool is_interchanged(const ld_member *member) {
  int inner = member->jammed ? member->across : member->innermost;
  return inner >= 0 && inner != member->statement->depth - 1;
}

static unsigned transformations_of(const ld_reorderer *r, const ld_schedule *schedule) {
  unsigned found = 0;
  LD_EACH (group, schedule->groups) {
    found |= ld_has_reuse(r, group) ? LD_TILED : 0;
    LD_EACH (member, group->members) {
      const ld_affine *own = member->statement;
      found |= (is_skewed(group, member) ? LD_SKEWED : 0) |
               (is_interchanged(member) ? LD_INTERCHANGED : 0) | (member->jammed ? LD_JAMMED : 0) |
               (ld_packs(r, group, member) || member->packs_strips ? LD_PACKED : 0);
      LD_EACH (others, schedule->groups)
        LD_EACH (other, others->members) {
          bool share_loop = own->axis[0] && own->axis[0] == other->statement->axis[0];
          found |= others == group && !share_loop && own->depth && other->statement->depth
                       ? LD_FUSED
                       : 0;
          found |= others != group && share_loop ? LD_DISTRIBUTED : 0;
        }
    }
  }
  return found;
}

/* In loops of their own, assignments no longer share the roots and quotients that they all use. */
static bool repeats_much(const ld_reorderer *r) {
  double repeated = 0, all = 0;
  LD_EACH (statement, r->statements) {
    repeated += statement->instances * statement->assignment->repeated;
    all += statement->instances * statement->assignment->operations;
  }
  return repeated > all / 4;
}

static bool make_schedule(ld_reorderer *r, bool fuse, ld_schedule *schedule) {
  ld_isl_allow(r->isl, SCHEDULER_QUOTA);
  if (!ld_find_bands(r, fuse, schedule))
    return false;
  ld_isl_allow(r->isl, QUOTA);
  LD_EACH (group, schedule->groups) {
    /* A skewed tile of four dimensions that fits the cache is mostly surface. */
    if (group->rows > MOST_SKEWED_ROWS && !ld_has_parallel_row(group))
      return false;
    ld_order_points(r, group);
    /* Without tiles, only a row that threads can share is cut. */
    while (r->settings->disabled & LD_TILED && group->rows > (group->parallel[0] ? 1 : 0))
      group->rows--;
    LD_EACH (member, group->members)
      ld_choose_kernel(r, group, member);
    ld_choose_tiles(r, group);
    LD_EACH (member, group->members)
      member->jammed = member->jammed && ld_kernels_apply(r, group, member);
    ld_choose_tiles(r, group);
  }
  schedule->transformations = transformations_of(r, schedule);
  if (schedule->transformations & LD_DISTRIBUTED && repeats_much(r))
    return false;
  return schedule->transformations && !(schedule->transformations & r->settings->disabled);
}

static ld_estimate original_time(const ld_reorderer *r, bool cached) {
  ld_estimate time = {0};
  LD_EACH (statement, r->statements)
    time = ld_add_estimate(time, 1, statement->original_cost[cached]);
  return time;
}

static ld_estimate time_of_group(const ld_reorderer *r, const ld_group *group, bool cached) {
  ld_estimate time = {0};
  LD_EACH (member, group->members)
    time = ld_add_estimate(time, member->statement->instances,
                           ld_member_cost(r, group, member, cached));
  return time;
}

/* Over that of the original on one thread. */
static ld_estimate time_of(const ld_reorderer *r, const ld_schedule *schedule, bool cached) {
  ld_estimate time = {0};
  LD_EACH (group, schedule->groups)
    time =
        ld_add_estimate(time, 1 / original_time(r, cached).on[0], time_of_group(r, group, cached));
  return time;
}

/* How much faster it should be than the original order with its own parallel loops; 0 if some part
 * of it would be much slower. */
static double gain_of(const ld_reorderer *r, const ld_schedule *schedule, bool cached) {
  double before = ld_expected_time(original_time(r, cached)), after = 0;
  LD_EACH (group, schedule->groups) {
    double own_before = 0, own_after = ld_expected_time(time_of_group(r, group, cached));
    LD_EACH (member, group->members)
      own_before += ld_expected_time(member->statement->original_cost[cached]);
    if (own_after > TOLERATED_LOSS * own_before && own_after > NEGLIGIBLE_SHARE * before &&
        schedule->groups.count > 1 && ld_heaviest(group)->statement->depth > 1 && !cached)
      return 0;
    after += own_after;
  }
  return before / after;
}

static const ld_poly *footprint_of(const ld_reorderer *r) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *total = algebra->zero;
  LD_EACH (array, r->plan->graph->arrays) {
    const ld_access *deepest = array->accesses.items[0];
    LD_EACH (access, array->accesses)
      deepest = ld_depth_of((*access)->loop) > ld_depth_of(deepest->loop) ? *access : deepest;
    ld_span extent = ld_extent(r->plan->nest, deepest);
    /* The model has unused rows for what lies between two pointers, as in a vector of vectors. */
    int64_t spread = 1;
    for (const ld_rows *rows = ld_rows_at(array->base); rows; rows = rows->parent)
      spread *= rows->step > LD_POINTER_BYTES ? rows->step / LD_POINTER_BYTES : 1;
    if (extent.low)
      total = ld_add(
          algebra, total,
          ld_div(algebra, ld_sub(algebra, extent.high, extent.low), ld_constant(algebra, spread)));
  }
  return total;
}

/* The sizes for which the gain is to be expected. For others, the original order runs. */
static const ld_poly *pays_if(ld_reorderer *r, const ld_schedule *schedule) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *pays = ld_at_most(
      algebra, ld_constant(algebra, LD_LEAST_WORK + ld_cost_of_guard(r->plan)), r->plan->cost.work);
  ld_wide cached = (ld_wide)CACHES_TO_OUTGROW * r->settings->machine.level_2_bytes;
  r->plan->outgrows = ld_at_most(algebra, ld_constant(algebra, cached), footprint_of(r));
  /* Skewed tiles give threads less to share, and pay only further out in the memory hierarchy. */
  if (gain_of(r, schedule, true) < WORTHWHILE_GAIN)
    pays = ld_and(
        algebra, pays,
        ld_at_most(algebra,
                   ld_constant(algebra, (schedule->transformations & LD_SKEWED ? 8 : 1) * cached),
                   footprint_of(r)));
  double total = 0;
  LD_EACH (statement, r->statements)
    total += statement->instances;
  LD_EACH (group, schedule->groups) {
    const ld_member *member = ld_heaviest(group);
    const ld_affine *s = member->statement;
    int axes[] = {member->jammed ? member->across : member->innermost,
                  member->jammed ? member->down : -1};
    for (int k = 0; k < 2 && s->instances > NEGLIGIBLE_SHARE * total; k++) {
      const ld_poly *axis = axes[k] >= 0 ? s->axis[axes[k]]->poly : NULL;
      int shortest = SHORTEST_INNER_LOOP / (k ? 4 : ld_packs(r, group, member) ? 2 : 1);
      const ld_poly *least = ld_constant(algebra, shortest - 1);
      if (axis && (k || is_interchanged(member) || member->jammed || group->wavefront))
        pays = ld_and(
            algebra, pays,
            ld_at_most(algebra, least, ld_sub(algebra, ld_most(r, s, axis), ld_least(r, s, axis))));
    }
  }
  return pays;
}

static void assume_modest_parameters(ld_reorderer *r) {
  ld_algebra *algebra = r->algebra;
  LD_EACH (each, r->translator.parameters) {
    if ((*each)->depth)
      continue;
    const ld_poly *modest =
        ld_and(algebra, ld_at_most(algebra, ld_constant(algebra, -LARGEST_PARAMETER), *each),
               ld_at_most(algebra, *each, ld_constant(algebra, LARGEST_PARAMETER)));
    ld_assume(r->plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = modest});
  }
}

static bool add_guard(ld_reorderer *r) {
  ld_plan *plan = r->plan;
  ld_assume_model(plan);
  ld_assume(plan, (ld_assumption){.kind = LD_ASSUME_BOUNDS, .condition = r->assignments->assumes});
  ld_separate_arrays(plan, false);
  ld_protect_hoisted(plan);
  ld_protect_errno(plan);
  ld_check_guard_size(plan);
  return !plan->refusal.reason;
}

static bool choose_schedule(ld_reorderer *r, ld_schedule *best) {
  double best_gain = WORTHWHILE_GAIN;
  LD_EACH (statement, r->statements) {
    /* The scheduler would take long to find a band that is then too deep to skew. */
    if (statement->depth > MOST_SKEWED_ROWS && r->statements.count > 1 &&
        ld_carries(r, statement, 0, false))
      return false;
    for (int cached = 0; cached < 2; cached++)
      statement->original_cost[cached] = ld_add_estimate((ld_estimate){0}, statement->instances,
                                                         ld_original_cost(r, statement, cached));
  }
  for (int fuse = 0; fuse < (r->statements.count > 1 ? 2 : 1); fuse++) {
    ld_schedule schedule = {0};
    double gain = make_schedule(r, fuse, &schedule) ? gain_of(r, &schedule, false) : 0;
    if (gain > best_gain && ld_is_legal(r, &schedule)) {
      *best = schedule;
      best_gain = gain;
    }
  }
  return best->groups.count;
}

static bool plan_steps(ld_reorderer *r) {
  ld_plan *plan = r->plan;
  ld_schedule schedule = {0};
  if (!ld_build_relations(r) || !choose_schedule(r, &schedule) || !add_guard(r))
    return false;
  plan->pays = plan->forced ? r->algebra->one : pays_if(r, &schedule);
  if (!plan->pays || plan->pays == r->algebra->zero)
    return false;
  ld_isl_allow(r->isl, QUOTA);
  LD_EACH (group, schedule.groups) {
    plan->tree = ld_then(r->algebra, plan->tree, ld_steps_for_group(r, group));
    plan->techniques |= ld_has_parallel_row(group) || group->wavefront ? LD_DOALL : 0;
  }
  plan->transformations = schedule.transformations;
  ld_schedule *kept = LD_NEW(r->algebra->arena, ld_schedule);
  *kept = schedule;
  plan->details = kept;
  ld_estimate large = time_of(r, &schedule, false), small = time_of(r, &schedule, true);
  plan->time = ld_expected_time(small) > ld_expected_time(large) ? small : large;
  bool runs_when_small = gain_of(r, &schedule, true) >= WORTHWHILE_GAIN;
  plan->least_threads = large.on[0] > 1 || (runs_when_small && small.on[0] > 1) ? 2 : 1;
  /* Where results depend on the order, one thread runs the new one too. */
  if (plan->least_threads > 1 && !ld_is_exact(plan) && !plan->forced)
    return false;
  assume_modest_parameters(r);
  return !r->failed && !r->translator.approximated &&
         isl_ctx_last_error(r->isl) == isl_error_none && plan->tree &&
         ld_is_complete(r->algebra, plan->tree);
}

/* Each write at a distance that only a parameter gives, as in an FFT's butterfly, multiplies the
 * cases that isl has to tell apart. */
static bool has_scattered_writes(const ld_nest *nest) {
  LD_EACH (first, nest->accesses) {
    int scattered = 0;
    LD_EACH (other, nest->accesses)
      scattered += first->writes && other->writes && other->base == first->base &&
                   other->loop == first->loop &&
                   !ld_is_constant(ld_sub(nest->algebra, other->offset, first->offset));
    if (scattered > MOST_SCATTERED_WRITES)
      return true;
  }
  return false;
}

ld_plan *ld_plan_reordering(ld_nest *nest, const ld_run *run, isl_ctx *isl,
                            const ld_settings *settings) {
  ld_algebra *algebra = nest->algebra;
  if (nest->effects.count || nest->is_rigid || has_scattered_writes(nest))
    return NULL;
  long before = ld_spent();
  ld_isl_allow(isl, QUOTA);
  const ld_assignments *assignments = ld_find_assignments(nest, isl);
  if (!assignments || assignments->all.count > MAX_STATEMENTS)
    return NULL;
  ld_plan *plan = ld_new_plan(ld_graph_of(nest, isl), settings);
  plan->run = run;
  if (!plan->forced && ld_range_of(plan->cost.work).high < LD_LEAST_WORK)
    return NULL;
  ld_reorderer r = {
      plan,        algebra,
      isl,         settings,
      assignments, .facts = ld_and(algebra, ld_certain_context(nest), assignments->assumes)};
  bool planned = r.facts && plan_steps(&r);
  ld_free_relations(&r);
  if (!planned || plan->refusal.reason || ld_is_exhausted())
    return NULL;
  /* Only work in vain counts, so a loop around many kernels is no worse than a call of each. */
  ld_add_to_budget(ld_spent() - before);
  return plan;
}
