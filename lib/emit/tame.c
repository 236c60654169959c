/* Makes a body safe to run ahead, and gives it copies of all that it calls. Where a check fails or
 * the program would, it is left. What is checked is up to the tamer's rules. */
#include "emit/tame.h"

#include "ir/checks.h"
#include "ir/library.h"
#include "model/summary.h"

#include <string.h>

enum { MOST_OBJECTS = 16, LARGEST_INLINED = 60, HEAP_ALIGNMENT = 16, MOST_COPIES = 6 };

static ld_values instructions_of(const ld_emitter *e, LLVMValueRef function) {
  ld_values all = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      LD_PUSH(e->arena, all, instruction);
  return all;
}

/* Control flow */

static void build_leaving(const ld_emitter *e, LLVMBasicBlockRef block) {
  LLVMBuilderRef builder = ld_builder_at_end(e, block);
  ld_build_leaving(e, builder);
  LLVMDisposeBuilder(builder);
}

static void cut_failures(ld_emitter *e, LLVMValueRef function) {
  ld_table live = ld_find_live_blocks(e->arena, function);
  ld_blocks dead = {0};
  LD_EACH_BLOCK (block, function)
    if (!ld_get(&live, block))
      LD_PUSH(e->arena, dead, block);
  LD_EACH (block, dead) {
    ld_split_at(ld_first_non_phi(*block));
    build_leaving(e, *block);
  }
  ld_drop_unwinding(function);
}

/* Gives each expected target a call of its own. */
static void resolve(ld_emitter *e, LLVMValueRef call) {
  ld_values targets = ld_targets_of(e->program, call);
  LLVMBasicBlockRef test = LLVMGetInstructionParent(call), after = ld_split_at(call);
  LLVMBuilderRef builder = ld_builder_before(e, call);
  LLVMValueRef result = LLVMGetFirstUse(call) ? LLVMBuildPhi(builder, LLVMTypeOf(call), "") : NULL;
  LD_EACH (target, targets) {
    LLVMBasicBlockRef found = LLVMInsertBasicBlockInContext(e->context, after, "target"),
                      other = LLVMInsertBasicBlockInContext(e->context, after, "other");
    LLVMPositionBuilderAtEnd(builder, test);
    LLVMBuildCondBr(builder,
                    LLVMBuildICmp(builder, LLVMIntEQ, LLVMGetCalledValue(call), *target, ""), found,
                    other);
    LLVMPositionBuilderAtEnd(builder, found);
    LLVMValueRef direct = LLVMInstructionClone(call);
    LLVMSetOperand(direct, (unsigned)LLVMGetNumOperands(call) - 1, *target);
    LLVMInsertIntoBuilder(builder, direct);
    LLVMBuildBr(builder, after);
    if (result)
      ld_add_incoming(result, direct, found);
    test = other;
  }
  LLVMDisposeBuilder(builder);
  build_leaving(e, test);
  ld_replace(call, result);
}

bool ld_calls_program(LLVMValueRef call) {
  return ld_is_defined_here(ld_callee_of(call)) && !ld_has_attribute(ld_callee_of(call), LD_DONE);
}

static bool is_small_leaf(ld_emitter *e, LLVMValueRef call) {
  const ld_summary *summary = ld_summary_of(e->program, ld_callee_of(call));
  return !summary->obstacle && !summary->callees.count && summary->size <= LARGEST_INLINED &&
         ld_may_inline(e->program->analyses, e->source, ld_callee_of(call));
}

static void straighten(ld_emitter *e, LLVMValueRef function) {
  cut_failures(e, function);
  ld_values all = instructions_of(e, function);
  LD_EACH (call, all)
    if (LLVMIsACallInst(*call) && !ld_callee_of(*call) &&
        !LLVMIsAInlineAsm(LLVMGetCalledValue(*call)))
      resolve(e, *call);
  all = instructions_of(e, function);
  ld_values small = {0};
  LD_EACH (call, all)
    if (ld_calls_program(*call) && is_small_leaf(e, *call))
      LD_PUSH(e->arena, small, *call);
  LD_EACH (call, small)
    ld_inline_exactly(e, *call, NULL);
  cut_failures(e, function);
}

/* Memory */

static bool is_loan(LLVMValueRef value) { return ld_is_check(value) && ld_check_is(value, "loan"); }

static bool is_allocation(LLVMValueRef value) {
  return ld_role_of(value) == LD_ALLOCATES ||
         (ld_is_check(value) && ld_check_is(value, "allocate"));
}

bool ld_is_own(ld_tamed in, LLVMValueRef pointer) {
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_underlying_objects(pointer, objects, MOST_OBJECTS);
  bool is = count <= MOST_OBJECTS;
  for (int k = 0; is && k < count; k++) {
    is = LLVMIsAAllocaInst(objects[k]) || is_allocation(objects[k]) || is_loan(objects[k]) ||
         LLVMIsNull(objects[k]);
    for (unsigned at = 0; at < LD_MOST_ARGUMENTS && at < LLVMCountParams(in.copy); at++)
      is |= in.own >> at & 1 && LLVMGetParam(in.copy, at) == objects[k];
  }
  return is;
}

/* After a side exit, an iteration may have data that no program would give it. */
void ld_check_own_write(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef pointer,
                        LLVMValueRef bytes) {
  ld_emitter *e = t->emitter;
  LLVMValueRef object = pointer;
  while (ld_field_offset(object) >= 0)
    object = LLVMGetOperand(object, 0);
  bool is_fixed = LLVMIsAConstant(bytes) &&
                  (LLVMIsAAllocaInst(object) || LLVMIsAArgument(object) || is_loan(object));
  bool may_stray =
      e->plan->nest->tame_effects & (LD_MAY_EXIT | LD_MAY_STRAY) || e->plan->data.may_be_stale;
  if (ld_is_own(in, pointer) && (is_fixed || !may_stray))
    return;
  LLVMValueRef size = ld_size_of_local(e, pointer, &object);
  if (!size) {
    ld_check_bytes(e, builder, pointer, bytes, "owns", NULL, 0);
    return;
  }
  LLVMBuilderRef own = ld_builder_before(e, LLVMGetNextInstruction(object));
  LLVMValueRef start = LLVMBuildPtrToInt(own, object, e->i64, "");
  ld_check_bytes(e, builder, pointer, bytes, "within",
                 (LLVMValueRef[]){start, LLVMBuildAdd(own, start, size, "")}, 2);
  LLVMDisposeBuilder(own);
}

bool ld_needs_no_check(ld_tamed in, LLVMValueRef pointer) {
  return ld_is_own(in, pointer) || ld_is_constant_data(pointer);
}

/* Calls */

void ld_use_own_heap(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef block = listed->data ? ld_argument(call, listed->data) : LLVMConstNull(e->pointer);
  if (listed->role == LD_FREES) {
    ld_replace(call, ld_add_check(e, builder, "free", &block, 1));
    return;
  }
  LLVMValueRef arguments[] = {block,
                              ld_argument(call, listed->size),
                              listed->count ? ld_argument(call, listed->count) : ld_i64(e, 1),
                              listed->alignment ? ld_argument(call, listed->alignment)
                                                : ld_i64(e, HEAP_ALIGNMENT),
                              ld_i64(e, listed->clears),
                              ld_i64(e, 0)};
  for (int k = 1; k < LD_COUNT(arguments); k++)
    arguments[k] = LLVMBuildZExtOrBitCast(builder, arguments[k], e->i64, "");
  LLVMValueRef own = ld_add_pointer_check(e, builder, "allocate", arguments, LD_COUNT(arguments));
  int origin = 0;
  LD_EACH_USER (other, ld_callee_of(own))
    origin++;
  LLVMSetOperand(own, LD_COUNT(arguments), ld_i64(e, origin % LD_ORIGINS));
  LLVMAddCallSiteAttribute(
      own, LLVMAttributeReturnIndex,
      LLVMCreateEnumAttribute(e->context,
                              LLVMGetEnumAttributeKindForName("noalias", strlen("noalias")), 0));
  ld_replace(call, own);
}

void ld_shield_call(const ld_emitter *e, LLVMValueRef call) {
  LLVMValueRef worker = LLVMGetLastParam(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
  for (int is_after = 0; is_after < 2; is_after++) {
    LLVMBuilderRef builder = ld_builder_before(e, is_after ? LLVMGetNextInstruction(call) : call);
    ld_call_runtime(e, builder, "shield", NULL, (LLVMValueRef[]){worker, ld_i64(e, !is_after)}, 2);
    LLVMDisposeBuilder(builder);
  }
}

static LLVMValueRef copy_of(ld_tamer *t, LLVMValueRef callee, uint64_t own, uint64_t lent) {
  ld_emitter *e = t->emitter;
  int others = 0;
  LD_EACH (known, t->copies) {
    if (known->callee == callee && known->own == own && known->lent == lent)
      return known->copy;
    others += known->callee == callee;
  }
  if (others >= MOST_COPIES && (own || lent))
    return copy_of(t, callee, 0, 0);
  unsigned count = LLVMCountParams(callee);
  LLVMTypeRef type = LLVMGlobalGetValueType(callee),
              *types = LD_NEW_ARRAY(e->arena, LLVMTypeRef, count + 1);
  LLVMValueRef *parameters = LD_NEW_ARRAY(e->arena, LLVMValueRef, count + 1);
  LLVMGetParamTypes(type, types);
  types[count] = e->pointer;
  LLVMValueRef copy = ld_new_function(
      e, ".callee", LLVMFunctionType(LLVMGetReturnType(type), types, count + 1, false));
  LLVMSetFunctionCallConv(copy, LLVMFastCallConv);
  LLVMGetParams(copy, parameters);
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_new_block(e, copy, "entry"));
  LLVMValueRef call = LLVMBuildCall2(builder, type, callee, parameters, count, "");
  LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee));
  LLVMBuildRet(builder, LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind ? NULL : call);
  LLVMDisposeBuilder(builder);
  ld_finish_function(e, copy);
  ld_inline_exactly(e, call, NULL);
  LD_PUSH(e->arena, t->copies, (ld_tamed){callee, copy, own, lent});
  return copy;
}

void ld_call_copy(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef call) {
  unsigned count = LLVMCountParams(ld_callee_of(call));
  LLVMValueRef *arguments = LD_NEW_ARRAY(t->emitter->arena, LLVMValueRef, count + 1);
  uint64_t own = 0;
  for (unsigned k = 0; k < count; k++) {
    arguments[k] = LLVMGetOperand(call, k);
    if (k < LD_MOST_ARGUMENTS && ld_is_pointer(arguments[k]) && ld_is_own(in, arguments[k]))
      own |= (uint64_t)1 << k;
  }
  arguments[count] = LLVMGetLastParam(in.copy);
  LLVMValueRef copy = copy_of(t, ld_callee_of(call), own, ld_lent_operands(t, in, call));
  LLVMValueRef direct =
      LLVMBuildCall2(builder, LLVMGlobalGetValueType(copy), copy, arguments, count + 1, "");
  LLVMSetInstructionCallConv(direct, LLVMFastCallConv);
  ld_replace(call, direct);
}

void ld_tame(ld_tamer *t) {
  ld_emitter *e = t->emitter;
  LD_PUSH(e->arena, t->copies, (ld_tamed){NULL, t->body, UINT64_MAX});
  for (int k = 0; k < t->copies.count; k++) {
    ld_tamed in = t->copies.items[k];
    /* A frame whose size is garbage must not step over the end of the stack. */
    LLVMAddTargetDependentFunctionAttr(in.copy, "probe-stack", "inline-asm");
    straighten(e, in.copy);
    ld_forget_function(e->program, in.copy);
    ld_values all = instructions_of(e, in.copy);
    LD_EACH (each, all) {
      if (LLVMIsAPHINode(*each))
        continue;
      LLVMBuilderRef builder = ld_builder_before(e, *each);
      t->rules->apply(t, in, builder, *each);
      LLVMDisposeBuilder(builder);
    }
    ld_separate_log(t, in.copy);
    t->rules->finish(t, in.copy);
    ld_lower_checks(e, in.copy);
  }
}
