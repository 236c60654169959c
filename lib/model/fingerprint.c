/* A loop's identity in a profile. It follows from the code alone, not from paths, lines or names of
 * variables, and so is the same with and without debug information. */
#include "model/lifter.h"

#include <inttypes.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t value) {
  return (hash ^ value) * 0x100000001b3U + (hash >> 32);
}

static uint64_t mix_operand(uint64_t hash, const ld_table *numbers, LLVMValueRef operand) {
  hash = mix(mix(hash, LLVMGetTypeKind(LLVMTypeOf(operand))), (uintptr_t)ld_get(numbers, operand));
  if (LLVMIsAConstantInt(operand) && LLVMGetIntTypeWidth(LLVMTypeOf(operand)) <= 64)
    return mix(hash, LLVMConstIntGetZExtValue(operand));
  if (LLVMIsAConstantFP(operand)) {
    LLVMBool is_inexact;
    double value = LLVMConstRealGetDouble(operand, &is_inexact);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return mix(hash, bits);
  }
  for (const char *name = LLVMIsAFunction(operand) ? ld_ir_name(operand) : ""; *name; name++)
    hash = mix(hash, (unsigned char)*name);
  return hash;
}

ld_loop_identity ld_identity_of(const ld_nest *nest, uint64_t more) {
  const ld_frame *frame = nest->lifter->root;
  ld_arena *arena = nest->lifter->arena;
  ld_table numbers = {0};
  uint64_t hash = mix(0xcbf29ce484222325U, more);
  LD_EACH (block, frame->blocks)
    LD_EACH_INSTRUCTION (instruction, *block) {
      ld_put(arena, &numbers, instruction, (void *)(numbers.count + 1));
      hash = mix(hash, LLVMGetInstructionOpcode(instruction));
      if (LLVMIsACmpInst(instruction))
        hash = mix(hash, LLVMIsAICmpInst(instruction) ? LLVMGetICmpPredicate(instruction)
                                                      : LLVMGetFCmpPredicate(instruction));
      for (int k = 0; k < LLVMGetNumOperands(instruction); k++)
        hash = mix_operand(hash, &numbers, LLVMGetOperand(instruction, (unsigned)k));
    }
  LLVMValueRef function = nest->lifter->program->original;
  size_t length;
  const char *text = LLVMGetSourceFileName(LLVMGetGlobalParent(function), &length);
  const char *source = ld_format(arena, "%.*s", (int)length, text), *slash = strrchr(source, '/');
  bool is_static = LLVMGetLinkage(function) == LLVMInternalLinkage ||
                   LLVMGetLinkage(function) == LLVMPrivateLinkage;
  return (ld_loop_identity){!is_static ? ""
                            : slash    ? slash + 1
                                       : source,
                            ld_ir_name(function), ld_format(arena, "%016" PRIx64, hash),
                            ld_function_name(nest->lifter->program, function)};
}
