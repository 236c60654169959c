/* A variable that keeps the last value for which a test holds, as in `if (a[i] < x) last = i`.
 *
 * A chunk has to tell whether it has assigned the variable at all, and a flag beside it would keep
 * LLVM from making vectors. So the copy keeps only the place of the last match in the chunk, and
 * the value is computed from that afterwards. */
#include "emit/outline.h"
#include "ir/operators.h"

static bool follows_from_counter(const ld_parallel_loop *s, LLVMValueRef value, int fuel) {
  if (!ld_is_computed_in(s->loop, value))
    return true;
  if (LLVMIsAPHINode(value)) {
    const ld_scalar *scalar = ld_scalar_for(s->emitter->plan->data.scalars, value);
    return scalar && scalar->kind == LD_INDUCTION;
  }
  bool follows = fuel && ld_is_pure(s->emitter->program, value) && ld_is_speculatable(value) &&
                 !ld_may_raise(value) && !LLVMIsAFreezeInst(value);
  for (int k = 0; follows && k < LLVMGetNumOperands(value); k++)
    follows = follows_from_counter(s, LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return follows;
}

/* The operand of its select that is the new value; 0 if it is no such variable. */
static unsigned fresh_operand(const ld_parallel_loop *s, const ld_scalar *scalar) {
  enum { FUEL = 4 };
  const ld_strategy *strategy = s->emitter->plan->strategy;
  if (scalar->leader || strategy->resumes || strategy->splits_body ||
      !LLVMIsASelectInst(scalar->next))
    return 0;
  for (unsigned fresh = 1; fresh <= 2; fresh++)
    if (LLVMGetOperand(scalar->next, 3 - fresh) == scalar->phi &&
        follows_from_counter(s, LLVMGetOperand(scalar->next, fresh), FUEL))
      return fresh;
  return 0;
}

bool ld_find_latest(ld_outline *o, const ld_scalar *scalar, LLVMValueRef *value,
                    LLVMValueRef *is_assigned) {
  ld_emitter *e = o->emitter;
  const ld_parallel_loop *s = o->whole;
  unsigned fresh = fresh_operand(s, scalar);
  if (!fresh)
    return false;
  LLVMTypeRef type =
      e->plan->nest->loops.items[0]->counter->range.high < INT32_MAX ? e->i32 : e->i64;
  LLVMBasicBlockRef latch = ld_copy_of_block(&o->copier, ld_ir_loop_latch(s->loop));
  LLVMValueRef select = ld_copy_of(&o->copier, scalar->next);
  LLVMValueRef place = ld_new_header_phi(o, type, "place"),
               before = ld_new_header_phi(o, type, "latest");
  LLVMBuilderRef builder = ld_builder_before(e, select);
  LLVMValueRef latest =
      LLVMBuildSelect(builder, LLVMGetOperand(select, 0), fresh == 1 ? place : before,
                      fresh == 1 ? before : place, "");
  ld_add_incoming(place, LLVMConstNull(type), o->preheader);
  ld_add_incoming(place, LLVMBuildNSWAdd(builder, place, LLVMConstInt(type, 1, false), ""), latch);
  ld_add_incoming(before, LLVMConstAllOnes(type), o->preheader);
  ld_add_incoming(before, latest, latch);
  LLVMDisposeBuilder(builder);

  *is_assigned = LLVMBuildICmp(o->builder, LLVMIntSGE, latest, LLVMConstNull(type), "");
  LLVMValueRef iteration = LLVMBuildAdd(o->builder, o->first,
                                        LLVMBuildSExtOrBitCast(o->builder, latest, e->i64, ""), "");
  *value = LLVMBuildFreeze(
      o->builder,
      ld_value_in(s, &o->copier, o->builder, LLVMGetOperand(scalar->next, fresh), iteration), "");
  return true;
}
