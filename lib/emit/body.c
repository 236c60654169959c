/* The function that threads run, in steps between which a strategy adds its own. */
#include "emit/outline.h"
#include "model/summary.h"

/* One copy of the whole loop, which takes carried variables from their states and puts them back.
 */
static void emit_whole(ld_outline *o) {
  const ld_parallel_loop *s = o->whole;
  ld_emitter *e = o->emitter;
  ld_scalars scalars = e->plan->data.scalars;
  LLVMValueRef *starts = LD_NEW_ARRAY(e->arena, LLVMValueRef, scalars.count);
  for (int k = 0; k < scalars.count; k++)
    if (s->states[k] && !o->defers)
      starts[k] = LLVMBuildLoad2(o->builder, LLVMGetAllocatedType(s->states[k]), s->states[k], "");
    else if (scalars.items[k].is_in_section)
      starts[k] = s->firsts[k];
  ld_copy_range(o, starts);
  for (int k = 0; k < scalars.count; k++)
    if (s->states[k] && !o->defers)
      LLVMBuildStore(o->builder, ld_copy_of(&o->copier, scalars.items[k].next), s->states[k]);
  LD_EACH (result, s->results)
    ld_store_result(o, result);
  if (!o->stop)
    return;
  LLVMBuildRetVoid(o->builder);
  LLVMPositionBuilderAtEnd(o->builder, o->stop);
  LD_EACH (result, s->results)
    ld_store_result(o, result);
  ld_call_runtime(e, o->builder, "stop", NULL, (LLVMValueRef[]){o->worker, o->counter}, 2);
}

/* A variable that keeps its last value gets a flag beside it, which vectors may not allow. That
 * does not matter to the loops inside. */
bool ld_keeps_variables(const ld_plan *plan) {
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->cell || (scalar->operation == LD_OP_LAST && plan->nest->loops.count == 1))
      return false;
  return !plan->data.cells.count && !plan->strategy->resumes;
}

/* Moves the value before `place` if it is computed in that block, and if it can. */
static bool hoist(ld_program *program, LLVMValueRef value, LLVMBasicBlockRef block,
                  LLVMBuilderRef place, int fuel) {
  if (!LLVMIsAInstruction(value) || LLVMGetInstructionParent(value) != block)
    return true;
  for (int k = 0; k < LLVMGetNumOperands(value); k++) {
    LLVMValueRef operand = LLVMGetOperand(value, (unsigned)k);
    bool is_inside = LLVMIsAInstruction(operand) && LLVMGetInstructionParent(operand) == block;
    if (is_inside &&
        (!fuel || LLVMIsAPHINode(operand) || !ld_is_pure(program, operand) ||
         !ld_is_speculatable(operand) || !hoist(program, operand, block, place, fuel - 1)))
      return false;
  }
  LLVMInstructionRemoveFromParent(value);
  LLVMInsertIntoBuilder(place, value);
  return true;
}

/* Those in a loop's header, which are sure to be made. */
static void hoist_invariant_reads(ld_outline *o) {
  enum { FUEL = 6 };
  ld_emitter *e = o->emitter;
  LD_EACH (read, e->plan->data.invariant) {
    ld_ir_loop *loop = (*read)->loop->origin;
    LLVMValueRef copy = ld_copy_of(&o->copier, (*read)->instruction);
    if (!ld_has_preheader(loop) || !LLVMIsALoadInst(copy))
      continue;
    LLVMBuilderRef place = ld_builder_before(
        e, LLVMGetBasicBlockTerminator(ld_copy_of_block(&o->copier, ld_ir_loop_entering(loop))));
    hoist(e->program, copy, ld_copy_of_block(&o->copier, ld_ir_loop_header(loop)), place, FUEL);
    LLVMDisposeBuilder(place);
  }
}

ld_body_builder ld_start_body(const ld_parallel_loop *s, ld_launch *launch) {
  return (ld_body_builder){ld_start_outline(s, ".body"), .launch = launch};
}

void ld_copy_whole_loop(ld_body_builder *b) {
  ld_outline *o = &b->outline;
  emit_whole(o);
  const ld_strategy *strategy = o->emitter->plan->strategy;
  if (strategy == &ld_doall_strategy || strategy == &ld_pivot_strategy ||
      strategy == &ld_checked_strategy)
    ld_straighten_walks(o);
  hoist_invariant_reads(o);
  ld_values reads = o->emitter->plan->tree->vectorized.count
                        ? ld_reads_of_constants(o->emitter->plan)
                        : (ld_values){0};
  LD_EACH (read, reads)
    if (LLVMIsALoadInst(ld_get(&o->copier.copies, *read)))
      ld_set_mark(ld_get(&o->copier.copies, *read), LD_READS_CONSTANT);
  ld_use_private_copies(o, &b->doubts.checked);
  b->doubts.header = LLVMGetInstructionParent(o->counter);
  LD_EACH (read, o->emitter->plan->data.doubtful)
    LD_PUSH(o->emitter->arena, b->doubts.doubtful, ld_copy_of(&o->copier, (*read)->site));
}

void ld_close_body(ld_body_builder *b) {
  ld_outline *o = &b->outline;
  const ld_step *tree = o->emitter->plan->tree;
  ld_set_function(b->launch, offsetof(ld_call, body), ld_end_outline(o));
  ld_redirect_callees(o);
  LD_EACH (each, tree->vectorized)
    ld_mark_copy(o, each->loop, ld_vector_mark(o->emitter, each));
  if (tree->collapsed) {
    ld_mark_copy(o, tree->collapsed, LD_COLLAPSED);
    b->launch->flags |= ld_run_in_parts(o->emitter, o->function) ? LD_RUN_COLLAPSES : 0;
  }
}

void ld_secure_body(ld_body_builder *b) {
  if ((b->doubts.is_total || b->doubts.doubtful.count) &&
      ld_make_speculation_safe(b->outline.emitter, b->outline.function, &b->doubts))
    b->launch->flags |= b->doubts.may_fault ? LD_RUN_AHEAD : LD_RUN_TESTS_READS;
}

void ld_finish_body(ld_body_builder *b) {
  ld_emitter *e = b->outline.emitter;
  if (e->plan->tree->vectorized.count && !ld_vectorize_loops(e, b->outline.function))
    e->transformations &= ~(unsigned)(LD_VECTORIZED | LD_INTERCHANGED);
  ld_lower_checks(e, b->outline.function);
}

void ld_complete_body(ld_body_builder *b) {
  ld_close_body(b);
  ld_secure_body(b);
  ld_finish_body(b);
}

void ld_emit_plain_body(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  ld_outline plain = ld_start_outline(s, ".plain");
  /* The guard has only kept apart what was guessed. */
  if (e->plan->nest->tame_effects & LD_MAY_STRAY)
    plain.copier.scopes = NULL;
  emit_whole(&plain);
  if (ld_keeps_variables(e->plan))
    ld_add_attribute(plain.function, LD_VERBATIM);
  ld_set_function(launch, offsetof(ld_call, plain), ld_end_outline(&plain));

  ld_describe_private_copies(s, launch);
}
