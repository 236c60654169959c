/* The edges that the outermost loop carries, and that no guard rules out. */
#include "model/probe.h"
#include "plan/strategy.h"

/* Beyond the first, the plan is coarse. */
enum { MANY_CONFLICTS = 600, MAX_CONFLICTS = 6000 };

bool ld_may_be_stale(const ld_plan *plan, const ld_access *read) {
  LD_EACH (conflict, plan->conflicts)
    if (!read->writes && (conflict->source == read || conflict->sink == read) &&
        ld_may_flow(conflict->source == read ? conflict->sink : conflict->source, read))
      return true;
  return false;
}

static bool is_proved(const ld_answer *answer) {
  for (int k = 0; answer && k < answer->vectors.count; k++)
    if (answer->vectors.items[k].must)
      return true;
  return false;
}

/* LLVM may vectorize the original loop in spite of this dependence. No copy is then sure to give
 * its bits. */
static bool misleads_vectorizer(const ld_nest *nest, const ld_edge *edge) {
  return nest->loops.count == 1 && edge->source->base == edge->sink->base &&
         ld_tags_mislead(edge->source, edge->sink);
}

void ld_add_conflict(ld_plan *plan, ld_edge edge) {
  if (ld_is_refused(plan))
    return;
  bool is_firm = ld_is_hoisted(plan, edge.source) || ld_is_hoisted(plan, edge.sink);
  plan->is_coarse |= plan->collects && !plan->only_lists && plan->conflicts.count >= MANY_CONFLICTS;
  if (plan->nest->is_vouched_for && (!plan->collects || plan->only_lists) && !is_firm &&
      !is_proved(edge.answer))
    plan->trusts = true;
  else if (plan->collects &&
           plan->conflicts.count < (plan->is_coarse ? MAX_CONFLICTS : MANY_CONFLICTS) &&
           (plan->only_lists || (!is_firm && !misleads_vectorizer(plan->nest, &edge))))
    LD_PUSH(plan->nest->algebra->arena, plan->conflicts, edge);
  else
    ld_refuse_edge(plan, &edge);
}

void ld_add_address_check(ld_plan *plan, const ld_access *access, const ld_access *other) {
  ld_arena *arena = plan->nest->algebra->arena;
  ld_address_check *found = NULL;
  LD_EACH (known, plan->data.checks)
    found = known->access == access && known->base == other->base ? known : found;
  if (!found) {
    LD_PUSH(arena, plan->data.checks, (ld_address_check){access, .base = other->base});
    found = &plan->data.checks.items[plan->data.checks.count - 1];
  }
  if (!ld_as(other->base, LD_ROWS))
    ld_widen_span(plan, &found->span, other);
}

void ld_drop_conflicts_of(ld_plan *plan, const ld_access *access) {
  int kept = 0;
  LD_EACH (conflict, plan->conflicts)
    if (conflict->source != access && conflict->sink != access)
      plan->conflicts.items[kept++] = *conflict;
  plan->conflicts.count = kept;
}

/* Notes each access's group in `table`, and there too the pairs of groups that are apart. */
static void separate_groups(ld_plan *plan, const ld_array *array, ld_table *table) {
  ld_arena *arena = plan->nest->algebra->arena;
  ld_access_groups groups = ld_groups_of(plan->graph, array);
  LD_EACH (a, groups) {
    LD_EACH (access, a->accesses)
      ld_put(arena, table, *access, a);
    for (const ld_access_group *b = groups.items; b <= a && !ld_is_refused(plan); b++) {
      const ld_poly *apart =
          a->is_written || b->is_written ? ld_groups_apart(plan->graph, a, b) : NULL;
      const char *name = a->accesses.items[0]->name;
      if (apart && ld_try_assuming(plan, (ld_assumption){apart == plan->nest->algebra->one || a == b
                                                             ? LD_ASSUME_BOUNDS
                                                             : LD_ASSUME_DISTANCE,
                                                         apart,
                                                         {name}})) {
        ld_put2(arena, table, a, b, a);
        ld_put2(arena, table, b, a, a);
      }
    }
  }
}

static void check_pair(ld_plan *plan, const ld_access *source, const ld_access *sink) {
  const ld_edge *edge = ld_edge_between(plan->graph, source, sink, true);
  /* Not where a chunk may be undone. And one cell is better stored to once, afterwards. */
  if (!plan->collects && edge->answer && ld_is_present(edge) && source->offset->depth &&
      sink->offset->depth && ld_store_the_same(source, sink))
    plan->repeats_stores = true;
  else if (edge->answer && ld_is_present(edge) && edge->absent_if &&
           ld_meet_at_pivot(plan->nest, source, sink)) {
    plan->avoids_pivot = true;
    if (plan->keeps_pivot)
      ld_add_conflict(plan, *edge);
    else
      ld_assume_absent(plan, edge);
  } else if (edge->answer)
    ld_assume_absent(plan, edge);
  else if (ld_is_present(edge) || (!ld_is_invariant(source->base) && ld_may_conflict(source, sink)))
    ld_add_conflict(plan, *edge);
}

/* In a coarse plan, one conflict within an array involves all of its accesses. */
static bool involve_all(ld_plan *plan, const ld_array *array, ld_table *involved) {
  if (!plan->is_coarse || ld_get(involved, array))
    return plan->is_coarse;
  ld_edge found = {0};
  LD_EACH (conflict, plan->conflicts)
    if (conflict->answer && conflict->source->base == array->base)
      found = *conflict;
  if (!found.source)
    return false;
  ld_put(plan->nest->algebra->arena, involved, array, array);
  LD_EACH (access, array->accesses)
    if (!ld_is_hoisted(plan, *access))
      ld_add_conflict(plan, (ld_edge){found.source, *access, found.answer});
  return true;
}

/* Flow dependences first: they are the ones worth telling about. */
void ld_check_dependences(ld_plan *plan) {
  static const bool writes[][2] = {{true, false}, {false, true}, {true, true}};
  ld_table groups = {0};
  LD_LIST(ld_array) shared = {0};
  LD_EACH (array, plan->graph->arrays)
    if (ld_is_probed_scratch(plan->nest, array->base))
      ld_privatize_probed(plan, array);
    else if (array->is_written)
      LD_PUSH(plan->nest->algebra->arena, shared, *array);
  LD_EACH (array, shared)
    if (!ld_is_refused(plan))
      separate_groups(plan, array, &groups);
  for (int kind = 0; kind < LD_COUNT(writes); kind++)
    LD_EACH (array, shared)
      LD_EACH (source, array->accesses) {
        if (involve_all(plan, array, &groups))
          break;
        LD_EACH (sink, array->accesses)
          if ((*source)->writes == writes[kind][0] && (*sink)->writes == writes[kind][1] &&
              !ld_is_refused(plan) &&
              !ld_get2(&groups, ld_get(&groups, *source), ld_get(&groups, *sink)))
            check_pair(plan, *source, *sink);
      }
}
