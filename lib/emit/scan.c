/* The least and the greatest element of an index array, for the guard. Threads share the pass. */
#include "emit/emitter.h"

static LLVMValueRef extremum(LLVMBuilderRef builder, int greatest, LLVMValueRef a, LLVMValueRef b) {
  return ld_call_intrinsic(builder, greatest ? "llvm.smax" : "llvm.smin", (LLVMValueRef[]){a, b},
                           2);
}

static LLVMValueRef field(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef pair, int k) {
  return LLVMBuildGEP2(builder, e->i64, pair, (LLVMValueRef[]){ld_i64(e, k)}, 1, "");
}

static LLVMValueRef neutral(LLVMTypeRef type, int greatest) {
  return LLVMConstInt(type, (1ULL << (LLVMGetIntTypeWidth(type) - 1)) - !greatest, false);
}

static LLVMValueRef emit_body(ld_emitter *e, const ld_scan *scan, LLVMValueRef start) {
  LLVMValueRef body = ld_new_body(e, ".scan");
  LLVMTypeRef type = LLVMTypeOf(scan->load->instruction);
  LLVMBasicBlockRef entry = ld_new_block(e, body, "entry"), loop = ld_new_block(e, body, "loop"),
                    exit = ld_new_block(e, body, "exit");
  LLVMBuilderRef builder = ld_builder_at_end(e, entry);
  LLVMBuildBr(builder, loop);
  LLVMPositionBuilderAtEnd(builder, loop);
  LLVMValueRef at = LLVMBuildPhi(builder, e->i64, "at"), after[2],
               before[] = {LLVMBuildPhi(builder, type, "least"),
                           LLVMBuildPhi(builder, type, "most")};
  LLVMValueRef element =
      LLVMBuildLoad2(builder, type,
                     LLVMBuildInBoundsGEP2(builder, LLVMArrayType2(e->i8, (uint64_t)scan->step),
                                           start, &at, 1, ""),
                     "");
  LLVMSetAlignment(element, 1);
  for (int k = 0; k < 2; k++) {
    after[k] = extremum(builder, k, before[k], element);
    ld_add_incoming(before[k], neutral(type, k), entry);
    ld_add_incoming(before[k], after[k], loop);
  }
  LLVMValueRef next = LLVMBuildNUWAdd(builder, at, ld_i64(e, 1), "");
  ld_add_incoming(at, LLVMGetParam(body, 1), entry);
  ld_add_incoming(at, next, loop);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, next, LLVMGetParam(body, 2), ""), exit,
                  loop);
  LLVMPositionBuilderAtEnd(builder, exit);
  for (int k = 0; k < 2; k++)
    LLVMBuildStore(builder, LLVMBuildSExtOrBitCast(builder, after[k], e->i64, ""),
                   field(e, builder, LLVMGetParam(body, 3), k));
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  return body;
}

LLVMValueRef ld_evaluate_scan(ld_evaluator *checked, const ld_symbol *end) {
  ld_emitter *e = checked->emitter;
  ld_algebra *algebra = e->plan->nest->algebra;
  LLVMBuilderRef builder = checked->builder;
  const ld_scan *scan = end->origin;
  LLVMValueRef ends = ld_get(&checked->values, scan);
  if (!ends) {
    LLVMValueRef start = ld_emit_address(checked, NULL, scan->load->base, scan->span.low);
    const ld_poly *reach =
        ld_sub(algebra, ld_sub(algebra, scan->span.high, scan->span.low), scan->load->size);
    LLVMValueRef count = ld_evaluate(
        checked, ld_plus(algebra, ld_div(algebra, reach, ld_constant(algebra, scan->step)), 1));
    LLVMValueRef is_read = ld_evaluate_condition(checked, scan->is_read);
    is_read = LLVMBuildAnd(builder, is_read, LLVMBuildNot(builder, checked->failed, ""), "");
    ends = ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)),
                           LLVMArrayType2(e->i64, 2), "ends");
    ld_launch launch = ld_start_launch(e, builder, ld_new_site(e));
    ld_set_function(&launch, offsetof(ld_call, body), emit_body(e, scan, start));
    LD_SET(&launch, trips, LLVMBuildSelect(builder, is_read, count, ld_i64(e, 0), ""));
    LD_SET(&launch, result, ends);
    LD_SET(&launch, produced, start);
    LD_SET(&launch, memo, ld_new_memo(e, 2));
    if (scan->is_doubtful) {
      LD_SET(&launch, written,
             ld_evaluate(checked, ld_sub(algebra, scan->span.high, scan->span.low)));
    }
    LLVMValueRef is_missing = LLVMBuildIsNull(builder, ld_emit_launch(&launch, "find_range"), "");
    checked->failed = LLVMBuildOr(builder, checked->failed, is_missing, "");
    ld_put(e->arena, &checked->values, scan, ends);
  }
  return LLVMBuildFreeze(
      builder,
      LLVMBuildLoad2(builder, e->i64, field(e, builder, ends, end->kind == LD_GREATEST), ""), "");
}
