/* Scratch storage whose subscripts depend on the data. A stack variable that each iteration first
 * fills is as good as local. Of the rest, each thread has a copy, and checks as it runs that an
 * iteration reads only what it has written. */
#include "model/lifter.h"
#include "model/summary.h"
#include "model/updates.h"
#include "plan/plan.h"
#include "runtime/abi.h"

enum { WINDOW = 8 << 20 };

/* A first access that moves with the outermost loop hands something on, or scatters. */
static bool looks_like_scratch(const ld_plan *plan, const ld_array *array) {
  const ld_access *first = array->accesses.items[0];
  bool is_read = false, can_move = true;
  LD_EACH (access, array->accesses) {
    is_read |= !(*access)->writes;
    can_move &=
        ld_can_move(*access) && !ld_is_hoisted(plan, *access) && !ld_is_last_private(plan, *access);
  }
  return is_read && can_move && first->writes && ld_is_invariant(array->base) &&
         !ld_as(array->base, LD_ROWS) && first->offset->depth != 1 &&
         !ld_mentions(first->offset, plan->nest->loops.items[0]->counter);
}

/* NULL unless it is a whole variable. */
static const ld_poly *size_of_variable(const ld_nest *nest, const ld_poly *base) {
  const ld_symbol *symbol = ld_as(base, LD_PARAMETER);
  LLVMValueRef variable = symbol ? symbol->origin : NULL;
  LLVMTypeRef type = LLVMIsAGlobalVariable(variable) && !LLVMIsDeclaration(variable)
                         ? LLVMGlobalGetValueType(variable)
                     : LLVMIsAAllocaInst(variable) &&
                             LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) &&
                             LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0)) == 1
                         ? LLVMGetAllocatedType(variable)
                         : NULL;
  return type ? ld_constant(nest->algebra, LLVMABISizeOfType(nest->lifter->program->layout, type))
              : NULL;
}

/* The loop directly inside the outermost one that makes the access, or else the access itself. */
static const void *statement_of(const ld_access *access) {
  const ld_loop *loop = access->loop;
  while (loop->depth > 2)
    loop = loop->parent;
  return loop->parent ? (const void *)loop : access;
}

/* Is all of the variable written before the first statement that has an irregular access, or a
 * callee's? */
static bool is_filled_first(ld_graph *graph, const ld_array *array) {
  const ld_nest *nest = graph->nest;
  const ld_access *const *all = array->accesses.items;
  int count = 0;
  while (count < array->accesses.count && !ld_is_irregular(nest, all[count]) &&
         ld_can_move(all[count]))
    count++;
  while (count && count < array->accesses.count &&
         statement_of(all[count - 1]) == statement_of(all[count]))
    count--;
  if (count == array->accesses.count)
    return false;
  ld_access whole = *all[count];
  whole.writes = false;
  whole.loop = nest->loops.items[0];
  whole.offset = nest->algebra->zero;
  whole.size = size_of_variable(nest, array->base);
  whole.domain = whole.assumes = nest->algebra->one;
  whole.facts = nest->context;
  ld_accesses sure = {0};
  for (int k = 0; k <= count; k++)
    LD_PUSH(nest->algebra->arena, sure, k < count ? all[k] : &whole);
  const ld_poly *covered = ld_reads_are_covered(&graph->tester, sure.items, sure.count);
  bool is_valid = covered == nest->algebra->one;
  /* What the loop as a whole assumes, each of its plans does. */
  LD_EACH (access, sure)
    is_valid &= ld_proves(nest->algebra, (*access)->assumes, nest->loops.items[0]->assumes);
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
        size_of_variable(model, array->base) && ld_is_dead_after(model, array->accesses.items[0]) &&
        is_filled_first(graph, array))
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
      return true;
  return false;
}

static bool isolate(ld_plan *plan, int first, ld_private *own) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *base = own->accesses.items[0]->base, *size = size_of_variable(plan->nest, base);
  ld_accesses seen = {0};
  own->bytes = size ? size : ld_constant(algebra, WINDOW);
  own->grows = !size;
  /* What the model leaves out is checked against a span, which must not take in the neighbours. */
  if (!size && plan->nest->tame_effects & ~(unsigned)LD_MAY_EXIT)
    return false;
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

bool ld_check_scratch(ld_plan *plan, ld_accesses firsts) {
  int first = 0;
  /* A copy of the whole takes the place of those of its parts. */
  LD_EACH (own, plan->data.privates) {
    bool is_part = false;
    LD_EACH (access, firsts)
      is_part |= (*access)->base == own->accesses.items[0]->base;
    if (!is_part)
      plan->data.privates.items[first++] = *own;
  }
  plan->data.privates.count = first;
  LD_EACH (array, plan->graph->arrays) {
    if (!ld_accesses_contain(firsts, array->accesses.items[0]))
      continue;
    if (plan->data.privates.count == LD_MAX_COPIES || !looks_like_scratch(plan, array))
      return false;
    LD_PUSH(plan->nest->algebra->arena, plan->data.privates,
            (ld_private){array->accesses, plan->nest->algebra->zero, .needs_inlining = true,
                         .is_checked = true});
    plan->transformations |= LD_PRIVATIZED;
  }
  for (int k = first; k < plan->data.privates.count; k++)
    if (!isolate(plan, first, &plan->data.privates.items[k]))
      return false;
  for (int k = first; k < plan->data.privates.count; k++)
    LD_EACH (access, plan->data.privates.items[k].accesses)
      ld_drop_conflicts_of(plan, *access);
  return true;
}
