/* Cuts a loop into stages along the components of its dependence graph.
 *
 * A thread takes a chunk of iterations through all stages. A component with a carried cycle goes
 * into an ordered stage, which a chunk enters when the chunk before has left it; so one wait and
 * one post serve all its dependences. Everything else runs in parallel, as early as it can. A scan
 * is summed up in one parallel stage, and run from its true start in the next. */
#include "plan/strategy/stages.h"

#include "cost/vectors.h"

enum {
  NEGLIGIBLE_SHARE = 32,
  /* In operations: a store to a cache line that the chunk before may have left on another core. */
  MOVING_A_LINE = 40,
};

/* Where results depend on the code, one thread runs the stages too, and may lose this much. */
static const double TOLERATED_OVERHEAD = 1.05;

typedef struct {
  ld_flow flow;
  ld_plan *plan;
  ld_stages *stages;
  int count;
  bool scans;
  bool *is_cyclic; /* For each node: its component carries a dependence, and is no scan. */
} cutter;

static const ld_node *node_at(const cutter *c, int k) { return &c->flow.nodes->all.items[k]; }

static int *summary_of(const cutter *c, const ld_scalar *scalar) {
  return &c->stages->summary[scalar - c->plan->data.scalars.items];
}

typedef struct {
  int earliest;
  bool is_cyclic, is_plain, has_effects;
  int members;
  const ld_scalar *carrier; /* The variable of its carried dependences, if that is all they are. */
} component;

static component component_of(const cutter *c, int number) {
  component found = {.is_plain = true};
  const ld_stage_node *states = c->flow.states;
  for (int k = 0; k < c->count; k++) {
    if (states[k].component != number)
      continue;
    found.members++;
    found.has_effects |= node_at(c, k)->writes;
    found.is_plain &= !node_at(c, k)->loop && !states[k].touches_written && !node_at(c, k)->writes;
    if (states[k].scalar && ld_is_carried(states[k].scalar)) {
      found.is_plain &= !found.carrier;
      found.carrier = states[k].scalar;
    }
    LD_EACH (link, states[k].links) {
      int stage_of = c->stages->stage_of[link->from];
      if (states[link->from].component == number)
        found.is_cyclic |= link->carried;
      else if (link->carried && !link->scalar)
        found.earliest = (stage_of | 1) > found.earliest ? stage_of | 1 : found.earliest;
      else
        found.earliest = stage_of > found.earliest ? stage_of : found.earliest;
    }
  }
  return found;
}

/* A variable that does not depend on itself is scanned by keeping its last value. */
static bool can_scan(const cutter *c, component part) {
  const ld_scalar *scalar = part.carrier;
  return scalar && part.is_plain &&
         (part.is_cyclic ? c->scans && scalar->operation && !scalar->ordered && !scalar->restarts
                         : part.members == 1);
}

static bool assign_stages(cutter *c) {
  ld_stages *stages = c->stages;
  for (int number = 0; number < c->flow.components; number++) {
    component part = component_of(c, number);
    /* A chunk whose check fails must not have had any effect yet. */
    if (c->plan->data.checks.count && part.has_effects && !part.earliest)
      part.earliest = 1;
    bool is_scan = can_scan(c, part), is_ordered = !is_scan && (part.is_cyclic || part.carrier);
    int stage = is_ordered ? part.earliest | 1 : (part.earliest + 1) & ~1;
    if (is_scan) {
      *summary_of(c, part.carrier) = stage;
      stage += 2;
    }
    for (int k = 0; k < c->count; k++)
      if (c->flow.states[k].component == number) {
        stages->stage_of[k] = stage;
        c->is_cyclic[k] = is_ordered;
      }
    stages->count = stage >= stages->count ? stage + 1 : stages->count;
  }
  return stages->count <= LD_MAX_STAGES;
}

static int cost_of_stage(const cutter *c, int stage) {
  int cost = 0;
  for (int k = 0; k < c->count; k++)
    if (stage < 0 || (c->stages->stage_of[k] == stage && !c->flow.states[k].is_repeatable))
      cost += node_at(c, k)->cost;
  return cost;
}

static bool has_scan_near(const cutter *c, int stage) {
  LD_EACH (scalar, c->plan->data.scalars)
    if (*summary_of(c, scalar) == stage || *summary_of(c, scalar) == stage - 2)
      return true;
  return false;
}

/* A parallel stage that is not worth its buffers joins the ordered one before it. */
static void absorb_small_stages(cutter *c) {
  ld_stages *stages = c->stages;
  for (int stage = 2; stage < stages->count; stage += 2) {
    int ordered = cost_of_stage(c, stage - 1), own = cost_of_stage(c, stage);
    if (!ordered || has_scan_near(c, stage) ||
        (own > 2 && (own + ordered) * NEGLIGIBLE_SHARE > cost_of_stage(c, -1)))
      continue;
    for (int k = 0; k < c->count; k++)
      stages->stage_of[k] -= stages->stage_of[k] == stage ? 1 : stages->stage_of[k] > stage ? 2 : 0;
    LD_EACH (scalar, c->plan->data.scalars)
      *summary_of(c, scalar) -= *summary_of(c, scalar) > stage ? 2 : 0;
    stages->count -= stages->count == stage + 1 ? 1 : 2;
    stage -= 2;
  }
}

static void need(cutter *c, int stage, int k) {
  unsigned char *use = c->stages->use[stage];
  if (k < 0 || use[k])
    return;
  const ld_node *node = node_at(c, k);
  const ld_stage_node *state = &c->flow.states[k];
  bool runs = c->stages->stage_of[k] >= stage || state->is_repeatable || node->is_branch;
  use[k] = runs ? LD_RUN : LD_RECALL;
  c->stages->is_buffered[k] |= !runs;
  if (state->scalar) {
    if (runs && state->scalar->kind >= LD_FORWARDED)
      need(c, stage, ld_node_of(c->flow.nodes, state->scalar->next));
    return;
  }
  LD_EACH (controller, node->controllers)
    need(c, stage, *controller);
  LD_EACH (input, node->inputs)
    if (runs)
      need(c, stage, *input);
}

/* The final value of a carried variable is kept with its state. */
static bool is_result(const cutter *c, int k) {
  LD_EACH (scalar, c->plan->data.scalars)
    if (ld_is_carried(scalar) && scalar->next == node_at(c, k)->instruction)
      return false;
  return node_at(c, k)->is_result;
}

static void find_needs(cutter *c, int stage) {
  const ld_nodes *nodes = c->flow.nodes;
  for (int k = 0; k < c->count; k++) {
    const ld_scalar *scalar = c->flow.states[k].scalar;
    bool is_state = scalar && scalar->kind >= LD_REDUCTION && *summary_of(c, scalar) < 0;
    if (c->stages->stage_of[k] == stage &&
        (node_at(c, k)->has_effects || is_result(c, k) || c->stages->is_buffered[k] || is_state))
      need(c, stage, k);
  }
  LD_EACH (scalar, c->plan->data.scalars)
    if (*summary_of(c, scalar) == stage)
      need(c, stage, ld_node_of(nodes, scalar->next));
  LD_EACH (check, c->plan->data.checks) {
    if (stage)
      break;
    need(c, stage, ld_address_node(nodes, check->access));
    LD_EACH (controller, node_at(c, ld_node_of(nodes, check->access->site))->controllers)
      need(c, stage, *controller);
  }
}

/* Checks are checked in the first stage. */
static bool knows_addresses_at_once(const cutter *c) {
  LD_EACH (check, c->plan->data.checks) {
    int address = ld_address_node(c->flow.nodes, check->access);
    if (address >= 0 && c->stages->stage_of[address])
      return false;
    LD_EACH (controller, node_at(c, ld_node_of(c->flow.nodes, check->access->site))->controllers)
      if (c->stages->stage_of[*controller])
        return false;
  }
  return true;
}

typedef struct {
  int original, total, ordered; /* For one iteration. */
  bool has_parallel_work;
} estimate;

static int time_of_stage(const cutter *c, int stage, estimate *e) {
  int work = 0, latency = 0;
  for (int k = 0; k < c->count; k++) {
    const ld_node *node = node_at(c, k);
    const ld_stage_node *state = &c->flow.states[k];
    bool is_own = c->stages->stage_of[k] == stage, runs = c->stages->use[stage][k] == LD_RUN;
    if (!runs) {
      work += c->stages->use[stage][k] == LD_RECALL;
      continue;
    }
    work += node->is_address && state->is_repeatable ? 0 : node->cost;
    work += is_own && c->stages->is_buffered[k];
    LD_EACH (scalar, c->plan->data.scalars)
      if (state->component == c->flow.states[ld_node_of(c->flow.nodes, scalar->phi)].component &&
          *summary_of(c, scalar) >= 0 && (is_own || scalar->operation == LD_OP_LINEAR))
        latency += node->latency;
    if (c->is_cyclic[k])
      latency += node->latency;
    e->has_parallel_work |= stage % 2 == 0 && !state->is_repeatable && !node->is_load && node->cost;
  }
  e->original = latency > e->original ? latency : e->original;
  return work > latency ? work : latency;
}

static estimate estimate_times(const cutter *c) {
  estimate e = {.original = 1};
  for (int k = 0; k < c->count; k++)
    e.original +=
        node_at(c, k)->is_address && c->flow.states[k].is_repeatable ? 0 : node_at(c, k)->cost;
  for (int stage = 0; stage < c->stages->count; stage++) {
    int time = time_of_stage(c, stage, &e);
    e.total += time;
    e.ordered = stage % 2 && time > e.ordered ? time : e.ordered;
  }
  return e;
}

/* What it costs in each iteration that the ordered stages scatter their stores. */
static int cost_of_moves(const cutter *c) {
  int cost = 0;
  LD_EACH (store, c->plan->nest->accesses)
    if (store->writes && ld_contains(store->offset, LD_UNKNOWN) &&
        c->is_cyclic[ld_node_of(c->flow.nodes, store->site)])
      cost += MOVING_A_LINE;
  return cost;
}

static bool estimate_demand(const cutter *c, ld_demand *demand) {
  const ld_plan *plan = c->plan;
  estimate e = estimate_times(c);
  /* An ordered stage runs no faster than LLVM's vectors would have run all of the loop. */
  bool is_vector = ld_llvm_vectorizes(plan->nest, plan->nest->loops.items[0]);
  double original = is_vector && e.ordered ? e.original / 2.0 : e.original;
  *demand = (ld_demand){e.total / original, .serial = e.ordered / original};
  c->stages->ordered_percent =
      (int)ld_wide_min(((int64_t)e.ordered * 100 + e.original - 1) / e.original, 100);
  bool is_worthwhile =
      ld_least_threads(ld_estimate_of(*demand), LD_WORTHWHILE_TIME) &&
      ((!plan->regroups && !ld_regroups_scalars(plan)) || demand->total <= TOLERATED_OVERHEAD);
  /* Small arrays do move, and large ones are in no cache anyway; the runtime finds out which. */
  double moves = cost_of_moves(c) / original, room = 2 * LD_WORTHWHILE_TIME - 0.01 - demand->total;
  demand->total += moves < room ? moves : room > 0 ? room : 0;
  return e.has_parallel_work && (plan->forced || is_worthwhile);
}

static void name_techniques(const cutter *c) {
  ld_plan *plan = c->plan;
  for (int k = 0; k < c->count; k++)
    plan->techniques |= c->is_cyclic[k] ? LD_DOACROSS : 0;
  LD_EACH (scalar, plan->data.scalars) {
    plan->techniques |= *summary_of(c, scalar) >= 0 && scalar->operation ? LD_SCANS : 0;
    plan->transformations |= *summary_of(c, scalar) >= 0 && !scalar->operation ? LD_ALIGNED : 0;
  }
  LD_EACH (conflict, plan->conflicts)
    if (c->stages->stage_of[ld_node_of(c->flow.nodes, conflict->source->site)] !=
        c->stages->stage_of[ld_node_of(c->flow.nodes, conflict->sink->site)])
      plan->transformations |= conflict->sink->writes ? LD_RENAMED : LD_DISTRIBUTED;
}

static bool cut(ld_plan *plan, const ld_nodes *nodes, bool checks, bool scans, ld_demand *demand) {
  ld_arena *arena = plan->nest->algebra->arena;
  int count = nodes->all.count;
  ld_stages *stages = LD_NEW(arena, ld_stages);
  cutter c = {ld_build_flow(plan, nodes, checks), plan, stages, count, scans,
              LD_NEW_ARRAY(arena, bool, count)};
  *stages = (ld_stages){nodes, .stage_of = LD_NEW_ARRAY(arena, int, count),
                        .is_buffered = LD_NEW_ARRAY(arena, bool, count),
                        .summary = LD_NEW_ARRAY(arena, int, plan->data.scalars.count)};
  LD_EACH (scalar, plan->data.scalars)
    *summary_of(&c, scalar) = -1;
  if ((checks && !plan->data.checks.count) || !assign_stages(&c) || !knows_addresses_at_once(&c))
    return false;
  absorb_small_stages(&c);
  for (int stage = stages->count - 1; stage >= 0; stage--) {
    stages->use[stage] = LD_NEW_ARRAY(arena, unsigned char, count);
    find_needs(&c, stage);
  }
  plan->details = stages;
  name_techniques(&c);
  return !plan->refusal.reason && estimate_demand(&c, demand);
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  const ld_nodes *nodes = ld_nodes_of(plan->graph);
  if (!plan->conflicts.count && !ld_has_carried_scalars(plan))
    return false;
  LD_EACH (own, plan->data.privates)
    if (own->needs_inlining)
      return false;
  for (int attempt = settings->disabled & LD_ADDRESS_CHECKS ? 2 : 0; nodes && attempt < 4;
       attempt++) {
    ld_plan *draft = ld_copy_plan(plan);
    if (cut(draft, nodes, attempt < 2, attempt % 2 == 0, demand) &&
        !(draft->transformations & settings->disabled)) {
      *plan = *draft;
      return true;
    }
  }
  return false;
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  const ld_stages *stages = plan->details;
  if (technique == LD_DOACROSS)
    return ld_format(arena, "about %d%% runs in order", stages->ordered_percent);
  const char *text = "";
  LD_EACH (scalar, plan->data.scalars)
    if (technique == LD_SCANS && stages->summary[scalar - plan->data.scalars.items] >= 0 &&
        scalar->operation)
      text = ld_with_operator(arena, text, scalar->operation, scalar->name);
  return text;
}

const ld_strategy ld_stages_strategy = {propose, describe, .takes_scalars = true,
                                        .takes_copies = true, .splits_body = true};
