#include "model/lanes.h"

#include "model/lifter.h"
#include "model/operators.h"
#include "model/slopes.h"

enum { MAX_INSTRUCTIONS = 400 };

struct ld_lanes {
  ld_slopes slopes;
};

static bool is_lanewise_call(LLVMValueRef call) {
  static const char *const names[] = {"fmuladd", "fma",      "fabs", "sqrt",  "smin",
                                      "smax",    "umin",     "umax", "floor", "ceil",
                                      "trunc",   "copysign", "abs"};
  return ld_is_intrinsic_among(call, names, LD_COUNT(names));
}

static bool fits_in_lane(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
    return LLVMGetIntTypeWidth(type) <= 64 && __builtin_popcount(LLVMGetIntTypeWidth(type)) == 1;
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMPointerTypeKind:
  case LLVMVoidTypeKind:
  case LLVMLabelTypeKind:
    return true;
  default:
    return false;
  }
}

static bool can_widen(LLVMValueRef instruction) {
  if (LLVMIsACallInst(instruction))
    return ld_is_intrinsic(instruction, "assume") ||
           (is_lanewise_call(instruction) && fits_in_lane(LLVMTypeOf(instruction)));
  bool fits = fits_in_lane(LLVMTypeOf(instruction));
  for (int k = 0; k < LLVMGetNumOperands(instruction); k++)
    fits &= fits_in_lane(LLVMTypeOf(LLVMGetOperand(instruction, (unsigned)k)));
  if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) {
    LLVMTypeRef type =
        LLVMTypeOf(LLVMIsALoadInst(instruction) ? instruction : LLVMGetOperand(instruction, 0));
    return fits && (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) >= 8);
  }
  return fits && ld_opcode(instruction) != LLVMFRem &&
         (LLVMIsABinaryOperator(instruction) || LLVMIsAUnaryOperator(instruction) ||
          LLVMIsACastInst(instruction) || LLVMIsACmpInst(instruction) ||
          LLVMIsASelectInst(instruction) || LLVMIsAGetElementPtrInst(instruction) ||
          LLVMIsAFreezeInst(instruction) || LLVMIsAPHINode(instruction) ||
          LLVMIsABranchInst(instruction));
}

ld_lanes *ld_find_lanes(const ld_nest *nest) {
  ld_lifter *lifter = nest->lifter;
  ld_values fixed = {0};
  LLVMBasicBlockRef exit = ld_ir_loop_exit(lifter->root_loop);
  if (lifter->instruction_count > MAX_INSTRUCTIONS || nest->locals.count || !exit ||
      LLVMIsAPHINode(LLVMGetFirstInstruction(exit)))
    return NULL;
  LD_EACH (scalar, nest->scalars)
    if (scalar->kind == LD_RELOADED)
      LD_PUSH(lifter->arena, fixed, (LLVMValueRef)scalar->phi);
    else if (scalar->kind != LD_INDUCTION || !ld_increment_of(lifter->program, scalar->phi).amount)
      return NULL;
  LD_EACH (loop, nest->loops)
    if (!ld_ir_loop_latch((*loop)->origin))
      return NULL;
  LD_EACH (block, lifter->root->blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (!can_widen(instruction))
        return NULL;
  ld_lanes *lanes = LD_NEW(lifter->arena, ld_lanes);
  lanes->slopes = ld_slopes_in(lifter->program, lifter->root_loop, fixed);
  return lanes;
}

ld_layout ld_layout_of(ld_lanes *lanes, const ld_access *access) {
  LLVMValueRef pointer = access->operation->pointer;
  if (!ld_varies(lanes->slopes.variation, pointer))
    return LD_SAME_FOR_ALL;
  bool is_masked =
      ld_diverges(lanes->slopes.variation, LLVMGetInstructionParent(access->instruction));
  return ld_is_side_by_side(&lanes->slopes, pointer, access->operation->size, is_masked)
             ? LD_SIDE_BY_SIDE
             : LD_SCATTERED;
}

bool ld_is_masked(const ld_lanes *lanes, const ld_loop *loop) {
  ld_blocks blocks = ld_blocks_of(lanes->slopes.program, loop->origin);
  LD_EACH (block, blocks)
    if (ld_diverges(lanes->slopes.variation, *block))
      return true;
  return false;
}

bool ld_has_float_chain(const ld_lanes *lanes, const ld_loop *loop) {
  LD_EACH_PHI (phi, ld_ir_loop_header(loop->origin)) {
    LLVMValueRef next = ld_incoming(phi, ld_ir_loop_latch(loop->origin));
    if (ld_varies(lanes->slopes.variation, phi) && ld_operator_of(next) && ld_keeps_order(next))
      return true;
  }
  return false;
}
