#include "ir/operators.h"

#include <string.h>

ld_operator ld_operator_of(LLVMValueRef instruction) {
  static const struct {
    const char *name;
    ld_operator operation;
  } intrinsics[] = {{"smin", LD_OP_MIN},    {"smax", LD_OP_MAX},   {"umin", LD_OP_UMIN},
                    {"umax", LD_OP_UMAX},   {"minnum", LD_OP_MIN}, {"maxnum", LD_OP_MAX},
                    {"fmuladd", LD_OP_ADD}, {"fma", LD_OP_ADD}};
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMFAdd:
  case LLVMFSub:
    return LD_OP_ADD;
  case LLVMMul:
  case LLVMFMul:
    return LD_OP_MUL;
  case LLVMAnd:
    return LD_OP_AND;
  case LLVMOr:
    return LD_OP_OR;
  case LLVMXor:
    return LD_OP_XOR;
  default:
    for (int k = 0; k < LD_COUNT(intrinsics); k++)
      if (ld_is_intrinsic(instruction, intrinsics[k].name))
        return intrinsics[k].operation;
    return LD_OP_NONE;
  }
}

bool ld_accumulates_operand(LLVMValueRef instruction, unsigned operand) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMCall && ld_operator_of(instruction) == LD_OP_ADD)
    return operand == 2;
  return operand < (opcode == LLVMSub || opcode == LLVMFSub ? 1U : 2U);
}

bool ld_keeps_order(LLVMValueRef instruction) {
  return ld_is_float(LLVMTypeOf(instruction)) &&
         !(LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowReassoc);
}

static LLVMFastMathFlags liberties_of(LLVMValueRef instruction) {
  const LLVMFastMathFlags liberties = LLVMFastMathAllowReassoc | LLVMFastMathAllowContract |
                                      LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc |
                                      LLVMFastMathNoSignedZeros;
  return LLVMCanValueUseFastMathFlags(instruction) ? LLVMGetFastMathFlags(instruction) & liberties
                                                   : 0;
}

bool ld_may_only_contract(LLVMValueRef instruction) {
  return liberties_of(instruction) == LLVMFastMathAllowContract;
}

static bool may_reach_sum(LLVMValueRef product) {
  LD_EACH_USER (user, product)
    if (!LLVMIsAStoreInst(user) && !LLVMIsACallInst(user) && !LLVMIsAFCmpInst(user) &&
        ld_opcode(user) != LLVMFMul && ld_opcode(user) != LLVMFDiv)
      return true;
  return false;
}

bool ld_is_inexact(ld_program *program, LLVMValueRef instruction) {
  if (LLVMIsACallInst(instruction) && ld_effects_of(program->analyses, instruction).has_vector_form)
    return true;
  if (!ld_may_only_contract(instruction))
    return liberties_of(instruction);
  return ld_opcode(instruction) == LLVMFMul && may_reach_sum(instruction) &&
         ld_fuses(program, LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)),
                  LLVMTypeOf(instruction));
}

bool ld_may_trap(LLVMValueRef instruction) {
  static const char *const quiet[] = {"fabs", "copysign", "is.fpclass"};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  bool computes =
      LLVMIsABinaryOperator(instruction) || opcode == LLVMFCmp ||
      (LLVMIsACastInst(instruction) && opcode != LLVMBitCast) ||
      (opcode == LLVMCall && !ld_is_intrinsic_among(instruction, quiet, LD_COUNT(quiet)));
  return computes && (ld_is_float(LLVMTypeOf(instruction)) ||
                      ld_is_float(LLVMTypeOf(LLVMGetOperand(instruction, 0))));
}

bool ld_may_raise(LLVMValueRef instruction) {
  return ld_may_trap(instruction) && !(LLVMCanValueUseFastMathFlags(instruction) &&
                                       LLVMGetFastMathFlags(instruction) & LLVMFastMathNoNaNs);
}

bool ld_becomes_call(LLVMValueRef value) {
  static const char *const names[] = {"log",   "log2", "log10", "exp",  "exp2", "exp10", "pow",
                                      "powi",  "sin",  "cos",   "tan",  "asin", "acos",  "atan",
                                      "atan2", "sinh", "cosh",  "tanh", "ldexp"};
  return ld_opcode(value) == LLVMFRem || ld_is_intrinsic_among(value, names, LD_COUNT(names));
}

static bool is_in_some_precision(const char *name, const char *const *names, int count) {
  for (int k = 0; k < count; k++) {
    size_t length = strlen(names[k]);
    if (!strncmp(name, names[k], length) &&
        (!name[length] || (strchr("fl", name[length]) && !name[length + 1])))
      return true;
  }
  return false;
}

bool ld_is_unmarked_math(LLVMValueRef function) {
  static const char *const names[] = {
      "lround", "llround", "lrint", "llrint", "erfc",   "tgamma", "cabs",  "carg",  "cexp",
      "clog",   "cpow",    "csqrt", "csin",   "ccos",   "ctan",   "casin", "cacos", "catan",
      "csinh",  "ccosh",   "ctanh", "casinh", "cacosh", "catanh", "cproj"};
  static const char *const complex_arithmetic[] = {"__mulsc3", "__muldc3", "__mulxc3", "__multc3",
                                                   "__divsc3", "__divdc3", "__divxc3", "__divtc3"};
  const char *name = function && LLVMIsDeclaration(function) ? ld_ir_name(function) : "";
  /* LLVM turns pow(2, x) into a call of these, which it may declare without attributes. */
  static const char *const powers[] = {"exp2", "exp10", "ldexp"};
  if (is_in_some_precision(name, names, LD_COUNT(names)) ||
      (is_in_some_precision(name, powers, LD_COUNT(powers)) &&
       !ld_has_attribute(function, "memory")))
    return true;
  for (int k = 0; k < LD_COUNT(complex_arithmetic); k++)
    if (!strcmp(name, complex_arithmetic[k]))
      return true;
  return false;
}
