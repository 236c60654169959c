/* Minima and maxima that are written as comparisons, and the positions that are kept with them. */
#include "ir/operators.h"
#include "model/lifter.h"

bool ld_is_quiet_from(ld_lifter *lifter, LLVMValueRef instruction) {
  for (; !LLVMIsABranchInst(instruction); instruction = LLVMGetNextInstruction(instruction)) {
    ld_charge(LD_STEP_COST);
    if (!LLVMIsALoadInst(instruction) && !ld_is_pure(lifter->program, instruction))
      return false;
  }
  return true;
}

/* What `phi` gets along one side of `branch`, if that side is at most one block with no effects. */
static LLVMValueRef value_of_side(ld_lifter *lifter, LLVMValueRef phi, LLVMValueRef branch,
                                  unsigned side) {
  LLVMBasicBlockRef block = LLVMGetSuccessor(branch, side);
  if (block == LLVMGetInstructionParent(phi))
    return ld_incoming(phi, LLVMGetInstructionParent(branch));
  return ld_is_quiet_from(lifter, LLVMGetFirstInstruction(block)) &&
                 LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block)) == 1
             ? ld_incoming(phi, block)
             : NULL;
}

ld_choice ld_choice_of(ld_lifter *lifter, LLVMValueRef value) {
  if (LLVMIsASelectInst(value))
    return (ld_choice){value, LLVMGetOperand(value, 0), LLVMGetOperand(value, 1),
                       .no = LLVMGetOperand(value, 2)};
  if (!LLVMIsAPHINode(value) || LLVMCountIncoming(value) != 2)
    return (ld_choice){0};
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(
      ld_dominator(lifter->program->analyses, LLVMGetInstructionParent(value))));
  if (!branch || !LLVMIsConditional(branch))
    return (ld_choice){0};
  ld_choice c = {value, LLVMGetCondition(branch), value_of_side(lifter, value, branch, 0),
                 value_of_side(lifter, value, branch, 1), branch};
  bool is_local = LLVMIsAInstruction(c.test) &&
                  LLVMGetInstructionParent(c.test) == LLVMGetInstructionParent(branch);
  return c.yes && c.no && is_local ? c : (ld_choice){0};
}

/* The bits of a floating-point predicate. */
enum { EQUAL = 1, GREATER = 2, LESS = 4, UNORDERED = 8 };

static unsigned outcomes_of(LLVMValueRef compare) {
  static const unsigned from_greater[] = {GREATER, GREATER | EQUAL, LESS, LESS | EQUAL};
  if (LLVMIsAFCmpInst(compare))
    return LLVMGetFCmpPredicate(compare);
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
  return predicate < LLVMIntUGT ? 0 : from_greater[(predicate - LLVMIntUGT) % 4];
}

ld_contest ld_contest_of(LLVMValueRef compare, LLVMValueRef old, bool replaces_if) {
  bool old_is_left = LLVMGetOperand(compare, 0) == old, is_float = LLVMIsAFCmpInst(compare);
  unsigned wins = replaces_if ? outcomes_of(compare) : ~outcomes_of(compare);
  bool has_nan = is_float && !(LLVMGetFastMathFlags(compare) & LLVMFastMathNoNaNs);
  if (LLVMGetOperand(compare, !old_is_left) != old || !(wins & LESS) == !(wins & GREATER))
    return (ld_contest){0};
  bool is_least = !(wins & LESS) == old_is_left;
  bool is_unsigned = !is_float && LLVMGetICmpPredicate(compare) < LLVMIntSGT;
  ld_operator least = is_unsigned ? LD_OP_UMIN : LD_OP_MIN,
              most = is_unsigned ? LD_OP_UMAX : LD_OP_MAX;
  ld_contest contest = {.fresh = LLVMGetOperand(compare, old_is_left), .takes_ties = wins & EQUAL};
  *(has_nan && wins & UNORDERED ? &contest.restarting : &contest.operation) =
      is_least ? least : most;
  return contest;
}

/* Walks the chains of an extremum and of a position side by side. */
typedef struct {
  ld_lifter *lifter;
  const ld_scalar *leader, *position;
  ld_table matched;
  ld_values explained; /* The position's choices, and comparisons that serve only them. */
  bool takes_ties, has_contest;
} pairing;

/* A chunk takes the side more often than the sequential loop does. */
static bool has_harmless_sides(ld_choice c) {
  for (unsigned side = 0; c.branch && side < 2; side++) {
    LLVMBasicBlockRef block = LLVMGetSuccessor(c.branch, side);
    if (block != LLVMGetInstructionParent(c.result))
      LD_EACH_INSTRUCTION (instruction, block)
        if (!LLVMIsABranchInst(instruction) &&
            (!ld_is_speculatable(instruction) || ld_is_float(LLVMTypeOf(instruction)) ||
             ld_may_raise(instruction)))
          return false;
  }
  return true;
}

/* The comparison of `old` that a condition of the extremum's chain comes down to. */
static LLVMValueRef comparison_with(LLVMValueRef test, LLVMValueRef old, int depth) {
  if (LLVMIsACmpInst(test))
    return LLVMGetOperand(test, 0) == old || LLVMGetOperand(test, 1) == old ? test : NULL;
  LLVMValueRef found = NULL;
  for (int k = 0; depth && !found && LLVMIsAInstruction(test) && k < LLVMGetNumOperands(test); k++)
    found = comparison_with(LLVMGetOperand(test, (unsigned)k), old, depth - 1);
  return found;
}

static bool keep_pace(pairing *p, LLVMValueRef best, LLVMValueRef where);

/* `best` takes a fresh value if it wins; so must `where`, by the same comparison. */
static bool change_together(pairing *p, LLVMValueRef best, ld_choice where) {
  enum { DEEPEST_CONJUNCTION = 4 };
  ld_choice own = ld_choice_of(p->lifter, best);
  if (!where.result || ld_is_link(p->position, where.yes) == ld_is_link(p->position, where.no) ||
      !has_harmless_sides(where))
    return false;
  bool replaces_if = ld_is_link(p->position, where.no);
  LLVMValueRef a = own.result ? own.yes : LLVMGetOperand(best, 0);
  LLVMValueRef b = own.result ? own.no : LLVMGetOperand(best, 1);
  LLVMValueRef old = ld_is_link(p->leader, a) ? a : b, fresh = old == a ? b : a;
  bool is_same_test = own.result && own.test == where.test && (old == b) == replaces_if;
  LLVMValueRef test = comparison_with(where.test, old, is_same_test ? DEEPEST_CONJUNCTION : 0);
  ld_contest contest = test ? ld_contest_of(test, old, replaces_if) : (ld_contest){0};
  if ((own.result && !is_same_test) || (!is_same_test && contest.fresh != fresh) ||
      contest.operation != p->leader->operation ||
      (p->has_contest && p->takes_ties != contest.takes_ties))
    return false;
  p->has_contest = true;
  p->takes_ties = contest.takes_ties;
  LD_PUSH(p->lifter->arena, p->explained, where.result);
  if (where.branch)
    LD_PUSH(p->lifter->arena, p->explained, where.branch);
  if (!is_same_test)
    LD_PUSH(p->lifter->arena, p->explained, test);
  return keep_pace(p, old, replaces_if ? where.no : where.yes);
}

static bool keep_pace(pairing *p, LLVMValueRef best, LLVMValueRef where) {
  if (!ld_is_link(p->leader, best) || !ld_is_link(p->position, where))
    return false;
  if (best == p->leader->phi || where == p->position->phi)
    return best == p->leader->phi && where == p->position->phi;
  if (ld_get2(&p->matched, best, where))
    return true;
  ld_put2(p->lifter->arena, &p->matched, best, where, p);
  if (LLVMGetInstructionParent(best) != LLVMGetInstructionParent(where))
    return false;
  bool only_chooses = ld_opcode(best) == ld_opcode(where);
  for (int k = LLVMIsASelectInst(best) ? 1 : 0; k < LLVMGetNumOperands(best); k++)
    only_chooses &= ld_is_link(p->leader, LLVMGetOperand(best, (unsigned)k));
  if (!only_chooses)
    return change_together(p, best, ld_choice_of(p->lifter, where));
  if (LLVMIsASelectInst(best))
    return LLVMGetOperand(best, 0) == LLVMGetOperand(where, 0) &&
           keep_pace(p, LLVMGetOperand(best, 1), LLVMGetOperand(where, 1)) &&
           keep_pace(p, LLVMGetOperand(best, 2), LLVMGetOperand(where, 2));
  for (unsigned k = 0; k < LLVMCountIncoming(best); k++)
    if (!keep_pace(p, LLVMGetIncomingValue(best, k),
                   ld_incoming(where, LLVMGetIncomingBlock(best, k))))
      return false;
  return true;
}

static bool explains_all(const ld_scalar *leader, ld_values explained) {
  LD_EACH (observer, leader->observers) {
    if (!ld_values_contain(explained, *observer))
      return false;
    if (LLVMIsACmpInst(*observer))
      LD_EACH_USER (user, *observer)
        if (!ld_values_contain(explained, user))
          return false;
  }
  return true;
}

void ld_match_positions(ld_lifter *lifter, ld_scalar *leader) {
  if (leader->kind != LD_SCAN || leader->operation < LD_OP_MIN || leader->operation > LD_OP_UMAX)
    return;
  LD_LIST(pairing) found = {0};
  ld_values explained = {0};
  LD_EACH (position, lifter->nest->scalars) {
    pairing p = {.lifter = lifter, .leader = leader, .position = position};
    if (position->kind != LD_REDUCTION || position->operation != LD_OP_LAST ||
        !keep_pace(&p, leader->next, position->next))
      continue;
    LD_PUSH(lifter->arena, found, p);
    LD_EACH (value, p.explained)
      LD_PUSH(lifter->arena, explained, *value);
  }
  if (leader->ordered || leader->restarts || !explains_all(leader, explained))
    return;
  leader->kind = LD_REDUCTION;
  LD_EACH (p, found) {
    ld_scalar *position = ld_scalar_for(lifter->nest->scalars, p->position->phi);
    position->leader = leader->phi;
    position->takes_ties = p->takes_ties;
  }
}
