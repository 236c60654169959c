/* Values that are used after the loop. Each block of iterations stores its own, and the runtime
 * merges them in order. */
#include "emit/emitter.h"

static const ld_scalar *reduction_ending_in(const ld_nest *nest, LLVMValueRef value,
                                            LLVMBasicBlockRef latch) {
  LD_EACH (scalar, nest->scalars)
    if (scalar->kind == LD_REDUCTION && ld_incoming(scalar->phi, latch) == value)
      return scalar;
  return NULL;
}

static bool keeps_last(const ld_result *result) {
  return result->reduction && result->reduction->operation == LD_OP_LAST;
}

ld_results ld_find_results(const ld_emitter *e, ld_ir_loop *loop) {
  ld_results results = {0};
  LD_LIST(LLVMTypeRef) fields = {0};
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  LD_EACH_PHI (phi, ld_ir_loop_exit(loop)) {
    LLVMValueRef value = ld_incoming(phi, latch);
    ld_result result = {phi, value, reduction_ending_in(e->plan->nest, value, latch),
                        (unsigned)fields.count};
    LD_PUSH(e->arena, results.all, result);
    LD_PUSH(e->arena, fields, LLVMTypeOf(phi));
    if (keeps_last(&result))
      LD_PUSH(e->arena, fields, e->i1);
  }
  results.type = LLVMStructTypeInContext(e->context, fields.items, (unsigned)fields.count, false);
  return results;
}

LLVMValueRef ld_neutral_value(const ld_scalar *reduction, LLVMValueRef first_value) {
  LLVMTypeRef type = LLVMTypeOf(first_value);
  switch (reduction->operation) {
  case LD_OP_ADD:
    return reduction->is_float ? LLVMConstReal(type, -0.0) : LLVMConstNull(type);
  case LD_OP_MUL:
    return reduction->is_float ? LLVMConstReal(type, 1.0) : LLVMConstInt(type, 1, false);
  case LD_OP_XOR:
    return LLVMConstNull(type);
  default: /* Applying these twice does no harm. */
    return first_value;
  }
}

typedef struct {
  ld_copier *copier;
  const ld_scalar *scalar;
  LLVMBuilderRef builder;
  ld_table flags;
} shadow;

/* An i1 that follows the same choices as `value`, and says whether it has been assigned. */
static LLVMValueRef was_assigned(shadow *s, LLVMValueRef value) {
  ld_emitter *e = s->copier->emitter;
  bool in_chain = value == s->scalar->phi;
  LD_EACH (link, s->scalar->chain)
    in_chain |= *link == value;
  LLVMValueRef flag = in_chain ? ld_get(&s->flags, value) : LLVMConstInt(e->i1, 1, false);
  if (flag)
    return flag;
  LLVMValueRef copy = ld_copy_of(s->copier, value);
  if (LLVMIsASelectInst(value)) {
    LLVMValueRef yes = was_assigned(s, LLVMGetOperand(value, 1)),
                 no = was_assigned(s, LLVMGetOperand(value, 2));
    LLVMPositionBuilderBefore(s->builder, copy);
    flag = LLVMBuildSelect(s->builder, LLVMGetOperand(copy, 0), yes, no, "");
    ld_put(e->arena, &s->flags, value, flag);
    return flag;
  }
  LLVMPositionBuilderBefore(s->builder, copy);
  flag = LLVMBuildPhi(s->builder, e->i1, "assigned");
  ld_put(e->arena, &s->flags, value, flag);
  for (unsigned k = 0; k < LLVMCountIncoming(value); k++) {
    LLVMBasicBlockRef from = ld_copy_of_block(s->copier, LLVMGetIncomingBlock(value, k));
    if (from)
      ld_add_incoming(flag, was_assigned(s, LLVMGetIncomingValue(value, k)), from);
    else
      ld_add_incoming(flag, LLVMConstNull(e->i1), LLVMGetInsertBlock(s->copier->entry));
  }
  return flag;
}

/* The runtime's buffers are aligned for any scalar, but not for every vector. */
static LLVMValueRef loosely_aligned(LLVMValueRef access) {
  LLVMSetAlignment(access, 1);
  return access;
}

static void store_field(LLVMBuilderRef builder, const ld_results *results, LLVMValueRef record,
                        unsigned field, LLVMValueRef value) {
  loosely_aligned(LLVMBuildStore(builder, value,
                                 LLVMBuildStructGEP2(builder, results->type, record, field, "")));
}

static LLVMValueRef load_field(LLVMBuilderRef builder, const ld_results *results,
                               LLVMValueRef record, unsigned field) {
  return loosely_aligned(
      LLVMBuildLoad2(builder, LLVMStructGetTypeAtIndex(results->type, field),
                     LLVMBuildStructGEP2(builder, results->type, record, field, ""), ""));
}

void ld_store_results(ld_copier *copier, LLVMBuilderRef builder, const ld_results *results,
                      LLVMValueRef partial) {
  LD_EACH (result, results->all) {
    store_field(builder, results, partial, result->field, ld_copy_of(copier, result->value));
    if (!keeps_last(result))
      continue;
    shadow s = {copier, result->reduction,
                .builder = LLVMCreateBuilderInContext(copier->emitter->context)};
    store_field(builder, results, partial, result->field + 1, was_assigned(&s, result->value));
    LLVMDisposeBuilder(s.builder);
  }
}

void ld_start_results(LLVMBuilderRef builder, const ld_results *results, LLVMValueRef total,
                      LLVMBasicBlockRef preheader) {
  LD_EACH (result, results->all)
    if (result->reduction)
      store_field(builder, results, total, result->field,
                  ld_incoming(result->reduction->phi, preheader));
}

static LLVMValueRef combine_floats(LLVMBuilderRef builder, ld_operator operation, LLVMValueRef a,
                                   LLVMValueRef b) {
  if (operation == LD_OP_ADD || operation == LD_OP_MUL)
    return LLVMBuildBinOp(builder, operation == LD_OP_ADD ? LLVMFAdd : LLVMFMul, a, b, "");
  /* fmin and fmax leave a NaN behind; a comparison that keeps one has kept it in `b` too. */
  LLVMValueRef keeps =
      LLVMBuildFCmp(builder, operation == LD_OP_MIN ? LLVMRealOLE : LLVMRealOGE, a, b, "");
  keeps = LLVMBuildOr(builder, keeps, LLVMBuildFCmp(builder, LLVMRealUNO, b, b, ""), "");
  return LLVMBuildSelect(builder, keeps, a, b, "");
}

static LLVMValueRef combine(const ld_emitter *e, LLVMBuilderRef builder, const ld_scalar *reduction,
                            LLVMValueRef a, LLVMValueRef b) {
  static const int opcodes[] = {[LD_OP_ADD] = LLVMAdd,
                                [LD_OP_MUL] = LLVMMul,
                                [LD_OP_AND] = LLVMAnd,
                                [LD_OP_OR] = LLVMOr,
                                [LD_OP_XOR] = LLVMXor};
  static const char *const intrinsics[] = {[LD_OP_MIN] = "llvm.smin",
                                           [LD_OP_MAX] = "llvm.smax",
                                           [LD_OP_UMIN] = "llvm.umin",
                                           [LD_OP_UMAX] = "llvm.umax"};
  if (reduction->is_float)
    return combine_floats(builder, reduction->operation, a, b);
  if (reduction->operation < LD_OP_MIN)
    return LLVMBuildBinOp(builder, (LLVMOpcode)opcodes[reduction->operation], a, b, "");
  return ld_call_intrinsic(e, builder, intrinsics[reduction->operation], (LLVMValueRef[]){a, b}, 2);
}

LLVMValueRef ld_emit_merge(ld_emitter *e, const ld_results *results) {
  if (!results->all.count)
    return NULL;
  LLVMTypeRef parameters[] = {e->pointer, e->pointer};
  LLVMValueRef merge = ld_new_function(
      e, ".merge", LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 2, false));
  LLVMValueRef total = LLVMGetParam(merge, 0), partial = LLVMGetParam(merge, 1);
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_new_block(e, merge, "entry"));
  LD_EACH (result, results->all) {
    LLVMValueRef value = load_field(builder, results, partial, result->field);
    if (result->reduction) {
      LLVMValueRef before = load_field(builder, results, total, result->field);
      value =
          keeps_last(result)
              ? LLVMBuildSelect(builder, load_field(builder, results, partial, result->field + 1),
                                value, before, "")
              : combine(e, builder, result->reduction, before, value);
    }
    store_field(builder, results, total, result->field, value);
  }
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  ld_finish_function(e, merge);
  return merge;
}
