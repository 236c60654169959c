#include "model/slopes.h"

enum { LARGEST_STEP = 1 << 24 };

static const ld_slope NOT_LINEAR = {0};
static const ld_slope FLAT = {true, true, 0, true, true, false};

ld_slopes ld_slopes_in(ld_program *program, ld_ir_loop *loop, ld_values fixed) {
  ld_values seeds = {0};
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (!ld_values_contain(fixed, phi))
      LD_PUSH(program->arena, seeds, phi);
  return (ld_slopes){program, .variation = ld_find_variation(program, loop, seeds)};
}

ld_increment ld_increment_of(ld_program *program, LLVMValueRef phi) {
  ld_ir_loop *loop = ld_loop_headed_by(program, LLVMGetInstructionParent(phi));
  LLVMValueRef next =
      loop && ld_ir_loop_entering(loop) ? ld_incoming(phi, ld_ir_loop_latch(loop)) : NULL;
  if (!LLVMIsAInstruction(next) || LLVMGetNumOperands(next) != 2)
    return (ld_increment){0};
  bool is_first = LLVMGetOperand(next, 0) == phi;
  ld_increment found = {LLVMGetOperand(next, is_first), ld_opcode(next) == LLVMSub ? -1 : 1};
  if (LLVMIsAGetElementPtrInst(next))
    found.scale = (int64_t)LLVMABISizeOfType(program->layout, LLVMGetGEPSourceElementType(next));
  bool adds = ld_opcode(next) == LLVMAdd
                  ? LLVMGetOperand(next, !is_first) == phi
                  : is_first && (ld_opcode(next) == LLVMSub || LLVMIsAGetElementPtrInst(next));
  LLVMTypeRef type = LLVMTypeOf(found.amount);
  bool is_invariant = !LLVMIsAInstruction(found.amount) ||
                      !ld_ir_loop_contains(loop, LLVMGetInstructionParent(found.amount));
  return adds && is_invariant && LLVMGetTypeKind(type) == LLVMIntegerTypeKind &&
                 LLVMGetIntTypeWidth(type) <= 64
             ? found
             : (ld_increment){0};
}

static ld_slope checked(ld_slope slope) {
  slope.is_known &= slope.step >= -LARGEST_STEP && slope.step <= LARGEST_STEP;
  slope.step = slope.is_known ? slope.step : 0;
  return slope;
}

static ld_slope scaled(ld_slope slope, int64_t factor) {
  slope.is_known &= !slope.step || (factor >= -LARGEST_STEP && factor <= LARGEST_STEP);
  slope.step = slope.is_known ? slope.step * factor : 0;
  return checked(slope);
}

static ld_slope times(ld_slope slope, LLVMValueRef factor) {
  if (LLVMIsAConstantInt(factor))
    return scaled(slope, LLVMConstIntGetSExtValue(factor));
  slope.is_known = false;
  return checked(slope);
}

static ld_slope sum(ld_slope a, ld_slope b) {
  return checked((ld_slope){a.is_linear && b.is_linear, a.is_known && b.is_known, a.step + b.step,
                            a.no_signed_wrap && b.no_signed_wrap,
                            a.no_unsigned_wrap && b.no_unsigned_wrap, a.extends || b.extends});
}

static ld_slope with_flags_of(LLVMValueRef instruction, ld_slope slope) {
  bool has_flags = instruction && !LLVMIsAGetElementPtrInst(instruction);
  slope.no_signed_wrap &= has_flags && LLVMGetNSW(instruction);
  slope.no_unsigned_wrap &= has_flags && LLVMGetNUW(instruction);
  return slope;
}

static ld_slope of_phi(ld_slopes *s, LLVMValueRef phi) {
  ld_ir_loop *loop = ld_loop_headed_by(s->program, LLVMGetInstructionParent(phi));
  ld_increment increment = ld_increment_of(s->program, phi);
  if (!increment.amount || ld_varies(s->variation, increment.amount))
    return NOT_LINEAR;
  LLVMValueRef next = ld_incoming(phi, ld_ir_loop_latch(loop));
  if (loop != s->variation->loop) {
    ld_slopes plain = {s->program, .variation = s->variation};
    return with_flags_of(next, ld_slope_of(s->is_piecewise ? &plain : s,
                                           ld_incoming(phi, ld_ir_loop_entering(loop))));
  }
  ld_slope own = FLAT;
  own.step = 1;
  return with_flags_of(next, times(scaled(own, increment.scale), increment.amount));
}

static ld_slope of_address(ld_slopes *s, LLVMValueRef address) {
  ld_slope slope = ld_slope_of(s, LLVMGetOperand(address, 0));
  LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
  for (unsigned k = 1; k < (unsigned)LLVMGetNumOperands(address); k++) {
    LLVMValueRef index = LLVMGetOperand(address, k);
    if (k > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      type = LLVMStructGetTypeAtIndex(type, (unsigned)LLVMConstIntGetZExtValue(index));
      continue;
    }
    type = k > 1 ? LLVMGetElementType(type) : type;
    if (ld_varies(s->variation, index) && LLVMGetIntTypeWidth(LLVMTypeOf(index)) != 64)
      return NOT_LINEAR;
    slope = sum(
        slope, scaled(ld_slope_of(s, index), (int64_t)LLVMABISizeOfType(s->program->layout, type)));
  }
  return slope;
}

static ld_slope of_extension(ld_slope slope, LLVMValueRef cast) {
  bool is_signed = ld_opcode(cast) == LLVMSExt || LLVMGetNNeg(cast);
  /* A step that is negative would be a huge one without a sign. */
  slope.is_linear &= (is_signed && slope.no_signed_wrap) ||
                     (ld_opcode(cast) == LLVMZExt && slope.no_unsigned_wrap && slope.step > 0);
  slope.no_unsigned_wrap &= ld_opcode(cast) == LLVMZExt;
  slope.no_signed_wrap = slope.extends = true;
  return slope;
}

LLVMValueRef ld_comparison_in(LLVMValueRef value) {
  static const char *const extrema[] = {"smin", "smax", "umin", "umax"};
  if (LLVMIsASelectInst(value))
    return LLVMIsAICmpInst(LLVMGetOperand(value, 0));
  return ld_is_intrinsic_among(value, extrema, LD_COUNT(extrema)) ? value : NULL;
}

static ld_slope of_choice(ld_slopes *s, LLVMValueRef choice) {
  LLVMValueRef comparison = ld_comparison_in(choice);
  unsigned arms = comparison != choice;
  ld_slope compared = sum(ld_slope_of(s, LLVMGetOperand(comparison, 0)),
                          ld_slope_of(s, LLVMGetOperand(comparison, 1)));
  ld_slope yes = ld_slope_of(s, LLVMGetOperand(choice, arms)),
           no = ld_slope_of(s, LLVMGetOperand(choice, arms + 1));
  ld_slope slope = sum(yes, no);
  /* The step is that of the arms that move. */
  slope.is_known &= !yes.step || !no.step || yes.step == no.step;
  slope.step = yes.step ? yes.step : no.step;
  slope.is_linear &= compared.is_linear && compared.no_signed_wrap &&
                     !ld_is_pointer(LLVMGetOperand(comparison, 0));
  return checked(slope);
}

static ld_slope of_instruction(ld_slopes *s, LLVMValueRef value) {
  LLVMOpcode opcode = ld_opcode(value);
  if (opcode == LLVMPHI)
    return of_phi(s, value);
  if (opcode == LLVMGetElementPtr)
    return of_address(s, value);
  if (s->is_piecewise && ld_comparison_in(value))
    return of_choice(s, value);
  if (!LLVMIsABinaryOperator(value) && !LLVMIsACastInst(value))
    return NOT_LINEAR;
  LLVMValueRef a = LLVMGetOperand(value, 0),
               b = LLVMIsACastInst(value) ? NULL : LLVMGetOperand(value, 1);
  ld_slope first = ld_slope_of(s, a);
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
    return with_flags_of(value, sum(first, scaled(ld_slope_of(s, b), opcode == LLVMSub ? -1 : 1)));
  case LLVMOr:
    first = sum(first, ld_slope_of(s, b));
    first.extends = true;
    return LLVMGetIsDisjoint(value) ? first : NOT_LINEAR;
  case LLVMMul:
    if (ld_varies(s->variation, a) && ld_varies(s->variation, b))
      return NOT_LINEAR;
    return with_flags_of(value, ld_varies(s->variation, a) ? times(first, b)
                                                           : times(ld_slope_of(s, b), a));
  case LLVMShl:
    return LLVMIsAConstantInt(b) && LLVMConstIntGetZExtValue(b) < 31
               ? with_flags_of(value, scaled(first, 1 << LLVMConstIntGetZExtValue(b)))
               : NOT_LINEAR;
  case LLVMSExt:
  case LLVMZExt:
    return of_extension(first, value);
  case LLVMTrunc:
    return with_flags_of(value, first);
  case LLVMPtrToInt:
    return with_flags_of(NULL, first);
  default:
    return NOT_LINEAR;
  }
}

ld_slope ld_slope_of(ld_slopes *slopes, LLVMValueRef value) {
  if (!ld_varies(slopes->variation, value))
    return FLAT;
  LLVMTypeRef type = LLVMTypeOf(value);
  ld_slope *slope = ld_get(&slopes->known, value);
  if (!slope) {
    slope = LD_NEW(slopes->program->arena, ld_slope);
    ld_put(slopes->program->arena, &slopes->known, value, slope);
    if (ld_is_pointer(value) ||
        (LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) >= 32 &&
         LLVMGetIntTypeWidth(type) <= 64))
      *slope = of_instruction(slopes, value);
  }
  return slope->is_linear ? *slope : NOT_LINEAR;
}

bool ld_is_side_by_side(ld_slopes *slopes, LLVMValueRef address, uint64_t bytes, bool is_masked) {
  ld_slope slope = ld_slope_of(slopes, address);
  return slope.is_known && slope.step == (int64_t)bytes && !(is_masked && slope.extends);
}
