#include "emit/emitter.h"

#include <assert.h>

void ld_bind(ld_evaluator *evaluator, const ld_symbol *symbol, LLVMValueRef value) {
  ld_put(evaluator->emitter->arena, &evaluator->values, symbol, value);
}

static LLVMValueRef recall(const ld_evaluator *v, const void *key, const void *subkey) {
  LLVMValueRef value = NULL;
  for (; v && !value; v = v->outer)
    value = ld_get2(&v->values, key, subkey);
  return value;
}

static void fail_if(ld_evaluator *v, LLVMValueRef condition) {
  if (v->failed)
    v->failed = LLVMBuildOr(v->builder, v->failed, condition, "");
}

static LLVMValueRef arithmetic(ld_evaluator *v, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b) {
  if (!v->failed)
    return LLVMBuildBinOp(v->builder, opcode, a, b, "");
  LLVMValueRef both = ld_call_intrinsic(
      v->builder, opcode == LLVMAdd ? "llvm.sadd.with.overflow" : "llvm.smul.with.overflow",
      (LLVMValueRef[]){a, b}, 2);
  fail_if(v, LLVMBuildExtractValue(v->builder, both, 1, ""));
  return LLVMBuildExtractValue(v->builder, both, 0, "");
}

static LLVMValueRef to_integer(const ld_evaluator *v, LLVMValueRef value) {
  const ld_emitter *e = v->emitter;
  LLVMTypeRef type = LLVMTypeOf(value);
  if (ld_is_pointer(value))
    return LLVMBuildPtrToInt(v->builder, value, e->i64, "");
  if (ld_is_float(type))
    value = LLVMBuildBitCast(v->builder, value,
                             LLVMGetTypeKind(type) == LLVMFloatTypeKind ? e->i32 : e->i64, "");
  return LLVMBuildIntCast2(v->builder, value, e->i64, type != e->i1, "");
}

LLVMValueRef ld_add_counter(const ld_emitter *e, LLVMBasicBlockRef header,
                            LLVMBasicBlockRef latch) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(e->context);
  LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, LLVMGetFirstInstruction(header));
  LLVMValueRef counter = LLVMBuildPhi(builder, e->i64, "loopdep.counter");
  LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(latch));
  LLVMValueRef next = LLVMBuildNSWAdd(builder, counter, ld_i64(e, 1), "");
  LLVMDisposeBuilder(builder);
  LD_EACH_USER (branch, LLVMBasicBlockAsValue(header)) {
    LLVMBasicBlockRef from = LLVMGetInstructionParent(branch);
    ld_add_incoming(counter, from == latch ? next : ld_i64(e, 0), from);
  }
  return counter;
}

LLVMValueRef ld_outer_counter(ld_emitter *e, ld_ir_loop *loop) {
  if (!ld_get(&e->program->counters, loop))
    ld_put(e->arena, &e->program->counters, loop,
           ld_add_counter(e, ld_ir_loop_header(loop), ld_ir_loop_latch(loop)));
  return ld_get(&e->program->counters, loop);
}

/* A value that the program never uses may be poison, and the guard must not branch on that. */
static LLVMValueRef frozen(const ld_evaluator *v, LLVMValueRef value) {
  return v->failed ? LLVMBuildFreeze(v->builder, value, "") : value;
}

LLVMValueRef ld_evaluate_base(ld_evaluator *evaluator, const ld_poly *base) {
  ld_evaluator *v = evaluator->invariants ? evaluator->invariants : evaluator;
  const ld_symbol *symbol = ld_as_symbol(base);
  if (!symbol || !symbol->is_pointer || symbol->kind == LD_ROWS)
    return LLVMBuildIntToPtr(v->builder, ld_evaluate(v, base), v->emitter->pointer, "");
  return symbol->kind == LD_LOADED ? ld_evaluate_load(v, symbol) : symbol->origin;
}

static LLVMValueRef evaluate_address(ld_evaluator *v, const ld_poly *address) {
  ld_algebra *algebra = v->emitter->plan->nest->algebra;
  const ld_poly *base = ld_base_of(algebra, address);
  LLVMValueRef start = frozen(v, ld_evaluate_base(v, base)),
               offset = ld_evaluate(v, ld_sub(algebra, address, base));
  return LLVMBuildGEP2(v->builder, v->emitter->i8, start, &offset, 1, "");
}

static LLVMValueRef zeros(const ld_emitter *e) {
  LLVMValueRef global = LLVMGetNamedGlobal(e->output->module, "loopdep.zeros");
  if (!global) {
    global = LLVMAddGlobal(e->output->module, e->i64, "loopdep.zeros");
    LLVMSetInitializer(global, ld_i64(e, 0));
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
  }
  return global;
}

static LLVMValueRef peek(ld_evaluator *v, const ld_symbol *symbol, LLVMValueRef address,
                         LLVMValueRef is_readable) {
  ld_emitter *e = v->emitter;
  LLVMValueRef arguments[] = {
      address, LLVMBuildZExt(v->builder, is_readable, e->i64, ""),
      ld_i64(e, (int64_t)LLVMStoreSizeOfType(e->program->layout, LLVMTypeOf(symbol->origin))),
      ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(v->builder)), e->i64,
                      "peeked")};
  address = ld_call_runtime(e, v->builder, "peek", e->pointer, arguments, LD_COUNT(arguments));
  LLVMValueRef is_missing = LLVMBuildIsNull(v->builder, address, "");
  fail_if(v, is_missing);
  return LLVMBuildSelect(v->builder, is_missing, zeros(e), address, "");
}

LLVMValueRef ld_evaluate_load(ld_evaluator *evaluator, const ld_symbol *symbol) {
  ld_emitter *e = evaluator->emitter;
  LLVMValueRef value = ld_get2(&evaluator->values, symbol, symbol);
  if (value)
    return value;
  ld_evaluator own = {e, evaluator->builder, .failed = LLVMConstNull(e->i1), .is_estimate = true};
  ld_evaluator *checked = evaluator->failed ? evaluator : &own;
  LLVMBuilderRef builder = evaluator->builder;
  LLVMValueRef address = evaluate_address(checked, symbol->operand[0]);
  if (symbol->readable != e->plan->nest->algebra->one || !LLVMIsAConstant(checked->failed)) {
    LLVMValueRef safe = ld_evaluate_condition(checked, symbol->readable);
    safe = LLVMBuildAnd(builder, safe, LLVMBuildNot(builder, checked->failed, ""), "");
    address = symbol->is_needed && !checked->is_estimate
                  ? peek(checked, symbol, address, safe)
                  : LLVMBuildSelect(builder, safe, address, zeros(e), "");
  }
  value = LLVMBuildLoad2(builder, LLVMTypeOf(symbol->origin), address, "");
  LLVMSetAlignment(value, 1);
  value = LLVMBuildFreeze(builder, value, "");
  ld_put2(e->arena, &evaluator->values, symbol, symbol, value);
  return value;
}

static LLVMValueRef evaluate_division(ld_evaluator *v, const ld_symbol *symbol) {
  const ld_emitter *e = v->emitter;
  LLVMBuilderRef builder = v->builder;
  LLVMValueRef a = ld_evaluate(v, symbol->operand[0]), b = ld_evaluate(v, symbol->operand[1]);
  uint64_t constant =
      ld_is_constant(symbol->operand[1]) ? (uint64_t)ld_constant_term(symbol->operand[1]) : 0;
  if (__builtin_popcountll(constant) == 1)
    return symbol->kind == LD_DIV
               ? LLVMBuildAShr(builder, a, ld_i64(e, __builtin_ctzll(constant)), "")
               : LLVMBuildAnd(builder, a, ld_i64(e, (int64_t)constant - 1), "");
  if (!constant) {
    b = LLVMBuildFreeze(builder, b, "");
    LLVMValueRef invalid = LLVMBuildICmp(builder, LLVMIntSLT, b, ld_i64(e, 1), "");
    fail_if(v, invalid);
    b = LLVMBuildSelect(builder, invalid, ld_i64(e, 1), b, "");
  }
  LLVMValueRef rest = LLVMBuildSRem(builder, a, b, "");
  LLVMValueRef negative = LLVMBuildAShr(builder, rest, ld_i64(e, 63), "");
  if (symbol->kind == LD_MOD)
    return LLVMBuildAdd(builder, rest, LLVMBuildAnd(builder, negative, b, ""), "");
  return LLVMBuildAdd(builder, LLVMBuildSDiv(builder, a, b, ""), negative, "");
}

static LLVMValueRef compute_symbol(ld_evaluator *v, const ld_symbol *symbol) {
  ld_emitter *e = v->emitter;
  const ld_poly *const *operand = symbol->operand;
  switch (symbol->kind) {
  case LD_PARAMETER:
    return to_integer(
        v, symbol->origin ? frozen(v, symbol->origin)
                          : ld_call_named(e, v->builder, "__errno_location", e->pointer, NULL, 0));
  case LD_OUTER_COUNTER:
    return ld_outer_counter(e, symbol->origin);
  case LD_LOADED:
    return to_integer(v, ld_evaluate_load(v, symbol));
  case LD_ROWS: /* Nothing may rely on it. */
    fail_if(v, LLVMConstAllOnes(e->i1));
    return ld_i64(e, 0);
  case LD_LEAST:
  case LD_GREATEST:
    if (!v->failed || v->is_estimate)
      return ld_i64(e, 0);
    return (symbol->origin ? ld_evaluate_range : ld_evaluate_probe)(v, symbol);
  case LD_PROCESSORS:
    return ld_call_runtime(e, v->builder, "processors", e->i64, NULL, 0);
  case LD_BLOCK_SIZE:
    return v->is_estimate ? ld_i64(e, 0)
                          : ld_call_runtime(e, v->builder, "block_size", e->i64,
                                            (LLVMValueRef[]){ld_evaluate_base(v, operand[0])}, 1);
  case LD_PITCH:
    return ld_evaluate(v, operand[0]);
  case LD_MIN:
  case LD_MAX: {
    LLVMValueRef a = ld_evaluate(v, operand[0]), b = ld_evaluate(v, operand[1]);
    if (a == b)
      return a;
    LLVMIntPredicate wins = symbol->kind == LD_MIN ? LLVMIntSLT : LLVMIntSGT;
    return LLVMBuildSelect(v->builder, LLVMBuildICmp(v->builder, wins, a, b, ""), a, b, "");
  }
  case LD_DIV:
  case LD_MOD:
    return evaluate_division(v, symbol);
  case LD_SELECT: {
    LLVMValueRef test = ld_evaluate_condition(v, operand[0]), yes = ld_evaluate(v, operand[1]);
    return LLVMBuildSelect(v->builder, test, yes, ld_evaluate(v, operand[2]), "");
  }
  default:
    assert(symbol->kind >= LD_NONNEGATIVE && "counters are bound, and unknowns never evaluated");
    return to_integer(v, ld_evaluate_condition(v, symbol->poly));
  }
}

static LLVMValueRef evaluate_symbol(ld_evaluator *v, const ld_symbol *symbol) {
  LLVMValueRef value = recall(v, symbol, NULL);
  if (!value) {
    value = v->invariants && !symbol->depth ? evaluate_symbol(v->invariants, symbol)
                                            : compute_symbol(v, symbol);
    ld_bind(v, symbol, value);
  }
  return value;
}

LLVMValueRef ld_evaluate(ld_evaluator *evaluator, const ld_poly *p) {
  ld_emitter *e = evaluator->emitter;
  LLVMValueRef sum = recall(evaluator, p, NULL);
  if (sum)
    return sum;
  /* The oldest terms first, which are the likeliest to be shared or hoisted; but the constant last,
   * where it can become part of an address. */
  bool has_constant = ld_constant_term(p) != 0;
  for (int t = p->count - 1 - has_constant; t >= 0; t--) {
    const ld_term *term = &p->terms[t];
    LLVMValueRef product = term->coefficient == 1 ? NULL : ld_i64(e, term->coefficient);
    for (int k = term->degree - 1; k >= 0; k--) {
      LLVMValueRef factor = evaluate_symbol(evaluator, term->factor[k]);
      product = product ? arithmetic(evaluator, LLVMMul, factor, product) : factor;
    }
    sum = sum ? arithmetic(evaluator, LLVMAdd, product, sum) : product;
  }
  if (sum && has_constant)
    sum = arithmetic(evaluator, LLVMAdd, sum, ld_i64(e, ld_constant_term(p)));
  sum = sum ? sum : ld_i64(e, ld_constant_term(p));
  ld_put(e->arena, &evaluator->values, p, sum);
  return sum;
}

/* Compares the constant with the rest, or if there is none, the positive terms with the negative.
 */
static LLVMValueRef evaluate_nonnegative(ld_evaluator *v, const ld_poly *p) {
  ld_algebra *algebra = v->emitter->plan->nest->algebra;
  const ld_poly *left = algebra->zero;
  LD_EACH_TERM (term, p)
    if (term->degree && (term->coefficient > 0 || ld_constant_term(p)))
      left = ld_add(algebra, left, ld_monomial(algebra, term, term->coefficient));
  const ld_poly *right = ld_sub(algebra, left, p);
  LLVMValueRef a = ld_evaluate(v, left && right ? left : p);
  return LLVMBuildICmp(v->builder, LLVMIntSGE, a,
                       ld_evaluate(v, left && right ? right : algebra->zero), "");
}

LLVMValueRef ld_evaluate_condition(ld_evaluator *evaluator, const ld_poly *condition) {
  ld_emitter *e = evaluator->emitter;
  const ld_symbol *symbol = ld_as_symbol(condition);
  if (!symbol)
    return LLVMConstInt(e->i1, ld_constant_term(condition) != 0, false);
  LLVMValueRef truth = recall(evaluator, condition, condition);
  if (truth)
    return truth;
  if (symbol->kind == LD_NONNEGATIVE) {
    truth = evaluate_nonnegative(evaluator, symbol->operand[0]);
  } else {
    LLVMValueRef a = ld_evaluate_condition(evaluator, symbol->operand[0]);
    LLVMValueRef b = ld_evaluate_condition(evaluator, symbol->operand[1]);
    truth = LLVMBuildBinOp(evaluator->builder, symbol->kind == LD_AND ? LLVMAnd : LLVMOr, a, b, "");
  }
  ld_put2(e->arena, &evaluator->values, condition, condition, truth);
  return truth;
}
