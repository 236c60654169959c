#include "ir/costs.h"

/* The tables have a call as a jump, and a division of integers as one operation. For processors
 * that they do not know, they go by ones that are decades old. */
enum { CALL_COST = 40, LEAST_DIVISION = 8, MOST_DIVISION = 16, BY_CONSTANT = 4 };
enum { FLOAT_LATENCY = 4, PRODUCT_LATENCY = 3, DIVISION_LATENCY = 14 };

static int clamp(int value, int least, int most) {
  return value < least ? least : value > most ? most : value;
}

bool ld_divides_integers(LLVMValueRef instruction) {
  LLVMOpcode opcode = ld_opcode(instruction);
  return opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem || opcode == LLVMURem;
}

static bool becomes_call(LLVMValueRef instruction) {
  static const char *const library[] = {"sin",  "cos",   "tan",  "exp",   "exp2", "exp10",
                                        "log",  "pow",   "log2", "log10", "asin", "acos",
                                        "atan", "atan2", "sinh", "cosh",  "tanh", "sincos"};
  return ld_opcode(instruction) == LLVMFRem ||
         ld_is_intrinsic_among(instruction, library, LD_COUNT(library)) ||
         (LLVMIsACallInst(instruction) && !LLVMIsAIntrinsicInst(instruction));
}

static bool is_slow(LLVMValueRef instruction) {
  return ld_opcode(instruction) == LLVMFDiv || ld_is_intrinsic(instruction, "sqrt") ||
         LLVMIsAMemIntrinsic(instruction) ||
         (ld_divides_integers(instruction) && !LLVMIsAConstant(LLVMGetOperand(instruction, 1)));
}

int ld_cost_of_instruction(ld_program *program, LLVMValueRef instruction) {
  if (LLVMIsAPHINode(instruction) || LLVMIsABranchInst(instruction) ||
      LLVMIsAGetElementPtrInst(instruction))
    return 0;
  if (becomes_call(instruction))
    return CALL_COST;
  int cost = ld_table_cost(program->analyses, instruction, LD_THROUGHPUT);
  if (is_slow(instruction))
    return clamp(cost, LEAST_DIVISION, MOST_DIVISION);
  if (ld_divides_integers(instruction))
    return BY_CONSTANT;
  return clamp(cost, 1, ld_is_float(LLVMTypeOf(instruction)) ? 1 : LEAST_DIVISION);
}

int ld_cost_in_lanes(ld_program *program, LLVMValueRef instruction, int lanes) {
  return ld_table_cost_in_lanes(program->analyses, instruction, (unsigned)lanes);
}

int ld_latency_of_instruction(ld_program *program, LLVMValueRef instruction) {
  int cost = ld_cost_of_instruction(program, instruction);
  if (!cost || cost == CALL_COST)
    return cost / LD_ISSUE_WIDTH;
  int least = is_slow(instruction)                   ? DIVISION_LATENCY
              : ld_is_float(LLVMTypeOf(instruction)) ? FLOAT_LATENCY
              : ld_opcode(instruction) == LLVMMul    ? PRODUCT_LATENCY
                                                     : cost;
  return clamp(ld_table_cost(program->analyses, instruction, LD_LATENCY), least, 2 * least + 3);
}
