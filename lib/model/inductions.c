/* Variables that advance by a known amount in every iteration. */
#include "model/lifter.h"

/* What the instruction that steps the variable promises about wrapping. */
static void add_increment_flags(LLVMValueRef phi, LLVMValueRef next, ld_lifted *step) {
  if (!LLVMIsAInstruction(next) || !LLVMGetNumOperands(next) || LLVMGetOperand(next, 0) != phi)
    return;
  if (LLVMIsAGetElementPtrInst(next)) {
    step->is_signed |= (LLVMGEPGetNoWrapFlags(next) & LLVMGEPFlagInBounds) != 0;
  } else if (ld_opcode(next) == LLVMAdd) {
    step->is_signed |= LLVMGetNSW(next);
    step->is_unsigned |= LLVMGetNUW(next);
  }
}

static ld_lifted advance_by_scalar_evolution(ld_frame *frame, LLVMValueRef phi, ld_ir_loop *loop) {
  const ld_scev *scev = ld_scev_of(frame->lifter->program->analyses, phi);
  ld_scev_view view = scev ? ld_scev_inspect(scev) : (ld_scev_view){0};
  if (view.loop != loop || view.operand_count != 2)
    return (ld_lifted){0};
  ld_lifted step = ld_lift_scev(frame, view.operands[1], ld_ir_loop_header(loop));
  ld_lifted flags = {.is_signed = view.no_signed_wrap, .is_unsigned = view.no_unsigned_wrap};
  add_increment_flags(phi, ld_incoming(phi, ld_ir_loop_latch(loop)), &flags);
  return (ld_lifted){
      ld_mul(frame->lifter->algebra, step.value, ld_loop_for(frame, loop)->counter->poly),
      step.valid, step.is_signed && flags.is_signed, step.is_unsigned && flags.is_unsigned};
}

ld_lifted ld_advance_of(ld_frame *frame, LLVMValueRef phi) {
  ld_lifter *lifter = frame->lifter;
  ld_ir_loop *loop = ld_loop_headed_by(lifter->program, LLVMGetInstructionParent(phi));
  if (!ld_ir_loop_entering(loop) || !ld_ir_loop_latch(loop) || ld_is_float(LLVMTypeOf(phi)) ||
      !ld_width_of(lifter, LLVMTypeOf(phi)))
    return (ld_lifted){0};
  const ld_lifted *discovered = ld_get2(&lifter->advances, frame, phi);
  if (discovered)
    return *discovered;
  ld_lifted advance = advance_by_scalar_evolution(frame, phi, loop);
  if (!advance.value && ld_is_computed_inside(frame, phi))
    LD_PUSH(lifter->arena, lifter->unexplained, (ld_framed){frame, phi});
  return advance;
}

/* Lifts the next value with the phi as an unknown. If the difference is a + b * counter, the sum of
 * the differences so far is a * counter + b * counter * (counter - 1) / 2. */
static ld_lifted advance_by_difference(ld_frame *frame, LLVMValueRef phi) {
  ld_algebra *algebra = frame->lifter->algebra;
  ld_ir_loop *loop = ld_loop_headed_by(frame->lifter->program, LLVMGetInstructionParent(phi));
  const ld_loop *model = ld_loop_for(frame, loop);
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  ld_lifted next = ld_lift(frame, ld_incoming(phi, latch), latch);
  const ld_poly *counter = model->counter->poly;
  ld_lifted start =
      ld_lift(frame, ld_incoming(phi, ld_ir_loop_entering(loop)), ld_ir_loop_header(loop));
  if (next.value == start.value && next.value->depth < model->depth &&
      ld_contains(next.value, LD_UNKNOWN))
    return (ld_lifted){algebra->zero, ld_and(algebra, next.valid, start.valid), true, true};
  /* It may also just follow another induction, one iteration behind. */
  const ld_poly *behind =
      ld_substitute(algebra, next.value, model->counter, ld_plus(algebra, counter, -1));
  const ld_poly *first = ld_substitute(algebra, behind, model->counter, algebra->zero);
  const ld_symbol *narrowed = ld_as(start.value, LD_MOD);
  if (narrowed && narrowed->operand[0] == first)
    start.valid = ld_and(algebra, start.valid, ld_equal(algebra, first, start.value));
  bool follows = first && !ld_contains(behind, LD_UNKNOWN) &&
                 (first == start.value || (narrowed && narrowed->operand[0] == first));
  ld_division step = ld_divide(
      algebra, ld_sub(algebra, next.value, follows ? behind : ld_opaque(frame, phi).value),
      counter);
  if (!step.remainder || step.remainder->depth >= model->depth ||
      step.quotient->depth >= model->depth)
    return (ld_lifted){0};
  const ld_poly *total = ld_mul(algebra, step.remainder, counter), *valid = algebra->one;
  if (step.quotient != algebra->zero) {
    const ld_poly *pairs = ld_mul(algebra, counter, ld_plus(algebra, counter, -1));
    total = ld_add(algebra, total,
                   ld_mul(algebra, step.quotient, ld_div(algebra, pairs, ld_constant(algebra, 2))));
    valid = ld_at_most(algebra, counter, ld_constant(algebra, INT32_MAX));
  }
  const ld_symbol *old = ld_as_symbol(ld_opaque(frame, phi).value);
  if (ld_mentions(next.valid, old) || follows)
    next.valid =
        ld_and(algebra, start.valid,
               ld_substitute(algebra, next.valid, old, ld_add(algebra, start.value, total)));
  valid = ld_and(algebra, valid, ld_assumptions_at(frame, latch));
  valid = ld_and(algebra, valid, ld_always(algebra, next.valid, ld_facts_at(frame, latch)));
  return (ld_lifted){valid ? total : NULL, valid, next.is_signed, false};
}

bool ld_discover_inductions(ld_lifter *lifter) {
  bool found = false;
  ld_table tried = {0};
  for (int k = 0; k < lifter->unexplained.count; k++) {
    ld_framed phi = lifter->unexplained.items[k];
    if (ld_get2(&tried, phi.frame, phi.value))
      continue;
    ld_put2(lifter->arena, &tried, phi.frame, phi.value, phi.value);
    ld_lifted *advance = LD_NEW(lifter->arena, ld_lifted);
    *advance = advance_by_difference(phi.frame, phi.value);
    if (advance->value) {
      ld_put2(lifter->arena, &lifter->advances, phi.frame, phi.value, advance);
      found = true;
    }
  }
  lifter->unexplained.count = 0;
  return found;
}
