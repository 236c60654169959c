/* Values that the model cannot follow, but that the program keeps within bounds. */
#include "model/lifter.h"

enum { NEARBY_BLOCKS = 8, FUEL = 4 };
/* A float holds all integers up to this. */
#define EXACT_FLOAT ((ld_wide)1 << 24)

/* The bounds that are known so far for the integer part of `number`. */
typedef struct {
  ld_frame *frame;
  LLVMValueRef number;
  LLVMBasicBlockRef block;
  ld_span ends;
  const ld_poly *valid;
} truncation;

/* A whole constant, or an integer that has been converted; else NULL. */
static const ld_poly *as_integer(truncation *t, LLVMValueRef limit) {
  ld_algebra *algebra = t->frame->lifter->algebra;
  LLVMOpcode opcode = ld_opcode(limit);
  if (LLVMIsAConstantFP(limit)) {
    LLVMBool is_rounded;
    double value = LLVMConstRealGetDouble(limit, &is_rounded);
    bool is_whole = !is_rounded && value > -(double)EXACT_FLOAT && value < (double)EXACT_FLOAT &&
                    value == (double)(int64_t)value;
    return is_whole ? ld_constant(algebra, (int64_t)value) : NULL;
  }
  if (opcode != LLVMSIToFP && opcode != LLVMUIToFP)
    return NULL;
  ld_lifted x = ld_lift_exact(t->frame, LLVMGetOperand(limit, 0), opcode == LLVMSIToFP, t->block);
  if (!ld_is_invariant(x.value) || !ld_is_invariant(x.valid))
    return NULL;
  const ld_poly *most = ld_constant(algebra, LLVMGetTypeKind(LLVMTypeOf(limit)) == LLVMFloatTypeKind
                                                 ? EXACT_FLOAT
                                                 : EXACT_FLOAT * EXACT_FLOAT);
  t->valid = ld_and(algebra, ld_and(algebra, t->valid, x.valid),
                    ld_and(algebra, ld_at_most(algebra, x.value, most),
                           ld_at_most(algebra, ld_times(algebra, most, -1), x.value)));
  return x.value;
}

/* A predicate has a bit for each outcome in which it holds. A NaN has no integer part. */
static void note_comparison(truncation *t, LLVMValueRef test, bool holds) {
  enum { EQUAL = LLVMRealOEQ, GREATER = LLVMRealOGT, LESS = LLVMRealOLT };
  ld_algebra *algebra = t->frame->lifter->algebra;
  unsigned side = LLVMGetOperand(test, 1) == t->number;
  unsigned outcomes = holds ? LLVMGetFCmpPredicate(test) : ~(unsigned)LLVMGetFCmpPredicate(test);
  const ld_poly *limit =
      LLVMGetOperand(test, side) == t->number ? as_integer(t, LLVMGetOperand(test, !side)) : NULL;
  if (limit && !(outcomes & (side ? GREATER : LESS)))
    t->ends.low = limit;
  /* Below 0, the integer part is the greater. */
  if (limit && !(outcomes & (side ? LESS : GREATER)))
    t->ends.high =
        outcomes & EQUAL ? limit : ld_max(algebra, ld_plus(algebra, limit, -1), algebra->zero);
}

static void note_condition(truncation *t, LLVMValueRef test, bool holds, int fuel) {
  if (LLVMIsAFCmpInst(test)) {
    note_comparison(t, test, holds);
    return;
  }
  for (unsigned k = 0;
       ld_implies_operands(test, holds) && fuel && k < (unsigned)LLVMGetNumOperands(test); k++)
    note_condition(t, LLVMGetOperand(test, k), holds, fuel - 1);
}

ld_lifted ld_lift_truncation(ld_frame *frame, LLVMValueRef conversion) {
  ld_lifter *lifter = frame->lifter;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(conversion);
  truncation t = {frame, LLVMGetOperand(conversion, 0), block, .valid = lifter->algebra->one};
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(t.number));
  if ((kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind) || !ld_is_inside(frame, block) ||
      lifter->has_ended)
    return (ld_lifted){0};
  t.ends.low = ld_opcode(conversion) == LLVMFPToUI ? lifter->algebra->zero : NULL;
  for (int k = 0; k < NEARBY_BLOCKS && block != ld_entry_of(frame); k++) {
    LLVMUseRef way = LLVMGetFirstUse(LLVMBasicBlockAsValue(block));
    LLVMValueRef branch = LLVMGetNextUse(way) ? NULL : LLVMIsABranchInst(LLVMGetUser(way));
    if (branch && LLVMIsConditional(branch))
      note_condition(&t, LLVMGetCondition(branch), LLVMGetSuccessor(branch, 0) == block, FUEL);
    block = ld_dominator(lifter->program->analyses, block);
    if (!ld_is_inside(frame, block))
      break;
  }
  if (!t.ends.low || !t.ends.high || !t.valid)
    return (ld_lifted){0};
  ld_lifted x = ld_opaque(frame, conversion);
  ld_symbol *symbol = (ld_symbol *)ld_as_symbol(x.value);
  if (symbol->last != t.ends.high || symbol->least != t.ends.low) {
    symbol->least = t.ends.low;
    ld_set_last(lifter->algebra, symbol, t.ends.high);
  }
  /* The symbol keeps its bounds wherever it is used. */
  lifter->nest->assumes = ld_and(lifter->algebra, lifter->nest->assumes, t.valid);
  return x;
}

static bool divides(LLVMValueRef step, LLVMValueRef phi) {
  LLVMOpcode opcode = LLVMIsAInstruction(step) ? ld_opcode(step) : 0;
  return (opcode == LLVMLShr || opcode == LLVMAShr || opcode == LLVMUDiv || opcode == LLVMSDiv) &&
         LLVMGetOperand(step, 0) == phi && LLVMIsAConstantInt(LLVMGetOperand(step, 1)) &&
         LLVMConstIntGetSExtValue(LLVMGetOperand(step, 1)) > 0;
}

/* Does the loop end where the step gives 0? */
static bool ends_at_zero(ld_ir_loop *loop, LLVMValueRef step) {
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(ld_ir_loop_latch(loop)));
  LLVMValueRef test = ld_comparison_of(branch);
  if (!test || !LLVMIsAConstantInt(LLVMGetOperand(test, 1)))
    return false;
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
  int64_t limit = LLVMConstIntGetSExtValue(LLVMGetOperand(test, 1)),
          by = LLVMConstIntGetSExtValue(LLVMGetOperand(step, 1));
  bool stays_if = LLVMGetSuccessor(branch, 0) == ld_ir_loop_header(loop);
  /* The least of what it tests with which it goes on. */
  int64_t least = predicate == (stays_if ? LLVMIntNE : LLVMIntEQ)                     ? !limit
                  : limit < 0 || limit > INT32_MAX                                    ? 0
                  : stays_if && (predicate == LLVMIntUGT || predicate == LLVMIntSGT)  ? limit + 1
                  : !stays_if && (predicate == LLVMIntULT || predicate == LLVMIntSLT) ? limit
                                                                                      : 0;
  bool shifts = ld_opcode(step) == LLVMLShr || ld_opcode(step) == LLVMAShr;
  if (LLVMGetOperand(test, 0) == step)
    return least > 0;
  return LLVMGetOperand(test, 0) == LLVMGetOperand(step, 0) &&
         (shifts ? by < 32 && least >> by : least >= by);
}

ld_lifted ld_lift_halving(ld_frame *frame, LLVMValueRef phi, ld_ir_loop *loop) {
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMBasicBlockRef header = ld_ir_loop_header(loop), latch = ld_ir_loop_latch(loop),
                    before = ld_ir_loop_entering(loop);
  if (!latch || !before || !ld_is_inside(frame, header) || ld_loop_for(frame, loop)->depth < 2)
    return (ld_lifted){0};
  /* LLVM may keep its previous value too, as for 2 * half. */
  LLVMValueRef next = ld_incoming(phi, latch);
  LLVMValueRef leader =
      LLVMIsAPHINode(next) && LLVMGetInstructionParent(next) == header ? next : phi;
  if (!divides(ld_incoming(leader, latch), leader))
    return (ld_lifted){0};
  ld_wide least = ends_at_zero(loop, ld_incoming(leader, latch));
  const ld_poly *most = NULL, *valid = algebra->one;
  for (int k = 0; k < 2; k++) {
    ld_lifted start = ld_lift_exact(frame, ld_incoming(k ? leader : phi, before), true, header);
    valid = ld_and(algebra, valid,
                   ld_and(algebra, start.valid,
                          ld_at_most(algebra, ld_constant(algebra, least), start.value)));
    most = k ? ld_max(algebra, most, start.value) : start.value;
  }
  if (!valid || valid == algebra->zero || !most || ld_contains(most, LD_UNKNOWN))
    return (ld_lifted){0};
  ld_symbol *value = ld_get2(&frame->symbols, phi, most);
  if (!value) {
    value = ld_fresh_unknown(frame, header, (ld_range){least, ld_range_of(most).high});
    value->last = most;
    value->name = ld_as_symbol(ld_opaque(frame, phi).value)->name;
    ld_put2(algebra->arena, &frame->symbols, phi, most, value);
  }
  return (ld_lifted){value->poly, valid, true, true};
}
