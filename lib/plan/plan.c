#include "plan/plan.h"

#include <string.h>

ld_plan *ld_new_plan(ld_graph *graph, const ld_settings *settings) {
  const ld_nest *nest = graph->nest;
  ld_algebra *algebra = nest->algebra;
  return ld_copy_plan(&(ld_plan){.nest = nest,
                                 .graph = graph,
                                 .guard = {.condition = algebra->one},
                                 .data = {.scalars = nest->scalars},
                                 .forced = settings->force,
                                 .cost = graph->cost,
                                 .pays = algebra->one,
                                 .limit = algebra->one});
}

static void *copy_of(ld_arena *arena, const void *items, size_t bytes) {
  return bytes ? memcpy(ld_allocate(arena, bytes), items, bytes) : NULL;
}

#define DETACH(arena, list)                                                                        \
  ((list).capacity = (list).count, (list).items = (__typeof__((list).items))copy_of(               \
                                       arena, (const void *)(list).items,                          \
                                       (size_t)(list).count * sizeof(__typeof__(*(list).items))))

ld_plan *ld_copy_plan(const ld_plan *plan) {
  ld_arena *arena = plan->nest->algebra->arena;
  ld_plan *copy = LD_NEW(arena, ld_plan);
  *copy = *plan;
  copy->guard.granted = (ld_table){0};
  DETACH(arena, copy->guard.assumptions);
  DETACH(arena, copy->guard.beside_rows);
  DETACH(arena, copy->guard.twins);
  DETACH(arena, copy->conflicts);
  DETACH(arena, copy->data.scalars);
  DETACH(arena, copy->data.privates);
  DETACH(arena, copy->data.cells);
  DETACH(arena, copy->data.checks);
  DETACH(arena, copy->data.doubtful);
  return copy;
}

bool ld_is_refused(ld_plan *plan) {
  if (ld_is_exhausted() && !plan->refusal.reason)
    plan->refusal = (ld_refusal){.reason = LD_TOO_COMPLEX, .obstacle = LD_TOO_SLOW};
  return plan->refusal.reason;
}

bool ld_is_carried(const ld_scalar *scalar) {
  return scalar->kind > LD_REDUCTION || (scalar->kind == LD_REDUCTION && scalar->ordered);
}

bool ld_has_carried_scalars(const ld_plan *plan) {
  LD_EACH (scalar, plan->data.scalars)
    if (ld_is_carried(scalar))
      return true;
  return false;
}

bool ld_regroups_scalars(const ld_plan *plan) {
  LD_EACH (scalar, plan->data.scalars) {
    ld_operator operation = scalar->operation;
    if (scalar->is_float && !scalar->ordered && operation && operation != LD_OP_LAST &&
        (operation < LD_OP_MIN || operation == LD_OP_LINEAR || scalar->cell))
      return true;
  }
  return false;
}

bool ld_is_hoisted(const ld_plan *plan, const ld_access *access) {
  return access->hoisted || (access->replayed && plan->data.replays);
}
