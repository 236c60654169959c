/* Recognizes a variable that is updated by one associative operator, or linearly.
 *
 * Its chain is the instructions on the way from the phi to its next value. Each is a choice (a phi
 * or a select) among values of the chain, or combines one of them with something else. */
#include "ir/operators.h"
#include "model/lifter.h"

enum { MAX_CHAIN = 128 };
enum { TAKES_NAN = 1, LEAVES_NAN = 2, OTHER_UPDATE = 4 };

typedef struct {
  ld_lifter *lifter;
  LLVMValueRef phi;
  ld_table derived; /* Everything in the loop that is computed from the phi. */
  ld_table repeats; /* The pairs for which is_repeat holds. */
  ld_values chain;
  ld_values comparisons; /* And the branches on them. */
  ld_operator operation;
  bool ordered, takes_ties, has_contest;
  unsigned nan_rules; /* Those of its updates. Chunks can be merged by any one of them. */
} matcher;

static void mark_derived(matcher *m) {
  ld_values pending = {0};
  LD_PUSH(m->lifter->arena, pending, m->phi);
  while (pending.count) {
    LLVMValueRef value = pending.items[--pending.count];
    ld_charge(LD_BUILDING_COST);
    LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
    bool next_iteration =
        value != m->phi && LLVMIsAPHINode(value) && block == ld_entry_of(m->lifter->root);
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
  if (is_derived(m, value))
    return follow(m, value);
  return m->operation == LD_OP_LINEAR || use_operator(m, LD_OP_LAST);
}

/* Unoptimized code computes the compared value `a` again, as `b`, on the side that takes it. */
static bool is_repeat(matcher *m, ld_choice c, LLVMValueRef a, LLVMValueRef b) {
  if (a == b || !LLVMIsAPHINode(c.result) || !LLVMIsAInstruction(a) || !LLVMIsAInstruction(b))
    return a == b;
  if (ld_get2(&m->repeats, a, b))
    return true;
  LLVMBasicBlockRef deciding = LLVMGetInstructionParent(c.test);
  if (LLVMGetInstructionParent(a) != deciding || !ld_is_quiet_from(m->lifter, a) ||
      !ld_same_operation(a, b) ||
      ld_dominates(m->lifter->program->analyses, LLVMGetInstructionParent(b), deciding))
    return false;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(a); k++)
    if (!is_repeat(m, c, LLVMGetOperand(a, k), LLVMGetOperand(b, k)))
      return false;
  ld_put2(m->lifter->arena, &m->repeats, a, b, a);
  return true;
}

/* The comparison in `valid && x < old`, or in its negation. */
static LLVMValueRef comparison_in(matcher *m, LLVMValueRef test, bool replaces_if) {
  LD_PUSH(m->lifter->arena, m->comparisons, test);
  if (LLVMIsACmpInst(test))
    return test;
  bool is_logical =
      LLVMIsASelectInst(test) && LLVMGetOperand(test, replaces_if ? 2 : 1) ==
                                     LLVMConstInt(LLVMTypeOf(test), !replaces_if, false);
  if (!is_logical && ld_opcode(test) != (replaces_if ? LLVMAnd : LLVMOr))
    return NULL;
  LLVMValueRef a = LLVMGetOperand(test, 0),
               b = LLVMGetOperand(test, is_logical && !replaces_if ? 2 : 1);
  return is_derived(m, a) == is_derived(m, b)
             ? NULL
             : comparison_in(m, is_derived(m, a) ? a : b, replaces_if);
}

static bool tests_for_nan(LLVMValueRef test, LLVMValueRef value, LLVMRealPredicate predicate) {
  return LLVMIsAFCmpInst(test) && LLVMGetFCmpPredicate(test) == predicate &&
         LLVMGetOperand(test, 0) == value && LLVMIsAConstant(LLVMGetOperand(test, 1)) &&
         LLVMIsNull(LLVMGetOperand(test, 1));
}

/* In `x > old || (old != old && x == x)`, as for MAXVAL, the first comparison; else NULL. */
static LLVMValueRef without_escape_from_nan(matcher *m, ld_choice c) {
  for (unsigned k = 0; k < 2 && ld_opcode(c.test) == LLVMOr; k++) {
    LLVMValueRef escape = LLVMGetOperand(c.test, k);
    for (unsigned side = 0; side < 2 && ld_opcode(escape) == LLVMAnd; side++)
      if (tests_for_nan(LLVMGetOperand(escape, side), c.no, LLVMRealUNO) &&
          tests_for_nan(LLVMGetOperand(escape, !side), c.yes, LLVMRealORD)) {
        LLVMValueRef parts[] = {c.test, escape, LLVMGetOperand(escape, side)};
        for (int part = 0; part < LD_COUNT(parts); part++)
          LD_PUSH(m->lifter->arena, m->comparisons, parts[part]);
        return LLVMGetOperand(c.test, !k);
      }
  }
  return NULL;
}

/* `x < old ? x : old` and its kin. Chunks can be merged by the same comparison, so a floating-point
 * extremum needs no order if all its comparisons treat the two zeros alike. */
static bool follow_extremum(matcher *m, ld_choice c) {
  if (!c.result || is_derived(m, c.yes) == is_derived(m, c.no))
    return false;
  bool replaces_if = is_derived(m, c.no);
  LLVMValueRef plain = replaces_if && !c.branch ? without_escape_from_nan(m, c) : NULL;
  LLVMValueRef old = replaces_if ? c.no : c.yes,
               test = comparison_in(m, plain ? plain : c.test, replaces_if);
  ld_contest contest = test ? ld_contest_of(test, old, replaces_if) : (ld_contest){0};
  if (!contest.fresh || !is_repeat(m, c, contest.fresh, replaces_if ? c.yes : c.no))
    return false;
  if (c.branch)
    LD_PUSH(m->lifter->arena, m->comparisons, c.branch);
  if (contest.restarting || (LLVMIsAFCmpInst(test) && !has_flag(test, LLVMFastMathAllowReassoc) &&
                             ld_keeps_order(c.result))) {
    m->ordered |=
        (m->has_contest && m->takes_ties != contest.takes_ties) ||
        ((contest.takes_ties || contest.restarting) && has_flag(test, LLVMFastMathNoInfs));
    m->takes_ties = contest.takes_ties;
    m->has_contest = true;
  }
  /* What tells a chunk that it has met a NaN follows plain selects only. */
  if (contest.restarting && (c.branch || test != c.test))
    return false;
  if (plain && (test != plain || contest.restarting || contest.takes_ties))
    return false;
  m->nan_rules |= contest.restarting ? TAKES_NAN : plain ? LEAVES_NAN : OTHER_UPDATE;
  return use_operator(m, contest.restarting ? contest.restarting : contest.operation) &&
         follow(m, old);
}

/* An extremum, `old && x`, or `old || x`. */
static bool follow_selection_on_old(matcher *m, LLVMValueRef select) {
  ld_choice c = ld_choice_of(m->lifter, select);
  if (LLVMTypeOf(c.test) != LLVMTypeOf(select))
    return follow_extremum(m, c);
  bool is_and = LLVMIsAConstantInt(c.no) && LLVMIsNull(c.no);
  bool is_or = LLVMIsAConstantInt(c.yes) && !LLVMIsNull(c.yes);
  return (is_and || is_or) && use_operator(m, is_and ? LD_OP_AND : LD_OP_OR) &&
         follow_either(m, c.test, is_and ? c.yes : c.no);
}

/* A sum of multiples of the old value, and of other things. */
static bool follow_linear(matcher *m, LLVMValueRef instruction) {
  LLVMOpcode opcode = ld_opcode(instruction);
  ld_operator operation = ld_operator_of(instruction);
  bool multiplies = operation == LD_OP_MUL || opcode == LLVMCall;
  if ((operation != LD_OP_ADD && operation != LD_OP_MUL && opcode != LLVMShl &&
       opcode != LLVMFNeg) ||
      (opcode == LLVMShl && is_derived(m, LLVMGetOperand(instruction, 1))) ||
      (multiplies && is_derived(m, LLVMGetOperand(instruction, 0)) &&
       is_derived(m, LLVMGetOperand(instruction, 1))))
    return false;
  m->ordered |= ld_keeps_order(instruction);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++)
    if (is_derived(m, LLVMGetOperand(instruction, k)) && !follow(m, LLVMGetOperand(instruction, k)))
      return false;
  return true;
}

static bool follow_operator(matcher *m, LLVMValueRef instruction) {
  if (!use_operator(m, ld_operator_of(instruction)))
    return false;
  m->ordered |= ld_keeps_order(instruction);
  m->nan_rules |= OTHER_UPDATE;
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
      return follow_extremum(m, ld_choice_of(m->lifter, value));
    for (unsigned k = 0; k < LLVMCountIncoming(value); k++)
      if (!follow_choice(m, LLVMGetIncomingValue(value, k)))
        return false;
    return true;
  }
  if (!LLVMIsASelectInst(value))
    return (m->operation == LD_OP_LINEAR ? follow_linear : follow_operator)(m, value);
  if (is_derived(m, LLVMGetOperand(value, 0)))
    return follow_selection_on_old(m, value);
  return follow_choice(m, LLVMGetOperand(value, 1)) && follow_choice(m, LLVMGetOperand(value, 2));
}

/* Notes what uses `value` for anything but the update. `final` may be used after the loop. */
static void find_observers(const matcher *m, ld_scalar *scalar, LLVMValueRef value,
                           LLVMValueRef final) {
  LD_EACH_USER (user, value) {
    bool is_update = (user == m->phi && value == scalar->next) ||
                     ld_values_contain(m->chain, user) || ld_values_contain(m->comparisons, user);
    /* A loop with several exits is left by its original code, which has the running value. */
    bool is_final = value == final || !ld_ir_loop_exiting(m->lifter->root_loop);
    if (!is_update && (!is_final || ld_is_computed_inside(m->lifter->root, user)))
      LD_PUSH(m->lifter->arena, scalar->observers, (void *)user);
  }
}

/* What a branch of the chain decides besides the variable sees its running value too. */
static void find_decided(const matcher *m, ld_scalar *scalar, LLVMValueRef link) {
  if (!LLVMIsAPHINode(link) ||
      !ld_values_contain(m->comparisons, ld_choice_of(m->lifter, link).branch))
    return;
  LD_EACH_PHI (phi, LLVMGetInstructionParent(link))
    if (phi != link)
      LD_PUSH(m->lifter->arena, scalar->observers, (void *)phi);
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

static bool match(matcher *m, const ld_scalar *scalar) {
  LLVMTypeKind type = LLVMGetTypeKind(LLVMTypeOf(m->phi));
  mark_derived(m);
  return follow(m, scalar->next) && !steers_control(m) && m->operation != LD_OP_NONE &&
         (m->operation == LD_OP_LAST || type == LLVMIntegerTypeKind ||
          (scalar->is_float && type != LLVMVectorTypeKind));
}

bool ld_match_reduction(ld_lifter *lifter, ld_scalar *scalar) {
  matcher m = {.lifter = lifter, .phi = scalar->phi};
  if (ld_is_exhausted())
    return false;
  if (!match(&m, scalar)) {
    m = (matcher){.lifter = lifter, .phi = scalar->phi, .operation = LD_OP_LINEAR};
    if (!match(&m, scalar))
      return false;
  }
  /* A loop that tests at its top leaves with the value that the phi has. */
  LLVMBasicBlockRef exiting = ld_ir_loop_exiting(lifter->root_loop);
  bool tests_first = exiting && exiting != ld_ir_loop_latch(lifter->root_loop);
  LLVMValueRef final = tests_first ? m.phi : scalar->next;
  find_observers(&m, scalar, m.phi, final);
  LD_EACH (link, m.chain) {
    find_observers(&m, scalar, *link, final);
    find_decided(&m, scalar, *link);
    LD_PUSH(lifter->arena, scalar->chain, (void *)*link);
  }
  LD_EACH (test, m.comparisons)
    find_observers(&m, scalar, *test, NULL);
  if (m.operation != LD_OP_LINEAR)
    scalar->kind = scalar->observers.count ? LD_SCAN : LD_REDUCTION;
  scalar->operation = m.operation;
  scalar->ordered = m.ordered || __builtin_popcount(m.nan_rules) > 1;
  scalar->restarts = m.nan_rules & TAKES_NAN;
  scalar->takes_ties = m.takes_ties;
  return true;
}
