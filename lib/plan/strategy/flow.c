/* The dependence graph of a loop's pieces, and its strongly connected components. */
#include "model/updates.h"
#include "plan/strategy/stages.h"

/* A piece whose inputs cost more than this is buffered, not computed again. */
enum { DEAREST_REPEATED = 4 };

static void add_link(ld_flow *f, int to, ld_link link) {
  if (to >= 0 && link.from >= 0)
    LD_PUSH(f->plan->nest->algebra->arena, f->nodes[to].links, link);
}

static int piece_for(const ld_flow *f, const ld_access *access) {
  return ld_piece_of(f->pieces, access->site);
}

static bool may_meet_in_iteration(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  if (a->base != b->base || (!a->writes && !b->writes))
    return false;
  ld_range gap = ld_range_of(ld_sub(nest->algebra, b->offset, a->offset));
  return a->offset->depth > 1 || b->offset->depth > 1 || a->base->depth > 1 ||
         (gap.low < ld_range_of(a->size).high && -gap.high < ld_range_of(b->size).high);
}

/* Does the load read exactly what the store wrote in the iteration before, and nothing else? */
static bool is_handed_on(const ld_plan *plan, const ld_conflict *flow) {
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
  if (ld_accesses_contain(plan->doubtful, load))
    return false;
  LD_EACH (other, plan->conflicts)
    if (other != flow && (other->sink == load || (other->source == load && !other->answer)))
      return false;
  LD_EACH (write, nest->accesses)
    if (write < load && may_meet_in_iteration(nest, write, load))
      return false;
  return true;
}

static void promote_cells(ld_plan *plan) {
  for (int k = 0; k < plan->conflicts.count; k++) {
    ld_conflict flow = plan->conflicts.items[k];
    if (!is_handed_on(plan, &plan->conflicts.items[k]))
      continue;
    ld_assume_valid(plan, flow.source);
    ld_assume_valid(plan, flow.sink);
    ld_promote(plan->nest, flow.sink, flow.source);
    ld_drop_conflicts_of(plan, flow.sink);
    k = -1;
  }
}

/* A store with no bounds can check that it keeps out of the arrays that have them. */
static void watch_stores(ld_plan *plan) {
  int kept = 0;
  LD_EACH (conflict, plan->conflicts) {
    ld_access *write = conflict->source, *read = conflict->sink;
    if (!conflict->answer && write->writes && !read->writes && write->base != read->base &&
        ld_depth_of(write->loop) == 1 && ld_is_direct(write) && !write->is_block &&
        ld_extent(plan->nest, read)) {
      ld_add_address_check(plan, write, read);
      if (ld_may_flow(write, read))
        LD_PUSH(plan->nest->algebra->arena, plan->doubtful, read);
    } else {
      plan->conflicts.items[kept++] = *conflict;
    }
  }
  plan->conflicts.count = kept;
}

static void link_scalars(ld_flow *f) {
  LD_EACH (scalar, f->plan->nest->scalars) {
    int phi = ld_piece_of(f->pieces, scalar->phi);
    f->nodes[phi].scalar = scalar;
    if (scalar->kind >= LD_FORWARDED)
      add_link(f, phi,
               (ld_link){ld_piece_of(f->pieces, scalar->next), ld_is_carried(scalar), scalar});
  }
}

static void link_values(ld_flow *f) {
  for (int k = 0; k < f->pieces->all.count; k++) {
    if (f->nodes[k].scalar)
      continue;
    LD_EACH (input, f->pieces->all.items[k].inputs)
      add_link(f, k, (ld_link){.from = *input});
    LD_EACH (decider, f->pieces->all.items[k].deciders)
      add_link(f, k, (ld_link){.from = *decider});
  }
}

static void link_accesses(ld_flow *f, const ld_access *source, const ld_access *sink,
                          bool carried) {
  int from = piece_for(f, source), to = piece_for(f, sink);
  if (f->nodes[from].scalar || f->nodes[to].scalar)
    return;
  add_link(f, to, (ld_link){from, .carried = carried});
  f->nodes[from].touches_written = f->nodes[to].touches_written = true;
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
      if (first < second && may_meet_in_iteration(nest, first, second))
        link_accesses(f, first, second, false);
}

/* Keeps the piece in one stage with `*previous`, and makes it that. */
static void tie(ld_flow *f, int *previous, int piece) {
  add_link(f, piece, (ld_link){.from = *previous});
  add_link(f, *previous, (ld_link){.from = piece});
  f->nodes[piece].touches_written = true;
  *previous = piece;
}

/* What an iteration has to itself exists once for all iterations of a block. */
static void tie_storage(ld_flow *f) {
  int local = -1, error = -1;
  for (int k = 0; k < f->pieces->all.count; k++) {
    if (f->pieces->all.items[k].uses_locals)
      tie(f, &local, k);
    if (f->pieces->all.items[k].writes_errno)
      tie(f, &error, k);
  }
  LD_EACH (own, f->plan->privates) {
    int previous = -1;
    LD_EACH (access, own->accesses)
      tie(f, &previous, piece_for(f, *access));
  }
  LD_EACH (cell, f->plan->cells) {
    int previous = -1;
    LD_EACH (store, cell->stores)
      tie(f, &previous, piece_for(f, *store));
  }
}

static void find_repeatable(ld_flow *f) {
  int *costs = LD_NEW_ARRAY(f->plan->nest->algebra->arena, int, f->pieces->all.count);
  for (int k = 0; k < f->pieces->all.count; k++) {
    const ld_piece *piece = &f->pieces->all.items[k];
    ld_node *node = &f->nodes[k];
    bool repeats = piece->is_pure || piece->is_branch || (piece->is_load && !node->touches_written);
    LD_EACH (input, piece->inputs) {
      repeats &= f->nodes[*input].is_repeatable;
      costs[k] += costs[*input];
    }
    LD_EACH (decider, piece->deciders)
      repeats &= f->nodes[*decider].is_repeatable || piece->is_address || piece->is_load;
    costs[k] += piece->is_address && !costs[k] ? 0 : piece->cost;
    node->is_repeatable = node->scalar
                              ? node->scalar->kind < LD_FORWARDED
                              : repeats && !piece->uses_locals && costs[k] <= DEAREST_REPEATED;
    if (node->scalar)
      costs[k] = 0;
  }
}

/* Tarjan's algorithm against the links, which numbers a component after those that lead to it. */
typedef struct {
  ld_flow *flow;
  int *number, *lowest, *stack;
  int visited, height;
} search;

static void visit(search *s, int at) {
  ld_node *nodes = s->flow->nodes;
  s->number[at] = s->lowest[at] = ++s->visited;
  s->stack[s->height++] = at;
  nodes[at].component = -1;
  LD_EACH (link, nodes[at].links) {
    if (!s->number[link->from])
      visit(s, link->from);
    if (nodes[link->from].component < 0 && s->lowest[link->from] < s->lowest[at])
      s->lowest[at] = s->lowest[link->from];
  }
  if (s->lowest[at] != s->number[at])
    return;
  do
    nodes[s->stack[--s->height]].component = s->flow->components;
  while (s->stack[s->height] != at);
  s->flow->components++;
}

ld_flow ld_build_flow(ld_plan *plan, const ld_pieces *pieces, bool watches) {
  ld_arena *arena = plan->nest->algebra->arena;
  int count = pieces->all.count;
  ld_flow f = {plan, pieces, .nodes = LD_NEW_ARRAY(arena, ld_node, count)};
  if (watches)
    watch_stores(plan);
  promote_cells(plan);
  link_scalars(&f);
  link_values(&f);
  link_memory(&f);
  tie_storage(&f);
  find_repeatable(&f);
  search s = {&f, LD_NEW_ARRAY(arena, int, count), LD_NEW_ARRAY(arena, int, count),
              .stack = LD_NEW_ARRAY(arena, int, count)};
  for (int k = 0; k < count; k++)
    if (!s.number[k])
      visit(&s, k);
  return f;
}
