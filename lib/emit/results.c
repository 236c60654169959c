/* Values that are used after the loop. Each chunk of iterations stores its own, and the runtime
 * merges them in order. */
#include "emit/outline.h"

static const ld_result *result_for(const ld_parallel_loop *s, LLVMValueRef value) {
  LD_EACH (result, s->results)
    if (result->value == value)
      return result;
  return NULL;
}

static const ld_result *reduction_of(const ld_parallel_loop *s, const void *phi) {
  return result_for(s, ld_scalar_for(s->emitter->plan->data.scalars, phi)->next);
}

static LLVMValueRef state_holding(const ld_parallel_loop *s, LLVMValueRef value) {
  LD_EACH (scalar, s->emitter->plan->data.scalars)
    if (ld_is_carried(scalar) && scalar->next == value)
      return s->states[ld_number_of(s->emitter, scalar)];
  return NULL;
}

static LLVMValueRef first_store(const ld_last_private *cell) {
  return cell->stores.items[0]->instruction;
}

/* A chunk whose extremum beats those before it has certainly assigned the position. */
static bool needs_flag(const ld_scalar *reduction) {
  return reduction->restarts ||
         (reduction->operation == LD_OP_LAST && (!reduction->leader || reduction->takes_ties));
}

static void list_results(ld_parallel_loop *s) {
  ld_emitter *e = s->emitter;
  LD_EACH (scalar, e->plan->data.scalars)
    if (scalar->kind == LD_REDUCTION && !scalar->ordered)
      LD_PUSH(e->arena, s->results,
              (ld_result){scalar->next, scalar, .has_flag = needs_flag(scalar)});
  if (!e->plan->strategy->resumes)
    LD_EACH_PHI (phi, ld_ir_loop_exit(s->loop)) {
      LLVMValueRef value = ld_incoming(phi, ld_ir_loop_latch(s->loop));
      if (!result_for(s, value) && !state_holding(s, value))
        LD_PUSH(e->arena, s->results, (ld_result){.value = value});
    }
  LD_EACH (cell, e->plan->data.cells)
    LD_PUSH(e->arena, s->results, (ld_result){.cell = cell, .has_flag = true});
  LD_LIST(LLVMTypeRef) fields = {0};
  LD_EACH (result, s->results) {
    result->field = (unsigned)fields.count;
    LD_PUSH(
        e->arena, fields,
        LLVMTypeOf(result->cell ? LLVMGetOperand(first_store(result->cell), 0) : result->value));
    if (result->has_flag)
      LD_PUSH(e->arena, fields, result->reduction && result->reduction->restarts ? e->i8 : e->i1);
  }
  s->results_type =
      LLVMStructTypeInContext(e->context, fields.items, (unsigned)fields.count, false);
}

/* The runtime's buffers are aligned for any scalar, but not for every vector. */
static LLVMValueRef loosely_aligned(LLVMValueRef access) {
  LLVMSetAlignment(access, 1);
  return access;
}

static void store_field(const ld_parallel_loop *s, LLVMBuilderRef builder, LLVMValueRef record,
                        unsigned field, LLVMValueRef value) {
  loosely_aligned(LLVMBuildStore(builder, value,
                                 LLVMBuildStructGEP2(builder, s->results_type, record, field, "")));
}

static LLVMValueRef load_field(const ld_parallel_loop *s, LLVMBuilderRef builder,
                               LLVMValueRef record, unsigned field) {
  return loosely_aligned(
      LLVMBuildLoad2(builder, LLVMStructGetTypeAtIndex(s->results_type, field),
                     LLVMBuildStructGEP2(builder, s->results_type, record, field, ""), ""));
}

/* The access's address in the first iteration. */
static LLVMValueRef first_address(const ld_parallel_loop *s, const ld_access *access) {
  const ld_nest *nest = s->emitter->plan->nest;
  return ld_emit_address(&(ld_evaluator){s->emitter, s->builder, .invariants = s->invariants}, NULL,
                         access->base,
                         ld_substitute(nest->algebra, access->offset, nest->loops.items[0]->counter,
                                       nest->algebra->zero));
}

void ld_start_results(ld_parallel_loop *s) {
  ld_emitter *e = s->emitter;
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(s->builder));
  s->firsts = LD_NEW_ARRAY(e->arena, LLVMValueRef, e->plan->data.scalars.count);
  s->states = LD_NEW_ARRAY(e->arena, LLVMValueRef, e->plan->data.scalars.count);
  LD_EACH (scalar, e->plan->data.scalars) {
    int k = ld_number_of(e, scalar);
    LLVMTypeRef type = LLVMTypeOf(scalar->phi);
    s->firsts[k] =
        scalar->cell
            ? loosely_aligned(LLVMBuildLoad2(s->builder, type, first_address(s, scalar->cell), ""))
            : ld_incoming(scalar->phi, ld_ir_loop_entering(s->loop));
    if (ld_is_carried(scalar)) {
      s->states[k] = ld_entry_alloca(e, function, type, "state");
      LLVMBuildStore(s->builder, s->firsts[k], s->states[k]);
    }
  }
  list_results(s);
  s->total = ld_entry_alloca(e, function, s->results_type, "results");
  if (LLVMCountStructElementTypes(s->results_type))
    LLVMBuildStore(s->builder, LLVMConstNull(s->results_type), s->total);
  LD_EACH (result, s->results)
    if (result->reduction)
      store_field(s, s->builder, s->total, result->field,
                  s->firsts[ld_number_of(e, result->reduction)]);
}

void ld_store_result(ld_outline *o, const ld_result *result) {
  const ld_parallel_loop *s = o->whole;
  LLVMValueRef value, flag = NULL;
  if (result->cell) {
    LLVMValueRef cell = o->cells[result->cell - o->emitter->plan->data.cells.items];
    LLVMValueRef pair = LLVMBuildLoad2(o->builder, LLVMGetAllocatedType(cell), cell, "");
    value = LLVMBuildExtractValue(o->builder, pair, 0, "");
    flag = LLVMBuildExtractValue(o->builder, pair, 1, "");
  } else if (!result->has_flag || result->reduction->restarts ||
             !ld_find_latest(o, result->reduction, &value, &flag)) {
    /* Where a search stops, the iteration that it is in does not count. */
    bool has_stopped = LLVMGetInsertBlock(o->builder) == o->stop;
    LLVMValueRef own = has_stopped ? result->reduction->phi : result->value;
    value = ld_copy_of(&o->copier, own);
    flag = result->has_flag ? ld_shadow_of(o, result->reduction, own) : NULL;
  }
  store_field(s, o->builder, o->partial, result->field, value);
  if (flag)
    store_field(s, o->builder, o->partial, result->field + 1, flag);
}

static LLVMValueRef merged(const ld_parallel_loop *s, LLVMBuilderRef builder,
                           const ld_result *result, LLVMValueRef total, LLVMValueRef partial) {
  const ld_scalar *reduction = result->reduction;
  LLVMValueRef later = load_field(s, builder, partial, result->field);
  if (!reduction && !result->has_flag)
    return later;
  LLVMValueRef earlier = load_field(s, builder, total, result->field);
  if (reduction && reduction->restarts) {
    LLVMValueRef history = load_field(s, builder, partial, result->field + 1);
    store_field(
        s, builder, total, result->field + 1,
        LLVMBuildOr(builder, history, load_field(s, builder, total, result->field + 1), ""));
    return ld_combine_restarting(s->emitter, builder, reduction, earlier, later, history);
  }
  if (reduction && reduction->operation != LD_OP_LAST)
    return ld_combine(builder, reduction->operation, reduction->takes_ties, earlier, later);
  LLVMValueRef wins = result->has_flag ? load_field(s, builder, partial, result->field + 1)
                                       : LLVMConstAllOnes(s->emitter->i1);
  if (reduction && reduction->leader) {
    const ld_result *leader = reduction_of(s, reduction->leader);
    LLVMValueRef before = load_field(s, builder, total, leader->field);
    wins = LLVMBuildAnd(builder, wins,
                        ld_wins(builder, leader->reduction->operation, reduction->takes_ties,
                                before, load_field(s, builder, partial, leader->field)),
                        "");
  }
  if (result->has_flag)
    store_field(s, builder, total, result->field + 1,
                LLVMBuildOr(builder, wins, load_field(s, builder, total, result->field + 1), ""));
  return LLVMBuildSelect(builder, wins, later, earlier, "");
}

LLVMValueRef ld_emit_merge(const ld_parallel_loop *s) {
  ld_emitter *e = s->emitter;
  if (!s->results.count)
    return NULL;
  LLVMTypeRef parameters[] = {e->pointer, e->pointer};
  LLVMValueRef merge = ld_new_function(
      e, ".merge", LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 2, false));
  LLVMValueRef total = LLVMGetParam(merge, 0);
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_new_block(e, merge, "entry"));
  LLVMValueRef *values = LD_NEW_ARRAY(e->arena, LLVMValueRef, s->results.count);
  for (int k = 0; k < s->results.count; k++)
    values[k] = merged(s, builder, &s->results.items[k], total, LLVMGetParam(merge, 1));
  for (int k = 0; k < s->results.count; k++)
    store_field(s, builder, total, s->results.items[k].field, values[k]);
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  ld_finish_function(e, merge);
  return merge;
}

LLVMValueRef ld_final_value(const ld_parallel_loop *s, LLVMValueRef value) {
  LLVMValueRef state = state_holding(s, value);
  return state ? LLVMBuildLoad2(s->builder, LLVMTypeOf(value), state, "")
               : load_field(s, s->builder, s->total, result_for(s, value)->field);
}

void ld_store_cells(const ld_parallel_loop *s) {
  ld_emitter *e = s->emitter;
  LD_EACH (result, s->results) {
    if (!result->cell)
      continue;
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(s->builder));
    LLVMBasicBlockRef store = ld_new_block(e, function, "store"),
                      after = ld_new_block(e, function, "stored");
    LLVMBuildCondBr(s->builder, load_field(s, s->builder, s->total, result->field + 1), store,
                    after);
    LLVMPositionBuilderAtEnd(s->builder, store);
    const ld_result *source =
        result->cell->mirrored ? reduction_of(s, result->cell->mirrored) : result;
    loosely_aligned(LLVMBuildStore(s->builder, load_field(s, s->builder, s->total, source->field),
                                   first_address(s, result->cell->stores.items[0])));
    LLVMBuildBr(s->builder, after);
    LLVMPositionBuilderAtEnd(s->builder, after);
  }
}
