/* Copies the outermost loop into a function that runs any range of its iterations. */
#include "emit/emitter.h"

typedef struct {
  ld_emitter *emitter;
  ld_ir_loop *loop;
  ld_copier copier;
  ld_evaluator *invariants;
} outliner;

/* One iteration, whose values are computed in the entry block. */
typedef struct iteration {
  LLVMValueRef number;
  ld_table values;
  struct iteration *previous;
} iteration;

static LLVMValueRef value_in(outliner *o, iteration *at, LLVMValueRef value);

static LLVMValueRef induction_in(outliner *o, const iteration *at, const ld_scalar *scalar,
                                 LLVMValueRef start) {
  ld_emitter *e = o->emitter;
  LLVMBuilderRef builder = o->copier.entry;
  ld_evaluator evaluator = {e, builder, .invariants = o->invariants};
  ld_bind(&evaluator, e->plan->nest->loops.items[0]->counter, at->number);
  LLVMValueRef advance = ld_evaluate(&evaluator, scalar->value);
  if (ld_is_pointer(start))
    return LLVMBuildGEP2(builder, e->i8, start, &advance, 1, "");
  return LLVMBuildAdd(builder, start,
                      LLVMBuildTruncOrBitCast(builder, advance, LLVMTypeOf(start), ""), "");
}

/* Iteration 0 stands in for the one before it, so that there is no need to branch. */
static LLVMValueRef forwarded_in(outliner *o, iteration *at, LLVMValueRef phi, LLVMValueRef start) {
  ld_emitter *e = o->emitter;
  LLVMBuilderRef builder = o->copier.entry;
  if (!at->previous) {
    at->previous = LD_NEW(e->arena, iteration);
    at->previous->number = ld_call_intrinsic(e, builder, "llvm.usub.sat",
                                             (LLVMValueRef[]){at->number, ld_i64(e, 1)}, 2);
  }
  LLVMValueRef handed_on = value_in(o, at->previous, ld_incoming(phi, ld_ir_loop_latch(o->loop)));
  return LLVMBuildSelect(builder, LLVMBuildIsNull(builder, at->number, ""), start, handed_on, "");
}

static LLVMValueRef scalar_in(outliner *o, iteration *at, LLVMValueRef phi) {
  const ld_scalar *scalar = o->emitter->plan->nest->scalars.items;
  while (scalar->phi != phi)
    scalar++;
  LLVMValueRef start = ld_copy_of(&o->copier, ld_incoming(phi, ld_ir_loop_entering(o->loop)));
  switch (scalar->kind) {
  case LD_INDUCTION:
    return induction_in(o, at, scalar, start);
  case LD_FORWARDED:
    return forwarded_in(o, at, phi, start);
  case LD_REDUCTION:
    return ld_neutral_value(scalar, start);
  default:
    return start;
  }
}

static LLVMValueRef value_in(outliner *o, iteration *at, LLVMValueRef value) {
  ld_arena *arena = o->emitter->arena;
  if (!LLVMIsAInstruction(value) ||
      !ld_ir_loop_contains(o->loop, LLVMGetInstructionParent(value)) ||
      ld_get(&o->copier.shortcuts, value))
    return ld_copy_of(&o->copier, value);
  LLVMValueRef result = ld_get(&at->values, value);
  if (!result && LLVMIsAPHINode(value)) {
    result = scalar_in(o, at, value);
  } else if (!result) {
    LLVMValueRef *operands = LD_NEW_ARRAY(arena, LLVMValueRef, LLVMGetNumOperands(value));
    for (int k = 0; k < LLVMGetNumOperands(value); k++)
      operands[k] = value_in(o, at, LLVMGetOperand(value, (unsigned)k));
    result = ld_copy_instruction(&o->copier, o->copier.entry, value, operands);
  }
  ld_put(arena, &at->values, value, result);
  return result;
}

static void start_scalars(outliner *o, LLVMValueRef first) {
  iteration at = {.number = first};
  LD_EACH (scalar, o->emitter->plan->nest->scalars) {
    if (ld_get(&o->copier.shortcuts, scalar->phi))
      continue;
    LLVMValueRef start = value_in(o, &at, scalar->phi);
    ld_add_incoming(ld_copy_of(&o->copier, scalar->phi), start,
                    LLVMGetInsertBlock(o->copier.entry));
    /* A partial sum may overflow where the running sum does not. */
    LD_EACH (link, scalar->chain)
      if (scalar->kind == LD_REDUCTION && !scalar->is_float)
        ld_drop_poison_flags(ld_copy_of(&o->copier, *link));
  }
}

/* Replaces the copy's exit test by one on a counter of its own. */
static void count_iterations(outliner *o, LLVMValueRef first, LLVMValueRef end) {
  ld_emitter *e = o->emitter;
  LLVMBasicBlockRef header = ld_copy_of_block(&o->copier, ld_ir_loop_header(o->loop));
  LLVMBasicBlockRef latch = ld_copy_of_block(&o->copier, ld_ir_loop_latch(o->loop));
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(e->context);
  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(header));
  LLVMValueRef counter = LLVMBuildPhi(builder, e->i64, "iteration");
  LLVMPositionBuilderBefore(builder, branch);
  LLVMValueRef next = LLVMBuildNUWAdd(builder, counter, ld_i64(e, 1), "");
  LLVMSetNSW(next, true);
  ld_add_incoming(counter, first, LLVMGetInsertBlock(o->copier.entry));
  ld_add_incoming(counter, next, latch);
  LLVMIntPredicate predicate = LLVMGetSuccessor(branch, 0) == header ? LLVMIntNE : LLVMIntEQ;
  LLVMSetCondition(branch, LLVMBuildICmp(builder, predicate, next, end, ""));
  LLVMDisposeBuilder(builder);
  LLVMBuildBr(o->copier.entry, header);
}

LLVMValueRef ld_emit_body(ld_emitter *e, ld_ir_loop *loop, const ld_results *results,
                          ld_evaluator *invariants) {
  LLVMValueRef body = ld_new_body(e);
  outliner o = {
      e, loop, {e, .entry = ld_builder_at_end(e, ld_new_block(e, body, "entry"))}, invariants};
  ld_start_copying(&o.copier, invariants);

  LLVMBasicBlockRef exit = ld_new_block(e, body, "exit");
  ld_put(e->arena, &o.copier.copies, LLVMBasicBlockAsValue(ld_ir_loop_exit(loop)),
         LLVMBasicBlockAsValue(exit));
  ld_copy_blocks(&o.copier, body, ld_blocks_of(e->program, loop));
  LLVMMoveBasicBlockAfter(exit, LLVMGetLastBasicBlock(body));

  LLVMBuilderRef builder = ld_builder_at_end(e, exit);
  ld_store_results(&o.copier, builder, results, LLVMGetParam(body, 3));
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  start_scalars(&o, LLVMGetParam(body, 1));
  count_iterations(&o, LLVMGetParam(body, 1), LLVMGetParam(body, 2));
  LLVMDisposeBuilder(o.copier.entry);
  return body;
}
