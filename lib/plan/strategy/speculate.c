/* Plans to run a loop with may-dependences speculatively, or to profile it for that. */
#include "model/updates.h"
#include "plan/strategy.h"

static bool is_in_conflict(const ld_plan *plan, const ld_access *access) {
  LD_EACH (conflict, plan->conflicts)
    if (conflict->source == access || conflict->sink == access)
      return true;
  return false;
}

static bool must_flow(const ld_edge *conflict) {
  if (conflict->answer && !conflict->sink->writes)
    LD_EACH (vector, conflict->answer->vectors)
      if (vector->must)
        return true;
  return false;
}

/* If the iteration is run again, does it make the same store again, without having read it? */
static bool is_repeatable(const ld_plan *plan, const ld_access *store) {
  LD_EACH (other, plan->nest->accesses)
    if (other != store && other->base == store->base &&
        (!other->writes || ld_contains(other->offset, LD_UNKNOWN) ||
         !ld_runs_once(plan->nest, other) || is_in_conflict(plan, other)))
      return false;
  return ld_runs_once(plan->nest, store) && !ld_contains(store->offset, LD_UNKNOWN) &&
         ld_is_invariant(store->base) && !is_in_conflict(plan, store);
}

/* The place in `list` of the instruction that makes the access. A selection among pointers gives
 * one instruction several accesses. */
static int number_in(ld_plan *plan, ld_accesses *list, const ld_access *access) {
  int number = 0;
  while (number < list->count && list->items[number]->operation != access->operation)
    number++;
  if (number == list->count)
    LD_PUSH(plan->nest->algebra->arena, *list, access);
  return number;
}

static bool needs_buffer(const ld_plan *plan, const ld_access *store) {
  return store->writes && !ld_is_last_private(plan, store) && !is_repeatable(plan, store);
}

static bool choose_buffered(ld_plan *plan, ld_speculation *own) {
  ld_accesses stores = {0};
  LD_EACH (store, plan->nest->accesses)
    if (needs_buffer(plan, store)) {
      LD_PUSH(plan->nest->algebra->arena, stores, store);
      number_in(plan, &own->buffered, store);
    }
  LD_EACH (load, plan->nest->accesses) {
    bool is_exposed = ld_may_be_stale(plan, load);
    LD_EACH (store, stores)
      is_exposed |= !ld_is_hoisted(plan, load) && (*store)->base == load->base;
    if (is_exposed && !load->writes) {
      number_in(plan, &own->buffered, load);
      number_in(plan, &plan->data.doubtful, load);
    }
  }
  LD_EACH (access, own->buffered)
    if (!ld_is_own_instruction(*access))
      return false;
  return true;
}

/* Only a flow dependence can make an iteration run again. */
static bool list_pairs(ld_plan *plan, ld_speculation *own, const ld_settings *settings) {
  ld_arena *arena = plan->nest->algebra->arena;
  ld_loop_profile *about = &own->description;
  uint8_t pair_of[LD_MAX_PROFILED_ACCESSES][LD_MAX_PROFILED_ACCESSES] = {{0}};
  uint64_t shape = 0;
  LD_EACH (conflict, plan->conflicts) {
    if (!ld_may_flow(conflict->source, conflict->sink))
      continue;
    int source = number_in(plan, &own->profiled, conflict->source),
        sink = number_in(plan, &own->profiled, conflict->sink);
    if (own->profiled.count > LD_MAX_PROFILED_ACCESSES ||
        about->pairs.count == LD_MAX_PROFILED_PAIRS)
      return false;
    if (!conflict->source->writes || conflict->sink->writes || pair_of[source][sink])
      continue;
    LD_PUSH(arena, about->pairs,
            (ld_profiled_pair){conflict->sink->name, conflict->source->place.line,
                               .load_line = conflict->sink->place.line});
    pair_of[source][sink] = (uint8_t)about->pairs.count;
    shape = (shape * 131 + (uint64_t)conflict->source->index) * 131 +
            (uint64_t)conflict->sink->index + 1;
  }
  int count = own->profiled.count;
  own->pair_of = LD_NEW_ARRAY(arena, uint8_t, count *count);
  for (int k = 0; k < count * count; k++)
    own->pair_of[k] = pair_of[k / count][k % count];
  ld_loop_identity identity = ld_identity_of(plan->nest, shape);
  about->unit = identity.unit;
  about->symbol = identity.symbol;
  about->hash = identity.hash;
  about->function = identity.function;
  about->file = plan->nest->place.line ? plan->nest->place.file : "";
  about->line = plan->nest->place.line;
  about->buffer = settings->buffer_bytes;
  return true;
}

/* Iterations that are run again must give the same bits, which inexact arithmetic does not promise.
 */
static ld_speculation *prepare(ld_plan *plan, const ld_settings *settings) {
  ld_speculation *own = LD_NEW(plan->nest->algebra->arena, ld_speculation);
  LD_EACH (conflict, plan->conflicts)
    if (must_flow(conflict))
      return NULL;
  if (!plan->conflicts.count || plan->nest->is_inexact || !ld_can_run_ahead(plan->nest) ||
      !choose_buffered(plan, own) || !list_pairs(plan, own, settings))
    return NULL;
  own->buffer_bytes = settings->buffer_bytes;
  plan->details = own;
  plan->techniques |= LD_SPECULATIVE;
  return own;
}

static ld_advice advise(ld_arena *arena, const ld_loop_profile *own, const ld_settings *settings) {
  if (settings->always_speculates)
    return (ld_advice){.judgement = {true, "as asked, with no profile"}};
  const ld_loop_profile *found = ld_find_loop(settings->profile, own->unit, own->symbol, own->hash);
  if (!found) {
    const ld_loop_profile *other = ld_find_loop(settings->profile, own->unit, own->symbol, NULL);
    return (ld_advice){{false, "the profile has nothing on this loop"}, .other = other};
  }
  ld_loop_profile here = *found;
  here.buffer = settings->buffer_bytes;
  return (ld_advice){ld_judge(arena, &here), .used = found};
}

/* What the user has asked for counts as free, so that nothing else is chosen. */
static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  ld_speculation *own = (settings->always_speculates || settings->profile) && !settings->instruments
                            ? prepare(plan, settings)
                            : NULL;
  if (!own)
    return false;
  own->advice = advise(plan->nest->algebra->arena, &own->description, settings);
  *demand = plan->forced || !own->advice.used ? (ld_demand){0} : own->advice.judgement.demand;
  return true;
}

static bool propose_profiling(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  *demand = (ld_demand){0};
  return settings->instruments && prepare(plan, settings);
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)arena, (void)technique;
  const ld_speculation *own = plan->details;
  return own->advice.judgement.reasons;
}

const ld_strategy ld_speculation_strategy = {propose, .describe = describe};
const ld_strategy ld_profiling_strategy = {.propose = propose_profiling};
