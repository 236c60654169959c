/* Code that runs ahead may get values that the program never computes. It must then neither fault,
 * trap nor loop for ever, and leave no trace; where that is in doubt, the chunk gives up. */
#include "emit/outline.h"
#include "emit/targets.h"
#include "ir/divergence.h"
#include "ir/operators.h"

#include <string.h>

typedef struct {
  ld_emitter *emitter;
  const ld_doubts *doubts;
  const ld_divergence *divergence; /* NULL if everything is in doubt. */
  bool may_stray;
} guardian;

static bool is_doubtful(const guardian *g, LLVMValueRef value) {
  return !g->divergence || ld_varies(g->divergence, value);
}

static bool may_be_needless(const guardian *g, LLVMBasicBlockRef block) {
  return !g->divergence || ld_diverges(g->divergence, block);
}

static bool has_doubtful(const guardian *g, LLVMValueRef instruction, unsigned operand) {
  return may_be_needless(g, LLVMGetInstructionParent(instruction)) ||
         is_doubtful(g, LLVMGetOperand(instruction, operand));
}

static bool has_doubtful_bytes(const guardian *g, LLVMValueRef access, bool writes) {
  return has_doubtful(g, access, ld_address_operand(access, writes)) ||
         (LLVMIsAMemIntrinsic(access) && has_doubtful(g, access, 2));
}

/* The body's context and its results. */
static bool is_own_argument(LLVMValueRef pointer) {
  LLVMValueRef object;
  return ld_underlying_objects(pointer, &object, 1) == 1 && LLVMIsAArgument(object);
}

static void guard_read(guardian *g, LLVMValueRef access) {
  if (!has_doubtful_bytes(g, access, false) ||
      (LLVMIsALoadInst(access) &&
       (ld_is_dereferenceable(access) || is_own_argument(LLVMGetOperand(access, 0)))))
    return;
  if (!g->doubts->may_fault)
    ld_check_access(g->emitter, access, false, "readable", NULL, 0);
  g->may_stray = true;
}

static bool may_be_local(LLVMValueRef pointer) {
  enum { MOST_OBJECTS = 4 };
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_underlying_objects(pointer, objects, MOST_OBJECTS);
  for (int k = 0; k < count; k++)
    if (k == MOST_OBJECTS || LLVMIsAAllocaInst(objects[k]))
      return true;
  return false;
}

/* Only a local variable may be written, and only within its bounds. */
static void guard_write(const guardian *g, LLVMBuilderRef builder, LLVMValueRef access) {
  const ld_emitter *e = g->emitter;
  LLVMValueRef pointer = LLVMGetOperand(access, ld_address_operand(access, true)), local;
  if (!has_doubtful_bytes(g, access, true) || is_own_argument(pointer))
    return;
  LLVMValueRef size = ld_size_of_local(e, pointer, &local);
  if (!size) {
    ld_require(e, builder, LLVMConstNull(e->i1));
    return;
  }
  LLVMValueRef offset = LLVMBuildSub(builder, LLVMBuildPtrToInt(builder, pointer, e->i64, ""),
                                     LLVMBuildPtrToInt(builder, local, e->i64, ""), "");
  LLVMValueRef length = LLVMBuildZExtOrBitCast(builder, ld_bytes_of(e, access), e->i64, "");
  ld_require(e, builder,
             LLVMBuildAnd(builder, LLVMBuildICmp(builder, LLVMIntULE, length, size, ""),
                          LLVMBuildICmp(builder, LLVMIntULE, offset,
                                        LLVMBuildSub(builder, size, length, ""), ""),
                          ""));
}

static void guard_division(const guardian *g, LLVMBuilderRef builder, LLVMValueRef division) {
  LLVMValueRef divisor = LLVMGetOperand(division, 1);
  LLVMTypeRef type = LLVMTypeOf(divisor);
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind) {
    ld_require(g->emitter, builder, LLVMConstNull(g->emitter->i1));
    return;
  }
  LLVMValueRef safe = LLVMBuildIsNotNull(builder, divisor, "");
  if (ld_opcode(division) == LLVMSDiv || ld_opcode(division) == LLVMSRem) {
    LLVMValueRef least = LLVMBuildShl(builder, LLVMConstInt(type, 1, false),
                                      LLVMConstInt(type, LLVMGetIntTypeWidth(type) - 1, false), "");
    LLVMValueRef fits =
        LLVMBuildOr(builder, LLVMBuildICmp(builder, LLVMIntNE, divisor, LLVMConstAllOnes(type), ""),
                    LLVMBuildICmp(builder, LLVMIntNE, LLVMGetOperand(division, 0), least, ""), "");
    safe = LLVMBuildAnd(builder, safe, fits, "");
  }
  ld_require(g->emitter, builder, safe);
}

static bool is_harmless_call(const guardian *g, LLVMValueRef call) {
  static const char *const markers[] = {"lifetime", "prefetch", "experimental.noalias.scope.decl"};
  ld_program *program = g->emitter->program;
  bool is_math = LLVMGetNumArgOperands(call) &&
                 (ld_effects_of(program->analyses, call).is_library_function ||
                  ld_is_unmarked_math(LLVMIsAFunction(LLVMGetCalledValue(call))));
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    is_math &= !ld_is_pointer(LLVMGetOperand(call, k));
  return is_math || ld_is_pure(program, call) || ld_calls_runtime(call) ||
         ld_is_intrinsic_among(call, markers, LD_COUNT(markers));
}

/* A conversion to an integer and back is faster if nothing comes between. Only the code of a
 * speculation is sure to stay scalar. */
static LLVMValueRef conversion_back(const guardian *g, LLVMValueRef instruction) {
  LLVMUseRef use = LLVMGetFirstUse(instruction);
  LLVMValueRef user = use && !LLVMGetNextUse(use) ? LLVMIsASIToFPInst(LLVMGetUser(use)) : NULL;
  LLVMTypeKind kind = user ? LLVMGetTypeKind(LLVMTypeOf(user)) : LLVMVoidTypeKind;
  return g->doubts->may_fault && (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind) ? user
                                                                                           : NULL;
}

/* It does what a freeze does, which LLVM would move up to the integer. */
static LLVMValueRef hide_float(LLVMBuilderRef builder, LLVMValueRef value) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
  const char *registers = ld_is_for_aarch64(LLVMGetGlobalParent(function)) ? "=w,0" : "=x,0";
  LLVMTypeRef type = LLVMTypeOf(value), signature = LLVMFunctionType(type, &type, 1, false);
  LLVMValueRef nothing = LLVMGetInlineAsm(signature, "", 0, registers, strlen(registers), false,
                                          false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(builder, signature, nothing, &value, 1, "");
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(LLVMGetTypeContext(type),
                              LLVMGetEnumAttributeKindForName("memory", strlen("memory")), 0));
  return call;
}

/* Of those that give poison for some operands, whatever their flags. */
static void freeze_result(const guardian *g, LLVMValueRef instruction) {
  LLVMOpcode opcode = ld_opcode(instruction);
  bool shifts = (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr) &&
                !LLVMIsAConstant(LLVMGetOperand(instruction, 1));
  bool counts = LLVMIsAIntrinsicInst(instruction) &&
                LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMIntegerTypeKind;
  if (!shifts && !counts && opcode != LLVMFPToSI && opcode != LLVMFPToUI &&
      opcode != LLVMExtractElement && opcode != LLVMInsertElement)
    return;
  LLVMValueRef back = conversion_back(g, instruction), value = back ? back : instruction;
  LLVMBuilderRef builder = ld_builder_before(g->emitter, LLVMGetNextInstruction(value));
  LLVMValueRef frozen = back ? hide_float(builder, value) : LLVMBuildFreeze(builder, value, "");
  LLVMReplaceAllUsesWith(value, frozen);
  LLVMSetOperand(frozen, 0, value);
  LLVMDisposeBuilder(builder);
}

static void guard(guardian *g, LLVMValueRef instruction) {
  LLVMOpcode opcode = ld_opcode(instruction);
  if (ld_is_intrinsic(instruction, "assume")) {
    LLVMInstructionEraseFromParent(instruction);
    return;
  }
  ld_drop_promises(instruction);
  bool is_checked = ld_values_contain(g->doubts->checked, instruction);
  if (is_checked && !LLVMIsAMemIntrinsic(instruction))
    return;
  LLVMBuilderRef builder = ld_builder_before(g->emitter, instruction);
  bool is_bulk = LLVMIsAMemIntrinsic(instruction);
  if (opcode == LLVMLoad || (is_bulk && !ld_is_intrinsic(instruction, "memset")))
    guard_read(g, instruction);
  if (opcode == LLVMStore || is_bulk) {
    if (!is_checked)
      guard_write(g, builder, instruction);
  } else if (opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem || opcode == LLVMURem)
    guard_division(g, builder, instruction);
  else if (opcode == LLVMUnreachable || opcode == LLVMAlloca ||
           (opcode == LLVMCall && !is_harmless_call(g, instruction)))
    ld_require(g->emitter, builder, LLVMConstNull(g->emitter->i1));
  if (opcode == LLVMLoad && LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMIntegerTypeKind)
    LLVMSetAlignment(instruction, 1);
  LLVMDisposeBuilder(builder);
  freeze_result(g, instruction);
}

/* An inner loop that may not end asks each time round whether its chunk is still needed. */
static bool needs_polling(const guardian *g, LLVMBasicBlockRef block) {
  enum { SHORT_LOOP = 1 << 16 };
  ld_program *program = g->emitter->program;
  ld_ir_loop *loop = ld_loop_headed_by(program, block);
  if (!loop || !ld_ir_loop_parent(loop) || !may_be_needless(g, block))
    return false;
  const ld_scev *count = ld_ir_loop_latch(loop)
                             ? ld_scev_exit_count(program->analyses, loop, ld_ir_loop_latch(loop))
                             : NULL;
  LLVMValueRef trips = count ? LLVMIsAConstantInt(ld_scev_inspect(count).value) : NULL;
  return !trips || LLVMGetIntTypeWidth(LLVMTypeOf(trips)) > 64 ||
         LLVMConstIntGetZExtValue(trips) > SHORT_LOOP;
}

/* What a local holds may have come from a doubtful value, and a callee may read doubtful memory. */
static ld_values seeds_in(const guardian *g, ld_ir_loop *loop, const ld_table *own_loads) {
  ld_values seeds = {0};
  ld_blocks blocks = ld_blocks_of(g->emitter->program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (load, *block)
      if (ld_values_contain(g->doubts->doubtful, load) ||
          (LLVMIsALoadInst(load) &&
           (!ld_get(own_loads, load) || may_be_local(LLVMGetOperand(load, 0)))))
        LD_PUSH(g->emitter->arena, seeds, load);
  return seeds;
}

static ld_blocks blocks_in_doubt(guardian *g, LLVMValueRef function, const ld_table *own_loads) {
  ld_program *program = g->emitter->program;
  const ld_order *order = ld_order_of(program, function);
  if (g->doubts->is_total)
    return (ld_blocks){order->blocks.items + 1, .count = order->blocks.count - 1};
  ld_ir_loop *loop = ld_ir_loop_of(program->analyses, g->doubts->header);
  ld_blocks blocks = {0};
  g->divergence = ld_find_divergence(program, loop, seeds_in(g, loop, own_loads), (ld_values){0});
  LD_EACH (block, order->blocks)
    if (ld_ir_loop_contains(loop, *block) ||
        LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(*block)))
      LD_PUSH(program->arena, blocks, *block);
  return blocks;
}

bool ld_make_speculation_safe(ld_emitter *e, LLVMValueRef function, const ld_doubts *doubts) {
  ld_table own_loads = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      if (LLVMIsALoadInst(instruction))
        ld_put(e->arena, &own_loads, instruction, instruction);
  ld_inline_callees(e, function, doubts->limit);
  ld_forget_function(e->program, function);
  guardian g = {.emitter = e, .doubts = doubts};
  ld_blocks blocks = blocks_in_doubt(&g, function, &own_loads), polled = {0};
  ld_values doubtful = {0};
  LD_EACH (block, blocks) {
    if (needs_polling(&g, *block))
      LD_PUSH(e->arena, polled, *block);
    LD_EACH_INSTRUCTION (instruction, *block)
      if (is_doubtful(&g, instruction) || may_be_needless(&g, *block) ||
          LLVMIsAUnreachableInst(instruction))
        LD_PUSH(e->arena, doubtful, instruction);
  }
  /* Last to first, so that the operands of each are still those that were analysed. */
  for (int k = doubtful.count - 1; k >= 0; k--)
    guard(&g, doubtful.items[k]);
  LD_EACH (header, polled) {
    LLVMBuilderRef builder = ld_builder_before(e, ld_first_non_phi(*header));
    ld_add_check(e, builder, "needed", NULL, 0);
    LLVMDisposeBuilder(builder);
  }
  ld_forget_function(e->program, function);
  return g.may_stray;
}
