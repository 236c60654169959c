/* Conditions, and the iterations in which a block runs. */
#include "model/lifter.h"

enum {
  MAX_CASES = 8,
  MAX_CONDITION_DEPTH = 4,
  /* How far before the nest, in blocks, branches are still read for its context. */
  CONTEXT_BLOCKS = 64,
  /* What 32 bits leave for a value with a small factor. */
  WIDE_MARGIN = 1 << 24,
};

static const ld_poly *compare_signed(ld_algebra *algebra, LLVMIntPredicate predicate,
                                     const ld_poly *a, const ld_poly *b) {
  switch (predicate) {
  case LLVMIntEQ:
    return ld_equal(algebra, a, b);
  case LLVMIntNE:
    return ld_not(algebra, ld_equal(algebra, a, b));
  case LLVMIntSLT:
  case LLVMIntULT:
    return ld_below(algebra, a, b);
  case LLVMIntSLE:
  case LLVMIntULE:
    return ld_at_most(algebra, a, b);
  case LLVMIntSGT:
  case LLVMIntUGT:
    return ld_below(algebra, b, a);
  default:
    return ld_at_most(algebra, b, a);
  }
}

/* Turns a signed comparison of a with b into an unsigned one. Where the larger side is not negative
 * this is a range check, for which the smaller side may have any sign. That is assumed of the
 * limit, unless it `may_be_huge`. */
static ld_lifted as_unsigned_comparison(ld_algebra *algebra, LLVMIntPredicate predicate,
                                        const ld_poly *a, const ld_poly *b, ld_lifted result,
                                        bool may_be_huge) {
  bool is_less = predicate == LLVMIntULT || predicate == LLVMIntULE;
  /* The limit is the side that changes less. */
  bool b_is_limit = ld_is_constant(b) || b->depth < a->depth || (b->depth == a->depth && is_less);
  const ld_poly *limit = b_is_limit ? b : a, *tested = b_is_limit ? a : b;
  bool tests_below = b_is_limit == is_less;
  const ld_poly *below = tests_below ? result.value : ld_not(algebra, result.value);
  if (ld_range_of(limit).high < 0) {
    below = ld_or(algebra, ld_nonnegative(algebra, tested), below);
  } else if (may_be_huge && ld_range_of(tested).low >= 0) {
    below = ld_or(algebra, ld_below(algebra, limit, algebra->zero), below);
  } else {
    below = ld_and(algebra, ld_nonnegative(algebra, tested), below);
    result.valid = ld_and(algebra, result.valid, ld_nonnegative(algebra, limit));
  }
  result.value = tests_below ? below : ld_not(algebra, below);
  return result;
}

/* As i + reach is, where both are unsigned. With signed ones, it may be a test of both ends. */
static bool is_sum_of_sizes(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use) {
  ld_lifted x = ld_lift(frame, value, use);
  return !x.is_signed && ld_opcode(value) == LLVMAdd && ld_contains(x.value, LD_COUNTER) &&
         !ld_contains(x.value, LD_UNKNOWN) && ld_grows_from_zero(x.value);
}

/* Is `value` computed in the same iteration of all its loops in which `use` runs? */
static bool is_current(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use) {
  ld_ir_loop *loop =
      ld_ir_loop_of(frame->lifter->program->analyses, LLVMGetInstructionParent(value));
  return !loop || ld_ir_loop_contains(loop, use);
}

static bool joins_signs(LLVMValueRef value) {
  return LLVMIsAInstruction(value) && (ld_opcode(value) == LLVMOr || ld_opcode(value) == LLVMAnd) &&
         !LLVMIsAConstant(LLVMGetOperand(value, 1));
}

/* That its lowest `bits` are negative. LLVM makes (x | y) < 0 of x < 0 || y < 0. */
static ld_lifted lift_sign(ld_frame *frame, LLVMValueRef value, unsigned bits,
                           LLVMBasicBlockRef use, int fuel) {
  ld_algebra *algebra = frame->lifter->algebra;
  if (!fuel || !joins_signs(value) || !is_current(frame, value, use)) {
    ld_lifted x = ld_lift(frame, value, use);
    if (bits < ld_width_of(frame->lifter, LLVMTypeOf(value)))
      x.is_signed = x.is_unsigned = false;
    x = ld_read_as(frame, x, bits, true, use);
    return (ld_lifted){ld_below(algebra, x.value, algebra->zero), x.valid, false, true};
  }
  ld_lifted a = lift_sign(frame, LLVMGetOperand(value, 0), bits, use, fuel - 1),
            b = lift_sign(frame, LLVMGetOperand(value, 1), bits, use, fuel - 1);
  if (!a.value || !b.value)
    return (ld_lifted){0};
  return (ld_lifted){(ld_opcode(value) == LLVMOr ? ld_or : ld_and)(algebra, a.value, b.value),
                     ld_and(algebra, a.valid, b.valid), false, true};
}

/* A NULL `value` unless it tests several signs at once. Those of widened ints are masked out. */
static ld_lifted lift_test_of_signs(ld_frame *frame, LLVMValueRef compare, LLVMBasicBlockRef use) {
  enum { INT_BITS = 32 };
  LLVMValueRef left = LLVMGetOperand(compare, 0),
               right = LLVMIsAConstantInt(LLVMGetOperand(compare, 1));
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
  unsigned bits = right ? ld_width_of(frame->lifter, LLVMTypeOf(right)) : 0;
  if (!bits || LLVMConstIntGetSExtValue(right) != (predicate == LLVMIntSGT ? -1 : 0))
    return (ld_lifted){0};
  if (predicate <= LLVMIntNE && bits > INT_BITS && LLVMIsAInstruction(left) &&
      ld_opcode(left) == LLVMAnd && is_current(frame, left, use) &&
      LLVMGetOperand(left, 1) == LLVMConstInt(LLVMTypeOf(left), 1U << (INT_BITS - 1), false)) {
    left = LLVMGetOperand(left, 0);
    bits = INT_BITS;
  } else if (predicate != LLVMIntSLT && predicate != LLVMIntSGT) {
    return (ld_lifted){0};
  }
  ld_lifted test =
      joins_signs(left) ? lift_sign(frame, left, bits, use, MAX_CONDITION_DEPTH) : (ld_lifted){0};
  if (predicate == LLVMIntEQ || predicate == LLVMIntSGT)
    test.value = ld_not(frame->lifter->algebra, test.value);
  return test;
}

static ld_lifted lift_comparison(ld_frame *frame, LLVMValueRef compare, LLVMBasicBlockRef use,
                                 bool may_be_huge) {
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMValueRef left = LLVMGetOperand(compare, 0), right = LLVMGetOperand(compare, 1);
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
  ld_lifted signs = lift_test_of_signs(frame, compare, use);
  if (signs.value)
    return signs;
  bool is_unsigned = predicate >= LLVMIntUGT && predicate <= LLVMIntULE;
  bool read_signed = predicate > LLVMIntULE || !ld_lift(frame, left, use).is_unsigned ||
                     !ld_lift(frame, right, use).is_unsigned;
  ld_lifted a = ld_lift_exact(frame, left, read_signed, use);
  ld_lifted b = ld_lift_exact(frame, right, read_signed, use);
  if (!a.value || !b.value)
    return (ld_lifted){0};
  if (is_unsigned && read_signed && !may_be_huge &&
      (is_sum_of_sizes(frame, left, use) || is_sum_of_sizes(frame, right, use)))
    return (ld_lifted){
        compare_signed(algebra, predicate, a.value, b.value),
        ld_and(algebra, ld_and(algebra, a.valid, b.valid),
               ld_and(algebra, ld_nonnegative(algebra, a.value), ld_nonnegative(algebra, b.value))),
        false, true};
  /* LLVM asks whether a vector is empty by comparing its ends. */
  const ld_poly *length = ld_lift_length(frame, a.value, b.value);
  if (length || (length = ld_times(algebra, ld_lift_length(frame, b.value, a.value), -1)))
    return (ld_lifted){compare_signed(algebra, predicate, length, algebra->zero), algebra->one,
                       false, true};
  ld_lifted result = {compare_signed(algebra, predicate, a.value, b.value),
                      ld_and(algebra, a.valid, b.valid), false, true};
  if (is_unsigned && read_signed && !LLVMGetICmpSameSign(compare))
    return as_unsigned_comparison(algebra, predicate, a.value, b.value, result, may_be_huge);
  return result;
}

ld_lifted ld_lift_comparison(ld_frame *frame, LLVMValueRef compare, LLVMBasicBlockRef use) {
  return lift_comparison(frame, compare, use, false);
}

/* Replaces the comparisons that `facts` decide. */
static const ld_poly *simplify(ld_algebra *algebra, const ld_poly *condition,
                               const ld_poly *facts) {
  const ld_symbol *symbol = ld_as_symbol(condition);
  if (symbol && symbol->kind != LD_NONNEGATIVE)
    return (symbol->kind == LD_AND ? ld_and : ld_or)(algebra,
                                                     simplify(algebra, symbol->operand[0], facts),
                                                     simplify(algebra, symbol->operand[1], facts));
  if (symbol && ld_proves(algebra, condition, facts))
    return algebra->one;
  return symbol && ld_proves(algebra, ld_not(algebra, condition), facts) ? algebra->zero
                                                                         : condition;
}

static ld_reach lift_condition(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use,
                               bool may_assume, int depth);

static ld_reach lift_logic(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use,
                           bool may_assume, int depth) {
  ld_algebra *algebra = frame->lifter->algebra;
  ld_reach part[3] = {0}, result = {.assumes = algebra->one};
  for (int k = 0; k < 3 && k < LLVMGetNumOperands(value); k++) {
    part[k] = lift_condition(frame, LLVMGetOperand(value, (unsigned)k), use, may_assume, depth + 1);
    result.assumes = ld_and(algebra, result.assumes, part[k].assumes);
  }
  const ld_poly *test = part[0].when, *yes = part[1].when, *no = part[2].when;
  if (ld_opcode(value) == LLVMAnd || no == algebra->zero)
    result.when = ld_and(algebra, test, yes);
  else if (ld_opcode(value) == LLVMOr || (no && yes == algebra->one))
    result.when = ld_or(algebra, test, no ? no : yes);
  else if (ld_opcode(value) == LLVMXor)
    result.when = ld_or(algebra, ld_and(algebra, test, ld_not(algebra, yes)),
                        ld_and(algebra, ld_not(algebra, test), yes));
  else
    result.when =
        ld_or(algebra, ld_and(algebra, test, yes), ld_and(algebra, ld_not(algebra, test), no));
  return result;
}

/* Unlike a limit, which may be SIZE_MAX, a value that is multiplied is a real size. */
static bool is_scaled(const ld_symbol *symbol) {
  if (symbol->origin && (symbol->kind == LD_PARAMETER || symbol->kind == LD_LOADED))
    LD_EACH_USER (user, symbol->origin)
      if (ld_opcode(user) == LLVMMul || ld_opcode(user) == LLVMShl)
        return true;
  return false;
}

/* Does `valid` ask, beyond what is provable, only that small sums stay within their type, or that a
 * size is positive? That fails too rarely to give up a condition for. */
static bool is_near_certain(ld_algebra *algebra, const ld_poly *valid, const ld_poly *facts) {
  LD_EACH_CONJUNCT (part, valid) {
    const ld_symbol *atom = ld_as(part, LD_NONNEGATIVE);
    int64_t margin = atom ? ld_constant_term(atom->operand[0]) : 0;
    bool is_wide_margin =
        margin >= WIDE_MARGIN && atom->operand[0]->terms[0].degree == 1 &&
        (margin <= UINT32_MAX || (ld_contains(part, LD_COUNTER) && !ld_contains(part, LD_UNKNOWN) &&
                                  ld_content(atom->operand[0]) == 1));
    bool is_size =
        atom && !ld_contains(part, LD_UNKNOWN) &&
        ld_grows_from_zero(ld_plus(algebra, atom->operand[0], 1)) &&
        (ld_contains(part, LD_COUNTER) || ld_range_of(atom->operand[0]).high < INT64_MAX / 2 ||
         is_scaled(atom->operand[0]->terms[0].factor[0]));
    if (!is_wide_margin && !is_size && !ld_proves(algebra, part, facts))
      return false;
  }
  return true;
}

/* A NULL `when` if its validity is in doubt. */
static ld_reach if_valid(ld_frame *frame, ld_lifted x, LLVMBasicBlockRef use, bool may_assume) {
  ld_algebra *algebra = frame->lifter->algebra;
  const ld_poly *facts = ld_facts_at(frame, use), *assumes = ld_always(algebra, x.valid, facts);
  if (x.value && assumes && assumes != algebra->zero &&
      (assumes == algebra->one || may_assume ||
       (ld_is_inside(frame, use) &&
        is_near_certain(algebra, x.valid, ld_and(algebra, facts, frame->lifter->contiguity)))))
    return (ld_reach){simplify(algebra, x.value, ld_and(algebra, facts, assumes)), assumes};
  return (ld_reach){0};
}

static ld_reach lift_condition(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use,
                               bool may_assume, int depth) {
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMOpcode opcode =
      LLVMIsAInstruction(value) && is_current(frame, value, use) ? ld_opcode(value) : 0;
  if (opcode == LLVMFreeze)
    return lift_condition(frame, LLVMGetOperand(value, 0), use, may_assume, depth);
  bool is_logic =
      opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor || opcode == LLVMSelect;
  if (is_logic && depth < MAX_CONDITION_DEPTH) {
    ld_reach result = lift_logic(frame, value, use, may_assume, depth);
    if (result.when && result.assumes)
      return result;
  }
  ld_lifted x = {0};
  if (opcode == LLVMICmp) {
    x = ld_lift_comparison(frame, value, use);
  } else if (!is_logic) {
    x = ld_lift_exact(frame, value, false, use);
    x.value = ld_below(algebra, algebra->zero, x.value);
  }
  ld_reach lifted = if_valid(frame, x, use, may_assume);
  if (!lifted.when && opcode == LLVMICmp && x.value && ld_is_inside(frame, use))
    lifted = if_valid(frame, lift_comparison(frame, value, use, true), use, may_assume);
  if (lifted.when)
    return lifted;
  const ld_poly *flag = opcode || !ld_is_inside(frame, use)
                            ? ld_opaque(frame, value).value
                            : ld_fresh_unknown(frame, use, ld_type_range(1, false))->poly;
  return (ld_reach){ld_below(algebra, algebra->zero, flag), algebra->one};
}

ld_reach ld_lift_condition(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use,
                           bool may_assume) {
  return lift_condition(frame, value, use, may_assume, 0);
}

/* Does the branch decide whether a loop is entered or goes on? Such tests are worth an assumption,
 * since the loop's trip count makes sense only under them. */
static bool steers_loop(ld_frame *frame, LLVMValueRef branch) {
  ld_program *program = frame->lifter->program;
  ld_ir_loop *own = ld_ir_loop_of(program->analyses, LLVMGetInstructionParent(branch));
  for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
    LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
    for (int steps = 0; steps < 2; steps++) {
      LLVMValueRef last = LLVMGetBasicBlockTerminator(next);
      if (ld_ir_loop_of(program->analyses, next) != own)
        return true;
      if (LLVMGetNumSuccessors(last) != 1)
        break;
      next = LLVMGetSuccessor(last, 0);
    }
  }
  return false;
}

static const ld_poly *switch_condition(ld_frame *frame, LLVMValueRef branch, LLVMBasicBlockRef to) {
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMBasicBlockRef from = LLVMGetInstructionParent(branch);
  ld_lifted x = ld_lift_exact(frame, LLVMGetOperand(branch, 0), true, from);
  if (LLVMGetNumSuccessors(branch) > MAX_CASES ||
      !ld_proves(algebra, x.valid, ld_facts_at(frame, from)))
    return NULL;
  bool is_default = LLVMGetSuccessor(branch, 0) == to;
  const ld_poly *listed = algebra->zero;
  for (unsigned k = 1; k < LLVMGetNumSuccessors(branch); k++) {
    ld_lifted label = ld_lift_exact(frame, LLVMGetSwitchCaseValue(branch, k), true, from);
    if ((LLVMGetSuccessor(branch, k) == to) != is_default)
      listed = ld_or(algebra, listed, ld_equal(algebra, x.value, label.value));
  }
  return is_default ? ld_not(algebra, listed) : listed;
}

/* When `from` goes on to `to`, given that it runs; a NULL `when` if that is not known. */
static ld_reach branch_condition(ld_frame *frame, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(from);
  if (!LLVMIsABranchInst(branch))
    return (ld_reach){LLVMIsASwitchInst(branch) ? switch_condition(frame, branch, to) : NULL,
                      algebra->one};
  if (!LLVMIsConditional(branch) || LLVMGetSuccessor(branch, 0) == LLVMGetSuccessor(branch, 1))
    return (ld_reach){algebra->one, algebra->one};
  ld_reach taken = ld_lift_condition(frame, LLVMGetCondition(branch), from,
                                     ld_is_inside(frame, from) && steers_loop(frame, branch));
  if (LLVMGetSuccessor(branch, 0) != to)
    taken.when = ld_not(algebra, taken.when);
  return taken;
}

/* The nearest block that dominates `from`, or is it, outside the loops that `to` is not in. */
static LLVMBasicBlockRef outside_left_loops(ld_program *program, LLVMBasicBlockRef from,
                                            LLVMBasicBlockRef to) {
  for (ld_ir_loop *loop;
       from && (loop = ld_ir_loop_of(program->analyses, from)) && !ld_ir_loop_contains(loop, to);)
    from = ld_dominator(program->analyses, ld_ir_loop_header(loop));
  return from;
}

/* Outside the nest, a condition that is not known is simply left out. */
static const ld_poly *unknown_condition(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_algebra *algebra = frame->lifter->algebra;
  if (!ld_is_inside(frame, block))
    return algebra->one;
  return ld_below(algebra, algebra->zero,
                  ld_fresh_unknown(frame, block, ld_type_range(1, false))->poly);
}

/* The reach of a block that comes before `later`. The nest's own blocks leave out its context. */
static ld_reach reach_before(ld_frame *frame, LLVMBasicBlockRef block, LLVMBasicBlockRef later) {
  const ld_poly *always = frame->lifter->algebra->one;
  if (!block || (ld_is_inside(frame, later) && !ld_is_inside(frame, block)))
    return (ld_reach){always, always};
  return ld_reach_block(frame, block);
}

static ld_reach compute_edge(ld_frame *frame, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  ld_program *program = frame->lifter->program;
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMBasicBlockRef source = outside_left_loops(program, from, to);
  ld_reach before =
      source == from ? ld_reach_block(frame, from) : reach_before(frame, source, from);
  ld_reach taken = {NULL, algebra->one};
  if (before.when == algebra->zero)
    return before;
  if (source == from) {
    taken = branch_condition(frame, from, to);
  } else if (source) {
    ld_ir_loop *left = ld_ir_loop_of(program->analyses, from);
    if (ld_ir_loop_exiting(left) && ld_ir_loop_exit(left) && ld_ir_loop_entering(left) == source) {
      taken.when = algebra->one;
      if (ld_is_inside(frame, source) == ld_is_inside(frame, from))
        before = ld_reach_edge(frame, source, ld_ir_loop_header(left));
    }
  }
  LLVMBasicBlockRef scope = source == from || !ld_is_inside(frame, from) ? from : to;
  return (ld_reach){
      ld_and(algebra, before.when, taken.when ? taken.when : unknown_condition(frame, scope)),
      ld_and(algebra, before.assumes, taken.assumes)};
}

static ld_reach compute_block(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_program *program = frame->lifter->program;
  ld_algebra *algebra = frame->lifter->algebra;
  ld_reach any = {algebra->zero, algebra->one};
  if (block == ld_entry_of(frame) && frame->caller)
    return ld_reach_block(frame->caller, LLVMGetInstructionParent(frame->call));
  int distance = ld_position(frame->order, ld_entry_of(frame)) - ld_position(frame->order, block);
  LLVMBasicBlockRef above =
      outside_left_loops(program, ld_dominator(program->analyses, block), block);
  if (!above || distance == 0 || distance > CONTEXT_BLOCKS)
    return (ld_reach){algebra->one, algebra->one};
  if (ld_always_reaches(program, above, block))
    return reach_before(frame, above, block);
  ld_blocks from = ld_edges_into(frame, block);
  ld_reach known = reach_before(frame, above, block);
  /* Before all loops, only what holds on every path is worth having. */
  if (ld_get(&frame->order->tangled, block) || from.count > MAX_CASES ||
      (from.count > 1 && distance > 0 && !ld_ir_loop_of(program->analyses, block)))
    return (ld_reach){ld_and(algebra, known.when, unknown_condition(frame, block)), known.assumes};
  LD_EACH (source, from) {
    ld_reach edge = ld_reach_edge(frame, *source, block);
    any.when = ld_or(algebra, any.when, ld_given(algebra, edge.when, known.when));
    any.assumes = ld_and(algebra, any.assumes, edge.assumes);
  }
  return (ld_reach){ld_and(algebra, known.when, any.when), any.assumes};
}

/* Caches an edge, or with a NULL `from` a block. One that depends on itself is unknown. */
static ld_reach reach(ld_frame *frame, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  ld_lifter *lifter = frame->lifter;
  ld_table *edges = ld_get2(&lifter->reaches, frame, to);
  if (!edges) {
    edges = LD_NEW(lifter->arena, ld_table);
    ld_put2(lifter->arena, &lifter->reaches, frame, to, edges);
  }
  ld_reach *known = ld_get2(edges, to, from);
  if (!known) {
    known = LD_NEW(lifter->arena, ld_reach);
    ld_put2(lifter->arena, edges, to, from, known);
    *known = from ? compute_edge(frame, from, to) : compute_block(frame, to);
  }
  if (known->when && known->assumes)
    return *known;
  return (ld_reach){unknown_condition(frame, to), lifter->algebra->one};
}

ld_reach ld_reach_block(ld_frame *frame, LLVMBasicBlockRef block) {
  return reach(frame, NULL, block);
}

ld_reach ld_reach_edge(ld_frame *frame, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  return reach(frame, from, to);
}

const ld_poly *ld_assumptions_at(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_lifter *lifter = frame->lifter;
  ld_reach own = ld_reach_block(frame, block);
  const ld_poly *assumes = own.assumes;
  if (frame->caller)
    assumes =
        ld_and(lifter->algebra,
               ld_assumptions_at(frame->caller, LLVMGetInstructionParent(frame->call)), assumes);
  for (ld_ir_loop *loop = ld_ir_loop_of(lifter->program->analyses, block);
       loop && ld_is_inside(frame, ld_ir_loop_header(loop)); loop = ld_ir_loop_parent(loop)) {
    const ld_poly *counted = ld_counted_loop(frame, loop)->assumes;
    if (own.when != lifter->algebra->zero ||
        ld_reach_block(frame, ld_ir_loop_header(loop)).when != lifter->algebra->zero)
      assumes = ld_and(lifter->algebra, counted, assumes);
  }
  return assumes;
}

const ld_poly *ld_facts_at(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  if (!ld_is_inside(frame, block))
    return lifter->finding_context ? ld_reach_block(frame, block).when : lifter->nest->context;
  const ld_poly *assumes = ld_assumptions_at(frame, block);
  return ld_and(algebra, ld_and(algebra, lifter->nest->context, assumes),
                ld_reach_block(frame, block).when);
}

/* From the outside in, since a count may need the bounds of the counters around it. */
static void bound_outer_counters(ld_lifter *lifter, ld_ir_loop *loop) {
  if (!loop)
    return;
  bound_outer_counters(lifter, ld_ir_loop_parent(loop));
  if (ld_is_inside(lifter->root, ld_ir_loop_header(loop)))
    return;
  const ld_symbol *counter = ld_counted_loop(lifter->root, loop)->counter;
  const ld_poly *within = ld_at_most(lifter->algebra, counter->poly, counter->last);
  if (within)
    lifter->nest->context = ld_and(lifter->algebra, lifter->nest->context, within);
}

void ld_find_context(ld_lifter *lifter) {
  ld_algebra *algebra = lifter->algebra;
  ld_frame *frame = lifter->root;
  LLVMBasicBlockRef entry = ld_entry_of(frame);
  ld_blocks from = ld_predecessors(lifter->program, entry);
  lifter->finding_context = true;
  const ld_poly *context = from.count == 1 ? ld_reach_edge(frame, from.items[0], entry).when : NULL;
  lifter->finding_context = false;
  /* A condition that ends in the nest's entry may have an unknown of the nest in it. */
  lifter->nest->context = ld_invariant_part(algebra, context);
  lifter->values = (ld_table){0};
  bound_outer_counters(lifter, ld_ir_loop_of(lifter->program->analyses, entry));
}
