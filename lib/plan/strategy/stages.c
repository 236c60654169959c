/* Cuts a loop into stages along the components of its dependence graph.
 *
 * A thread takes a block of iterations through all stages. A component with a carried cycle goes
 * into an ordered stage, which a block enters when the block before has left it; so one wait and
 * one post serve all its dependences. Everything else runs in parallel, as early as it can. A scan
 * is summed up in one parallel stage, and run from its true start in the next. */
#include "plan/strategy/stages.h"

enum {
  /* A floating-point operation in a cycle takes as long as this many independent ones. */
  FLOAT_LATENCY = 8,
  MOST_THREADS_NEEDED = 4,
  NEGLIGIBLE_SHARE = 32,
  /* In percent. */
  WORTHWHILE_GAIN = 125,
  TOLERATED_OVERHEAD = 115,
};

typedef struct {
  ld_flow flow;
  ld_plan *plan;
  ld_stages *stages;
  int count;
  bool scans;
  bool *is_cyclic; /* For each piece: its component carries a dependence, and is no scan. */
} cutter;

static const ld_piece *piece_at(const cutter *c, int k) { return &c->flow.pieces->all.items[k]; }

static int *summary_of(const cutter *c, const ld_scalar *scalar) {
  return &c->stages->summary[scalar - c->plan->nest->scalars.items];
}

typedef struct {
  int earliest;
  bool is_cyclic, is_plain, has_effects;
  int members;
  const ld_scalar *carrier; /* The variable of its carried dependences, if that is all they are. */
} component;

static component describe(const cutter *c, int number) {
  component found = {.is_plain = true};
  const ld_node *nodes = c->flow.nodes;
  for (int k = 0; k < c->count; k++) {
    if (nodes[k].component != number)
      continue;
    found.members++;
    found.has_effects |= piece_at(c, k)->writes;
    found.is_plain &= !piece_at(c, k)->loop && !nodes[k].touches_written && !piece_at(c, k)->writes;
    if (nodes[k].scalar && ld_is_carried(nodes[k].scalar)) {
      found.is_plain &= !found.carrier;
      found.carrier = nodes[k].scalar;
    }
    LD_EACH (link, nodes[k].links) {
      int stage_of = c->stages->stage_of[link->from];
      if (nodes[link->from].component == number)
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
         (part.is_cyclic ? c->scans && scalar->operation && !scalar->ordered : part.members == 1);
}

static bool assign_stages(cutter *c) {
  ld_stages *stages = c->stages;
  for (int number = 0; number < c->flow.components; number++) {
    component part = describe(c, number);
    /* A block whose check fails must not have had any effect yet. */
    if (c->plan->watches.count && part.has_effects && !part.earliest)
      part.earliest = 1;
    bool is_scan = can_scan(c, part), is_ordered = !is_scan && (part.is_cyclic || part.carrier);
    int stage = is_ordered ? part.earliest | 1 : (part.earliest + 1) & ~1;
    if (is_scan) {
      *summary_of(c, part.carrier) = stage;
      stage += 2;
    }
    for (int k = 0; k < c->count; k++)
      if (c->flow.nodes[k].component == number) {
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
    if (stage < 0 || (c->stages->stage_of[k] == stage && !c->flow.nodes[k].is_repeatable))
      cost += piece_at(c, k)->cost;
  return cost;
}

static bool has_scan_near(const cutter *c, int stage) {
  LD_EACH (scalar, c->plan->nest->scalars)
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
    LD_EACH (scalar, c->plan->nest->scalars)
      *summary_of(c, scalar) -= *summary_of(c, scalar) > stage ? 2 : 0;
    stages->count -= stages->count == stage + 1 ? 1 : 2;
    stage -= 2;
  }
}

static void need(cutter *c, int stage, int k) {
  unsigned char *use = c->stages->use[stage];
  if (k < 0 || use[k])
    return;
  const ld_piece *piece = piece_at(c, k);
  const ld_node *node = &c->flow.nodes[k];
  bool runs = c->stages->stage_of[k] >= stage || node->is_repeatable || piece->is_branch;
  use[k] = runs ? LD_RUN : LD_RECALL;
  c->stages->is_buffered[k] |= !runs;
  if (node->scalar) {
    if (runs && node->scalar->kind >= LD_FORWARDED)
      need(c, stage, ld_piece_of(c->flow.pieces, node->scalar->next));
    return;
  }
  LD_EACH (decider, piece->deciders)
    need(c, stage, *decider);
  LD_EACH (input, piece->inputs)
    if (runs)
      need(c, stage, *input);
}

/* The final value of a carried variable is kept with its state. */
static bool is_result(const cutter *c, int k) {
  LD_EACH (scalar, c->plan->nest->scalars)
    if (ld_is_carried(scalar) && scalar->next == piece_at(c, k)->instruction)
      return false;
  return piece_at(c, k)->is_result;
}

static void find_needs(cutter *c, int stage) {
  const ld_pieces *pieces = c->flow.pieces;
  for (int k = 0; k < c->count; k++) {
    const ld_scalar *scalar = c->flow.nodes[k].scalar;
    bool is_state = scalar && scalar->kind >= LD_REDUCTION && *summary_of(c, scalar) < 0;
    if (c->stages->stage_of[k] == stage &&
        (piece_at(c, k)->has_effects || is_result(c, k) || c->stages->is_buffered[k] || is_state))
      need(c, stage, k);
  }
  LD_EACH (scalar, c->plan->nest->scalars)
    if (*summary_of(c, scalar) == stage)
      need(c, stage, ld_piece_of(pieces, scalar->next));
  LD_EACH (watch, c->plan->watches) {
    if (stage)
      break;
    need(c, stage, ld_address_piece(pieces, watch->access));
    LD_EACH (decider, piece_at(c, ld_piece_of(pieces, watch->access->site))->deciders)
      need(c, stage, *decider);
  }
}

/* Watches are checked in the first stage. */
static bool knows_addresses_at_once(const cutter *c) {
  LD_EACH (watch, c->plan->watches) {
    int address = ld_address_piece(c->flow.pieces, watch->access);
    if (address >= 0 && c->stages->stage_of[address])
      return false;
    LD_EACH (decider, piece_at(c, ld_piece_of(c->flow.pieces, watch->access->site))->deciders)
      if (c->stages->stage_of[*decider])
        return false;
  }
  return true;
}

typedef struct {
  int original, total, ordered; /* For one iteration. */
  bool has_parallel_work, orders_loops;
} estimate;

static int time_of_stage(const cutter *c, int stage, estimate *e) {
  int work = 0, latency = 0;
  for (int k = 0; k < c->count; k++) {
    const ld_piece *piece = piece_at(c, k);
    const ld_node *node = &c->flow.nodes[k];
    bool is_own = c->stages->stage_of[k] == stage, runs = c->stages->use[stage][k] == LD_RUN;
    if (!runs) {
      work += c->stages->use[stage][k] == LD_RECALL;
      continue;
    }
    work += piece->is_address && node->is_repeatable ? 0 : piece->cost;
    work += is_own && c->stages->is_buffered[k];
    LD_EACH (scalar, c->plan->nest->scalars)
      if (node->component == c->flow.nodes[ld_piece_of(c->flow.pieces, scalar->phi)].component &&
          *summary_of(c, scalar) >= 0 && (is_own || scalar->operation == LD_OP_LINEAR))
        latency += piece->is_float ? FLOAT_LATENCY : piece->cost;
    if (c->is_cyclic[k])
      latency += piece->is_float && piece->cost == 1 ? FLOAT_LATENCY : piece->cost;
    e->orders_loops |= piece->loop && stage % 2;
    e->has_parallel_work |=
        stage % 2 == 0 && !node->is_repeatable && !piece->is_load && piece->cost;
  }
  e->original = latency > e->original ? latency : e->original;
  return work > latency ? work : latency;
}

static estimate estimate_times(const cutter *c) {
  estimate e = {.original = 1};
  for (int k = 0; k < c->count; k++)
    e.original +=
        piece_at(c, k)->is_address && c->flow.nodes[k].is_repeatable ? 0 : piece_at(c, k)->cost;
  for (int stage = 0; stage < c->stages->count; stage++) {
    int time = time_of_stage(c, stage, &e);
    e.total += time;
    e.ordered = stage % 2 && time > e.ordered ? time : e.ordered;
  }
  return e;
}

static bool is_worthwhile(const cutter *c) {
  ld_plan *plan = c->plan;
  estimate e = estimate_times(c);
  int64_t budget = (int64_t)e.original * 100;
  plan->least_threads = (int)(((int64_t)e.total * WORTHWHILE_GAIN + budget - 1) / budget);
  c->stages->ordered_percent =
      (int)ld_wide_min(((int64_t)e.ordered * 100 + e.original - 1) / e.original, 100);
  /* Inner loops that would wait their turn are better off with plans of their own. */
  if (!e.has_parallel_work || (e.orders_loops && e.ordered * 3 > e.original))
    return false;
  /* Where results depend on the code, one thread runs the stages too. */
  return plan->forced ||
         ((int64_t)e.ordered * WORTHWHILE_GAIN <= budget &&
          plan->least_threads <= MOST_THREADS_NEEDED &&
          (!plan->regroups || (int64_t)e.total * 100 <= (int64_t)e.original * TOLERATED_OVERHEAD));
}

static void name_techniques(const cutter *c) {
  ld_plan *plan = c->plan;
  for (int k = 0; k < c->count; k++)
    plan->strategies |= c->is_cyclic[k] ? LD_DOACROSS : 0;
  LD_EACH (scalar, plan->nest->scalars) {
    plan->strategies |= *summary_of(c, scalar) >= 0 && scalar->operation ? LD_SCANS : 0;
    plan->transformations |= *summary_of(c, scalar) >= 0 && !scalar->operation ? LD_ALIGNED : 0;
  }
  LD_EACH (conflict, plan->conflicts)
    if (c->stages->stage_of[ld_piece_of(c->flow.pieces, conflict->source->site)] !=
        c->stages->stage_of[ld_piece_of(c->flow.pieces, conflict->sink->site)])
      plan->transformations |= conflict->sink->writes ? LD_RENAMED : LD_DISTRIBUTED;
}

static bool cut(ld_plan *plan, const ld_pieces *pieces, bool watches, bool scans) {
  ld_arena *arena = plan->nest->algebra->arena;
  int count = pieces->all.count;
  cutter c = {ld_build_flow(plan, pieces, watches), plan, &plan->stages, count, scans,
              LD_NEW_ARRAY(arena, bool, count)};
  plan->stages = (ld_stages){pieces, .stage_of = LD_NEW_ARRAY(arena, int, count),
                             .is_buffered = LD_NEW_ARRAY(arena, bool, count),
                             .summary = LD_NEW_ARRAY(arena, int, plan->nest->scalars.count)};
  LD_EACH (scalar, plan->nest->scalars)
    *summary_of(&c, scalar) = -1;
  if ((watches && !plan->watches.count) || !assign_stages(&c) || !knows_addresses_at_once(&c))
    return false;
  absorb_small_stages(&c);
  for (int stage = plan->stages.count - 1; stage >= 0; stage--) {
    plan->stages.use[stage] = LD_NEW_ARRAY(arena, unsigned char, count);
    find_needs(&c, stage);
  }
  plan->execution = LD_IN_STAGES;
  name_techniques(&c);
  return !plan->refusal.reason && is_worthwhile(&c);
}

bool ld_plan_stages(ld_plan *plan, const ld_settings *settings) {
  const ld_pieces *pieces = ld_find_pieces(plan->nest);
  int scalars = plan->nest->scalars.count;
  for (int attempt = settings->disabled & LD_ADDRESS_CHECKS ? 2 : 0; pieces && attempt < 4;
       attempt++) {
    ld_plan draft = ld_draft_of(plan);
    if (cut(&draft, pieces, attempt < 2, attempt % 2 == 0) &&
        !(draft.transformations & settings->disabled)) {
      *plan = draft;
      return true;
    }
    plan->nest->scalars.count = scalars;
  }
  return false;
}
