/* Scratch storage whose subscripts depend on the data. A stack variable that each iteration first
 * fills is as good as local. Of the rest, each thread has a copy, with a shadow that tells
 * what it has written (runtime/scratch.c). */
#include "model/lifter.h"
#include "model/summary.h"
#include "model/updates.h"
#include "plan/plan.h"
#include "runtime/abi.h"

enum { WINDOW = 8 << 20 };

/* As in seen[k] = 0, after a search that has set it. */
static bool ends_with_reset(const ld_array *array) {
  LLVMValueRef last = NULL;
  LD_EACH (access, array->accesses)
    last = (*access)->writes ? (*access)->instruction : last;
  return ld_is_intrinsic(last, "memset") ||
         (LLVMIsAStoreInst(last) && LLVMIsAConstant(LLVMGetOperand(last, 0)));
}

bool ld_is_lent_scratch(const ld_plan *plan, const ld_array *array) {
  bool is_lent = false;
  LD_EACH (access, array->accesses) {
    bool is_whole = ld_is_loan(*access) && (*access)->record;
    is_lent |= is_whole;
    if (!is_whole && (!ld_can_move(*access) || ld_is_last_private(plan, *access)))
      return false;
  }
  return is_lent && plan->nest->lifter->lessons->shares;
}

/* A first access that moves with the outermost loop hands something on, or scatters. */
bool ld_looks_like_scratch(const ld_plan *plan, const ld_array *array) {
  const ld_access *first = array->accesses.items[0];
  /* Those may be of the constants in an object. */
  LD_EACH (access, array->accesses)
    if (!first->writes && ld_is_invariant(first->offset) && (*access)->offset->depth)
      first = *access;
  bool is_read = false, can_move = true, is_cleared = false;
  int writes = 0;
  LD_EACH (access, array->accesses) {
    is_read |= !(*access)->writes && !ld_is_hoisted(plan, *access);
    writes += (*access)->writes;
    is_cleared |= ld_is_intrinsic((*access)->instruction, "memset") &&
                  ld_is_invariant((*access)->offset) && (*access)->loop->parent;
    can_move &= ld_can_move(*access) && !ld_is_last_private(plan, *access);
  }
  return is_read && can_move && ld_is_invariant(array->base) && !ld_as(array->base, LD_ROWS) &&
         (is_cleared ||
          (writes > 1 && ld_is_irregular(plan->nest, first) && ends_with_reset(array)) ||
          (first->writes && first->offset->depth != 1 &&
           !ld_mentions(first->offset, plan->nest->loops.items[0]->counter)));
}

/* Is all of the variable written before it is read, also by a callee? */
static bool is_filled_first(ld_graph *graph, const ld_array *array) {
  const ld_nest *nest = graph->nest;
  ld_span all = {nest->algebra->zero, ld_size_of_variable(nest, array->base)};
  int fills;
  bool always;
  bool is_valid = ld_is_filled_first(&graph->tester, array->accesses, all, &fills, &always) ==
                  nest->algebra->one;
  /* What the loop as a whole assumes, each of its plans does. */
  for (int k = 0; is_valid && k < fills; k++)
    is_valid =
        ld_can_move(array->accesses.items[k]) &&
        ld_proves(nest->algebra, array->accesses.items[k]->assumes, nest->loops.items[0]->assumes);
  return is_valid;
}

const ld_nest *ld_with_more_locals(const ld_nest *nest, isl_ctx *isl) {
  ld_values lent = {0}, locals = {0};
  const ld_nest *lending = nest->outer_depth ? NULL : ld_lift_with_loans(nest, &lent),
                *model = lending ? lending : nest;
  if (nest->outer_depth || !model->is_described || ld_firm_effect(model) || model->is_rigid)
    return nest;
  ld_graph *graph = ld_graph_of(model, isl);
  LD_EACH (array, graph->arrays) {
    const ld_symbol *base = ld_as(array->base, LD_PARAMETER);
    LLVMValueRef variable = base ? LLVMIsAAllocaInst(base->origin) : NULL;
    bool is_lent = ld_values_contain(lent, variable), is_irregular = false;
    LD_EACH (access, array->accesses)
      is_irregular |= variable && ld_is_irregular(model, *access);
    if ((is_lent || is_irregular) && array->accesses.items[0]->writes &&
        ld_size_of_variable(model, array->base) &&
        ld_is_dead_after(model, array->accesses.items[0]) && is_filled_first(graph, array))
      LD_PUSH(nest->algebra->arena, locals, variable);
    else if (is_lent)
      return nest;
  }
  return locals.count ? ld_lift_with_locals(nest, locals) : nest;
}

/* Cuts the copy short of the other access, or has that keep out. False if neither can be done. */
static bool keep_apart(ld_plan *plan, ld_private *own, const ld_access *other, bool is_sized) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *base = own->accesses.items[0]->base;
  ld_span span = {0};
  if (ld_as(other->base, LD_ROWS))
    return false;
  if (ld_is_bounded(plan->nest, other)) {
    ld_widen_span(plan, &span, other);
  } else if (is_sized && !other->writes && ld_can_check(other)) {
    LD_PUSH(algebra->arena, plan->data.checks,
            (ld_address_check){other, base, {base, ld_add(algebra, base, own->bytes)}});
    return true;
  } else {
    return false;
  }
  const ld_poly *room = ld_max(algebra, ld_sub(algebra, span.low, base), algebra->zero);
  own->bytes = ld_select(algebra, ld_at_most(algebra, span.high, base), own->bytes,
                         ld_min(algebra, own->bytes, room));
  return own->bytes;
}

static bool is_among(const ld_plan *plan, int first, const ld_poly *base) {
  for (int k = first; k < plan->data.privates.count; k++)
    if (plan->data.privates.items[k].accesses.items[0]->base == base)
      return !plan->data.privates.items[k].has_ends;
  return false;
}

/* Then the guard has kept it apart from other arrays, or their reads get checks. */
static bool has_ends(ld_plan *plan, ld_private *own) {
  if (!ld_find_extent(plan, own, plan->nest->algebra->one))
    return false;
  LD_EACH (access, own->accesses)
    ld_assume_valid(plan, *access);
  bool is_repeated;
  const ld_poly *covered = ld_if_covered(plan, own, &is_repeated);
  own->is_covered =
      covered &&
      ld_try_assuming(plan,
                      (ld_assumption){LD_ASSUME_DISTANCE, covered, {own->accesses.items[0]->name}});
  return true;
}

/* With ends, those with other arrays are left to their checks. */
static void drop_conflicts(ld_plan *plan, const ld_private *own) {
  const ld_poly *base = own->accesses.items[0]->base;
  int kept = 0;
  LD_EACH (edge, plan->conflicts)
    if ((edge->source->base == base) + (edge->sink->base == base) <= own->has_ends)
      plan->conflicts.items[kept++] = *edge;
  plan->conflicts.count = kept;
}

static bool isolate(ld_plan *plan, int first, ld_private *own) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *base = own->accesses.items[0]->base, *size = ld_size_of_variable(plan->nest, base);
  ld_accesses seen = {0};
  LD_EACH (access, plan->nest->accesses)
    if (access->base == base && ld_is_hoisted(plan, access))
      return false;
  own->low = algebra->zero;
  own->bytes = size ? size : ld_constant(algebra, WINDOW);
  own->grows = !size;
  LD_EACH (edge, plan->conflicts) {
    const ld_access *other = edge->source->base == base ? edge->sink : edge->source;
    if ((edge->source->base == base) == (edge->sink->base == base) ||
        ld_accesses_contain(seen, other))
      continue;
    LD_PUSH(algebra->arena, seen, other);
    const ld_poly *gap = ld_sub(algebra, other->base, base);
    if (is_among(plan, first, other->base))
      own->bytes = ld_select(algebra, ld_nonnegative(algebra, gap),
                             ld_min(algebra, own->bytes, gap), own->bytes);
    else if (!keep_apart(plan, own, other, size))
      return false;
  }
  return own->bytes;
}

void ld_drop_copies_of(ld_plan *plan, const ld_poly *base) {
  int kept = 0;
  LD_EACH (own, plan->data.privates)
    if (own->accesses.items[0]->base != base)
      plan->data.privates.items[kept++] = *own;
  plan->data.privates.count = kept;
}

bool ld_check_scratch(ld_plan *plan, ld_accesses firsts) {
  /* A copy of the whole takes the place of those of its parts. */
  LD_EACH (access, firsts)
    ld_drop_copies_of(plan, (*access)->base);
  int first = plan->data.privates.count;
  LD_EACH (array, plan->graph->arrays) {
    if (!ld_accesses_contain(firsts, array->accesses.items[0]))
      continue;
    if (plan->data.privates.count == LD_MAX_COPIES)
      return false;
    ld_accesses own = {0};
    LD_EACH (access, array->accesses)
      if (!ld_is_hoisted(plan, *access))
        LD_PUSH(plan->nest->algebra->arena, own, *access);
    LD_PUSH(plan->nest->algebra->arena, plan->data.privates,
            (ld_private){own, plan->nest->algebra->zero, .needs_inlining = true, .is_checked = true,
                         .is_lent = ld_is_lent_scratch(plan, array)});
    plan->transformations |= LD_PRIVATIZED;
  }
  for (int k = first; k < plan->data.privates.count; k++)
    plan->data.privates.items[k].has_ends = has_ends(plan, &plan->data.privates.items[k]);
  for (int k = first; k < plan->data.privates.count; k++)
    if (!plan->data.privates.items[k].has_ends &&
        (plan->data.privates.items[k].is_lent ||
         !isolate(plan, first, &plan->data.privates.items[k])))
      return false;
  for (int k = first; k < plan->data.privates.count; k++) {
    drop_conflicts(plan, &plan->data.privates.items[k]);
    plan->data.may_be_stale |= !plan->data.privates.items[k].is_covered;
  }
  return true;
}

bool ld_is_shadowed(const ld_private *own, const ld_access *access) {
  if (!own->is_checked || !own->is_covered)
    return own->is_checked;
  return access->writes && (!own->fills || access <= own->accesses.items[own->fills - 1]);
}
