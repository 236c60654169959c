/* Plans and refusals in words. */
#include "plan/plan.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED = 4 };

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

void ld_refuse_dependence(ld_plan *plan, const ld_access *source, const ld_access *sink,
                          const ld_answer *answer) {
  ld_arena *arena = plan->nest->algebra->arena;
  bool must = false;
  LD_EACH (vector, answer->vectors)
    must |= vector->must;
  bool is_flow = source->writes && !sink->writes;
  const char *kind = source->writes ? (is_flow ? "flow" : "output") : "anti";
  const char *obstacle = ld_format(arena, "%s%s dependence on '%s': an element %s%s %s %s%s %s",
                                   must ? "" : "possible ", kind, source->name, verb(source),
                                   ld_at(arena, source->place), must ? "is" : "may be",
                                   sink->writes ? "overwritten" : "read", ld_at(arena, sink->place),
                                   iterations_later(arena, answer));
  ld_reason reason = is_flow ? LD_DEPENDENCE : LD_NAME_REUSE;
  if (is_indirect(source) || is_indirect(sink)) {
    reason = LD_UNKNOWN_SUBSCRIPT;
    obstacle = ld_format(arena, "%s, since its subscript is not known in advance", obstacle);
  }
  plan->refusal = (ld_refusal){reason, obstacle, {source->place, sink->place}};
}

void ld_refuse_overlap(ld_plan *plan, ld_access *write, ld_access *other) {
  ld_arena *arena = plan->nest->algebra->arena;
  const char *obstacle;
  if (write->base == other->base) {
    obstacle = ld_format(arena,
                         "'%s' is written%s through a pointer that each iteration finds for "
                         "itself, so two of them may use the same memory",
                         write->name, ld_at(arena, write->place));
  } else {
    const ld_access *unbounded = ld_extent(plan->nest, write) ? other : write;
    obstacle = ld_format(arena,
                         "'%s', written%s, may overlap '%s', %s%s, and the addresses of '%s' "
                         "are not known in advance",
                         write->name, ld_at(arena, write->place), other->name, verb(other),
                         ld_at(arena, other->place), unbounded->name);
  }
  plan->refusal = (ld_refusal){write->base == other->base ? LD_UNKNOWN_SUBSCRIPT : LD_MAY_OVERLAP,
                               obstacle,
                               {write->place, other->place}};
}

void ld_refuse_scalar(ld_plan *plan, const ld_scalar *scalar) {
  ld_arena *arena = plan->nest->algebra->arena;
  const char *written = ld_at(arena, scalar->written);
  plan->refusal = (ld_refusal){.places = {scalar->written, scalar->read}};
  if (scalar->kind == LD_REDUCTION) {
    plan->refusal.reason = LD_STRICT_FLOAT;
    plan->refusal.obstacle = ld_format(
        arena, "'%s' is a floating-point reduction (%s)%s, whose result depends on its order",
        scalar->name, ld_operator_text(scalar->operation), written);
    return;
  }
  plan->refusal.reason = scalar->kind == LD_SCAN ? LD_RUNNING_VALUE : LD_RECURRENCE;
  plan->refusal.obstacle = ld_format(
      arena, "flow dependence on '%s': the %s assigned%s is read%s 1 iteration later (distance 1)",
      scalar->name, scalar->kind == LD_SCAN ? "running value" : "value", written,
      ld_at(arena, scalar->read));
}

const char *ld_strategy_text(const ld_plan *plan) {
  if (plan->refusal.reason)
    return "sequential";
  return plan->strategies & LD_REDUCE ? "reduction" : "doall";
}

const char *ld_assumption_text(const ld_plan *plan, const ld_assumption *assumption) {
  ld_algebra *algebra = plan->nest->algebra;
  const char *const *names = assumption->names;
  switch (assumption->kind) {
  case LD_ASSUME_APART:
    return ld_format(algebra->arena, "'%s' and '%s' do not overlap", names[0], names[1]);
  case LD_ASSUME_NOT_ERRNO:
    return ld_format(algebra->arena, "'%s' is not errno", names[0]);
  default:
    return ld_poly_text(algebra, assumption->condition);
  }
}

/* Short enough for a remark. */
static const char *assumption_summary(const ld_plan *plan, const ld_assumption *assumption) {
  enum { LONGEST = 40 };
  if (assumption->kind == LD_ASSUME_BOUNDS)
    return "no index wraps around";
  if (assumption->kind == LD_ASSUME_NOT_ERRNO && !plan->nest->writes_errno)
    return NULL;
  const char *text = ld_assumption_text(plan, assumption);
  if (assumption->kind == LD_ASSUME_DISTANCE && strlen(text) > LONGEST)
    return ld_format(plan->nest->algebra->arena, "iterations use different parts of '%s'",
                     assumption->names[0]);
  return text;
}

static const char *guard_text(const ld_plan *plan) {
  ld_arena *arena = plan->nest->algebra->arena;
  static const ld_assumption_kind order[] = {LD_ASSUME_DISTANCE, LD_ASSUME_APART,
                                             LD_ASSUME_NOT_ERRNO, LD_ASSUME_BOUNDS};
  const char *text = "", *all = "";
  int count = 0;
  for (int k = 0; k < LD_COUNT(order); k++)
    LD_EACH (assumption, plan->assumptions) {
      const char *summary =
          assumption->kind == order[k] ? assumption_summary(plan, assumption) : NULL;
      if (!summary || strstr(all, summary))
        continue;
      all = ld_join(arena, all, ", ", summary);
      text = ++count <= MOST_LISTED ? all : text;
    }
  if (count > MOST_LISTED)
    text = ld_format(arena, "%s and %d more", text, count - MOST_LISTED);
  return count ? ld_format(arena, "; guard: %s", text) : "";
}

const char *ld_verdict_text(ld_arena *arena, const ld_plan *plan) {
  if (plan->refusal.reason)
    return ld_format(arena, "left sequential: %s; %s", plan->refusal.obstacle,
                     ld_reason_remedy(plan->refusal.reason));
  const char *reductions = "";
  LD_EACH (scalar, plan->nest->scalars)
    if (scalar->kind == LD_REDUCTION && scalar->operation != LD_OP_LAST)
      reductions = ld_join(
          arena, reductions, ", ",
          ld_format(arena, "%s on '%s'", ld_operator_text(scalar->operation), scalar->name));
  return ld_format(arena, "parallelized: %s%s%s", ld_strategy_text(plan),
                   *reductions ? ld_format(arena, " (%s)", reductions) : "", guard_text(plan));
}
