#include "ir/strides.h"

enum { LARGEST_STEP = 1 << 24 };

static const ld_stride NOT_LINEAR = {0};
static const ld_stride FLAT = {true, true, 0, true, true, false, 0};

ld_strides ld_strides_in(ld_program *program, ld_ir_loop *loop, ld_values fixed) {
  return ld_strides_from(program, loop, (ld_values){0}, fixed);
}

ld_strides ld_strides_from(ld_program *program, ld_ir_loop *loop, ld_values seeds,
                           ld_values fixed) {
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    LD_PUSH(program->arena, seeds, phi);
  return (ld_strides){program, .divergence = ld_find_divergence(program, loop, seeds, fixed)};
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

static ld_stride checked(ld_stride stride) {
  stride.is_known &= stride.step >= -LARGEST_STEP && stride.step <= LARGEST_STEP;
  stride.step = stride.is_known ? stride.step : 0;
  return stride;
}

static ld_stride scaled(ld_stride stride, int64_t factor) {
  stride.is_known &= !stride.step || (factor >= -LARGEST_STEP && factor <= LARGEST_STEP);
  stride.step = stride.is_known ? stride.step * factor : 0;
  return checked(stride);
}

static ld_stride times(ld_stride stride, LLVMValueRef factor) {
  if (LLVMIsAConstantInt(factor))
    return scaled(stride, LLVMConstIntGetSExtValue(factor));
  stride.is_known = false;
  return checked(stride);
}

static ld_stride sum(ld_stride a, ld_stride b) {
  return checked((ld_stride){a.is_linear && b.is_linear, a.is_known && b.is_known, a.step + b.step,
                             a.no_signed_wrap && b.no_signed_wrap,
                             a.no_unsigned_wrap && b.no_unsigned_wrap, a.extends || b.extends,
                             a.wraps + b.wraps > 1 ? 2 : a.wraps + b.wraps,
                             a.is_clamped || b.is_clamped});
}

static ld_stride with_flags_of(LLVMValueRef instruction, ld_stride stride) {
  bool has_flags = instruction && !LLVMIsAGetElementPtrInst(instruction);
  stride.no_signed_wrap &= has_flags && LLVMGetNSW(instruction);
  stride.no_unsigned_wrap &= has_flags && LLVMGetNUW(instruction);
  return stride;
}

static ld_stride of_phi(ld_strides *s, LLVMValueRef phi) {
  ld_ir_loop *loop = ld_loop_headed_by(s->program, LLVMGetInstructionParent(phi));
  ld_increment increment = ld_increment_of(s->program, phi);
  if (!increment.amount || ld_varies(s->divergence, increment.amount))
    return NOT_LINEAR;
  LLVMValueRef next = ld_incoming(phi, ld_ir_loop_latch(loop));
  if (loop != s->divergence->loop) {
    ld_strides plain = {s->program, .divergence = s->divergence};
    return with_flags_of(next, ld_stride_of(s->is_piecewise ? &plain : s,
                                            ld_incoming(phi, ld_ir_loop_entering(loop))));
  }
  ld_stride own = FLAT;
  own.step = 1;
  return with_flags_of(next, times(scaled(own, increment.scale), increment.amount));
}

static ld_stride of_address(ld_strides *s, LLVMValueRef address) {
  ld_stride stride = ld_stride_of(s, LLVMGetOperand(address, 0));
  LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
  for (unsigned k = 1; k < (unsigned)LLVMGetNumOperands(address); k++) {
    LLVMValueRef index = LLVMGetOperand(address, k);
    if (k > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      type = LLVMStructGetTypeAtIndex(type, (unsigned)LLVMConstIntGetZExtValue(index));
      continue;
    }
    type = k > 1 ? LLVMGetElementType(type) : type;
    if (ld_varies(s->divergence, index) && LLVMGetIntTypeWidth(LLVMTypeOf(index)) != 64)
      return NOT_LINEAR;
    stride = sum(stride, scaled(ld_stride_of(s, index),
                                (int64_t)LLVMABISizeOfType(s->program->layout, type)));
  }
  return stride;
}

static ld_stride of_extension(const ld_strides *s, ld_stride stride, LLVMValueRef cast) {
  bool is_signed =
      ld_opcode(cast) == LLVMSExt || (ld_opcode(cast) == LLVMZExt && LLVMGetNNeg(cast));
  /* A step that is negative would be a huge one without a sign. */
  bool is_exact = (is_signed && stride.no_signed_wrap) ||
                  (ld_opcode(cast) == LLVMZExt && stride.no_unsigned_wrap && stride.step > 0);
  stride.is_linear &= is_exact || s->is_piecewise;
  stride.wraps += !is_exact;
  stride.no_unsigned_wrap &= ld_opcode(cast) != LLVMSExt;
  stride.no_signed_wrap = stride.extends = true;
  return stride;
}

LLVMValueRef ld_comparison_in(LLVMValueRef value) {
  static const char *const extrema[] = {"smin", "smax", "umin", "umax", "usub.sat"};
  if (LLVMIsASelectInst(value))
    return LLVMIsAICmpInst(LLVMGetOperand(value, 0));
  return ld_is_intrinsic_among(value, extrema, LD_COUNT(extrema)) ? value : NULL;
}

static ld_stride of_choice(ld_strides *s, LLVMValueRef choice) {
  LLVMValueRef comparison = ld_comparison_in(choice);
  unsigned arms = comparison != choice;
  ld_stride compared = sum(ld_stride_of(s, LLVMGetOperand(comparison, 0)),
                           ld_stride_of(s, LLVMGetOperand(comparison, 1)));
  ld_stride yes = ld_stride_of(s, LLVMGetOperand(choice, arms)),
            no = ld_stride_of(s, LLVMGetOperand(choice, arms + 1));
  bool saturates = ld_is_intrinsic(choice, "usub.sat");
  if (saturates) {
    yes = with_flags_of(NULL, sum(yes, scaled(no, -1)));
    no = FLAT;
  }
  bool is_tested = s->tests_wrapping && compared.is_known;
  ld_stride stride = sum(yes, no);
  stride.is_clamped = true;
  /* The step is that of the arms that move. */
  stride.is_known &= !yes.step || !no.step || yes.step == no.step;
  stride.step = yes.step ? yes.step : no.step;
  stride.is_linear &= compared.is_linear &&
                      (is_tested || (compared.no_signed_wrap && !saturates)) && !compared.wraps &&
                      !ld_is_pointer(LLVMGetOperand(comparison, 0));
  return checked(stride);
}

static ld_stride of_instruction(ld_strides *s, LLVMValueRef value) {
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
  ld_stride first = ld_stride_of(s, a);
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
    return with_flags_of(value, sum(first, scaled(ld_stride_of(s, b), opcode == LLVMSub ? -1 : 1)));
  case LLVMOr:
    first = sum(first, ld_stride_of(s, b));
    first.extends = true;
    return LLVMGetIsDisjoint(value) ? first : NOT_LINEAR;
  case LLVMMul:
    if (ld_varies(s->divergence, a) && ld_varies(s->divergence, b))
      return NOT_LINEAR;
    return with_flags_of(value, ld_varies(s->divergence, a) ? times(first, b)
                                                            : times(ld_stride_of(s, b), a));
  case LLVMShl:
    return LLVMIsAConstantInt(b) && LLVMConstIntGetZExtValue(b) < 31
               ? with_flags_of(value, scaled(first, 1 << LLVMConstIntGetZExtValue(b)))
               : NOT_LINEAR;
  case LLVMSExt:
  case LLVMZExt:
    return of_extension(s, first, value);
  case LLVMAnd: /* A 32-bit subscript that LLVM computes in 64 bits. */
    return LLVMIsAConstantInt(b) && LLVMConstIntGetSExtValue(b) == UINT32_MAX
               ? of_extension(s, first, value)
               : NOT_LINEAR;
  case LLVMTrunc:
    return with_flags_of(value, first);
  case LLVMPtrToInt:
    return with_flags_of(NULL, first);
  default:
    return NOT_LINEAR;
  }
}

ld_stride ld_stride_of(ld_strides *strides, LLVMValueRef value) {
  if (!ld_varies(strides->divergence, value))
    return FLAT;
  LLVMTypeRef type = LLVMTypeOf(value);
  ld_stride *stride = ld_get(&strides->known, value);
  if (!stride) {
    stride = LD_NEW(strides->program->arena, ld_stride);
    ld_put(strides->program->arena, &strides->known, value, stride);
    if (ld_is_pointer(value) ||
        (LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) >= 32 &&
         LLVMGetIntTypeWidth(type) <= 64))
      *stride = of_instruction(strides, value);
  }
  return stride->is_linear ? *stride : NOT_LINEAR;
}

bool ld_is_side_by_side(ld_strides *strides, LLVMValueRef address, uint64_t bytes, bool is_masked) {
  ld_stride stride = ld_stride_of(strides, address);
  return stride.is_known && stride.step == (int64_t)bytes && stride.wraps <= 1 &&
         !(is_masked && stride.extends);
}
