/* The ranges that a guard finds: of an index array, in a pass that threads share, and of a formula.
 */
#include "emit/emitter.h"
#include "model/formulas.h"
#include "runtime/memo.h"

static LLVMValueRef extremum(LLVMBuilderRef builder, const ld_scan *scan, int greatest,
                             LLVMValueRef a, LLVMValueRef b) {
  static const char *const names[2][2] = {{"llvm.smin", "llvm.smax"}, {"llvm.umin", "llvm.umax"}};
  return ld_call_intrinsic(builder, names[scan->is_unsigned][greatest], (LLVMValueRef[]){a, b}, 2);
}

static LLVMValueRef field(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef pair, int k) {
  return LLVMBuildGEP2(builder, e->i64, pair, (LLVMValueRef[]){ld_i64(e, k)}, 1, "");
}

static LLVMValueRef neutral(const ld_scan *scan, int greatest) {
  LLVMTypeRef type = LLVMTypeOf(scan->load->instruction);
  ld_range all = ld_type_range(LLVMGetIntTypeWidth(type), !scan->is_unsigned);
  return LLVMConstInt(type, (uint64_t)(greatest ? all.low : all.high), !scan->is_unsigned);
}

/* A loop over elements or rows, which hands on the least and the greatest so far. */
typedef struct {
  LLVMBasicBlockRef header;
  LLVMValueRef at, ends[2];
} sweep;

static sweep start_sweep(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef first,
                         const LLVMValueRef *ends) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(builder);
  sweep s = {ld_new_block(e, LLVMGetBasicBlockParent(before), "loop")};
  LLVMBuildBr(builder, s.header);
  LLVMPositionBuilderAtEnd(builder, s.header);
  s.at = LLVMBuildPhi(builder, e->i64, "at");
  ld_add_incoming(s.at, first, before);
  for (int k = 0; k < 2; k++) {
    s.ends[k] = LLVMBuildPhi(builder, LLVMTypeOf(ends[k]), k ? "most" : "least");
    ld_add_incoming(s.ends[k], ends[k], before);
  }
  return s;
}

static void end_sweep(const ld_emitter *e, LLVMBuilderRef builder, const sweep *s, LLVMValueRef end,
                      const LLVMValueRef *ends) {
  LLVMBasicBlockRef latch = LLVMGetInsertBlock(builder),
                    exit = ld_new_block(e, LLVMGetBasicBlockParent(latch), "exit");
  LLVMValueRef next = LLVMBuildNUWAdd(builder, s->at, ld_i64(e, 1), "");
  ld_add_incoming(s->at, next, latch);
  for (int k = 0; k < 2; k++)
    ld_add_incoming(s->ends[k], ends[k], latch);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, next, end, ""), exit, s->header);
  LLVMPositionBuilderAtEnd(builder, exit);
}

static LLVMValueRef load_at(const ld_emitter *e, LLVMBuilderRef builder, LLVMTypeRef type,
                            LLVMValueRef start, int64_t step, LLVMValueRef at) {
  LLVMValueRef value = LLVMBuildLoad2(
      builder, type,
      LLVMBuildInBoundsGEP2(builder, LLVMArrayType2(e->i8, (uint64_t)step), start, &at, 1, ""), "");
  LLVMSetAlignment(value, 1);
  return value;
}

/* Where a scan starts, and how many elements it reads. Of rows, `start` leads to their pointers,
 * and `count` are read in each, from the offset `column` on. */
typedef struct {
  LLVMValueRef start, count, column;
} stretch;

static LLVMValueRef emit_body(ld_emitter *e, const ld_scan *scan, stretch where) {
  LLVMValueRef body = ld_new_body(e, ".scan"), first = LLVMGetParam(body, 1),
               end = LLVMGetParam(body, 2);
  LLVMTypeRef type = LLVMTypeOf(scan->load->instruction);
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_new_block(e, body, "entry"));
  LLVMValueRef ends[] = {neutral(scan, 0), neutral(scan, 1)}, start = where.start;
  sweep outer = start_sweep(e, builder, first, ends), inner = outer;
  if (scan->pointers) {
    start = load_at(e, builder, e->pointer, start, (int64_t)ld_content(scan->pointers->offset),
                    outer.at);
    start = LLVMBuildGEP2(builder, e->i8, start, &where.column, 1, "");
    inner = start_sweep(e, builder, ld_i64(e, 0), outer.ends);
  }
  LLVMValueRef element = load_at(e, builder, type, start, scan->step, inner.at);
  for (int k = 0; k < 2; k++)
    ends[k] = extremum(builder, scan, k, inner.ends[k], element);
  if (scan->pointers)
    end_sweep(e, builder, &inner, where.count, ends);
  end_sweep(e, builder, &outer, end, ends);
  for (int k = 0; k < 2; k++)
    LLVMBuildStore(builder, LLVMBuildIntCast2(builder, ends[k], e->i64, !scan->is_unsigned, ""),
                   field(e, builder, LLVMGetParam(body, 3), k));
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  return body;
}

static const ld_poly *count_of(ld_algebra *algebra, const ld_access *load, ld_span span,
                               ld_wide step) {
  const ld_poly *reach = ld_sub(algebra, ld_sub(algebra, span.high, span.low), load->size);
  return ld_plus(algebra, ld_div(algebra, reach, ld_constant(algebra, step)), 1);
}

/* Returns the place of the two results. */
static LLVMValueRef emit_scan(ld_evaluator *checked, const ld_scan *scan) {
  ld_emitter *e = checked->emitter;
  ld_algebra *algebra = e->plan->nest->algebra;
  LLVMBuilderRef builder = checked->builder;
  const ld_access *pointers = scan->pointers;
  const ld_poly *count = count_of(algebra, scan->load, scan->span, scan->step);
  const ld_poly *trips =
      pointers ? count_of(algebra, pointers, scan->pointer_span, ld_content(pointers->offset))
               : count;
  stretch where = {pointers ? ld_emit_address(checked, NULL, pointers->base, scan->pointer_span.low)
                            : ld_emit_address(checked, NULL, scan->load->base, scan->span.low)};
  where.count = ld_evaluate(checked, count);
  where.column = pointers ? ld_evaluate(checked, scan->span.low) : ld_i64(e, 0);
  LLVMValueRef all = ld_evaluate(checked, trips),
               work = pointers ? LLVMBuildMul(builder, all, where.count, "") : all;
  LLVMValueRef is_read = ld_evaluate_condition(checked, scan->is_read);
  is_read = LLVMBuildAnd(builder, is_read,
                         LLVMBuildICmp(builder, LLVMIntSGT, where.count, ld_i64(e, 0), ""), "");
  is_read = LLVMBuildAnd(builder, is_read, LLVMBuildNot(builder, checked->failed, ""), "");
  LLVMValueRef ends = ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)),
                                      LLVMArrayType2(e->i64, 2), "ends");
  ld_launch launch = ld_start_launch(e, builder, ld_new_site(e));
  ld_set_function(&launch, offsetof(ld_call, body), emit_body(e, scan, where));
  LD_SET(&launch, trips, LLVMBuildSelect(builder, is_read, all, ld_i64(e, 0), ""));
  LD_SET(&launch, work, work);
  LD_SET(&launch, result, ends);
  LD_SET(&launch, produced, where.start);
  LD_SET(&launch, stride, where.column);
  LD_SET(&launch, memo, ld_new_memo(e, builder, LD_RANGE_QUESTION_WORDS));
  if (scan->is_doubtful && !pointers)
    LD_SET(&launch, written,
           ld_evaluate(checked, ld_sub(algebra, scan->span.high, scan->span.low)));
  LLVMValueRef is_missing = LLVMBuildIsNull(builder, ld_emit_launch(&launch, "find_range"), "");
  checked->failed = LLVMBuildOr(builder, checked->failed, is_missing, "");
  return ends;
}

/* The same. */
static LLVMValueRef emit_formula(ld_evaluator *checked, const ld_formula *formula) {
  enum { WORDS = sizeof(ld_formula_term) / sizeof(int64_t) };
  ld_emitter *e = checked->emitter;
  LLVMBuilderRef builder = checked->builder;
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
  LLVMValueRef arguments[] = {
      ld_entry_alloca(e, function, LLVMArrayType2(e->i64, (uint64_t)formula->count * WORDS),
                      "terms"),
      ld_i64(e, formula->count), ld_entry_alloca(e, function, LLVMArrayType2(e->i64, 2), "ends")};
  int at = 0;
  LD_EACH (term, *formula) {
    LLVMValueRef words[WORDS] = {ld_i64(e, term->kind), ld_i64(e, term->is_float),
                                 term->ends.low ? ld_evaluate(checked, term->ends.low) : NULL,
                                 term->ends.high ? ld_evaluate(checked, term->ends.high) : NULL};
    for (int k = 0; k < WORDS; k++, at++)
      if (words[k])
        LLVMBuildStore(builder, words[k], field(e, builder, arguments[0], at));
  }
  LLVMValueRef is_found =
      ld_call_runtime(e, builder, "enclose", e->i1, arguments, LD_COUNT(arguments));
  checked->failed = LLVMBuildOr(builder, checked->failed, LLVMBuildNot(builder, is_found, ""), "");
  return arguments[2];
}

LLVMValueRef ld_evaluate_range(ld_evaluator *checked, const ld_symbol *end) {
  ld_emitter *e = checked->emitter;
  LLVMBuilderRef builder = checked->builder;
  LLVMValueRef ends = ld_get(&checked->values, end->origin);
  if (!ends) {
    ends = end->is_formula ? emit_formula(checked, end->origin) : emit_scan(checked, end->origin);
    ld_put(e->arena, &checked->values, end->origin, ends);
  }
  return LLVMBuildFreeze(
      builder,
      LLVMBuildLoad2(builder, e->i64, field(e, builder, ends, end->kind == LD_GREATEST), ""), "");
}
