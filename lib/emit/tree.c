/* Emits the control flow of a reordered nest, and outlines its parallel loops. */
#include "emit/emitter.h"

enum { MAX_ACCUMULATORS = 16 };

/* A loop between its opening and its closing. */
typedef struct {
  ld_evaluator inside;
  LLVMValueRef variable, to, stride;
  LLVMBasicBlockRef before, entered, header, after;
} loop;

static void emit(ld_writer *w, ld_evaluator *scope, const ld_step *step);

static ld_evaluator nested_in(ld_evaluator *scope) {
  return (ld_evaluator){scope->emitter, scope->builder, .invariants = scope->invariants,
                        .outer = scope};
}

static LLVMBasicBlockRef new_block(const ld_writer *w, const char *name) {
  return ld_new_block(w->copier.emitter, w->function, name);
}

/* Leaves the builder where the loop is known to run, before its first iteration. */
static loop test_loop(ld_writer *w, ld_evaluator *scope, LLVMValueRef from, LLVMValueRef to,
                      LLVMValueRef stride) {
  LLVMBuilderRef builder = scope->builder;
  loop l = {nested_in(scope),
            from,
            to,
            stride,
            LLVMGetInsertBlock(builder),
            new_block(w, "enter"),
            new_block(w, "loop"),
            new_block(w, "after")};
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLE, from, to, ""), l.entered, l.after);
  LLVMPositionBuilderAtEnd(builder, l.entered);
  return l;
}

static loop test_for(ld_writer *w, ld_evaluator *scope, const ld_step *step) {
  LLVMValueRef from = ld_evaluate(scope, step->from), to = ld_evaluate(scope, step->to);
  return test_loop(w, scope, from, to, ld_evaluate(scope, step->stride));
}

static void enter_loop(loop *l, const ld_symbol *variable) {
  LLVMBuilderRef builder = l->inside.builder;
  LLVMValueRef from = l->variable;
  LLVMBuildBr(builder, l->header);
  LLVMPositionBuilderAtEnd(builder, l->header);
  l->variable = LLVMBuildPhi(builder, l->inside.emitter->i64, "at");
  ld_add_incoming(l->variable, from, l->entered);
  ld_bind(&l->inside, variable, l->variable);
}

/* Returns the branch that goes round again. */
static LLVMValueRef close_loop(const loop *l) {
  LLVMBuilderRef builder = l->inside.builder;
  LLVMValueRef next = LLVMBuildNSWAdd(builder, l->variable, l->stride, "");
  ld_add_incoming(l->variable, next, LLVMGetInsertBlock(builder));
  LLVMValueRef branch = LLVMBuildCondBr(
      builder, LLVMBuildICmp(builder, LLVMIntSLE, next, l->to, ""), l->header, l->after);
  LLVMMoveBasicBlockAfter(l->after, LLVMGetInsertBlock(builder));
  LLVMPositionBuilderAtEnd(builder, l->after);
  return branch;
}

static void emit_for(ld_writer *w, ld_evaluator *scope, const ld_step *step) {
  loop l = test_for(w, scope, step);
  if (!step->independent) {
    enter_loop(&l, step->variable);
    emit(w, &l.inside, step->body);
    LLVMValueRef branch = close_loop(&l);
    if (step->is_diagonal || (step->body && step->body->kind >= LD_PACK))
      ld_mark_final(branch);
    return;
  }
  /* No iteration writes what another reads, so a read that stays in place can be made once. */
  ld_instance at = ld_instance_of(w, &l.inside, step->body, 0, 0);
  ld_hoist_reads(&at, step->variable);
  enter_loop(&l, step->variable);
  w->accesses.count = 0;
  ld_emit_assignment(&at);
  ld_mark_parallel(close_loop(&l), w->accesses.items, w->accesses.count);
}

static void emit_if(ld_writer *w, ld_evaluator *scope, const ld_step *step) {
  LLVMBuilderRef builder = scope->builder;
  LLVMBasicBlockRef sides[] = {new_block(w, "then"), new_block(w, "else")},
                    after = new_block(w, "join");
  LLVMBuildCondBr(builder, ld_evaluate_condition(scope, step->condition), sides[0], sides[1]);
  for (int k = 0; k < 2; k++) {
    ld_evaluator inside = nested_in(scope);
    LLVMPositionBuilderAtEnd(builder, sides[k]);
    emit(w, &inside, k ? step->otherwise : step->body);
    LLVMBuildBr(builder, after);
  }
  LLVMPositionBuilderAtEnd(builder, after);
}

/* One iteration of the kernel's loops; or if `sweep` is given, several of that one at once. */
static void update_cells(ld_writer *w, ld_evaluator *scope, const ld_step *kernel,
                         const ld_symbol *sweep, LLVMValueRef *values) {
  for (int k = 0; k < kernel->height * kernel->vectors; k++) {
    ld_table columns = {0};
    for (int ahead = 0; ahead < (sweep ? kernel->transposed : 1); ahead++) {
      ld_instance at = ld_instance_of(w, scope, kernel, k / kernel->vectors,
                                      k % kernel->vectors * kernel->lanes);
      at.accumulator = values[k];
      if (sweep)
        ld_move_ahead(&at, sweep, ahead, &columns);
      if (sweep && !k && !ahead)
        ld_prefetch_rows(&at);
      values[k] = ld_widened(&at, ld_emit_operand(&at, kernel->assignment->stores.items[0].value));
    }
  }
}

static void emit_sweep(ld_writer *w, ld_evaluator *scope, const ld_step *kernel,
                       const ld_step *sweep, bool in_groups, LLVMValueRef *values);

/* Runs `sweep` and the loops inside it, with the kernel's cells in `values`. */
static void emit_sweeps(ld_writer *w, ld_evaluator *scope, const ld_step *kernel,
                        const ld_step *sweep, LLVMValueRef *values) {
  if (!sweep) {
    update_cells(w, scope, kernel, NULL, values);
    return;
  }
  ld_algebra *algebra = scope->emitter->plan->nest->algebra;
  ld_step rest = *sweep;
  if (kernel->transposed && !sweep->body) {
    ld_step groups = *sweep;
    groups.stride = ld_constant(algebra, kernel->transposed);
    groups.to = ld_plus(algebra, sweep->to, 1 - kernel->transposed);
    emit_sweep(w, scope, kernel, &groups, true, values);
    const ld_poly *end = ld_plus(algebra, sweep->to, 1);
    rest.from =
        ld_sub(algebra, end, ld_mod(algebra, ld_sub(algebra, end, sweep->from), groups.stride));
  }
  emit_sweep(w, scope, kernel, &rest, false, values);
}

static void emit_sweep(ld_writer *w, ld_evaluator *scope, const ld_step *kernel,
                       const ld_step *sweep, bool in_groups, LLVMValueRef *values) {
  LLVMBuilderRef builder = scope->builder;
  int count = kernel->height * kernel->vectors;
  LLVMValueRef first[MAX_ACCUMULATORS], carried[MAX_ACCUMULATORS];
  loop l = test_for(w, scope, sweep);
  enter_loop(&l, sweep->variable);
  for (int k = 0; k < count; k++) {
    first[k] = values[k];
    values[k] = carried[k] = LLVMBuildPhi(builder, LLVMTypeOf(first[k]), "cell");
    ld_add_incoming(carried[k], first[k], l.entered);
  }
  if (in_groups)
    update_cells(w, &l.inside, kernel, sweep->variable, values);
  else
    emit_sweeps(w, &l.inside, kernel, sweep->body, values);
  LLVMBasicBlockRef latch = LLVMGetInsertBlock(builder);
  ld_mark_final(close_loop(&l));
  for (int k = 0; k < count; k++) {
    LLVMValueRef result = LLVMBuildPhi(builder, LLVMTypeOf(first[k]), "");
    ld_add_incoming(carried[k], values[k], latch);
    ld_add_incoming(result, first[k], l.before);
    ld_add_incoming(result, values[k], latch);
    values[k] = result;
  }
}

/* Rows are too far apart for the processor's prefetcher. This asks for the next strip. */
static void prefetch_next_strip(ld_writer *w, ld_evaluator *scope, const ld_step *step, int row,
                                const ld_cell *cell) {
  enum { CACHE_LINE = 64 };
  int width = step->vectors * step->lanes, line = CACHE_LINE / (int)ld_constant_term(cell->size);
  for (int column = 2 * width - 1; step->vectors > 1 && column >= width; column -= line) {
    ld_instance at = ld_instance_of(w, scope, step, row, column);
    ld_prefetch_cell(&at, cell);
  }
}

static LLVMValueRef without_overlap(const ld_instance *at, LLVMValueRef old, LLVMValueRef updated) {
  ld_emitter *e = at->scope->emitter;
  LLVMBuilderRef builder = at->scope->builder;
  LLVMValueRef *numbers = LD_NEW_ARRAY(e->arena, LLVMValueRef, at->lanes);
  for (int lane = 0; lane < at->lanes; lane++)
    numbers[lane] = LLVMConstInt(e->i32, (uint64_t)lane, false);
  LLVMValueRef count =
      LLVMBuildTrunc(builder, ld_evaluate(at->scope, at->step.overlap), e->i32, "");
  return LLVMBuildSelect(builder,
                         LLVMBuildICmp(builder, LLVMIntSLT,
                                       LLVMConstVector(numbers, (unsigned)at->lanes),
                                       ld_widened(at, count), ""),
                         old, updated, "");
}

static void emit_kernel(ld_writer *w, ld_evaluator *scope, const ld_step *kernel) {
  const ld_cell *target = &kernel->assignment->stores.items[0].cell;
  LLVMValueRef values[MAX_ACCUMULATORS];
  for (int row = 0; row < kernel->height && kernel->buffers.count; row++)
    prefetch_next_strip(w, scope, kernel, row, target);
  for (int storing = 0; storing < 2; storing++) {
    if (storing)
      emit_sweeps(w, scope, kernel, kernel->body, values);
    for (int k = 0; k < kernel->height * kernel->vectors; k++) {
      ld_instance at = ld_instance_of(w, scope, kernel, k / kernel->vectors,
                                      k % kernel->vectors * kernel->lanes);
      if (!storing)
        values[k] = ld_load_cell(&at, target);
      else if (kernel->overlap && kernel->lanes > 1)
        ld_store_cell(&at, target, without_overlap(&at, ld_load_cell(&at, target), values[k]));
      else
        ld_store_cell(&at, target, values[k]);
    }
  }
}

static void emit_pack(ld_writer *w, ld_evaluator *scope, const ld_step *step) {
  LD_EACH (buffer, step->buffers)
    prefetch_next_strip(w, scope, step, 0, (*buffer)->cell);
  LD_EACH (buffer, step->buffers)
    for (int k = 0; k < step->vectors; k++) {
      ld_instance at = ld_instance_of(w, scope, step, 0, k * step->lanes);
      LLVMValueRef value = ld_load_cell(&at, (*buffer)->cell);
      LLVMSetAlignment(LLVMBuildStore(scope->builder, value, ld_buffer_address(&at, *buffer)), 1);
    }
}

static void emit_parallel(ld_writer *w, ld_evaluator *scope, const ld_step *step) {
  ld_emitter *e = scope->emitter;
  ld_writer own = {.copier = w->copier, .function = ld_new_body(e, ".body")};
  LLVMBuilderRef builder = ld_builder_at_end(e, new_block(&own, "entry"));
  /* What the scopes around it have computed is foreign to it, and arrives through its context. */
  ld_evaluator inside = {e, builder, .invariants = scope->invariants, .outer = scope};
  LLVMValueRef last = LLVMBuildSub(builder, LLVMGetParam(own.function, 2), ld_i64(e, 1), "");
  loop l = test_loop(&own, &inside, LLVMGetParam(own.function, 1), last, ld_i64(e, 1));
  enter_loop(&l, step->variable);
  emit(&own, &l.inside, step->body);
  close_loop(&l);
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);

  ld_launch launch = ld_start_launch(e, scope->builder, ld_new_site(e));
  launch.flags |= LD_RUN_COMMITTED | (step->is_uneven ? LD_RUN_MEASURED : LD_RUN_EVEN);
  ld_set_function(&launch, offsetof(ld_call, body), own.function);
  LD_SET(&launch, trips, ld_evaluate(scope, ld_plus(e->plan->nest->algebra, step->to, 1)));
  LD_SET(&launch, work, ld_evaluate(scope, step->work));
  ld_emit_launch(&launch, "run");
}

static void emit(ld_writer *w, ld_evaluator *scope, const ld_step *step) {
  if (!step)
    return;
  switch (step->kind) {
  case LD_TRY: /* These two are around the steps of a new order, and never among them. */
  case LD_OUTLINE:
    break;
  case LD_SEQUENCE:
    emit(w, scope, step->body);
    emit(w, scope, step->otherwise);
    break;
  case LD_LET: {
    ld_evaluator inside = nested_in(scope);
    ld_bind(&inside, step->variable, ld_evaluate(scope, step->from));
    emit(w, &inside, step->body);
    break;
  }
  case LD_FOR:
    emit_for(w, scope, step);
    break;
  case LD_PARALLEL:
    emit_parallel(w, scope, step);
    break;
  case LD_IF:
    emit_if(w, scope, step);
    break;
  case LD_ASSIGN: {
    ld_instance at = ld_instance_of(w, scope, step, 0, 0);
    ld_emit_assignment(&at);
    break;
  }
  case LD_MICROKERNEL:
    emit_kernel(w, scope, step);
    break;
  case LD_FACTOR: {
    ld_instance at = ld_instance_of(w, scope, step, 0, 0);
    ld_store_factor(&at);
    break;
  }
  case LD_PACK:
    emit_pack(w, scope, step);
    break;
  }
}

static bool packs(const ld_step *step) {
  return step && (step->kind >= LD_PACK || packs(step->body) || packs(step->otherwise));
}

static void emit_all(ld_emitter *e, LLVMBuilderRef builder, ld_evaluator *invariants) {
  ld_writer w = {.copier = {e, .scopes = ld_scopes_for_arrays(e)},
                 .function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder))};
  emit(&w, &(ld_evaluator){e, builder, .invariants = invariants}, e->plan->tree);
}

LLVMValueRef ld_emit_steps(ld_emitter *e, LLVMBuilderRef builder, ld_evaluator *invariants) {
  if (!packs(e->plan->tree)) {
    emit_all(e, builder, invariants);
    return LLVMConstAllOnes(e->i1);
  }
  /* The caller's stack may be too small for the buffers. */
  LLVMValueRef nest = ld_new_function(
      e, ".nest", LLVMFunctionType(LLVMVoidTypeInContext(e->context), &e->pointer, 1, false));
  ld_add_attribute(nest, LD_QUIET);
  LLVMBuilderRef own = ld_builder_at_end(e, ld_new_block(e, nest, "entry"));
  emit_all(e, own, invariants);
  LLVMBuildRetVoid(own);
  LLVMDisposeBuilder(own);
  LLVMValueRef arguments[] = {nest, ld_close_over_context(e, nest, builder),
                              ld_i64(e, (int64_t)e->packed_bytes), ld_i64(e, 0)};
  return ld_call_runtime(e, builder, "with_stack", e->i1, arguments, LD_COUNT(arguments));
}
