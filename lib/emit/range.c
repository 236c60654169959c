/* Copies the outermost loop into a function that runs any range of its iterations. */
#include "emit/outline.h"

/* Computes values of one iteration in straight-line code. */
typedef struct iteration {
  const ld_parallel_loop *whole;
  ld_copier *copier;
  LLVMBuilderRef builder;
  LLVMValueRef number;
  ld_table values;
  struct iteration *previous;
} iteration;

static LLVMValueRef value_in(iteration *at, LLVMValueRef value);

static LLVMValueRef induction_in(const iteration *at, const ld_scalar *scalar, LLVMValueRef start) {
  ld_emitter *e = at->whole->emitter;
  ld_evaluator evaluator = {e, at->builder, .invariants = at->whole->invariants};
  ld_bind(&evaluator, e->plan->nest->loops.items[0]->counter, at->number);
  LLVMValueRef advance = ld_evaluate(&evaluator, scalar->value);
  if (ld_is_pointer(start))
    return LLVMBuildGEP2(at->builder, e->i8, start, &advance, 1, "");
  return LLVMBuildAdd(at->builder, start,
                      LLVMBuildTruncOrBitCast(at->builder, advance, LLVMTypeOf(start), ""), "");
}

/* Iteration 0 stands in for the one before it, so that there is no need to branch. */
static LLVMValueRef forwarded_in(iteration *at, const ld_scalar *scalar, LLVMValueRef start) {
  ld_emitter *e = at->whole->emitter;
  if (!at->previous) {
    at->previous = LD_NEW(e->arena, iteration);
    *at->previous =
        (iteration){at->whole, at->copier, at->builder,
                    .number = ld_call_intrinsic(at->builder, "llvm.usub.sat",
                                                (LLVMValueRef[]){at->number, ld_i64(e, 1)}, 2)};
  }
  LLVMValueRef handed_on = value_in(at->previous, scalar->next);
  return LLVMBuildSelect(at->builder, LLVMBuildIsNull(at->builder, at->number, ""), start,
                         handed_on, "");
}

static LLVMValueRef scalar_in(iteration *at, const ld_scalar *scalar) {
  LLVMValueRef start =
      ld_copy_of(at->copier, at->whole->firsts[ld_number_of(at->whole->emitter, scalar)]);
  switch (scalar->kind) {
  case LD_INDUCTION:
    return induction_in(at, scalar, start);
  case LD_FORWARDED:
    return forwarded_in(at, scalar, start);
  case LD_REDUCTION:
    return ld_neutral_value(scalar, start);
  default:
    return start;
  }
}

static LLVMValueRef value_in(iteration *at, LLVMValueRef value) {
  ld_emitter *e = at->whole->emitter;
  if (!LLVMIsAInstruction(value) ||
      !ld_ir_loop_contains(at->whole->loop, LLVMGetInstructionParent(value)) ||
      ld_get(&at->copier->shortcuts, value))
    return ld_copy_of(at->copier, value);
  LLVMValueRef result = ld_get(&at->values, value);
  if (!result && LLVMIsAPHINode(value)) {
    result = scalar_in(at, ld_scalar_for(e->plan->data.scalars, value));
  } else if (!result) {
    LLVMValueRef *operands = LD_NEW_ARRAY(e->arena, LLVMValueRef, LLVMGetNumOperands(value));
    for (int k = 0; k < LLVMGetNumOperands(value); k++)
      operands[k] = value_in(at, LLVMGetOperand(value, (unsigned)k));
    result = ld_copy_instruction(at->copier, at->builder, value, operands);
  }
  ld_put(e->arena, &at->values, value, result);
  return result;
}

LLVMValueRef ld_scalar_in(const ld_parallel_loop *s, ld_copier *copier, LLVMBuilderRef builder,
                          const ld_scalar *scalar, LLVMValueRef number) {
  return scalar_in(&(iteration){s, copier, builder, .number = number}, scalar);
}

LLVMValueRef ld_value_in(const ld_parallel_loop *s, ld_copier *copier, LLVMBuilderRef builder,
                         LLVMValueRef value, LLVMValueRef number) {
  return value_in(&(iteration){s, copier, builder, .number = number}, value);
}

LLVMValueRef ld_advance(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef start,
                        ld_increment increment, LLVMValueRef count) {
  LLVMTypeRef wide = LLVMTypeOf(count), type = LLVMTypeOf(start);
  LLVMValueRef gain =
      LLVMBuildMul(builder, count, LLVMBuildSExtOrBitCast(builder, increment.amount, wide, ""), "");
  LLVMValueRef scale = ld_i64(e, increment.scale);
  if (wide != e->i64) {
    LLVMValueRef *scales = LD_NEW_ARRAY(e->arena, LLVMValueRef, LLVMGetVectorSize(wide));
    for (unsigned k = 0; k < LLVMGetVectorSize(wide); k++)
      scales[k] = scale;
    scale = LLVMConstVector(scales, LLVMGetVectorSize(wide));
  }
  gain = LLVMBuildMul(builder, gain, scale, "");
  if (LLVMGetTypeKind(LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type)
                                                                  : type) == LLVMPointerTypeKind)
    return LLVMBuildGEP2(builder, e->i8, start, &gain, 1, "");
  return LLVMBuildAdd(builder, start, LLVMBuildTruncOrBitCast(builder, gain, type, ""), "");
}

/* The runtime counts in groups. */
static LLVMValueRef start_of_group(const ld_outline *o, LLVMValueRef group) {
  ld_emitter *e = o->emitter;
  ld_algebra *algebra = e->plan->nest->algebra;
  const ld_symbol *number = ld_new_variable(algebra);
  ld_evaluator evaluator = {e, o->builder, .invariants = o->whole->invariants};
  ld_bind(&evaluator, number, group);
  const ld_poly *start = ld_sub(algebra, ld_times(algebra, number->poly, e->plan->grouping.size),
                                e->plan->grouping.skipped);
  const ld_poly *trips = ld_plus(algebra, e->plan->nest->loops.items[0]->counter->last, 1);
  return ld_evaluate(&evaluator, ld_min(algebra, ld_max(algebra, start, algebra->zero), trips));
}

ld_outline ld_start_outline(const ld_parallel_loop *s, const char *suffix) {
  ld_emitter *e = s->emitter;
  LLVMValueRef function = ld_new_body(e, suffix);
  ld_outline o = {s,
                  e,
                  function,
                  LLVMGetParam(function, 1),
                  LLVMGetParam(function, 2),
                  LLVMGetParam(function, 3),
                  LLVMGetParam(function, 4),
                  .copier = {e, .entry = ld_builder_at_end(e, ld_new_block(e, function, "entry"))}};
  o.builder = ld_builder_at_end(e, ld_new_block(e, function, "start"));
  if (e->plan->grouping.size) {
    o.first = start_of_group(&o, o.first);
    o.end = start_of_group(&o, o.end);
  }
  ld_start_copying(&o.copier, s->invariants);
  o.cells = LD_NEW_ARRAY(e->arena, LLVMValueRef, e->plan->data.cells.count);
  for (int k = 0; k < e->plan->data.cells.count; k++) {
    LLVMValueRef store = e->plan->data.cells.items[k].stores.items[0]->instruction;
    LLVMTypeRef type = LLVMStructTypeInContext(
        e->context, (LLVMTypeRef[]){LLVMTypeOf(LLVMGetOperand(store, 0)), e->i1}, 2, false);
    o.cells[k] = LLVMBuildAlloca(o.copier.entry, type, "cell");
    LLVMBuildStore(o.builder, LLVMConstNull(type), o.cells[k]);
  }
  return o;
}

LLVMValueRef ld_end_outline(ld_outline *o) {
  LLVMBuildRetVoid(o->builder);
  LLVMBuildBr(o->copier.entry, LLVMGetNextBasicBlock(LLVMGetEntryBasicBlock(o->function)));
  LLVMDisposeBuilder(o->builder);
  LLVMDisposeBuilder(o->copier.entry);
  return o->function;
}

LLVMValueRef ld_new_header_phi(const ld_outline *o, LLVMTypeRef type, const char *name) {
  LLVMBasicBlockRef header = ld_copy_of_block(&o->copier, ld_ir_loop_header(o->whole->loop));
  LLVMBuilderRef builder = ld_builder_before(o->emitter, LLVMGetFirstInstruction(header));
  LLVMValueRef phi = LLVMBuildPhi(builder, type, name);
  LLVMDisposeBuilder(builder);
  return phi;
}

static void start_scalars(ld_outline *o, const LLVMValueRef *starts) {
  ld_emitter *e = o->emitter;
  iteration at = {o->whole, &o->copier, o->builder, .number = o->first};
  /* A version before this one, at which the loop resumes, has added that to the original. */
  LLVMValueRef added = ld_get(&e->program->counters, o->whole->loop);
  if (added)
    ld_replace_copy(&o->copier, added, NULL);
  LD_EACH (scalar, e->plan->data.scalars)
    if (scalar->cell)
      ld_replace_copy(&o->copier, scalar->phi,
                      ld_new_header_phi(o, LLVMTypeOf(scalar->phi), "handed"));
  LD_EACH (scalar, e->plan->data.scalars) {
    if (ld_get(&o->copier.shortcuts, scalar->phi))
      continue;
    LLVMValueRef start = starts ? starts[ld_number_of(e, scalar)] : NULL;
    LLVMValueRef phi = ld_copy_of(&o->copier, scalar->phi);
    ld_add_incoming(phi, start ? start : scalar_in(&at, scalar), o->preheader);
    if (scalar->cell)
      ld_add_incoming(phi, ld_copy_of(&o->copier, scalar->next),
                      ld_copy_of_block(&o->copier, ld_ir_loop_latch(o->whole->loop)));
    /* A partial sum may overflow where the running sum does not. */
    LD_EACH (link, scalar->chain)
      if (scalar->kind >= LD_REDUCTION && !scalar->is_float)
        ld_drop_poison_flags(ld_copy_of(&o->copier, *link));
  }
}

static void privatize_cells(ld_outline *o) {
  const ld_plan *plan = o->emitter->plan;
  for (int k = 0; k < plan->data.cells.count; k++)
    LD_EACH (access, plan->data.cells.items[k].stores) {
      LLVMValueRef store = ld_copy_of(&o->copier, (*access)->instruction);
      LLVMBuilderRef builder = ld_builder_before(o->emitter, store);
      LLVMValueRef fields[] = {LLVMGetOperand(store, 0), LLVMConstAllOnes(o->emitter->i1)};
      LLVMValueRef pair = LLVMGetPoison(LLVMGetAllocatedType(o->cells[k]));
      for (unsigned field = 0; field < 2; field++)
        pair = LLVMBuildInsertValue(builder, pair, fields[field], field, "");
      ld_replace_copy(&o->copier, (*access)->instruction,
                      LLVMBuildStore(builder, pair, o->cells[k]));
      LLVMDisposeBuilder(builder);
    }
}

/* Gives the copy a new latch, which tests a counter of its own. Other exits lead to `stop`. */
static LLVMBasicBlockRef new_latch(ld_outline *o, LLVMBasicBlockRef header,
                                   LLVMBasicBlockRef latch) {
  LLVMBasicBlockRef again = ld_new_block(o->emitter, o->function, "again");
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch);
  for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++)
    if (LLVMGetSuccessor(branch, k) == header)
      LLVMSetSuccessor(branch, k, again);
  ld_retarget_phis(header, latch, again);
  ld_put(o->emitter->arena, &o->copier.copies,
         LLVMBasicBlockAsValue(ld_ir_loop_latch(o->whole->loop)), LLVMBasicBlockAsValue(again));
  return again;
}

static void count_iterations(ld_outline *o, LLVMBasicBlockRef exit) {
  ld_emitter *e = o->emitter;
  LLVMBasicBlockRef header = ld_copy_of_block(&o->copier, ld_ir_loop_header(o->whole->loop));
  LLVMBasicBlockRef latch = ld_copy_of_block(&o->copier, ld_ir_loop_latch(o->whole->loop));
  if (o->stop) {
    LD_EACH (counted, e->plan->nest->loops.items[0]->counted_exits) {
      LLVMValueRef test = LLVMIsABranchInst(ld_copy_of(&o->copier, *counted));
      if (test)
        LLVMSetCondition(test, LLVMConstInt(e->i1, LLVMGetSuccessor(test, 0) != o->stop, false));
    }
    latch = new_latch(o, header, latch);
    LLVMBuilderRef builder = ld_builder_at_end(e, latch);
    LLVMBuildCondBr(builder, LLVMConstNull(e->i1), header, exit);
    LLVMDisposeBuilder(builder);
  }
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch);
  LLVMBuilderRef builder = ld_builder_before(e, branch);
  o->counter = ld_new_header_phi(o, e->i64, "iteration");
  LLVMValueRef next = LLVMBuildNUWAdd(builder, o->counter, ld_i64(e, 1), "");
  LLVMSetNSW(next, true);
  ld_add_incoming(o->counter, o->first, o->preheader);
  ld_add_incoming(o->counter, next, latch);
  LLVMIntPredicate predicate = LLVMGetSuccessor(branch, 0) == header ? LLVMIntNE : LLVMIntEQ;
  LLVMSetCondition(branch, LLVMBuildICmp(builder, predicate, next, o->end, ""));
  LLVMDisposeBuilder(builder);
  LLVMBuildBr(o->builder, header);
}

/* The model sees through a detour such as `wide = ++narrow`, under its guard. LLVM does so only
 * where the loop's own exit test bounds the narrow variable, and the copy has another test. */
static void straighten_inductions(ld_outline *o) {
  ld_emitter *e = o->emitter;
  LLVMBasicBlockRef latch = ld_copy_of_block(&o->copier, ld_ir_loop_latch(o->whole->loop));
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(latch));
  LD_EACH (scalar, e->plan->data.scalars) {
    if (scalar->kind != LD_INDUCTION || ld_get(&o->copier.shortcuts, scalar->phi) ||
        !LLVMIsACastInst(scalar->next))
      continue;
    LLVMValueRef phi = ld_copy_of(&o->copier, scalar->phi);
    LLVMSetOperand(
        phi, LLVMGetIncomingBlock(phi, 0) != latch,
        ld_scalar_in(o->whole, &o->copier, builder, scalar, ld_incoming(o->counter, latch)));
  }
  LLVMDisposeBuilder(builder);
}

void ld_copy_range(ld_outline *o, const LLVMValueRef *starts) {
  ld_emitter *e = o->emitter;
  ld_ir_loop *loop = o->whole->loop;
  ld_blocks blocks = ld_blocks_of(e->program, loop);
  ld_restart_copying(&o->copier);
  o->preheader = LLVMGetInsertBlock(o->builder);
  o->stop = e->plan->strategy->resumes ? ld_new_block(e, o->function, "stop") : NULL;
  LLVMBasicBlockRef exit = ld_new_block(e, o->function, "exit");
  LD_EACH (block, blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++)
      if (!ld_ir_loop_contains(loop, LLVMGetSuccessor(branch, k)))
        ld_put(e->arena, &o->copier.copies, LLVMBasicBlockAsValue(LLVMGetSuccessor(branch, k)),
               LLVMBasicBlockAsValue(o->stop ? o->stop : exit));
  }
  ld_copy_blocks(&o->copier, o->function, blocks);
  privatize_cells(o);
  start_scalars(o, starts);
  count_iterations(o, exit);
  straighten_inductions(o);
  LLVMMoveBasicBlockAfter(exit, LLVMGetLastBasicBlock(o->function));
  LLVMPositionBuilderAtEnd(o->builder, exit);
}
