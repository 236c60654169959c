/* Loads and stores for all lanes. Where the addresses follow a rule, they stay out of vectors. */
#include "emit/vector/loop.h"

/* Computes piecewise linear values for one lane, without the flags that idle arms might break. */
typedef struct {
  ld_widener *w;
  unsigned lane;
  ld_ir_loop *row_loop; /* If not NULL, what is computed before it is taken from its vector. */
  ld_table values;
} tracker;

static LLVMValueRef in_lane(tracker *t, LLVMValueRef value);

static LLVMValueRef phi_in_lane(tracker *t, LLVMValueRef phi) {
  ld_widener *w = t->w;
  ld_emitter *e = w->emitter;
  ld_ir_loop *loop = ld_loop_headed_by(e->program, LLVMGetInstructionParent(phi));
  if (loop == w->form->strides.divergence->loop)
    return ld_advance(e, w->builder, ld_first_lane(w, phi), ld_increment_of(e->program, phi),
                      ld_i64(e, t->lane));
  /* An inner counter is as far from the first lane's as it started. */
  LLVMValueRef start = ld_incoming(phi, ld_ir_loop_entering(loop));
  LLVMValueRef ends[] = {in_lane(t, start), ld_first_lane(w, start)};
  for (int k = 0; k < 2 && ld_is_pointer(phi); k++)
    ends[k] = LLVMBuildPtrToInt(w->builder, ends[k], e->i64, "");
  return ld_advance(e, w->builder, ld_first_lane(w, phi),
                    (ld_increment){LLVMBuildSub(w->builder, ends[0], ends[1], ""), 1},
                    ld_i64(e, 1));
}

static LLVMValueRef in_lane(tracker *t, LLVMValueRef value) {
  ld_widener *w = t->w;
  if (!ld_varies(w->form->strides.divergence, value) || (!t->lane && ld_has_first_lane(w, value)))
    return ld_first_lane(w, value);
  LLVMValueRef own = ld_get(&t->values, value);
  if (!own && t->row_loop && !ld_is_computed_in(t->row_loop, value) &&
      !ld_has_first_lane(w, value)) {
    own = LLVMBuildExtractElement(w->builder, ld_all_lanes(w, value), ld_i64(w->emitter, t->lane),
                                  "");
  } else if (!own && LLVMIsAPHINode(value)) {
    own = phi_in_lane(t, value);
  } else if (!own) {
    LLVMValueRef *operands =
        LD_NEW_ARRAY(w->emitter->arena, LLVMValueRef, LLVMGetNumOperands(value));
    for (int k = 0; k < LLVMGetNumOperands(value); k++)
      operands[k] = in_lane(t, LLVMGetOperand(value, (unsigned)k));
    own = ld_clone_with(w, value, operands, false);
    ld_drop_poison_flags(own);
  }
  ld_put(w->emitter->arena, &t->values, value, own);
  return own;
}

static LLVMValueRef address_in_lane(ld_widener *w, LLVMValueRef access, unsigned lane) {
  ld_ir_loop *loop = ld_ir_loop_of(w->emitter->program->analyses, LLVMGetInstructionParent(access));
  return in_lane(&(tracker){w, lane, ld_is_in_own_row(w->form, access) ? loop : NULL},
                 ld_pointer_operand(access));
}

static LLVMValueRef load_one_by_one(ld_widener *w, LLVMValueRef load) {
  LLVMValueRef all = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(load), w->lanes));
  for (unsigned lane = 0; lane < w->lanes; lane++) {
    LLVMValueRef address = address_in_lane(w, load, lane);
    all = LLVMBuildInsertElement(w->builder, all, ld_clone_with(w, load, &address, false),
                                 ld_i64(w->emitter, lane), "");
  }
  return all;
}

static LLVMValueRef store_one_by_one(ld_widener *w, LLVMValueRef store) {
  LLVMValueRef all = ld_all_lanes(w, LLVMGetOperand(store, 0));
  for (unsigned lane = 0; lane < w->lanes; lane++) {
    LLVMValueRef operands[] = {
        LLVMBuildExtractElement(w->builder, all, ld_i64(w->emitter, lane), ""),
        address_in_lane(w, store, lane)};
    ld_clone_with(w, store, operands, false);
  }
  return NULL;
}

static bool is_unsigned(LLVMValueRef comparison) {
  if (!LLVMIsAICmpInst(comparison))
    return !ld_is_intrinsic(comparison, "smin") && !ld_is_intrinsic(comparison, "smax");
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  return predicate >= LLVMIntUGT && predicate <= LLVMIntULE;
}

/* Its steps are short, so if it wraps around between the ends, their difference overflows. */
static LLVMValueRef does_not_wrap(tracker *ends, LLVMValueRef value) {
  ld_widener *w = ends->w;
  if (ld_stride_of(&w->form->piecewise, value).no_signed_wrap)
    return LLVMConstAllOnes(w->emitter->i1);
  LLVMValueRef both[] = {in_lane(&ends[1], value), in_lane(&ends[0], value)};
  LLVMValueRef difference = ld_call_intrinsic(w->builder, "llvm.ssub.with.overflow", both, 2);
  return LLVMBuildNot(w->builder, LLVMBuildExtractValue(w->builder, difference, 1, ""), "");
}

/* Its operands are linear, so it comes out alike in all lanes if their order is the same in the
 * first and the last. */
static LLVMValueRef comes_out_alike(tracker *ends, LLVMValueRef comparison) {
  LLVMBuilderRef builder = ends->w->builder;
  LLVMValueRef below[2], above[2], holds = LLVMConstAllOnes(ends->w->emitter->i1);
  for (int k = 0; k < 2; k++) {
    LLVMValueRef a = in_lane(&ends[k], LLVMGetOperand(comparison, 0)),
                 b = in_lane(&ends[k], LLVMGetOperand(comparison, 1));
    below[k] = LLVMBuildICmp(builder, LLVMIntSLT, a, b, "");
    above[k] = LLVMBuildICmp(builder, LLVMIntSGT, a, b, "");
    if (is_unsigned(comparison))
      holds = LLVMBuildAnd(builder, holds,
                           LLVMBuildICmp(builder, LLVMIntSGE, LLVMBuildOr(builder, a, b, ""),
                                         LLVMConstNull(LLVMTypeOf(a)), ""),
                           "");
    else
      holds = LLVMBuildAnd(builder, holds,
                           does_not_wrap(ends, LLVMGetOperand(comparison, (unsigned)k)), "");
  }
  LLVMIntPredicate predicate =
      LLVMIsAICmpInst(comparison) ? LLVMGetICmpPredicate(comparison) : LLVMIntSLT;
  if (predicate != LLVMIntSGT && predicate != LLVMIntSLE && predicate != LLVMIntUGT &&
      predicate != LLVMIntULE)
    holds =
        LLVMBuildAnd(builder, holds, LLVMBuildICmp(builder, LLVMIntEQ, below[0], below[1], ""), "");
  if (predicate != LLVMIntSLT && predicate != LLVMIntSGE && predicate != LLVMIntULT &&
      predicate != LLVMIntUGE)
    holds =
        LLVMBuildAnd(builder, holds, LLVMBuildICmp(builder, LLVMIntEQ, above[0], above[1], ""), "");
  return holds;
}

static LLVMValueRef is_one_piece(tracker *ends, LLVMValueRef value, ld_table *seen) {
  ld_widener *w = ends->w;
  LLVMValueRef holds = LLVMConstAllOnes(w->emitter->i1);
  if (ld_has_first_lane(w, value) || ld_get(seen, value))
    return holds;
  ld_put(w->emitter->arena, seen, value, value);
  for (int k = 0; k < LLVMGetNumOperands(value); k++)
    holds = LLVMBuildAnd(w->builder, holds,
                         is_one_piece(ends, LLVMGetOperand(value, (unsigned)k), seen), "");
  LLVMValueRef comparison = ld_comparison_in(value);
  return comparison ? LLVMBuildAnd(w->builder, holds, comes_out_alike(ends, comparison), "")
                    : holds;
}

/* Away from the edges that a clamp is for, the elements are side by side. */
static LLVMValueRef load_piecewise(ld_widener *w, LLVMValueRef load) {
  ld_emitter *e = w->emitter;
  LLVMValueRef pointer = LLVMGetOperand(load, 0);
  tracker ends[] = {{w, 0}, {w, w->lanes - 1}};
  LLVMValueRef first = in_lane(&ends[0], pointer);
  LLVMValueRef width = LLVMBuildPtrDiff2(w->builder, e->i8, in_lane(&ends[1], pointer), first, "");
  LLVMValueRef expected =
      LLVMBuildMul(w->builder, ld_bytes_of(e, load), ld_i64(e, w->lanes - 1), "");
  LLVMValueRef is_adjacent =
      LLVMBuildAnd(w->builder, is_one_piece(ends, pointer, &(ld_table){0}),
                   LLVMBuildICmp(w->builder, LLVMIntEQ, width, expected, ""), "");
  LLVMBasicBlockRef ways[] = {ld_new_block(e, w->function, "adjacent"),
                              ld_new_block(e, w->function, "apart")},
                    after = ld_new_block(e, w->function, "loaded");
  ld_set_odds(
      e,
      LLVMBuildCondBr(w->builder, LLVMBuildFreeze(w->builder, is_adjacent, ""), ways[0], ways[1]),
      true);
  LLVMValueRef values[2];
  for (int k = 0; k < 2; k++) {
    LLVMPositionBuilderAtEnd(w->builder, ways[k]);
    values[k] = ld_build_masked(w->builder, load, k ? ld_all_lanes(w, pointer) : first, NULL,
                                ld_current_mask(w));
    LLVMBuildBr(w->builder, after);
  }
  LLVMPositionBuilderAtEnd(w->builder, after);
  LLVMValueRef result = LLVMBuildPhi(w->builder, LLVMTypeOf(values[0]), "");
  LLVMAddIncoming(result, values, ways, 2);
  return result;
}

static LLVMValueRef in_memory(ld_widener *w, LLVMValueRef access) {
  bool writes = LLVMIsAStoreInst(access);
  LLVMValueRef pointer = LLVMGetOperand(access, writes);
  ld_layout layout = ld_layout_of_instruction(w->form, access);
  if (layout == LD_STRIDED && writes)
    return store_one_by_one(w, access);
  if (layout == LD_STRIDED || layout == LD_PIECEWISE)
    return (layout == LD_STRIDED ? load_one_by_one : load_piecewise)(w, access);
  return ld_build_masked(
      w->builder, access, (layout == LD_SIDE_BY_SIDE ? ld_first_lane : ld_all_lanes)(w, pointer),
      writes ? ld_all_lanes(w, LLVMGetOperand(access, 0)) : NULL, ld_current_mask(w));
}

LLVMValueRef ld_widen_access(ld_widener *w, LLVMValueRef access) {
  const ld_lane_scratch *scratch = ld_scratch_of(&w->form->memory, access);
  if (scratch)
    return ld_widen_scratch(w, access, scratch);
  if (ld_values_contain(w->form->steady, access))
    return ld_load_steadily(w, access, in_memory);
  return ld_values_contain(w->form->repeated, access) ? ld_load_once(w, access, in_memory)
                                                      : in_memory(w, access);
}
