/* Small pieces of points and threads. */
#include "emit/gpu/kernel.h"

#include <string.h>

static const char PART[] = "loopdep.part";

void ld_drop_liberties(LLVMValueRef function) {
  static const char *const LIBERTIES[] = {"unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math",
                                          "denormal-fp-math", "no-signed-zeros-fp-math"};
  for (int n = 0; n < LD_COUNT(LIBERTIES); n++)
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, LIBERTIES[n],
                                     (unsigned)strlen(LIBERTIES[n]));
}

void ld_keep_products_apart(const ld_emitter *e, LLVMValueRef function) {
  ld_values all = ld_instructions_of(e->arena, function);
  LD_EACH (product, all) {
    if (ld_opcode(*product) != LLVMFMul)
      continue;
    LLVMBuilderRef builder = ld_builder_before(e, LLVMGetNextInstruction(*product));
    LLVMValueRef fence = ld_call_intrinsic(builder, "llvm.arithmetic.fence", product, 1);
    LLVMReplaceAllUsesWith(*product, fence);
    LLVMSetOperand(fence, 0, *product);
    LLVMDisposeBuilder(builder);
  }
}

LLVMValueRef ld_new_kernel_part(ld_kernel_builder *k, const char *suffix, int parameters) {
  ld_emitter *e = k->emitter;
  LLVMTypeRef types[LD_POINT_PARAMETERS];
  for (int n = 0; n < parameters; n++)
    types[n] = n <= LD_CONTEXT || (n >= LD_SHARED && n <= LD_STATE) ? e->pointer : e->i64;
  LLVMValueRef function = ld_new_function(e, suffix,
                                          LLVMFunctionType(parameters == LD_POINT_PARAMETERS
                                                               ? e->i1
                                                               : LLVMVoidTypeInContext(e->context),
                                                           types, (unsigned)parameters, false));
  ld_drop_liberties(function);
  ld_new_block(e, function, "entry");
  return function;
}

void ld_delete_kernel_part(ld_kernel_builder *k, LLVMValueRef function) {
  ld_forget_function(k->emitter->program, function);
  LLVMDeleteFunction(function);
}

LLVMValueRef ld_parameter_at(LLVMBuilderRef builder, unsigned number) {
  return LLVMGetParam(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)), number);
}

LLVMValueRef ld_call_point(LLVMBuilderRef builder, LLVMValueRef point,
                           LLVMValueRef arguments[LD_POINT_PARAMETERS]) {
  LLVMValueRef all[LD_POINT_PARAMETERS];
  for (unsigned n = 0; n < LD_POINT_PARAMETERS; n++)
    all[n] = arguments[n]               ? arguments[n]
             : n < LD_THREAD_PARAMETERS ? ld_parameter_at(builder, n)
                                        : LLVMConstNull(LLVMTypeOf(LLVMGetParam(point, n)));
  LLVMValueRef call =
      LLVMBuildCall2(builder, LLVMGlobalGetValueType(point), point, all, LD_POINT_PARAMETERS, "");
  ld_mark_call(call, PART);
  return call;
}

ld_values ld_instructions_of(ld_arena *arena, LLVMValueRef function) {
  ld_values all = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      LD_PUSH(arena, all, instruction);
  return all;
}

void ld_inline_parts(ld_kernel_builder *k, LLVMValueRef function) {
  ld_values all = ld_instructions_of(k->emitter->arena, function), calls = {0};
  LD_EACH (call, all)
    if (ld_is_marked_call(*call, PART) || (k->merge && ld_callee_of(*call) == k->merge))
      LD_PUSH(k->emitter->arena, calls, *call);
  LD_EACH (call, calls)
    ld_inline_call(*call);
  ld_strip_debug_info(function);
  ld_canonicalize(k->emitter, function, "sroa,simplifycfg,adce");
}

LLVMValueRef ld_bytes_after(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef pointer,
                            LLVMValueRef offset) {
  return LLVMBuildGEP2(builder, e->i8, pointer, &offset, 1, "");
}

LLVMValueRef ld_shared_element(const ld_emitter *e, LLVMBuilderRef builder, uint64_t start,
                               LLVMTypeRef type, LLVMValueRef index) {
  LLVMValueRef array =
      ld_bytes_after(e, builder, ld_parameter_at(builder, LD_SHARED), ld_i64(e, (int64_t)start));
  return LLVMBuildInBoundsGEP2(builder, type, array, &index, 1, "");
}

LLVMValueRef ld_load_from_frame(const ld_emitter *e, LLVMBuilderRef builder, LLVMTypeRef type,
                                size_t offset) {
  LLVMValueRef value = LLVMBuildLoad2(
      builder, type,
      ld_bytes_after(e, builder, ld_parameter_at(builder, LD_FRAME), ld_i64(e, (int64_t)offset)),
      "");
  ld_set_mark(value, "invariant.load");
  return value;
}

void ld_emit_sync(const ld_emitter *e, LLVMBuilderRef builder) {
  LLVMValueRef group = ld_parameter_at(builder, LD_GROUP);
  ld_mark_call(ld_call_runtime(e, builder, "gpu_sync", NULL, &group, 1), "loopdep.sync");
}

bool ld_is_sync(LLVMValueRef instruction) { return ld_is_marked_call(instruction, "loopdep.sync"); }

LLVMBasicBlockRef ld_start_if(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
  LLVMBasicBlockRef then = ld_new_block(e, function, "then"),
                    after = ld_new_block(e, function, "after");
  LLVMBuildCondBr(builder, condition, then, after);
  LLVMPositionBuilderAtEnd(builder, then);
  return after;
}

void ld_end_if(LLVMBuilderRef builder, LLVMBasicBlockRef after) {
  if (!LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(builder)))
    LLVMBuildBr(builder, after);
  LLVMPositionBuilderAtEnd(builder, after);
}

ld_detour ld_start_detour(const ld_emitter *e, LLVMValueRef before) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(before), rest = ld_split_at(before);
  return (ld_detour){ld_builder_at_end(e, block), rest};
}

void ld_rejoin(ld_detour detour) {
  LLVMBuildBr(detour.builder, detour.rest);
  LLVMDisposeBuilder(detour.builder);
}
