/* The edges of a loop's graph that a plan has left, node by node, and their components. */
#include "model/updates.h"
#include "plan/strategy/stages.h"

/* A node whose inputs cost more than this is buffered, not computed again. */
enum { DEAREST_REPEATED = 4 };

static void add_link(ld_flow *f, int to, ld_link link) {
  if (to >= 0 && link.from >= 0)
    LD_PUSH(f->plan->nest->algebra->arena, f->states[to].links, link);
}

static int node_for(const ld_flow *f, const ld_access *access) {
  return ld_node_of(f->nodes, access->site);
}

/* Does the load read exactly what the store wrote in the iteration before, and nothing else? */
static bool is_handed_on(const ld_plan *plan, const ld_edge *flow) {
  const ld_nest *nest = plan->nest;
  ld_algebra *algebra = nest->algebra;
  const ld_access *store = flow->source, *load = flow->sink;
  ld_division parts = ld_divide(algebra, load->offset, nest->loops.items[0]->counter->poly);
  if (!flow->answer || load->writes || !ld_runs_once(nest, store) || !ld_runs_once(nest, load) ||
      !ld_same_type(store, load) || !ld_is_constant(parts.quotient) ||
      !ld_is_invariant(parts.remainder) ||
      ld_wide_abs(ld_constant_term(parts.quotient)) < ld_range_of(load->size).high ||
      ld_add(algebra, load->offset, parts.quotient) != store->offset)
    return false;
  /* After a failed check the plain loop runs, and must then see what the checked store wrote. */
  if (ld_accesses_contain(plan->data.doubtful, load))
    return false;
  LD_EACH (other, plan->conflicts)
    if (other != flow && (other->sink == load || (other->source == load && !other->answer)))
      return false;
  LD_EACH (write, nest->accesses)
    if (write < load && ld_may_meet_in_iteration(nest, write, load))
      return false;
  return true;
}

static void promote_cells(ld_plan *plan) {
  for (int k = 0; k < plan->conflicts.count; k++) {
    ld_edge flow = plan->conflicts.items[k];
    if (!is_handed_on(plan, &plan->conflicts.items[k]))
      continue;
    ld_assume_valid(plan, flow.source);
    ld_assume_valid(plan, flow.sink);
    LD_PUSH(plan->nest->algebra->arena, plan->data.scalars,
            ld_promote(plan->nest, flow.sink, flow.source));
    ld_drop_conflicts_of(plan, flow.sink);
    k = -1;
  }
}

/* A store with no bounds can check that it keeps out of the arrays that have them. */
static void check_stores(ld_plan *plan) {
  int kept = 0;
  LD_EACH (conflict, plan->conflicts) {
    const ld_access *write = conflict->source, *read = conflict->sink;
    if (!conflict->answer && write->writes && !read->writes && write->base != read->base &&
        ld_depth_of(write->loop) == 1 && ld_is_direct(write) && !write->is_bulk &&
        ld_is_bounded(plan->nest, read) && !ld_as(read->base, LD_ROWS)) {
      ld_add_address_check(plan, write, read);
      if (ld_may_flow(write, read))
        LD_PUSH(plan->nest->algebra->arena, plan->data.doubtful, read);
    } else {
      plan->conflicts.items[kept++] = *conflict;
    }
  }
  plan->conflicts.count = kept;
}

static void link_scalars(ld_flow *f) {
  LD_EACH (scalar, f->plan->data.scalars) {
    int phi = ld_node_of(f->nodes, scalar->phi);
    f->states[phi].scalar = scalar;
    if (scalar->kind >= LD_FORWARDED)
      add_link(f, phi,
               (ld_link){ld_node_of(f->nodes, scalar->next), ld_is_carried(scalar), scalar});
  }
}

static void link_values(ld_flow *f) {
  for (int k = 0; k < f->nodes->all.count; k++) {
    if (f->states[k].scalar)
      continue;
    LD_EACH (input, f->nodes->all.items[k].inputs)
      add_link(f, k, (ld_link){.from = *input});
    LD_EACH (controller, f->nodes->all.items[k].controllers)
      add_link(f, k, (ld_link){.from = *controller});
  }
}

static void link_accesses(ld_flow *f, const ld_access *source, const ld_access *sink,
                          bool carried) {
  int from = node_for(f, source), to = node_for(f, sink);
  if (f->states[from].scalar || f->states[to].scalar)
    return;
  add_link(f, to, (ld_link){from, .carried = carried});
  f->states[from].touches_written = f->states[to].touches_written = true;
}

static void link_memory(ld_flow *f) {
  const ld_nest *nest = f->plan->nest;
  LD_EACH (conflict, f->plan->conflicts) {
    link_accesses(f, conflict->source, conflict->sink, true);
    if (!conflict->answer)
      link_accesses(f, conflict->sink, conflict->source, true);
  }
  LD_EACH (first, nest->accesses)
    LD_EACH (second, nest->accesses)
      if (first < second && ld_may_meet_in_iteration(nest, first, second))
        link_accesses(f, first, second, false);
}

/* Keeps the node in one stage with `*previous`, and makes it that. */
static void tie(ld_flow *f, int *previous, int node) {
  add_link(f, node, (ld_link){.from = *previous});
  add_link(f, *previous, (ld_link){.from = node});
  f->states[node].touches_written = true;
  *previous = node;
}

/* What an iteration has to itself exists once for all iterations of a chunk. */
static void tie_storage(ld_flow *f) {
  int local = -1, error = -1;
  for (int k = 0; k < f->nodes->all.count; k++) {
    if (f->nodes->all.items[k].uses_locals)
      tie(f, &local, k);
    if (f->nodes->all.items[k].writes_errno)
      tie(f, &error, k);
  }
  LD_EACH (own, f->plan->data.privates) {
    int previous = -1;
    LD_EACH (access, own->accesses)
      tie(f, &previous, node_for(f, *access));
  }
  LD_EACH (cell, f->plan->data.cells) {
    int previous = -1;
    LD_EACH (store, cell->stores)
      tie(f, &previous, node_for(f, *store));
  }
}

static void find_repeatable(ld_flow *f) {
  int *costs = LD_NEW_ARRAY(f->plan->nest->algebra->arena, int, f->nodes->all.count);
  for (int k = 0; k < f->nodes->all.count; k++) {
    const ld_node *node = &f->nodes->all.items[k];
    ld_stage_node *state = &f->states[k];
    bool repeats = node->is_pure || node->is_branch || (node->is_load && !state->touches_written);
    LD_EACH (input, node->inputs) {
      repeats &= f->states[*input].is_repeatable;
      costs[k] = (int)ld_wide_min(costs[k] + costs[*input], DEAREST_REPEATED + 1);
    }
    LD_EACH (controller, node->controllers)
      repeats &= f->states[*controller].is_repeatable || node->is_address || node->is_load;
    costs[k] += node->is_address && !costs[k] ? 0 : node->cost;
    state->is_repeatable = state->scalar
                               ? state->scalar->kind < LD_FORWARDED
                               : repeats && !node->uses_locals && costs[k] <= DEAREST_REPEATED;
    if (state->scalar)
      costs[k] = 0;
  }
}

/* Each is numbered after those that lead to it. */
static void find_components(ld_flow *f) {
  ld_arena *arena = f->plan->nest->algebra->arena;
  int count = f->nodes->all.count;
  ld_indices *sources = LD_NEW_ARRAY(arena, ld_indices, count);
  for (int k = 0; k < count; k++)
    LD_EACH (link, f->states[k].links)
      LD_PUSH(arena, sources[k], link->from);
  ld_components found = ld_find_components(arena, sources, count);
  f->components = found.count;
  for (int k = 0; k < count; k++)
    f->states[k].component = found.of[k];
}

ld_flow ld_build_flow(ld_plan *plan, const ld_nodes *nodes, bool checks) {
  ld_arena *arena = plan->nest->algebra->arena;
  int count = nodes->all.count;
  ld_flow f = {plan, nodes, .states = LD_NEW_ARRAY(arena, ld_stage_node, count)};
  if (checks)
    check_stores(plan);
  promote_cells(plan);
  link_scalars(&f);
  link_values(&f);
  link_memory(&f);
  tie_storage(&f);
  find_repeatable(&f);
  find_components(&f);
  return f;
}
