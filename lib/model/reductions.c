/* Recognizes a variable that is updated by one associative operator.
 *
 * Its chain is the instructions on the way from the phi to its next value. Each is a choice (a phi
 * or a select) among values of the chain, or combines one of them with something else. */
#include "model/lifter.h"
#include "model/operators.h"

enum { MAX_CHAIN = 128 };

typedef struct {
  ld_lifter *lifter;
  LLVMValueRef phi;
  ld_table derived; /* Everything in the loop that is computed from the phi. */
  ld_values chain;
  ld_values comparisons; /* And the branches on them. */
  ld_operator operation;
  bool ordered;
} matcher;

static void mark_derived(matcher *m) {
  ld_values pending = {0};
  LD_PUSH(m->lifter->arena, pending, m->phi);
  while (pending.count) {
    LLVMValueRef value = pending.items[--pending.count];
    LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
    bool next_iteration =
        value != m->phi && LLVMIsAPHINode(value) && block == LLVMGetInstructionParent(m->phi);
    if (ld_get(&m->derived, value) || !ld_is_inside(m->lifter->root, block) || next_iteration)
      continue;
    ld_put(m->lifter->arena, &m->derived, value, value);
    LD_EACH_USER (user, value)
      LD_PUSH(m->lifter->arena, pending, user);
  }
}

static bool is_derived(const matcher *m, LLVMValueRef value) { return ld_get(&m->derived, value); }

static bool has_flag(LLVMValueRef instruction, LLVMFastMathFlags flag) {
  return LLVMCanValueUseFastMathFlags(instruction) && LLVMGetFastMathFlags(instruction) & flag;
}

static bool use_operator(matcher *m, ld_operator operation) {
  if (m->operation == LD_OP_NONE)
    m->operation = operation;
  return operation != LD_OP_NONE && m->operation == operation;
}

static bool follow(matcher *m, LLVMValueRef value);

/* Exactly one of `a` and `b` continues the chain. */
static bool follow_either(matcher *m, LLVMValueRef a, LLVMValueRef b) {
  return is_derived(m, a) != is_derived(m, b) && follow(m, is_derived(m, a) ? a : b);
}

static bool follow_choice(matcher *m, LLVMValueRef value) {
  return is_derived(m, value) ? follow(m, value) : use_operator(m, LD_OP_LAST);
}

static ld_operator integer_extremum(LLVMIntPredicate predicate, bool takes_left) {
  bool is_less = predicate == LLVMIntSLT || predicate == LLVMIntSLE || predicate == LLVMIntULT ||
                 predicate == LLVMIntULE;
  if (predicate == LLVMIntEQ || predicate == LLVMIntNE)
    return LD_OP_NONE;
  if (predicate >= LLVMIntSGT)
    return is_less == takes_left ? LD_OP_MIN : LD_OP_MAX;
  return is_less == takes_left ? LD_OP_UMIN : LD_OP_UMAX;
}

/* A select, or a phi where the two sides of a branch meet. */
typedef struct {
  LLVMValueRef result, test, yes, no;
} choice;

static ld_operator float_extremum(matcher *m, choice c, bool takes_left) {
  LLVMRealPredicate predicate = LLVMGetFCmpPredicate(c.test);
  /* The bits of a predicate: 2 greater, 4 less, 8 unordered. */
  bool is_less = predicate & 4, is_greater = predicate & 2, true_on_nan = predicate & 8;
  bool nan_keeps_old = is_derived(m, true_on_nan ? c.yes : c.no);
  if (is_less == is_greater || !(nan_keeps_old || has_flag(c.test, LLVMFastMathNoNaNs)))
    return LD_OP_NONE;
  m->ordered |= !has_flag(c.test, LLVMFastMathAllowReassoc) && ld_keeps_order(c.result);
  return is_less == takes_left ? LD_OP_MIN : LD_OP_MAX;
}

/* Is there nothing but arithmetic and loads from `instruction` to the end of its block? */
static bool is_quiet_from(const matcher *m, LLVMValueRef instruction) {
  for (; !LLVMIsABranchInst(instruction); instruction = LLVMGetNextInstruction(instruction))
    if (!LLVMIsALoadInst(instruction) && !ld_is_pure(m->lifter->program, instruction))
      return false;
  return true;
}

/* Unoptimized code computes the compared value `a` again, as `b`, on the side that takes it. */
static bool is_repeat(const matcher *m, choice c, LLVMValueRef a, LLVMValueRef b) {
  if (a == b || !LLVMIsAPHINode(c.result) || !LLVMIsAInstruction(a) || !LLVMIsAInstruction(b))
    return a == b;
  LLVMBasicBlockRef deciding = LLVMGetInstructionParent(c.test);
  if (LLVMGetInstructionParent(a) != deciding || !is_quiet_from(m, a) || !ld_same_operation(a, b) ||
      ld_dominates(m->lifter->program->analyses, LLVMGetInstructionParent(b), deciding))
    return false;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(a); k++)
    if (!is_repeat(m, c, LLVMGetOperand(a, k), LLVMGetOperand(b, k)))
      return false;
  return true;
}

/* `a < b ? a : b` and its kin. */
static bool follow_extremum(matcher *m, choice c) {
  if (!LLVMIsACmpInst(c.test))
    return false;
  LLVMValueRef left = LLVMGetOperand(c.test, 0), right = LLVMGetOperand(c.test, 1);
  bool takes_left = is_repeat(m, c, left, c.yes) && is_repeat(m, c, right, c.no);
  if (!takes_left && !(is_repeat(m, c, left, c.no) && is_repeat(m, c, right, c.yes)))
    return false;
  LD_PUSH(m->lifter->arena, m->comparisons, c.test);
  return use_operator(m, LLVMIsAICmpInst(c.test)
                             ? integer_extremum(LLVMGetICmpPredicate(c.test), takes_left)
                             : float_extremum(m, c, takes_left)) &&
         follow_either(m, c.yes, c.no);
}

/* An extremum, `old && x`, or `old || x`. */
static bool follow_selection_on_old(matcher *m, LLVMValueRef select) {
  choice c = {select, LLVMGetOperand(select, 0), LLVMGetOperand(select, 1),
              LLVMGetOperand(select, 2)};
  if (LLVMTypeOf(c.test) != LLVMTypeOf(select))
    return follow_extremum(m, c);
  bool is_and = LLVMIsAConstantInt(c.no) && LLVMIsNull(c.no);
  bool is_or = LLVMIsAConstantInt(c.yes) && !LLVMIsNull(c.yes);
  return (is_and || is_or) && use_operator(m, is_and ? LD_OP_AND : LD_OP_OR) &&
         follow_either(m, c.test, is_and ? c.yes : c.no);
}

/* What `phi` gets along one side of `branch`, if that side is at most one block with no effects. */
static LLVMValueRef value_of_side(const matcher *m, LLVMValueRef phi, LLVMValueRef branch,
                                  unsigned side) {
  LLVMBasicBlockRef block = LLVMGetSuccessor(branch, side);
  if (block == LLVMGetInstructionParent(phi))
    return ld_incoming(phi, LLVMGetInstructionParent(branch));
  return is_quiet_from(m, LLVMGetFirstInstruction(block)) &&
                 LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block)) == 1
             ? ld_incoming(phi, block)
             : NULL;
}

static bool follow_branch_on_old(matcher *m, LLVMValueRef phi, LLVMValueRef branch) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
  if (!LLVMIsABranchInst(branch) || LLVMCountIncoming(phi) != 2 ||
      LLVMGetFirstInstruction(block) != phi || LLVMIsAPHINode(LLVMGetNextInstruction(phi)))
    return false;
  choice c = {phi, LLVMGetCondition(branch), value_of_side(m, phi, branch, 0),
              value_of_side(m, phi, branch, 1)};
  LD_PUSH(m->lifter->arena, m->comparisons, branch);
  return c.yes && c.no && LLVMGetInstructionParent(c.test) == LLVMGetInstructionParent(branch) &&
         follow_extremum(m, c);
}

static bool follow_operator(matcher *m, LLVMValueRef instruction) {
  if (!use_operator(m, ld_operator_of(instruction)))
    return false;
  m->ordered |= ld_keeps_order(instruction);
  LLVMValueRef old = NULL;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++) {
    if (!is_derived(m, LLVMGetOperand(instruction, k)))
      continue;
    if (old || !ld_accumulates_operand(instruction, k))
      return false;
    old = LLVMGetOperand(instruction, k);
  }
  return old && follow(m, old);
}

static bool follow(matcher *m, LLVMValueRef value) {
  if (value == m->phi || ld_values_contain(m->chain, value))
    return true;
  if (!is_derived(m, value) || m->chain.count == MAX_CHAIN)
    return false;
  LD_PUSH(m->lifter->arena, m->chain, value);
  if (LLVMIsAPHINode(value)) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(
        ld_dominator(m->lifter->program->analyses, LLVMGetInstructionParent(value)));
    if (is_derived(m, branch))
      return follow_branch_on_old(m, value, branch);
    for (unsigned k = 0; k < LLVMCountIncoming(value); k++)
      if (!follow_choice(m, LLVMGetIncomingValue(value, k)))
        return false;
    return true;
  }
  if (!LLVMIsASelectInst(value))
    return follow_operator(m, value);
  if (is_derived(m, LLVMGetOperand(value, 0)))
    return follow_selection_on_old(m, value);
  return follow_choice(m, LLVMGetOperand(value, 1)) && follow_choice(m, LLVMGetOperand(value, 2));
}

/* Is `value` used for anything but the update? The value in `final` may be used after the loop. */
static bool is_observed(const matcher *m, LLVMValueRef value, LLVMValueRef final) {
  LD_EACH_USER (user, value) {
    bool is_update = user == m->phi || ld_values_contain(m->chain, user) ||
                     ld_values_contain(m->comparisons, user);
    if (!is_update && (value != final || ld_is_computed_inside(m->lifter->root, user)))
      return true;
  }
  return false;
}

/* Does a branch depend on the variable? Then so may the choices in its chain. */
static bool steers_control(const matcher *m) {
  LD_EACH (block, m->lifter->root->blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    if (is_derived(m, branch) && !ld_values_contain(m->comparisons, branch))
      return true;
  }
  return false;
}

bool ld_match_reduction(ld_lifter *lifter, ld_scalar *scalar) {
  matcher m = {.lifter = lifter, .phi = scalar->phi};
  LLVMValueRef next = ld_incoming(m.phi, ld_ir_loop_latch(lifter->root_loop));
  mark_derived(&m);
  if (!follow(&m, next) || steers_control(&m) || m.operation == LD_OP_NONE ||
      (m.operation != LD_OP_LAST && LLVMGetTypeKind(LLVMTypeOf(m.phi)) != LLVMIntegerTypeKind &&
       (!scalar->is_float || LLVMGetTypeKind(LLVMTypeOf(m.phi)) == LLVMVectorTypeKind)))
    return false;
  /* A loop that tests at its top leaves with the value that the phi has. */
  bool tests_first = ld_ir_loop_exiting(lifter->root_loop) != ld_ir_loop_latch(lifter->root_loop);
  LLVMValueRef final = tests_first ? m.phi : next;
  bool observed = is_observed(&m, m.phi, final);
  LD_EACH (link, m.chain) {
    observed |= is_observed(&m, *link, final);
    LD_PUSH(lifter->arena, scalar->chain, (void *)*link);
  }
  LD_EACH (test, m.comparisons)
    observed |= is_observed(&m, *test, NULL);
  scalar->kind = observed ? LD_SCAN : LD_REDUCTION;
  scalar->operation = m.operation;
  scalar->ordered = m.ordered;
  return true;
}
