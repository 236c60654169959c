/* A remainder that is moved up where it is negative: Fortran's MODULO, and r < 0 ? r + n : r. LLVM
 * has both as r + (test ? n : 0), whose parts have looser bounds than the whole. The select is
 * lifted as the whole less r, so that r cancels. */
#include "model/lifter.h"

/* What it compares with 0 in that way, or NULL. */
static LLVMValueRef tested_by(LLVMValueRef test, LLVMIntPredicate predicate) {
  return LLVMIsAICmpInst(test) && LLVMGetICmpPredicate(test) == predicate &&
                 LLVMGetOperand(test, 1) == LLVMConstNull(LLVMTypeOf(LLVMGetOperand(test, 1)))
             ? LLVMGetOperand(test, 0)
             : NULL;
}

static LLVMValueRef as_remainder(LLVMValueRef value) {
  return LLVMIsAInstruction(value) && ld_opcode(value) == LLVMSRem ? value : NULL;
}

/* Has it the sign of the remainder's dividend, if the divisor is positive? */
static bool has_same_sign(LLVMValueRef value, LLVMValueRef remainder) {
  LLVMValueRef dividend = LLVMGetOperand(remainder, 0), divisor = LLVMGetOperand(remainder, 1);
  for (unsigned k = 0; k < 2 && ld_opcode(value) == LLVMXor; k++)
    if (LLVMGetOperand(value, k) == dividend && LLVMGetOperand(value, !k) == divisor)
      return true;
  return value == dividend || (LLVMIsATruncInst(dividend) && LLVMGetNSW(dividend) &&
                               LLVMGetOperand(dividend, 0) == value);
}

/* The remainder that is negative just if the test holds, or NULL. */
static LLVMValueRef remainder_in(LLVMValueRef test) {
  for (unsigned k = 0; k < 2 && ld_opcode(test) == LLVMAnd; k++) {
    LLVMValueRef remainder = tested_by(LLVMGetOperand(test, k), LLVMIntNE),
                 sign = tested_by(LLVMGetOperand(test, !k), LLVMIntSLT);
    if (as_remainder(remainder) && sign && has_same_sign(sign, remainder))
      return remainder;
  }
  return as_remainder(tested_by(test, LLVMIntSLT));
}

ld_lifted ld_lift_modulo(ld_frame *frame, LLVMValueRef select) {
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMValueRef remainder = remainder_in(LLVMGetOperand(select, 0));
  if (!ld_is_computed_inside(frame, remainder))
    return (ld_lifted){0};
  const LLVMValueRef parts[] = {remainder, LLVMGetOperand(remainder, 0),
                                LLVMGetOperand(remainder, 1), LLVMGetOperand(select, 1),
                                LLVMGetOperand(select, 2)};
  enum { REMAINDER, DIVIDEND, DIVISOR, IF_NEGATIVE, OTHERWISE };
  const ld_poly *values[LD_COUNT(parts)], *valid = algebra->one;
  for (int k = 0; k < LD_COUNT(parts); k++) {
    ld_lifted x = ld_lift_exact(frame, parts[k], true, LLVMGetInstructionParent(select));
    values[k] = x.value;
    valid = ld_and(algebra, valid, x.valid);
  }
  if (!valid || !ld_is_invariant(values[DIVISOR]) ||
      ld_sub(algebra, values[IF_NEGATIVE], values[OTHERWISE]) != values[DIVISOR])
    return (ld_lifted){0};
  const ld_poly *whole = ld_mod(algebra, values[DIVIDEND], values[DIVISOR]);
  return (ld_lifted){ld_add(algebra, ld_sub(algebra, whole, values[REMAINDER]), values[OTHERWISE]),
                     ld_and(algebra, valid, ld_below(algebra, algebra->zero, values[DIVISOR])),
                     true, false};
}
