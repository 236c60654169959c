/* The conditions under which a nest's hidden checks (ir/checks.h) all pass. */
#include "ir/checks.h"
#include "model/lifter.h"
#include "model/summary.h"

/* Does the test involve a size that has nothing to do with how long the loops around run? */
static bool tests_other_size(const ld_poly *test, const ld_loop *around) {
  const ld_symbol *atom = ld_as(test, LD_NONNEGATIVE);
  bool found = false;
  /* As i < size does, which the first iteration hardly ever fails. */
  for (int t = 0; atom && t < atom->operand[0]->count; t++)
    if (ld_term_depth(&atom->operand[0]->terms[t]) && atom->operand[0]->terms[t].coefficient < 0)
      return false;
  for (int t = 0; atom && t < atom->operand[0]->count && !found; t++) {
    const ld_term *term = &atom->operand[0]->terms[t];
    found =
        term->degree == 1 && !term->factor[0]->depth && term->factor[0]->kind != LD_OUTER_COUNTER;
    for (const ld_loop *loop = around; loop && found; loop = loop->parent)
      found = !ld_mentions(loop->counter->last, term->factor[0]);
  }
  return found;
}

/* A check may stand behind a flag, or in a copy of a loop that unswitching has made for the case
 * that it fails. NULL unless it is plausible that the block is never reached. */
static const ld_poly *is_avoided(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_algebra *algebra = frame->lifter->algebra;
  const ld_poly *avoided = NULL, *before = frame->lifter->nest->context;
  LD_EACH_CONJUNCT (test, ld_reach_block(frame, block).when)
    if (!ld_contains(test, LD_UNKNOWN) && tests_other_size(test, ld_loop_around(frame, block)))
      avoided = ld_either(algebra, avoided, ld_always(algebra, ld_not(algebra, test), before));
  return ld_and(algebra, avoided, ld_assumptions_at(frame, block));
}

/* Does it hold only for tiny sizes? The worst case of some data then decides it, not the usual. */
static bool limits_sizes(const ld_poly *condition) {
  enum { TINY = 256 };
  LD_EACH_CONJUNCT (part, condition) {
    const ld_symbol *atom = ld_as(part, LD_NONNEGATIVE);
    bool limits = atom && ld_constant_term(atom->operand[0]) < TINY;
    for (int k = 0; limits && k < atom->operand[0]->count; k++)
      limits = !atom->operand[0]->terms[k].degree ||
               (atom->operand[0]->terms[k].coefficient < 0 &&
                atom->operand[0]->terms[k].factor[0]->kind != LD_GREATEST);
    if (limits)
      return true;
  }
  return false;
}

/* Has it a char or a short from memory that only its type bounds? Hardly any limit is that high. */
static bool has_raw_data(const ld_poly *p, int fuel) {
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *symbol = term->factor[k];
      if (symbol->kind == LD_UNKNOWN && !symbol->last && symbol->range.high <= UINT16_MAX &&
          LLVMIsALoadInst(symbol->origin))
        return true;
      for (int side = 0;
           side < 2 && fuel && symbol->kind >= LD_NONNEGATIVE && symbol->operand[side]; side++)
        if (has_raw_data(symbol->operand[side], fuel - 1))
          return true;
    }
  return false;
}

/* LLVM turns i < size into i != size. If i has no bound, only a negative size is sure to pass. */
static bool has_open_side(ld_algebra *algebra, const ld_poly *test, const ld_poly *facts) {
  const ld_symbol *either = ld_as(test, LD_OR);
  return either && !(ld_always(algebra, either->operand[0], facts) &&
                     ld_always(algebra, either->operand[1], facts));
}

/* Is the condition that it always holds more than is needed? So it is where the model has only
 * bounds for a value, or does not know when the test is made. */
static bool is_inexact(const ld_poly *test, const ld_poly *facts, const ld_loop *loop) {
  bool is = ld_contains(test, LD_UNKNOWN) || ld_contains(test, LD_SELECT) ||
            (test->depth && facts && ld_contains(facts, LD_UNKNOWN));
  for (; loop; loop = loop->parent)
    is |= ld_mentions(test, loop->counter) && loop->counter->last &&
          ld_contains(loop->counter->last, LD_SELECT);
  return is;
}

static ld_lifted_check lift_check(ld_frame *frame, const ld_check *check, LLVMBasicBlockRef block) {
  ld_algebra *algebra = frame->lifter->algebra;
  ld_reach test = ld_lift_condition(frame, check->condition, block, true);
  const ld_poly *passes = check->passes_if ? test.when : ld_not(algebra, test.when);
  const ld_poly *assumes = ld_and(algebra, ld_assumptions_at(frame, block), test.assumes);
  const ld_poly *facts = ld_and(algebra, ld_facts_at(frame, block), assumes);
  passes = has_open_side(algebra, passes, facts)
               ? NULL
               : ld_and(algebra, assumes, ld_always(algebra, passes, facts));
  enum { FUEL = 3 };
  if (ld_contains(test.when, LD_UNKNOWN) &&
      (limits_sizes(passes) || (passes != assumes && has_raw_data(test.when, FUEL))))
    passes = NULL;
  bool is_doubtful =
      passes != assumes && is_inexact(test.when, facts, ld_loop_around(frame, block));
  passes = ld_either(algebra, passes, is_avoided(frame, block));
  return (ld_lifted_check){is_doubtful && frame->lifter->lessons->keeps_checks ? NULL : passes,
                           is_doubtful,
                           check->condition,
                           check->passes_if,
                           ld_place_of(frame->lifter->program, check->stand_in),
                           check->stand_in};
}

void ld_lift_checks(ld_lifter *lifter) {
  lifter->nest->checks.count = 0;
  LD_EACH (block, lifter->root->blocks) {
    const ld_check *check = ld_check_in(lifter->program, *block);
    if (check && !check->call && !ld_is_exhausted())
      LD_PUSH(lifter->arena, lifter->nest->checks, lift_check(lifter->root, check, *block));
  }
}

void ld_assume_checks(ld_lifter *lifter) {
  ld_nest *nest = lifter->nest;
  LD_EACH (check, nest->checks) {
    const ld_poly *all = ld_and(lifter->algebra, nest->assumes, check->passes);
    if (all && all != lifter->algebra->zero) {
      nest->assumes = all;
      continue;
    }
    check->passes = NULL;
    ld_note_tame_effect(lifter->root, check->site, LD_MAY_EXIT, LD_MAY_FAIL);
  }
  if (!ld_firm_effect(nest) && ld_follows_failure(lifter->program, ld_entry_of(lifter->root)))
    ld_give_up(lifter, "it may run while an exception is being handled");
}

bool ld_comes_after_check(const ld_frame *frame, LLVMBasicBlockRef block) {
  const ld_lifter *lifter = frame->lifter;
  for (; frame->caller; frame = frame->caller)
    block = LLVMGetInstructionParent(frame->call);
  LD_EACH (effect, lifter->nest->effects)
    if (effect->is_tame &&
        ld_position(frame->order, LLVMGetInstructionParent(effect->site)) <=
            ld_position(frame->order, block) &&
        lifter->nest->tame_effects != LD_HAS_OUTPUT)
      return true;
  for (const LLVMBasicBlockRef *each = frame->blocks.items;
       lifter->program->checks.count && each != frame->blocks.items + frame->blocks.count &&
       *each != block;
       each++)
    if (ld_check_in(lifter->program, *each))
      return true;
  return false;
}

/* Can generated code see to the checks of this loop, or to those of one around it? */
static bool can_guard(ld_program *program, ld_ir_loop *loop, ld_table *known) {
  if (!loop || ld_get(known, loop))
    return loop && ld_get(known, loop) == loop;
  ld_set_budget(LD_NEST_BUDGET);
  const ld_nest *nest = ld_lift_nest(program, ld_blocks_of(program, loop), LD_STOP_AT_EFFECT);
  ld_lift_limit();
  /* A second exit, like a check or memory that outlives an iteration, may be no obstacle to the
   * loop around. */
  bool may_lend = nest->lifter->could_lend || nest->lifter->could_share;
  bool is_hopeless = nest->is_rigid || (!nest->is_described && !nest->effects.count);
  LD_EACH (effect, nest->effects)
    is_hopeless |=
        effect->refusal.reason != LD_EARLY_EXIT && !effect->is_tame &&
        !(effect->refusal.reason == LD_CALL && (nest->lifter->lessons->uses_heap || may_lend));
  bool can = !is_hopeless && (!ld_firm_effect(nest) || (may_lend && !ld_ir_loop_parent(loop)) ||
                              can_guard(program, ld_ir_loop_parent(loop), known));
  ld_put(program->arena, known, loop, can ? (void *)loop : program);
  return can;
}

void ld_hide_guardable_checks(ld_program *program, LLVMValueRef function) {
  if (!ld_hide_checks(program, function))
    return;
  ld_table verdicts = {0};
  LD_LIST(ld_check *) unguarded = {0};
  LD_EACH (block, ld_order_of(program, function)->blocks) {
    ld_check *check = ld_check_in(program, *block);
    if (check && !can_guard(program, ld_ir_loop_of(program->analyses, *block), &verdicts))
      LD_PUSH(program->arena, unguarded, check);
  }
  LD_EACH (check, unguarded)
    ld_restore_check(*check);
  if (unguarded.count)
    ld_forget_function(program, function);
}
