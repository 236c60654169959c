/* All the obstacles of a loop. Planning stops at the first, which may be one that a strategy could
 * have dealt with, had it not been for the others. */
#include "model/fortran.h"
#include "model/lifter.h"
#include "plan/plan.h"

#include <string.h>

typedef struct {
  ld_arena *arena;
  ld_plan *plan;
  ld_refusals found;
} lister;

static const char *written_name(const ld_refusal *refusal) {
  return refusal->accesses[!refusal->accesses[0]->writes]->name;
}

static bool are_about_one_array(const ld_refusal *a, const ld_refusal *b) {
  bool is_mirrored =
      a->accesses[0]->base == b->accesses[1]->base && a->accesses[1]->base == b->accesses[0]->base;
  return (a->reason == LD_MAY_OVERLAP) == (b->reason == LD_MAY_OVERLAP) &&
         (is_mirrored || !strcmp(written_name(a), written_name(b)));
}

/* Would one change to the source remove both? */
static bool are_alike(const ld_refusal *a, const ld_refusal *b) {
  if (a->scalar && b->accesses[0])
    return !strcmp(a->scalar->name, written_name(b));
  if (a->reason == LD_CALL && b->reason == LD_CALL && a->places[0].line == b->places[0].line &&
      a->remedy == b->remedy)
    return true;
  if (a->accesses[0] && b->accesses[0])
    return are_about_one_array(a, b);
  if (a->instruction && b->instruction && a->reason == b->reason && ld_callee_of(a->instruction) &&
      ld_callee_of(a->instruction) == ld_callee_of(b->instruction))
    return true;
  return !strcmp(a->obstacle, b->obstacle);
}

static void add(lister *l, ld_refusal refusal) {
  if (!refusal.reason)
    return;
  ld_find_remedy(l->plan->graph, &refusal);
  LD_EACH (known, l->found)
    if (are_alike(known, &refusal))
      return;
  LD_PUSH(l->arena, l->found, refusal);
}

/* Moves the plan's refusal to the list, so that planning can go on. */
static void take(lister *l) {
  add(l, l->plan->refusal);
  l->plan->refusal = (ld_refusal){0};
}

static void add_effects(lister *l, bool are_tame) {
  LD_EACH (effect, l->plan->nest->effects)
    if (effect->is_tame == are_tame)
      add(l, effect->refusal);
}

static void find_conflicts(lister *l, const ld_settings *settings, bool is_plain) {
  ld_plan *plan = l->plan;
  plan->collects = plan->only_lists = plan->data.replays = true;
  ld_check_dependences(plan);
  take(l);
  ld_protect_hoisted(plan);
  take(l);
  /* With no trip count, no array has bounds. */
  if (plan->nest->loops.items[0]->counter->last)
    ld_separate_arrays(plan, false);
  take(l);
  for (int copies = 0; copies < 2 && is_plain && !(settings->disabled & LD_PRIVATIZED); copies++)
    ld_privatize(plan, !copies);
  take(l);
}

/* Without a trip count, the tests know too little for a mere "may" to mean much. */
static bool is_worth_telling(const ld_plan *plan, const ld_edge *edge) {
  /* What changes one of flang's descriptors is among the effects. */
  const ld_access *write = edge->source->writes ? edge->source : edge->sink;
  if (ld_accesses_descriptor(write->instruction) && plan->nest->effects.count)
    return false;
  bool is = plan->nest->loops.items[0]->counter->last;
  for (int k = 0; edge->answer && k < edge->answer->vectors.count; k++)
    is |= edge->answer->vectors.items[k].must;
  return is;
}

static void add_data(lister *l, const ld_settings *settings) {
  ld_plan *plan = l->plan;
  const ld_loop *root = plan->nest->loops.items[0];
  bool has_one_exit = ld_ir_loop_exiting(root->origin) && ld_ir_loop_exit(root->origin);
  if (has_one_exit && !root->exact)
    add(l, (ld_refusal){.reason = LD_UNCOUNTED, .obstacle = LD_NOT_COUNTED});
  find_conflicts(l, settings, has_one_exit && root->exact && ld_tests_at_end(root->origin));
  /* Where the exit test has copies, so has the counter's step. */
  bool has_counter = true;
  LD_EACH (known, l->found)
    has_counter &= known->shown != LD_CONTROL_FLOW;
  LD_EACH (scalar, plan->data.scalars)
    if (ld_is_carried(scalar) && has_counter) {
      ld_refuse_scalar(plan, scalar);
      take(l);
    }
  LD_EACH (edge, plan->conflicts)
    if (is_worth_telling(plan, edge) && has_counter) {
      ld_refuse_edge(plan, edge);
      take(l);
    }
  ld_protect_errno(plan);
  take(l);
}

static ld_graph *whole_graph(ld_graph *planned) {
  if (planned->nest->is_described)
    return planned;
  const ld_nest *nest = ld_lift_past_effects(planned->nest);
  const ld_nest *contiguous = nest->is_described ? ld_lift_as_contiguous(nest) : NULL;
  return ld_graph_of(contiguous ? contiguous : nest, planned->tester.isl);
}

ld_refusals ld_list_obstacles(ld_arena *arena, const ld_plan *refused,
                              const ld_settings *settings) {
  lister l = {arena};
  if (refused->graph && refused->refusal.reason < LD_TOO_SMALL &&
      !ld_is_too_small(refused->graph)) {
    ld_set_budget(LD_NEST_BUDGET);
    l.plan = ld_new_plan(whole_graph(refused->graph), settings);
    add_effects(&l, false);
    if (l.plan->nest->is_described)
      add_data(&l, settings);
    add_effects(&l, true);
  }
  /* The list may have nothing but a limit that it has run into itself. */
  bool is_told = false;
  LD_EACH (obstacle, l.found)
    is_told |= obstacle->reason < LD_TOO_SMALL;
  if (!is_told) {
    l.found.count = 0;
    LD_PUSH(arena, l.found, refused->refusal);
  }
  return l.found;
}
