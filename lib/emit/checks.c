/* A check is a call of the runtime whose result is not used until the function is finished. Three
 * have no function behind them: require(condition); and avoids and within(low, high, from, to), for
 * bytes that must lie outside a span, or inside. One, place, leaves by itself. */
#include "emit/outline.h"

#include "ir/library.h"

#include <string.h>

#define LD_CHECK "loopdep.check"

enum { MOST_ARGUMENTS = 8 };

static LLVMValueRef add_check(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                              LLVMTypeRef result, LLVMValueRef *arguments, int count) {
  LLVMValueRef all[MOST_ARGUMENTS] = {
      LLVMGetLastParam(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)))};
  for (int k = 0; k < count; k++)
    all[k + 1] = arguments[k];
  LLVMValueRef call = ld_call_runtime(e, builder, name, result, all, count + 1);
  ld_mark_call(call, LD_CHECK);
  return call;
}

LLVMValueRef ld_add_check(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                          LLVMValueRef *arguments, int count) {
  return add_check(e, builder, name, e->i1, arguments, count);
}

LLVMValueRef ld_add_pointer_check(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                                  LLVMValueRef *arguments, int count) {
  return add_check(e, builder, name, e->pointer, arguments, count);
}

bool ld_is_check(LLVMValueRef instruction) { return ld_is_marked_call(instruction, LD_CHECK); }

bool ld_check_is(LLVMValueRef check, const char *name) {
  return !strcmp(strrchr(ld_callee_name(check), '_') + 1, name);
}

bool ld_checks_exactly(LLVMValueRef check) {
  return ld_check_is(check, "remember") || ld_check_is(check, "writes") ||
         ld_check_is(check, "alter") || ld_check_is(check, "stamp");
}

bool ld_checks_bytes(LLVMValueRef check) {
  static const char *const names[] = {"remember", "avoids",  "await",  "touch",
                                      "readable", "owns",    "within", "reads",
                                      "writes",   "updates", "alter",  "stamp"};
  for (int k = 0; k < LD_COUNT(names); k++)
    if (ld_check_is(check, names[k]))
      return true;
  return false;
}

uint64_t ld_checked_bytes(LLVMValueRef check) {
  LLVMValueRef high = LLVMGetOperand(check, 2);
  bool is_sum = ld_opcode(high) == LLVMAdd && LLVMGetOperand(high, 0) == LLVMGetOperand(check, 1);
  LLVMValueRef bytes = is_sum ? LLVMIsAConstantInt(LLVMGetOperand(high, 1)) : NULL;
  return bytes ? LLVMConstIntGetZExtValue(bytes) : 0;
}

void ld_canonicalize(ld_emitter *e, LLVMValueRef function, const char *first_passes) {
  ld_forget_function(e->program, function);
  ld_run_passes(e->program->analyses, function,
                ld_join(e->arena, first_passes, ",", "loop-simplify,lcssa"));
  ld_forget_function(e->program, function);
}

unsigned ld_address_operand(LLVMValueRef access, bool writes) {
  return LLVMIsAMemIntrinsic(access) ? !writes : LLVMIsAStoreInst(access) != NULL;
}

static LLVMValueRef bytes_of_call(const ld_emitter *e, LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMBuilderRef builder = ld_builder_before(e, call);
  LLVMValueRef bytes =
      listed->size ? LLVMBuildZExtOrBitCast(builder, ld_argument(call, listed->size), e->i64, "")
                   : LLVMBuildPtrDiff2(builder, e->i8, ld_argument(call, listed->data + 1),
                                       ld_argument(call, listed->data), "");
  if (listed->count)
    bytes = LLVMBuildMul(
        builder, bytes,
        LLVMBuildZExtOrBitCast(builder, ld_argument(call, listed->count), e->i64, ""), "");
  LLVMDisposeBuilder(builder);
  return bytes;
}

LLVMValueRef ld_size_of_local(const ld_emitter *e, LLVMValueRef pointer, LLVMValueRef *local) {
  if (ld_underlying_objects(pointer, local, 1) != 1 || !LLVMIsAAllocaInst(*local) ||
      !LLVMIsAConstantInt(LLVMGetOperand(*local, 0)))
    return NULL;
  return ld_i64(e, (int64_t)(LLVMABISizeOfType(e->program->layout, LLVMGetAllocatedType(*local)) *
                             LLVMConstIntGetZExtValue(LLVMGetOperand(*local, 0))));
}

LLVMValueRef ld_bytes_of(const ld_emitter *e, LLVMValueRef access) {
  if (ld_role_of(access) || ld_libcall_of(access)->input)
    return bytes_of_call(e, access);
  if (LLVMIsAMemIntrinsic(access))
    return LLVMGetOperand(access, 2);
  LLVMValueRef value = LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 0) : access;
  return ld_i64(e, (int64_t)LLVMStoreSizeOfType(e->program->layout, LLVMTypeOf(value)));
}

LLVMValueRef ld_check_bytes(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef pointer,
                            LLVMValueRef bytes, const char *name, LLVMValueRef *more, int count) {
  LLVMValueRef arguments[MOST_ARGUMENTS] = {LLVMBuildPtrToInt(builder, pointer, e->i64, "")};
  arguments[1] =
      LLVMBuildAdd(builder, arguments[0], LLVMBuildZExtOrBitCast(builder, bytes, e->i64, ""), "");
  for (int k = 0; k < count; k++)
    arguments[k + 2] = more[k];
  return ld_add_check(e, builder, name, arguments, count + 2);
}

LLVMValueRef ld_check_access(const ld_emitter *e, LLVMValueRef access, bool writes,
                             const char *name, LLVMValueRef *more, int count) {
  LLVMBuilderRef builder = ld_builder_before(e, access);
  LLVMValueRef check =
      ld_check_bytes(e, builder, LLVMGetOperand(access, ld_address_operand(access, writes)),
                     ld_bytes_of(e, access), name, more, count);
  LLVMDisposeBuilder(builder);
  return check;
}

void ld_require(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition) {
  LLVMValueRef holds = LLVMBuildZExt(builder, condition, e->i64, "");
  ld_add_check(e, builder, "require", &holds, 1);
}

bool ld_calls_runtime(LLVMValueRef instruction) {
  return !strncmp(ld_callee_name(instruction), LD_RUNTIME_PREFIX, strlen(LD_RUNTIME_PREFIX));
}

void ld_build_leaving(const ld_emitter *e, LLVMBuilderRef builder) {
  LLVMValueRef worker = LLVMGetLastParam(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
  ld_add_attribute(LLVMGetCalledValue(ld_call_runtime(e, builder, "leave", NULL, &worker, 1)),
                   "cold");
  LLVMBuildUnreachable(builder);
}

static LLVMValueRef bytes_checked_by(const ld_emitter *e, LLVMBuilderRef builder,
                                     LLVMValueRef check) {
  return ld_checked_bytes(check)
             ? ld_i64(e, (int64_t)ld_checked_bytes(check))
             : LLVMBuildSub(builder, LLVMGetOperand(check, 2), LLVMGetOperand(check, 1), "");
}

/* LLVM would compute the whole address first, where base - origin could be left outside the loop.
 */
static LLVMValueRef distance(LLVMBuilderRef builder, LLVMValueRef address, LLVMValueRef origin) {
  LLVMValueRef step = LLVMIsAPtrToIntInst(address) ? LLVMGetOperand(address, 0) : NULL;
  LLVMTypeRef type = LLVMTypeOf(address);
  if (!LLVMIsAGetElementPtrInst(step) || LLVMGetNumOperands(step) != 2)
    return LLVMBuildSub(builder, address, origin, "");
  LLVMValueRef base = LLVMBuildPtrToInt(builder, LLVMGetOperand(step, 0), type, "");
  LLVMValueRef offset =
      LLVMBuildMul(builder, LLVMBuildIntCast2(builder, LLVMGetOperand(step, 1), type, true, ""),
                   LLVMSizeOf(LLVMGetGEPSourceElementType(step)), "");
  return LLVMBuildAdd(builder, LLVMBuildSub(builder, base, origin, ""), offset, "");
}

/* The bytes must lie in the gap from the span's end round to its start. An empty span counts as one
 * byte, and one that lacks just a byte as all. For a constant size, that is one subtraction and one
 * comparison in the loop. */
LLVMValueRef ld_keeps_out(LLVMBuilderRef builder, LLVMValueRef low, LLVMValueRef bytes,
                          LLVMValueRef from, LLVMValueRef to) {
  LLVMValueRef none = LLVMConstNull(LLVMTypeOf(low)), all = LLVMConstAllOnes(LLVMTypeOf(low)),
               one = LLVMConstNeg(all), gap = LLVMBuildSub(builder, from, to, "");
  gap = LLVMBuildSelect(
      builder, LLVMBuildIsNull(builder, gap, ""), all,
      LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntEQ, gap, one, ""), none, gap, ""), "");
  LLVMValueRef start = distance(builder, low, to), end = LLVMBuildAdd(builder, start, bytes, "");
  if (!LLVMIsAConstant(bytes))
    return LLVMBuildAnd(builder, LLVMBuildICmp(builder, LLVMIntULE, start, end, ""),
                        LLVMBuildICmp(builder, LLVMIntULE, end, gap, ""), "");
  LLVMValueRef places = ld_call_intrinsic(
      builder, "llvm.usub.sat", (LLVMValueRef[]){gap, LLVMBuildSub(builder, bytes, one, "")}, 2);
  return LLVMBuildICmp(builder, LLVMIntULT, start, places, "");
}

LLVMValueRef ld_load_from_worker(const ld_emitter *e, LLVMBuilderRef builder, size_t offset) {
  LLVMValueRef worker = LLVMGetLastParam(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder))),
               index = ld_i64(e, (int64_t)offset);
  return LLVMBuildLoad2(builder, e->i64, LLVMBuildGEP2(builder, e->i8, worker, &index, 1, ""), "");
}

/* Working that out at the start of a callee would take longer than the check itself. */
static LLVMValueRef keeps_out_of_span(const ld_emitter *e, LLVMBuilderRef builder,
                                      LLVMValueRef check, uint64_t bytes) {
  size_t end = (size_t)ld_field_offset(LLVMGetOperand(LLVMGetOperand(check, 4), 0)),
         span = (end - offsetof(ld_worker_head, spans)) / sizeof(ld_written);
  LLVMValueRef start =
      LLVMBuildSub(builder, LLVMGetOperand(check, 1), ld_load_from_worker(e, builder, end), "");
  LLVMValueRef places = ld_load_from_worker(
      e, builder,
      offsetof(ld_worker_head, outside) +
          (span * LD_SHORT_SIZES + (size_t)__builtin_ctzll(bytes)) * sizeof(uint64_t));
  return LLVMBuildICmp(builder, LLVMIntULT, start, places, "");
}

static LLVMValueRef keeps_out(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef check) {
  uint64_t bytes = ld_checked_bytes(check);
  LLVMValueRef end = LLVMIsALoadInst(LLVMGetOperand(check, 4));
  if (end && ld_has_mark(end, LD_IN_CALLEE) && bytes && !(bytes & (bytes - 1)) &&
      bytes < 1 << LD_SHORT_SIZES)
    return keeps_out_of_span(e, builder, check, bytes);
  return ld_keeps_out(builder, LLVMGetOperand(check, 1), bytes_checked_by(e, builder, check),
                      LLVMGetOperand(check, 3), LLVMGetOperand(check, 4));
}

static LLVMValueRef keeps_in(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef check) {
  LLVMValueRef low = LLVMGetOperand(check, 1), from = LLVMGetOperand(check, 3);
  LLVMValueRef room = LLVMBuildSub(builder, LLVMGetOperand(check, 4), from, "");
  LLVMValueRef places =
      ld_call_intrinsic(builder, "llvm.usub.sat",
                        (LLVMValueRef[]){LLVMBuildAdd(builder, room, ld_i64(e, 1), ""),
                                         bytes_checked_by(e, builder, check)},
                        2);
  return LLVMBuildICmp(builder, LLVMIntULT, distance(builder, low, from), places, "");
}

/* The kinds that need no runtime become plain conditions. */
static LLVMValueRef outcome_of(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef check) {
  ld_isolate_call(check, false);
  LLVMValueRef outcome = ld_check_is(check, "avoids")   ? keeps_out(e, builder, check)
                         : ld_check_is(check, "within") ? keeps_in(e, builder, check)
                         : ld_check_is(check, "require")
                             ? LLVMBuildIsNotNull(builder, LLVMGetOperand(check, 1), "")
                             : NULL;
  if (outcome)
    LLVMInstructionEraseFromParent(check);
  return outcome ? outcome : ld_is_pointer(check) ? LLVMBuildIsNotNull(builder, check, "") : check;
}

static LLVMBasicBlockRef second_chance(const ld_emitter *e, LLVMValueRef check,
                                       LLVMBasicBlockRef rest, LLVMBasicBlockRef fail) {
  LLVMBasicBlockRef block = ld_new_block(e, LLVMGetBasicBlockParent(rest), "spared");
  LLVMBuilderRef builder = ld_builder_at_end(e, block);
  LLVMValueRef arguments[] = {LLVMGetOperand(check, 0), LLVMGetOperand(check, 1),
                              LLVMGetOperand(check, 2)};
  LLVMValueRef call =
      ld_call_runtime(e, builder, "is_spared", e->i1, arguments, LD_COUNT(arguments));
  ld_keep_registers(call);
  LLVMBuildCondBr(builder, call, rest, fail);
  LLVMDisposeBuilder(builder);
  return block;
}

void ld_lower_checks(ld_emitter *e, LLVMValueRef function) {
  ld_values checks = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      if (ld_is_check(instruction) && !ld_check_is(instruction, "place"))
        LD_PUSH(e->arena, checks, instruction);
  if (!checks.count)
    return;
  LLVMBasicBlockRef fail = ld_new_block(e, function, "fail");
  LLVMBuilderRef builder = ld_builder_at_end(e, fail);
  if (e->plan->strategy->tames) {
    ld_build_leaving(e, builder);
  } else {
    ld_call_runtime(e, builder, "fail", NULL, (LLVMValueRef[]){LLVMGetLastParam(function)}, 1);
    LLVMBuildRetVoid(builder);
  }
  LD_EACH (check, checks) {

    LLVMBasicBlockRef block = LLVMGetInstructionParent(*check);
    LLVMBasicBlockRef rest = ld_split_at(LLVMGetNextInstruction(*check));
    LLVMBasicBlockRef otherwise =
        ld_is_marked_call(*check, LD_MAY_BE_SPARED) ? second_chance(e, *check, rest, fail) : fail;
    LLVMPositionBuilderAtEnd(builder, block);
    ld_set_odds(e, LLVMBuildCondBr(builder, outcome_of(e, builder, *check), rest, otherwise), true);
  }
  LLVMDisposeBuilder(builder);
  ld_forget_function(e->program, function);
}
