/* Dependences that come only from sharing storage: cells that are just stored to, arrays that are
 * reduced into, and scratch arrays. */
#include "model/lifter.h"
#include "model/updates.h"
#include "plan/plan.h"
#include "runtime/abi.h"

enum { MAX_CELLS = 8, LARGEST_CELL = 16, LARGEST_WINDOW = 1 << 22 };
enum { WORK_PER_FOLDED_BYTE = 8, WORK_PER_MAPPING = 25 * LD_LEAST_WORK };

static void add_access(ld_plan *plan, ld_accesses *group, const ld_access *access) {
  if (!ld_accesses_contain(*group, access))
    LD_PUSH(plan->nest->algebra->arena, *group, access);
}

/* The accesses to the same array that conflicts lead to from `seed`, in the order of the text. */
static ld_accesses group_around(ld_plan *plan, const ld_access *seed) {
  ld_accesses found = {0}, group = {0};
  add_access(plan, &found, seed);
  for (int next = 0; next < found.count; next++)
    LD_EACH (conflict, plan->conflicts)
      if (conflict->answer &&
          (conflict->source == found.items[next] || conflict->sink == found.items[next])) {
        add_access(plan, &found, conflict->source);
        add_access(plan, &found, conflict->sink);
      }
  LD_EACH (access, plan->nest->accesses)
    if (ld_accesses_contain(found, access))
      add_access(plan, &group, access);
  return group;
}

/* Reads with no bounds may be left to a check. */
static bool may_overlap_others(const ld_plan *plan, ld_accesses group, bool but_for_reads) {
  LD_EACH (conflict, plan->conflicts) {
    const ld_access *other = ld_accesses_contain(group, conflict->source) ? conflict->sink
                             : ld_accesses_contain(group, conflict->sink) ? conflict->source
                                                                          : NULL;
    if (!conflict->answer && other &&
        (!but_for_reads || other->writes || other->base == group.items[0]->base))
      return true;
  }
  return false;
}

/* Assumes `condition`, and that the rest of the array lies elsewhere. */
static bool isolate(ld_plan *plan, ld_accesses group, const ld_poly *condition) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_access *first = group.items[0];
  LD_EACH (member, group) {
    condition = ld_and(algebra, condition, (*member)->assumes);
    LD_EACH (other, plan->nest->accesses)
      if (other->base == first->base && !ld_accesses_contain(group, other) &&
          !(ld_is_hoisted(plan, other) && !ld_may_flow(*member, other)))
        condition = ld_is_refused(plan)
                        ? NULL
                        : ld_and(algebra, ld_and(algebra, condition, other->assumes),
                                 ld_apart(plan->nest, *member, other));
  }
  if (!ld_try_assuming(plan, (ld_assumption){LD_ASSUME_DISTANCE, condition, {first->name}}))
    return false;
  int kept = 0;
  LD_EACH (conflict, plan->conflicts)
    if (!conflict->answer || !(ld_accesses_contain(group, conflict->source) ||
                               ld_accesses_contain(group, conflict->sink)))
      plan->conflicts.items[kept++] = *conflict;
  plan->conflicts.count = kept;
  return true;
}

bool ld_is_last_private(const ld_plan *plan, const ld_access *access) {
  LD_EACH (cell, plan->data.cells)
    if (ld_accesses_contain(cell->stores, access))
      return true;
  return false;
}

static bool make_last_private(ld_plan *plan, ld_accesses group) {
  const ld_access *first = group.items[0];
  LD_EACH (store, group)
    if (!(*store)->writes || (*store)->is_bulk || !ld_is_direct(*store) ||
        (*store)->offset != first->offset || !ld_same_type(*store, first))
      return false;
  if (!ld_is_invariant(first->offset) || ld_range_of(first->size).high > LARGEST_CELL ||
      plan->data.cells.count == MAX_CELLS || !isolate(plan, group, plan->nest->algebra->one))
    return false;
  ld_last_private cell = {.stores = group};
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->kind == LD_SCAN && !scalar->ordered && scalar->operation != LD_OP_LAST &&
        ld_mirrors(plan->nest, scalar, group.items, group.count)) {
      scalar->kind = LD_REDUCTION;
      cell.mirrored = scalar->phi;
    }
  LD_PUSH(plan->nest->algebra->arena, plan->data.cells, cell);
  plan->transformations |= cell.mirrored ? 0 : LD_PRIVATIZED;
  return true;
}

ld_cell_update ld_common_update(const ld_plan *plan, ld_accesses group) {
  ld_algebra *algebra = plan->nest->algebra;
  ld_cell_update common = {0};
  int stores = 0;
  LD_EACH (each, group) {
    const ld_access *access = *each;
    if (!access->writes)
      continue;
    ld_cell_update update = ld_update_by(plan->nest, access);
    if (!ld_accesses_contain(group, update.load) || update.ordered ||
        (stores++ && update.operation != common.operation) ||
        (update.is_float && update.operation >= LD_OP_MIN) || group.items[0]->is_bulk ||
        !ld_same_type(access, group.items[0]) ||
        ld_divide(algebra, access->offset, access->size).remainder != algebra->zero)
      return (ld_cell_update){0};
    common = update;
  }
  return 2 * stores == group.count ? common : (ld_cell_update){0};
}

bool ld_find_extent(const ld_plan *plan, ld_private *own, const ld_poly *unit) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *high = NULL;
  LD_EACH (access, own->accesses) {
    ld_span extent = ld_extent(plan->nest, *access);
    if (!extent.low)
      return false;
    bool is_first = access == own->accesses.items;
    own->low = is_first ? extent.low : ld_min(algebra, own->low, extent.low);
    high = is_first ? extent.high : ld_max(algebra, high, extent.high);
  }
  own->low = ld_mul(algebra, ld_div(algebra, own->low, unit), unit);
  own->bytes = ld_mul(algebra, ld_div(algebra, ld_sub(algebra, high, own->low), unit), unit);
  own->bytes = ld_max(algebra, own->bytes, algebra->zero);
  return own->bytes;
}

static void add_reduction(ld_plan *plan, ld_private own, ld_cell_update update) {
  own.operation = update.operation;
  LD_PUSH(plan->nest->algebra->arena, plan->data.privates, own);
  plan->techniques |= LD_REDUCE;
  plan->regroups |= update.is_float;
  /* One thread then uses a copy too, and folds it in. */
  ld_algebra *algebra = plan->nest->algebra;
  if (update.is_float && !own.grows && !plan->cost.is_guess)
    plan->pays =
        ld_and(algebra, plan->pays,
               ld_at_most(algebra,
                          ld_plus(algebra, ld_times(algebra, own.bytes, WORK_PER_FOLDED_BYTE),
                                  WORK_PER_MAPPING),
                          plan->cost.work));
  plan->transformations |= LD_PRIVATIZED;
}

/* A callee gets one pointer for all that it does to an array. */
static bool needs_inlining(const ld_plan *plan, ld_accesses group) {
  bool is_direct = true, is_all = true, is_passed = true;
  LD_EACH (access, plan->nest->accesses)
    if (ld_accesses_contain(group, access)) {
      is_direct &= ld_is_direct(access);
      is_passed &= ld_can_redirect(plan->nest, access);
    } else {
      is_all &= access->base != group.items[0]->base;
    }
  return !is_direct && !(is_all && is_passed);
}

static bool reduce_array(ld_plan *plan, ld_accesses group) {
  ld_cell_update update = ld_common_update(plan, group);
  ld_private own = {.accesses = group};
  if (!update.load || needs_inlining(plan, group) ||
      !ld_find_extent(plan, &own, update.load->size) ||
      !isolate(plan, group, plan->nest->algebra->one))
    return false;
  add_reduction(plan, own, update);
  return true;
}

/* A loop around the nest runs it again, perhaps with sizes for which the reads are not `covered`.
 */
static bool may_be_read_next_time(const ld_plan *plan, ld_accesses group, const ld_poly *covered) {
  bool may = covered != plan->nest->algebra->one;
  LD_EACH (read, plan->nest->accesses)
    may |= !read->writes && read->base == group.items[0]->base && !ld_accesses_contain(group, read);
  return may && plan->nest->outer_depth;
}

const ld_poly *ld_if_covered(const ld_plan *plan, ld_private *own, bool *is_repeated) {
  ld_tester *tester = &plan->graph->tester;
  ld_accesses group = own->accesses;
  bool has_guess = false;
  LD_EACH (access, group)
    has_guess |= (*access)->record != NULL;
  ld_span all = {own->low, ld_add(plan->nest->algebra, own->low, own->bytes)};
  *is_repeated = false;
  const ld_poly *covered =
      has_guess ? NULL : ld_reads_are_covered(tester, group.items, group.count);
  if (covered || (covered = ld_is_filled_first(tester, group, all, &own->fills, is_repeated)))
    return covered;
  own->fills = *is_repeated = 0;
  return has_guess && !own->is_lent ? ld_reads_are_covered(tester, group.items, group.count) : NULL;
}

static bool copy_scratch(ld_plan *plan, ld_accesses group) {
  ld_tester *tester = &plan->graph->tester;
  ld_algebra *algebra = plan->nest->algebra;
  const ld_symbol *counter = plan->nest->loops.items[0]->counter;
  ld_private own = {group, .needs_inlining = needs_inlining(plan, group), .is_covered = true};
  LD_EACH (access, group)
    if (ld_is_hoisted(plan, *access) || ld_is_loan(*access) ||
        ((*access)->writes && access == group.items && ld_mentions((*access)->offset, counter)) ||
        (own.needs_inlining && !ld_can_move(*access)))
      return false;
  if (!group.items[0]->writes || !ld_find_extent(plan, &own, algebra->one))
    return false;
  bool is_repeated;
  const ld_poly *condition = ld_if_covered(plan, &own, &is_repeated);
  LD_EACH (access, group)
    if (!own.fills && (*access)->writes && ld_mentions((*access)->offset, counter))
      return false;
  own.is_seen_after = !ld_is_dead_after(plan->nest, group.items[0]) ||
                      may_be_read_next_time(plan, group, condition);
  if (condition && own.is_seen_after && !is_repeated)
    condition = ld_and(algebra, condition, ld_last_writes_all(tester, group.items, group.count));
  if (!isolate(plan, group, condition))
    return false;
  LD_PUSH(algebra->arena, plan->data.privates, own);
  plan->transformations |= LD_PRIVATIZED;
  return true;
}

void ld_privatize_probed(ld_plan *plan, const ld_array *array) {
  const ld_nest *nest = plan->nest;
  ld_private own = {
      array->accesses, .needs_inlining = needs_inlining(plan, array->accesses), .is_covered = true,
      .is_seen_after = nest->outer_depth || !ld_is_dead_after(nest, array->accesses.items[0])};
  if (plan->data.privates.count == LD_MAX_COPIES || !ld_find_extent(plan, &own, nest->algebra->one))
    plan->refusal = (ld_refusal){
        .reason = LD_TOO_COMPLEX,
        .obstacle = ld_format(
            nest->algebra->arena,
            "it has too many scratch arrays (more than %d), or one with no bounds", LD_MAX_COPIES)};
  else
    LD_PUSH(nest->algebra->arena, plan->data.privates, own);
  plan->transformations |= LD_PRIVATIZED;
}

static bool resolve(ld_plan *plan, ld_accesses group, bool only_cells) {
  if (!group.count || ld_is_refused(plan) || !ld_is_invariant(group.items[0]->base) ||
      may_overlap_others(plan, group, plan->nest->effects.count))
    return false;
  bool is_apart = !may_overlap_others(plan, group, false);
  if (only_cells)
    return is_apart && make_last_private(plan, group);
  return (plan->data.privates.count < LD_MAX_COPIES && !ld_as(group.items[0]->base, LD_ROWS) &&
          ((is_apart && reduce_array(plan, group)) || copy_scratch(plan, group)));
}

static const ld_access *first_in_conflict(const ld_plan *plan, const ld_array *array,
                                          ld_accesses tried) {
  LD_EACH (conflict, plan->conflicts)
    if (conflict->answer && conflict->source->base == array->base &&
        !ld_accesses_contain(tried, conflict->source))
      return conflict->source;
  return NULL;
}

/* Groups of iterations cost less than copies. */
static bool groups_suffice(const ld_plan *plan) {
  ld_plan *grouped = ld_copy_plan(plan);
  ld_group_iterations(grouped);
  return grouped->grouping.size && !grouped->conflicts.count;
}

void ld_privatize(ld_plan *plan, bool only_cells) {
  if (groups_suffice(plan))
    return;
  LD_EACH (array, plan->graph->arrays) {
    ld_accesses tried = {0}, whole = {0};
    bool is_read = false;
    LD_EACH (access, array->accesses) {
      if (!ld_is_last_private(plan, *access))
        LD_PUSH(plan->nest->algebra->arena, whole, *access);
      is_read |= !(*access)->writes && !ld_is_hoisted(plan, *access);
    }
    if (!first_in_conflict(plan, array, tried) || (is_read && resolve(plan, whole, only_cells)))
      continue;
    for (const ld_access *seed; (seed = first_in_conflict(plan, array, tried));) {
      ld_accesses group = group_around(plan, seed);
      LD_EACH (member, group)
        add_access(plan, &tried, *member);
      if (group.count < whole.count || !is_read)
        resolve(plan, group, only_cells);
    }
  }
}

/* The copy stands for the array from its start up to the next thing that the loop reads. */
void ld_privatize_unbounded(ld_plan *plan) {
  ld_algebra *algebra = plan->nest->algebra;
  if (!plan->conflicts.count || plan->data.privates.count || plan->data.cells.count)
    return;
  const ld_poly *base = plan->conflicts.items[0].source->base;
  ld_private own = {
      .low = algebra->zero, .bytes = ld_constant(algebra, LARGEST_WINDOW), .grows = true};
  ld_accesses doubtful = {0};
  LD_EACH (access, plan->nest->accesses)
    if (access->base == base)
      add_access(plan, &own.accesses, access);
    else if (access->writes)
      return;
  ld_cell_update update = ld_common_update(plan, own.accesses);
  if (!update.load || !ld_is_invariant(base) || plan->nest->rows.count)
    return;
  LD_EACH (read, plan->nest->accesses) {
    if (read->base == base || !ld_may_flow(update.load, read))
      continue;
    if (!ld_is_bounded(plan->nest, read))
      return;
    ld_span span = {0};
    ld_widen_span(plan, &span, read);
    const ld_poly *room = ld_max(algebra, ld_sub(algebra, span.low, base), algebra->zero);
    own.bytes = ld_select(algebra, ld_at_most(algebra, span.high, base), own.bytes,
                          ld_min(algebra, own.bytes, room));
    add_access(plan, &doubtful, read);
  }
  own.bytes = ld_mul(algebra, ld_div(algebra, own.bytes, update.load->size), update.load->size);
  if (!own.bytes)
    return;
  plan->conflicts.count = 0;
  plan->data.doubtful = doubtful;
  add_reduction(plan, own, update);
}

bool ld_is_only_written(const ld_private *own) {
  LD_EACH (access, own->accesses)
    if (!(*access)->writes)
      return false;
  return true;
}
