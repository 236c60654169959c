/* Plans and refusals in words. */
#include "model/rows.h"
#include "plan/strategy.h"

#include <inttypes.h>
#include <string.h>

static const char *iterations_later(ld_arena *arena, const ld_answer *answer) {
  const ld_vector *first = answer->vectors.count ? &answer->vectors.items[0] : NULL;
  bool fixed = first && first->has_distance[0] && first->distance[0] > 0;
  LD_EACH (vector, answer->vectors)
    fixed &= first && vector->has_distance[0] && vector->distance[0] == first->distance[0];
  if (!fixed)
    return "in a later iteration";
  return ld_format(arena, "%" PRId64 " iteration%s later (distance %" PRId64 ")",
                   first->distance[0], first->distance[0] == 1 ? "" : "s", first->distance[0]);
}

static const char *verb(const ld_access *access) { return access->writes ? "written" : "read"; }

static bool is_indirect(const ld_access *access) {
  return !access->size || ld_contains(access->offset, LD_UNKNOWN);
}

static void refuse_dependence(ld_plan *plan, const ld_access *source, const ld_access *sink,
                              const ld_answer *answer) {
  ld_arena *arena = plan->nest->algebra->arena;
  bool must = false;
  LD_EACH (vector, answer->vectors)
    must |= vector->must;
  bool is_flow = source->writes && !sink->writes;
  const char *kind = source->writes ? (is_flow ? "flow" : "output") : "anti";
  const char *obstacle = ld_format(
      arena, "%s%s dependence on '%s': an element %s%s %s %s%s, %s", must ? "" : "possible ", kind,
      source->name, verb(source), ld_at(arena, source->place, plan->nest->place),
      must ? "is" : "may be", sink->writes ? "overwritten" : "read",
      ld_at(arena, sink->place, plan->nest->place), iterations_later(arena, answer));
  ld_reason reason = is_flow ? LD_DEPENDENCE : LD_NAME_REUSE;
  if (is_indirect(source) || is_indirect(sink)) {
    reason = LD_UNKNOWN_SUBSCRIPT;
    obstacle = ld_format(arena, "%s, since its subscript is not known in advance", obstacle);
  }
  plan->refusal = (ld_refusal){
      reason, obstacle, {source->place, sink->place}, {source, sink}, .is_proved = must};
}

static void refuse_overlap(ld_plan *plan, const ld_access *write, const ld_access *other) {
  ld_arena *arena = plan->nest->algebra->arena;
  const char *obstacle;
  if (write->base == other->base) {
    obstacle = ld_format(arena,
                         "'%s' is written%s through a pointer that each iteration finds for "
                         "itself, so two of them may use the same memory",
                         write->name, ld_at(arena, write->place, plan->nest->place));
  } else {
    const ld_access *unbounded = ld_is_bounded(plan->nest, write) ? other : write;
    obstacle =
        ld_format(arena,
                  "'%s', written%s, may overlap '%s', %s%s, and the addresses of '%s' "
                  "are not known in advance",
                  write->name, ld_at(arena, write->place, plan->nest->place), other->name,
                  verb(other), ld_at(arena, other->place, plan->nest->place), unbounded->name);
  }
  plan->refusal = (ld_refusal){write->base == other->base ? LD_UNKNOWN_SUBSCRIPT : LD_MAY_OVERLAP,
                               obstacle,
                               {write->place, other->place},
                               {write, other}};
}

void ld_refuse_edge(ld_plan *plan, const ld_edge *edge) {
  const ld_access *source = edge->source, *sink = edge->sink;
  ld_algebra *algebra = plan->nest->algebra;
  if (edge->answer && !edge->answer->vectors.count && edge->answer->assumes && !edge->absent_if)
    plan->refusal = (ld_refusal){
        LD_TOO_SMALL,
        ld_format(algebra->arena,
                  "its iterations use different parts of '%s' only if %s, and it is then too short "
                  "for threads",
                  source->name, ld_poly_text(algebra, edge->answer->assumes)),
        {source->place, sink->place}};
  else if (edge->answer)
    refuse_dependence(plan, source, sink, edge->answer);
  else
    refuse_overlap(plan, source->writes ? source : sink, source->writes ? sink : source);
}

void ld_refuse_scalar(ld_plan *plan, const ld_scalar *scalar) {
  ld_arena *arena = plan->nest->algebra->arena;
  const char *written = ld_at(arena, scalar->written, plan->nest->place);
  plan->refusal = (ld_refusal){.places = {scalar->written, scalar->read},
                               .scalar = ld_scalar_for(plan->nest->scalars, scalar->phi)};
  if (scalar->kind == LD_REDUCTION) {
    plan->refusal.reason = LD_STRICT_FLOAT;
    plan->refusal.obstacle = ld_format(
        arena, "'%s' is a floating-point reduction (%s)%s, whose result depends on its order",
        scalar->name, ld_operator_text(scalar->operation), written);
    return;
  }
  plan->refusal.reason = scalar->kind == LD_SCAN ? LD_RUNNING_VALUE : LD_RECURRENCE;
  plan->refusal.obstacle = ld_format(
      arena, "flow dependence on '%s': the %s assigned%s is read%s, 1 iteration later (distance 1)",
      scalar->name, scalar->kind == LD_SCAN ? "running value" : "value", written,
      ld_at(arena, scalar->read, plan->nest->place));
}

static const char *const TECHNIQUES[] = {"doall",     "reduction",   "scan",    "doacross",
                                         "inspector", "speculative", "pipeline"};

const char *ld_technique_text(const ld_plan *plan) {
  if (plan->refusal.reason || !plan->techniques)
    return "sequential";
  return TECHNIQUES[31 - __builtin_clz(plan->techniques)];
}

const char *ld_assumption_text(const ld_plan *plan, const ld_assumption *assumption) {
  ld_algebra *algebra = plan->nest->algebra;
  const char *const *names = assumption->names;
  switch (assumption->kind) {
  case LD_ASSUME_APART:
    return ld_format(algebra->arena, "'%s' and '%s' do not overlap", names[0], names[1]);
  case LD_ASSUME_NOT_ERRNO:
    return ld_format(algebra->arena, "'%s' is not errno", names[0]);
  case LD_ASSUME_CHECK_PASSES:
    return ld_format(algebra->arena, "the check%s never fails", names[0]);
  default:
    return ld_poly_text(algebra, assumption->condition);
  }
}

const char *ld_with_item(ld_arena *arena, const char *list, const char *item) {
  return strstr(list, item) ? list : ld_join(arena, list, ", ", item);
}

const char *ld_clause_text(const ld_plan *plan, const ld_assumption *assumption) {
  enum { LONGEST_CONDITION = 40 };
  ld_arena *arena = plan->nest->algebra->arena;
  const char *text = ld_assumption_text(plan, assumption), *name = assumption->names[0];
  if (strlen(text) <= LONGEST_CONDITION || assumption->kind > LD_ASSUME_DISTANCE)
    return text;
  if (assumption->kind == LD_ASSUME_DISTANCE)
    return ld_format(arena, "iterations use different parts of '%s'", name);
  return name ? ld_format(arena, "no index of '%s' wraps around", name) : "no index wraps around";
}

const char *ld_rows_text(const ld_plan *plan) {
  ld_arena *arena = plan->nest->algebra->arena;
  const char *names = "";
  bool has_length = false;
  LD_EACH (rows, plan->nest->rows) {
    names = ld_with_item(arena, names, ld_format(arena, "'%s'", (*rows)->name));
    has_length |= (*rows)->length != NULL;
  }
  return ld_format(arena, "the rows of %s %soverlap nothing", names,
                   has_length ? "have one length and " : "");
}

const char *ld_probe_text(const ld_plan *plan) {
  ld_arena *arena = plan->nest->algebra->arena;
  const char *names = "";
  LD_EACH (own, plan->data.privates)
    names = ld_with_item(arena, names, ld_format(arena, "'%s'", own->accesses.items[0]->name));
  return ld_format(arena, "an iteration reads only what it has written of %s", names);
}

const char *ld_guard_text(const ld_plan *plan) {
  ld_arena *arena = plan->nest->algebra->arena;
  const char *text = "", *apart = "";
  bool bounds = false;
  LD_EACH (assumption, plan->guard.assumptions) {
    bounds |= assumption->kind == LD_ASSUME_BOUNDS;
    for (int k = 0; k < 2 && assumption->kind == LD_ASSUME_APART; k++)
      apart = ld_with_item(arena, apart, ld_format(arena, "'%s'", assumption->names[k]));
    if (assumption->kind == LD_ASSUME_DISTANCE || assumption->kind == LD_ASSUME_CHECK_PASSES)
      text = ld_with_item(arena, text, ld_clause_text(plan, assumption));
  }
  if (ld_checks_rows(plan))
    text = ld_join(arena, text, ", ", ld_rows_text(plan));
  if (plan->nest->probe)
    text = ld_join(arena, text, ", ", ld_probe_text(plan));
  if (*apart)
    text = ld_join(arena, text, ", ", ld_format(arena, "no overlap among %s", apart));
  if (bounds)
    text = ld_join(arena, text, ", ", "no index wraps around");
  return text;
}

const char *ld_transformations_text(ld_arena *arena, const ld_plan *plan) {
  static const char *const names[] = {"tiled",   "interchanged", "fused",     "distributed",
                                      "skewed",  "jammed",       "packed",    "aligned",
                                      "renamed", "privatized",   "vectorized"};
  const char *text = "";
  for (int k = 0; k < LD_COUNT(names); k++)
    if (plan->transformations >> k & 1)
      text = ld_join(arena, text, ", ", names[k]);
  return text;
}

const char *ld_plan_summary(ld_arena *arena, const ld_plan *plan) {
  return plan->run ? ld_transformations_text(arena, plan) : ld_technique_text(plan);
}

const char *ld_with_operator(ld_arena *arena, const char *list, ld_operator operation,
                             const char *name) {
  return ld_with_item(arena, list,
                      ld_format(arena, "%s on '%s'", ld_operator_text(operation), name));
}

static const char *reductions_text(ld_arena *arena, const ld_plan *plan) {
  const char *text = "";
  LD_EACH (scalar, plan->data.scalars) {
    if (scalar->kind != LD_REDUCTION || scalar->operation == LD_OP_LAST || scalar->ordered)
      continue;
    bool has_position = false;
    LD_EACH (other, plan->data.scalars)
      has_position |= other->leader == scalar->phi;
    text = ld_with_operator(arena, text, scalar->operation, scalar->name);
    text = has_position ? ld_join(arena, text, " ", "with its position") : text;
  }
  LD_EACH (own, plan->data.privates)
    if (own->operation)
      text = ld_with_operator(arena, text, own->operation, own->accesses.items[0]->name);
  return text;
}

static const char *checks_text(ld_arena *arena, const ld_plan *plan) {
  const char *text = "";
  LD_EACH (check, plan->data.checks)
    text = ld_with_item(arena, text, ld_format(arena, "'%s'", check->access->name));
  return *text ? ld_format(arena, "; checks the addresses of %s as it runs", text) : "";
}

static const char *details_of(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  if (plan->run)
    return NULL;
  if (technique == LD_REDUCE)
    return reductions_text(arena, plan);
  return plan->strategy->describe ? plan->strategy->describe(arena, plan, technique) : NULL;
}

static const char *techniques_text(ld_arena *arena, const ld_plan *plan) {
  const char *text = "";
  for (int k = 0; k < LD_COUNT(TECHNIQUES); k++) {
    if (!(plan->techniques >> k & 1))
      continue;
    const char *details = details_of(arena, plan, 1 << k);
    text = ld_join(arena, text, ", ",
                   details && *details ? ld_format(arena, "%s (%s)", TECHNIQUES[k], details)
                                       : TECHNIQUES[k]);
  }
  return text;
}

const char *ld_verdict_text(ld_arena *arena, const ld_plan *plan) {
  if (plan->refusal.reason)
    return ld_format(arena, "left sequential: %s; %s", plan->refusal.obstacle,
                     ld_remedy_of(&plan->refusal));
  const char *text =
      plan->techniques ? ld_format(arena, "parallelized: %s", techniques_text(arena, plan)) : "";
  if (plan->transformations)
    text = ld_join(arena, text, "; ",
                   ld_format(arena, "transformed: %s", ld_transformations_text(arena, plan)));
  const char *scanned = "";
  LD_EACH (scan, plan->nest->scans)
    scanned = ld_with_item(arena, scanned, ld_format(arena, "'%s'", (*scan)->load->name));
  if (*scanned)
    text = ld_format(arena, "%s; finds the range of %s first", text, scanned);
  if (plan->grouping.size)
    text = ld_format(arena, "%s; keeps groups of %" PRId64 " iterations together", text,
                     plan->grouping.size);
  if (plan->trusts)
    text = ld_format(arena, "%s; trusts that the iterations are independent", text);
  if (plan->least_threads > 2 && !plan->forced)
    text = ld_format(arena, "%s; needs %d threads", text, plan->least_threads);
  const char *guard = ld_guard_text(plan);
  return ld_format(arena, "%s%s%s%s", text, checks_text(arena, plan), *guard ? "; guard: " : "",
                   guard);
}
