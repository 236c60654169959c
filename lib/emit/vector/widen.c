/* One instruction for all lanes. */
#include "emit/vector/loop.h"
#include "ir/operators.h"

static const char FIRST, ALL;

LLVMValueRef ld_variable_for(ld_widener *w, const void *key, const void *role, LLVMTypeRef type) {
  LLVMValueRef variable = ld_get2(&w->variables, key, role);
  if (!variable) {
    variable = ld_entry_alloca(w->emitter, w->function, type, "");
    ld_put2(w->emitter->arena, &w->variables, key, role, variable);
  }
  return variable;
}

LLVMValueRef ld_read_variable(const ld_widener *w, LLVMValueRef variable) {
  return LLVMBuildLoad2(w->builder, LLVMGetAllocatedType(variable), variable, "");
}

LLVMValueRef ld_splat(const ld_widener *w, LLVMValueRef value) {
  LLVMValueRef none = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), w->lanes));
  LLVMValueRef one = LLVMBuildInsertElement(w->builder, none, value, ld_i64(w->emitter, 0), "");
  return LLVMBuildShuffleVector(w->builder, one, none,
                                LLVMConstNull(LLVMVectorType(w->emitter->i32, w->lanes)), "");
}

LLVMValueRef ld_lane_numbers(const ld_widener *w) {
  LLVMValueRef *numbers = LD_NEW_ARRAY(w->emitter->arena, LLVMValueRef, w->lanes);
  for (unsigned k = 0; k < w->lanes; k++)
    numbers[k] = ld_i64(w->emitter, k);
  return LLVMConstVector(numbers, w->lanes);
}

LLVMValueRef ld_any_lane(const ld_widener *w, LLVMValueRef mask) {
  LLVMTypeRef bits = LLVMIntTypeInContext(w->emitter->context, w->lanes);
  return LLVMBuildIsNotNull(w->builder, LLVMBuildBitCast(w->builder, mask, bits, ""), "");
}

static bool varies(const ld_widener *w, LLVMValueRef value) {
  return ld_varies(w->form->strides.divergence, value);
}

bool ld_has_first_lane(ld_widener *w, LLVMValueRef value) {
  return ld_stride_of(&w->form->strides, value).is_linear;
}

LLVMValueRef ld_first_lane(ld_widener *w, LLVMValueRef value) {
  if (!LLVMIsAInstruction(value) ||
      !ld_ir_loop_contains(w->form->strides.divergence->loop, LLVMGetInstructionParent(value)))
    return value;
  return ld_read_variable(w, ld_variable_for(w, value, &FIRST, LLVMTypeOf(value)));
}

LLVMValueRef ld_all_lanes(ld_widener *w, LLVMValueRef value) {
  if (!varies(w, value))
    return ld_splat(w, ld_first_lane(w, value));
  return ld_read_variable(
      w, ld_variable_for(w, value, &ALL, LLVMVectorType(LLVMTypeOf(value), w->lanes)));
}

void ld_define(ld_widener *w, LLVMValueRef value, LLVMValueRef first, LLVMValueRef all) {
  if (first)
    LLVMBuildStore(w->builder, first, ld_variable_for(w, value, &FIRST, LLVMTypeOf(first)));
  if (all)
    LLVMBuildStore(w->builder, all, ld_variable_for(w, value, &ALL, LLVMTypeOf(all)));
}

LLVMValueRef ld_clone_with(ld_widener *w, LLVMValueRef instruction, const LLVMValueRef *operands,
                           bool is_wide) {
  LLVMValueRef copy = LLVMInstructionClone(instruction);
  if (is_wide)
    ld_widen_type(copy, w->lanes);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++)
    LLVMSetOperand(copy, k, operands[k]);
  LLVMInsertIntoBuilder(w->builder, copy);
  return copy;
}

static LLVMValueRef *first_lanes(ld_widener *w, LLVMValueRef instruction, unsigned from) {
  LLVMValueRef *operands =
      LD_NEW_ARRAY(w->emitter->arena, LLVMValueRef, LLVMGetNumOperands(instruction));
  for (unsigned k = from; k < (unsigned)LLVMGetNumOperands(instruction); k++)
    operands[k] = ld_first_lane(w, LLVMGetOperand(instruction, k));
  return operands;
}

LLVMValueRef ld_current_mask(const ld_widener *w) {
  return w->mask ? w->mask : LLVMConstAllOnes(LLVMVectorType(w->emitter->i1, w->lanes));
}

/* The same value, of which the optimizer knows nothing. */
static LLVMValueRef fenced(const ld_widener *w, LLVMValueRef value) {
  return ld_call_intrinsic(w->builder, "llvm.arithmetic.fence", &value, 1);
}

/* Does a quiet NaN go through it without raising an exception? */
static bool passes_nan_on(LLVMValueRef instruction) {
  return ld_is_float(LLVMTypeOf(instruction)) &&
         ld_is_float(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
}

/* Will its idle lanes hold NaNs for the rest of `block`? */
static bool is_idle_at_nan(const ld_widener *w, LLVMValueRef value, LLVMBasicBlockRef block) {
  return LLVMGetInstructionParent(value) == block && varies(w, value) && ld_may_raise(value) &&
         passes_nan_on(value);
}

/* An operand of `user`, with values in the idle lanes that raise no floating-point exception: a
 * NaN for arithmetic, which keeps it, and zero for a comparison or a conversion. */
static LLVMValueRef harmless_operand(ld_widener *w, LLVMValueRef user, LLVMValueRef operand) {
  LLVMValueRef all = ld_all_lanes(w, operand);
  if (!w->mask || !varies(w, operand) || !ld_may_raise(user) ||
      (passes_nan_on(user) && is_idle_at_nan(w, operand, LLVMGetInstructionParent(user))))
    return all;
  LLVMTypeRef type = LLVMTypeOf(all);
  all = LLVMBuildSelect(w->builder, w->mask, all,
                        passes_nan_on(user) ? LLVMConstAllOnes(type) : LLVMConstNull(type), "");
  /* LLVM would see that nothing uses those lanes, and drop the select. */
  return ld_is_float(type) ? fenced(w, all) : all;
}

/* libm sets errno for a number below zero, and for nothing else. */
static LLVMValueRef widen_root(ld_widener *w, LLVMValueRef call) {
  LLVMValueRef x = harmless_operand(w, call, LLVMGetOperand(call, 0));
  LLVMValueRef root = ld_call_intrinsic(w->builder, "llvm.sqrt", &x, 1);
  root = fenced(w, root);
  /* Unlike `<`, these comparisons let a NaN pass in silence. */
  LLVMValueRef fails = LLVMBuildAnd(w->builder, LLVMBuildFCmp(w->builder, LLVMRealORD, x, x, ""),
                                    LLVMBuildFCmp(w->builder, LLVMRealUNO, root, root, ""), "");
  fails =
      LLVMBuildSelect(w->builder, ld_current_mask(w), fails, LLVMConstNull(LLVMTypeOf(fails)), "");
  ld_note_negative(w, fails);
  return root;
}

static LLVMValueRef widen_arithmetic(ld_widener *w, LLVMValueRef instruction) {
  LLVMOpcode opcode = ld_opcode(instruction);
  bool is_call = opcode == LLVMCall;
  int count = LLVMGetNumOperands(instruction) - is_call;
  LLVMValueRef *operands = LD_NEW_ARRAY(w->emitter->arena, LLVMValueRef, count);
  for (int k = 0; k < count; k++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)k);
    bool stays_scalar = (opcode == LLVMGetElementPtr && !varies(w, operand)) ||
                        (k && ld_is_intrinsic(instruction, "abs"));
    operands[k] =
        stays_scalar ? ld_first_lane(w, operand) : harmless_operand(w, instruction, operand);
  }
  if (w->mask &&
      (opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem || opcode == LLVMURem))
    operands[1] = LLVMBuildSelect(w->builder, w->mask, operands[1],
                                  ld_splat(w, LLVMConstInt(LLVMTypeOf(instruction), 1, false)), "");
  if (is_call)
    return ld_widen_intrinsic(w->emitter, w->builder, instruction, operands);
  if (opcode != LLVMGetElementPtr)
    return ld_clone_with(w, instruction, operands, true);
  return LLVMBuildGEP2(w->builder, LLVMGetGEPSourceElementType(instruction), operands[0],
                       operands + 1, (unsigned)count - 1, "");
}

/* An `avoids` check. */
static void check_all_lanes(ld_widener *w, LLVMValueRef check) {
  LLVMBuilderRef builder = w->builder;
  LLVMValueRef ends[4];
  for (unsigned k = 0; k < 4; k++)
    ends[k] = ld_all_lanes(w, LLVMGetOperand(check, k + 1));
  LLVMValueRef hits = LLVMBuildNot(
      builder,
      ld_keeps_out(builder, ends[0], LLVMBuildSub(builder, ends[1], ends[0], ""), ends[2], ends[3]),
      "");
  hits = LLVMBuildSelect(builder, ld_current_mask(w), hits, LLVMConstNull(LLVMTypeOf(hits)), "");
  LLVMValueRef holds =
      LLVMBuildZExt(builder, LLVMBuildNot(builder, ld_any_lane(w, hits), ""), w->emitter->i64, "");
  ld_add_check(w->emitter, builder, "require", &holds, 1);
}

static void check_each_lane(ld_widener *w, LLVMValueRef check) {
  ld_emitter *e = w->emitter;
  LLVMValueRef *operands = first_lanes(w, check, 3);
  LLVMValueRef ends[] = {ld_all_lanes(w, LLVMGetOperand(check, 1)),
                         ld_all_lanes(w, LLVMGetOperand(check, 2))};
  LLVMBasicBlockRef before = LLVMGetInsertBlock(w->builder),
                    test = ld_new_block(e, w->function, "lane"),
                    checking = ld_new_block(e, w->function, "checking"),
                    next = ld_new_block(e, w->function, "next"),
                    after = ld_new_block(e, w->function, "checked");
  LLVMBuildBr(w->builder, test);
  LLVMPositionBuilderAtEnd(w->builder, test);
  LLVMValueRef lane = LLVMBuildPhi(w->builder, e->i64, "lane");
  LLVMBuildCondBr(w->builder, LLVMBuildExtractElement(w->builder, ld_current_mask(w), lane, ""),
                  checking, next);
  LLVMPositionBuilderAtEnd(w->builder, checking);
  operands[0] = LLVMGetOperand(check, 0);
  for (int k = 0; k < 2; k++)
    operands[k + 1] = LLVMBuildExtractElement(w->builder, ends[k], lane, "");
  ld_clone_with(w, check, operands, false);
  LLVMBuildBr(w->builder, next);
  LLVMPositionBuilderAtEnd(w->builder, next);
  LLVMValueRef further = LLVMBuildAdd(w->builder, lane, ld_i64(e, 1), "");
  LLVMAddIncoming(lane, (LLVMValueRef[]){ld_i64(e, 0), further},
                  (LLVMBasicBlockRef[]){before, next}, 2);
  ld_mark_final(LLVMBuildCondBr(
      w->builder, LLVMBuildICmp(w->builder, LLVMIntULT, further, ld_i64(e, w->lanes), ""), test,
      after));
  LLVMPositionBuilderAtEnd(w->builder, after);
}

static void widen_check(ld_widener *w, LLVMValueRef check) {
  uint64_t bytes = ld_checked_bytes(check);
  if (bytes && !w->mask &&
      ld_is_side_by_side(&w->form->strides, LLVMGetOperand(check, 1), bytes, false)) {
    LLVMValueRef *operands = first_lanes(w, check, 0);
    operands[2] =
        LLVMBuildAdd(w->builder, operands[1], ld_i64(w->emitter, (int64_t)bytes * w->lanes), "");
    ld_clone_with(w, check, operands, false);
  } else if (ld_check_is(check, "avoids")) {
    check_all_lanes(w, check);
  } else {
    check_each_lane(w, check);
  }
}

void ld_widen(ld_widener *w, LLVMValueRef instruction) {
  const ld_values *update = ld_get(&w->form->memory.updates, instruction);
  if (update && LLVMIsAStoreInst(instruction))
    ld_run_by_lane(w, *update);
  if (update || ld_is_only_hint(instruction) || ld_get(&w->form->in_order, instruction))
    return;
  LLVMValueRef first = NULL, all = NULL;
  if (ld_has_first_lane(w, instruction)) {
    first = ld_run_once(w, instruction, first_lanes(w, instruction, 0));
    if (varies(w, instruction))
      ld_drop_poison_flags(first);
  }
  if (varies(w, instruction) && ld_is_check(instruction))
    widen_check(w, instruction);
  else if (varies(w, instruction) && ld_is_checked_root(w->emitter->program, instruction))
    all = widen_root(w, instruction);
  else if (varies(w, instruction) && ld_is_called_by_lane(w->emitter->program, instruction))
    all = ld_run_by_lane(w, (ld_values){&instruction, 1, 1});
  else if (varies(w, instruction))
    all = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)
              ? ld_widen_access(w, instruction)
              : widen_arithmetic(w, instruction);
  if (LLVMGetFirstUse(instruction))
    ld_define(w, instruction, first, all);
}
