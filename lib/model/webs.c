/* Where LLVM loads a bound or a pointer again after each store that may change it, phis carry the
 * latest value around. Such a web of phis is taken to repeat one value. */
#include "model/lifter.h"

enum { MAX_WEB = 64, MAX_EXPRESSION_DEPTH = 8, MOST_PASSINGS = 3 };

/* Phis that feed each other, and what enters them from inside and from outside the nest. */
typedef struct {
  ld_values phis, inside, outside;
  ld_values returning; /* From outside too, but by way of a branch in the nest. */
  bool irregular;
} web;

/* If a branch on the way along that edge has found the incoming value equal to another: that. */
static LLVMValueRef equal_on_edge(ld_program *program, LLVMValueRef phi, unsigned edge, int fuel) {
  LLVMValueRef value = LLVMGetIncomingValue(phi, edge);
  LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, edge), to = LLVMGetInstructionParent(phi);
  for (; fuel--; to = from, from = ld_predecessors(program, from).items[0]) {
    LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(from));
    LLVMValueRef test = branch ? ld_comparison_of(branch) : NULL;
    unsigned side = test && LLVMGetOperand(test, 1) == value;
    if (test && LLVMGetOperand(test, side) == value &&
        LLVMGetSuccessor(branch, 0) != LLVMGetSuccessor(branch, 1) &&
        LLVMGetICmpPredicate(test) == (LLVMGetSuccessor(branch, 0) == to ? LLVMIntEQ : LLVMIntNE))
      return LLVMGetOperand(test, !side);
    if (!branch || ld_predecessors(program, from).count != 1 || ld_loop_headed_by(program, from) ||
        (LLVMIsConditional(branch) && !ld_is_pointer(value)))
      break;
  }
  return NULL;
}

enum { NEARBY = 2, FARTHEST = 8 };

/* What a pointer is on the first way through its phis on which it is not taken for another. */
static LLVMValueRef origin_of(ld_program *program, LLVMValueRef value) {
  for (int steps = 0; LLVMIsAPHINode(value) && steps < MAX_WEB; steps++) {
    unsigned k = 0, count = LLVMCountIncoming(value);
    ld_charge(LD_BUILDING_COST);
    while (k < count && (ld_is_back_edge(program, LLVMGetIncomingBlock(value, k),
                                         LLVMGetInstructionParent(value)) ||
                         equal_on_edge(program, value, k, FARTHEST)))
      k++;
    if (k == count)
      break;
    value = LLVMGetIncomingValue(value, k);
  }
  return value;
}

/* Where a branch has found x == c, or end == begin, LLVM passes on the second for the first.
 * Returns the first for such an incoming value. */
static LLVMValueRef before_propagation(ld_program *program, LLVMValueRef phi, unsigned edge) {
  LLVMValueRef value = LLVMGetIncomingValue(phi, edge);
  LLVMValueRef other = LLVMIsAConstantInt(value) ? equal_on_edge(program, phi, edge, NEARBY)
                       : ld_is_pointer(value)    ? equal_on_edge(program, phi, edge, FARTHEST)
                                                 : NULL;
  return other && (!ld_is_pointer(value) || origin_of(program, other) == origin_of(program, phi))
             ? other
             : value;
}

/* Unswitching freezes such values, and merging two ways makes a select of them. */
static bool passes_on_phis(LLVMValueRef value, int fuel) {
  bool passes = fuel && (LLVMIsAFreezeInst(value) || LLVMIsASelectInst(value));
  for (int k = LLVMIsASelectInst(value) != NULL; passes && k < LLVMGetNumOperands(value); k++)
    passes = passes_on_phis(LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return passes || LLVMIsAPHINode(value);
}

static void grow_web(ld_frame *frame, LLVMValueRef phi, web *w);

static void add_to_web(ld_frame *frame, LLVMValueRef value, web *w) {
  if (!ld_is_computed_inside(frame, value))
    LD_PUSH(frame->lifter->arena, w->returning, value);
  else if (LLVMIsAPHINode(value))
    grow_web(frame, value, w);
  else if (!passes_on_phis(value, MOST_PASSINGS))
    LD_PUSH(frame->lifter->arena, w->inside, value);
  else
    for (int k = LLVMIsASelectInst(value) != NULL; k < LLVMGetNumOperands(value); k++)
      add_to_web(frame, LLVMGetOperand(value, (unsigned)k), w);
}

static void grow_web(ld_frame *frame, LLVMValueRef phi, web *w) {
  ld_arena *arena = frame->lifter->arena;
  if (ld_values_contain(w->phis, phi) || (w->irregular |= w->phis.count == MAX_WEB))
    return;
  LD_PUSH(arena, w->phis, phi);
  ld_charge((long)LLVMCountIncoming(phi) * LD_BUILDING_COST);
  for (unsigned k = 0; k < LLVMCountIncoming(phi); k++) {
    if (!ld_is_own_edge(frame, LLVMGetIncomingBlock(phi, k), LLVMGetInstructionParent(phi)))
      continue;
    LLVMValueRef value = before_propagation(frame->lifter->program, phi, k);
    if (!ld_is_inside(frame, LLVMGetIncomingBlock(phi, k)))
      LD_PUSH(arena, w->outside, LLVMGetIncomingValue(phi, k));
    else
      add_to_web(frame, value, w);
  }
}

LLVMValueRef ld_load_behind(ld_lifter *lifter, LLVMValueRef value, bool takes_constants,
                            ld_values *members) {
  LLVMValueRef load = NULL;
  LD_PUSH(lifter->arena, *members, value);
  for (int next = 0; next < members->count; next++) {
    value = members->items[next];
    if (LLVMIsALoadInst(value) && (!load || LLVMGetOperand(load, 0) == LLVMGetOperand(value, 0))) {
      load = value;
      continue;
    }
    if (!LLVMIsAPHINode(value) || members->count > 2 * MAX_WEB)
      return NULL;
    for (unsigned k = 0; k < LLVMCountIncoming(value); k++) {
      LLVMValueRef source = takes_constants ? before_propagation(lifter->program, value, k)
                                            : LLVMGetIncomingValue(value, k);
      ld_charge(LD_BUILDING_COST);
      if (!ld_values_contain(*members, source))
        LD_PUSH(lifter->arena, *members, source);
    }
  }
  return load;
}

static bool looks_unchanging(ld_frame *frame, LLVMValueRef value, ld_values *assumed, int depth);

/* Do the two compute the same thing, if memory stays as it is? */
static bool same_computation(LLVMValueRef a, LLVMValueRef b, int depth) {
  ld_charge(LD_BUILDING_COST);
  if (a == b || (LLVMIsAPHINode(a) && depth) || (LLVMIsAPHINode(b) && depth))
    return true;
  if (!LLVMIsAInstruction(a) || !LLVMIsAInstruction(b) || ld_opcode(a) != ld_opcode(b) ||
      LLVMGetNumOperands(a) != LLVMGetNumOperands(b) || depth == MAX_EXPRESSION_DEPTH ||
      ld_is_exhausted())
    return false;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(a); k++)
    if (!same_computation(LLVMGetOperand(a, k), LLVMGetOperand(b, k), depth + 1))
      return false;
  return true;
}

/* The value with which the web starts; a constant only if there is no other. */
static LLVMValueRef first_value(const web *w) {
  LLVMValueRef first = NULL;
  LD_EACH (leaf, w->outside)
    first = !first || LLVMIsAConstant(first) ? *leaf : first;
  return first;
}

/* LLVM starts such a phi with 1 where it knows that the real value is not 0. */
static bool is_only_tested_for_zero(ld_arena *arena, LLVMValueRef phi, ld_values *seen) {
  if (ld_values_contain(*seen, phi))
    return true;
  LD_PUSH(arena, *seen, phi);
  LD_EACH_USER (user, phi) {
    LLVMIntPredicate predicate = LLVMIsAICmpInst(user) ? LLVMGetICmpPredicate(user) : LLVMIntSLT;
    bool tests_zero = (predicate == LLVMIntEQ || predicate == LLVMIntNE) &&
                      LLVMIsAConstant(LLVMGetOperand(user, 1)) &&
                      LLVMIsNull(LLVMGetOperand(user, 1));
    if (!tests_zero && (!LLVMIsAPHINode(user) || seen->count > MAX_WEB ||
                        !is_only_tested_for_zero(arena, user, seen)))
      return false;
  }
  return true;
}

static bool repeats_one_value(ld_frame *frame, LLVMValueRef phi, ld_values *assumed, int depth) {
  web w = {0};
  grow_web(frame, phi, &w);
  /* LLVM knows the end of a vector whose start it loads again. */
  LD_EACH (leaf, w.returning)
    w.irregular |= !ld_is_pointer(*leaf) || LLVMIsAConstant(*leaf) || *leaf != first_value(&w);
  LD_EACH (leaf, w.outside)
    w.irregular |= !w.inside.count && (*leaf != first_value(&w) || !ld_is_pointer(*leaf));
  if (w.irregular || !(w.inside.count || w.outside.count) ||
      ld_get(&frame->lifter->lessons->distrusted, phi))
    return false;
  LLVMValueRef first = LLVMIsAConstantInt(first_value(&w));
  if (first && first == LLVMConstInt(LLVMTypeOf(first), 1, false) &&
      !is_only_tested_for_zero(frame->lifter->arena, phi, &(ld_values){0}))
    return false;
  LD_EACH (leaf, w.inside) {
    /* A step such as i + 1 is computed from the web itself. */
    for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(*leaf); k++)
      if (ld_values_contain(w.phis, LLVMGetOperand(*leaf, k)))
        return false;
    if (!same_computation(w.inside.items[0], *leaf, 0) ||
        !looks_unchanging(frame, *leaf, assumed, depth + 1))
      return false;
  }
  return true;
}

/* A guess from the shape of the code, which ld_confirm_reloads checks. */
static bool looks_unchanging(ld_frame *frame, LLVMValueRef value, ld_values *assumed, int depth) {
  ld_lifter *lifter = frame->lifter;
  if (!ld_is_computed_inside(frame, value))
    return true;
  ld_charge(LD_BUILDING_COST);
  if (depth > MAX_EXPRESSION_DEPTH || ld_is_exhausted() ||
      ld_get(&lifter->lessons->distrusted, value) || ld_values_contain(*assumed, value))
    return false;
  LD_PUSH(lifter->arena, *assumed, value);
  bool unchanging = true;
  if (LLVMIsAPHINode(value))
    unchanging = repeats_one_value(frame, value, assumed, depth);
  else if (LLVMIsALoadInst(value) ? !ld_is_plain_access(value)
                                  : !ld_is_pure(lifter->program, value))
    unchanging = false;
  else
    for (unsigned k = 0; unchanging && k < (unsigned)LLVMGetNumOperands(value); k++)
      unchanging = looks_unchanging(frame, LLVMGetOperand(value, k), assumed, depth + 1);
  assumed->count--;
  return unchanging;
}

bool ld_is_reloaded(ld_frame *frame, LLVMValueRef phi) {
  ld_lifter *lifter = frame->lifter;
  if (ld_values_contain(lifter->reloaded, phi))
    return !frame->caller;
  if (frame->caller || !ld_is_computed_inside(frame, phi) || LLVMCountIncoming(phi) < 2 ||
      !ld_width_of(lifter, LLVMTypeOf(phi)) || !looks_unchanging(frame, phi, &(ld_values){0}, 0))
    return false;
  LD_PUSH(lifter->arena, lifter->reloaded, phi);
  return true;
}

ld_lifted ld_lift_reloaded(ld_frame *frame, LLVMValueRef phi) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
  ld_blocks from = ld_edges_into(frame, block);
  LLVMValueRef first = NULL;
  LD_EACH (source, from)
    first = !first || LLVMIsAConstant(first) ? ld_incoming(phi, *source) : first;
  web w = {0};
  grow_web(frame, phi, &w);
  /* What is loaded inside may need this very phi, for the bound of its loop. */
  if (w.outside.count && (LLVMIsAConstant(first) || !LLVMIsAConstant(first_value(&w))))
    first = first_value(&w);
  return first ? ld_lift(frame, first, block) : (ld_lifted){0};
}

/* Is `one`, which starts the web, as good as any other value but 0? */
static bool stands_for_nonzero(ld_frame *frame, const web *w, LLVMValueRef one) {
  ld_values seen = {0};
  LD_EACH (phi, w->phis)
    for (unsigned k = 0; k < LLVMCountIncoming(*phi); k++)
      if ((LLVMGetIncomingValue(*phi, k) == one ||
           (one == first_value(w) && phi == w->phis.items)) &&
          !is_only_tested_for_zero(frame->lifter->arena, *phi, &seen))
        return false;
  return true;
}

/* Where the guard is to find a load equal to a parameter, the next model has one symbol for both.
 * Returns whether that is new. */
static bool identify(ld_lifter *lifter, const ld_poly *gap) {
  if (!gap || gap->count != 2 || gap->terms[0].degree != 1 || gap->terms[1].degree != 1 ||
      gap->terms[0].coefficient != -gap->terms[1].coefficient)
    return false;
  bool loads_first = gap->terms[0].factor[0]->kind == LD_LOADED, is_new = false;
  const ld_symbol *loaded = gap->terms[!loads_first].factor[0],
                  *parameter = gap->terms[loads_first].factor[0];
  LD_EACH (shortcut, lifter->nest->shortcuts)
    if (shortcut->value == loaded->poly && loaded->kind == LD_LOADED &&
        parameter->kind == LD_PARAMETER &&
        LLVMTypeOf(parameter->origin) == LLVMTypeOf(shortcut->instruction) &&
        !ld_get(&lifter->lessons->repeats, shortcut->instruction)) {
      ld_put(lifter->arena, &lifter->lessons->repeats, shortcut->instruction, parameter->origin);
      is_new = true;
    }
  return is_new;
}

/* A condition under which `leaf` is as good as `value` whenever it is computed; NULL if there is
 * none. */
static const ld_poly *agrees(ld_frame *frame, const web *w, LLVMValueRef leaf, ld_lifted value) {
  ld_algebra *algebra = frame->lifter->algebra;
  bool inside = ld_is_computed_inside(frame, leaf);
  LLVMBasicBlockRef block = inside ? LLVMGetInstructionParent(leaf) : ld_entry_of(frame);
  ld_lifted other = ld_lift(frame, leaf, block);
  const ld_poly *same = ld_equal(algebra, other.value, value.value);
  if (value.value == algebra->one && other.is_signed && first_value(w) &&
      stands_for_nonzero(frame, w, first_value(w)))
    same = ld_not(algebra, ld_equal(algebra, other.value, algebra->zero));
  else if (!inside && other.value == algebra->one && value.is_signed &&
           stands_for_nonzero(frame, w, leaf))
    same = ld_not(algebra, ld_equal(algebra, value.value, algebra->zero));
  frame->lifter->has_learnt |= identify(frame->lifter, ld_sub(algebra, other.value, value.value));
  same = ld_and(algebra, same, other.valid);
  if (!ld_is_invariant(same) || same == algebra->zero)
    return NULL;
  return inside ? ld_either(algebra, same, ld_never_runs(frame, block)) : same;
}

bool ld_confirm_web(ld_lifter *lifter, LLVMValueRef phi) {
  ld_algebra *algebra = lifter->algebra;
  web w = {0};
  grow_web(lifter->root, phi, &w);
  ld_lifted value = ld_lift(lifter->root, phi, LLVMGetInstructionParent(phi));
  const ld_poly *assumes = value.valid;
  LD_EACH (leaf, w.inside)
    assumes = ld_and(algebra, assumes, agrees(lifter->root, &w, *leaf, value));
  LD_EACH (leaf, w.outside)
    assumes = ld_and(algebra, assumes, agrees(lifter->root, &w, *leaf, value));
  if (!ld_is_invariant(assumes) || assumes == algebra->zero)
    return false;
  lifter->nest->assumes = ld_and(algebra, lifter->nest->assumes, assumes);
  ld_shortcut own = {.same_as = w.outside.count ? first_value(&w) : NULL};
  LD_EACH (shortcut, lifter->nest->shortcuts)
    if (!w.outside.count && shortcut->instruction == w.inside.items[0])
      own = *shortcut;
  own.instruction = phi;
  if (own.same_as || own.value)
    LD_PUSH(lifter->arena, lifter->nest->shortcuts, own);
  return true;
}
