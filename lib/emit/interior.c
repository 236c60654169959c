/* Gives a loop a second copy for its interior, without the tests for its borders:
 *
 *     for (k = first; k < end; k++) {
 *       if (width <= k && k + SHORTEST <= stop)
 *         for (; k < stop; k++)
 *           the iteration without those tests
 *       the iteration
 *     }
 */
#include "emit/outline.h"

enum { SHORTEST = 8 };

static void settle(ld_copier *copier, LLVMValueRef test, int outcome) {
  const ld_emitter *e = copier->emitter;
  LLVMValueRef copy = ld_copy_of(copier, test), a = LLVMGetOperand(copy, 0),
               b = LLVMGetOperand(copy, 1);
  LLVMBuilderRef builder = ld_builder_before(e, copy);
  LLVMValueRef value = outcome ? b : a;
  if (LLVMIsAICmpInst(copy))
    value = LLVMConstInt(e->i1, (unsigned)outcome, false);
  else if (outcome && !LLVMIsACallInst(copy))
    value = (ld_opcode(copy) == LLVMURem ? LLVMBuildNUWSub : LLVMBuildNSWSub)(builder, a, b, "");
  LLVMDisposeBuilder(builder);
  LLVMReplaceAllUsesWith(copy, value);
}

/* The copy of the loop in the outline. */
typedef struct {
  ld_blocks blocks;
  LLVMBasicBlockRef header, latch;
  LLVMValueRef counter, end;
} outlined_loop;

static outlined_loop find_copy(ld_outline *o, const ld_loop *loop, ld_evaluator *evaluator) {
  ld_emitter *e = o->emitter;
  ld_blocks blocks = ld_blocks_of(e->program, loop->origin);
  outlined_loop l = {{0},
                     ld_copy_of_block(&o->copier, ld_ir_loop_header(loop->origin)),
                     ld_copy_of_block(&o->copier, ld_ir_loop_latch(loop->origin)),
                     o->counter,
                     o->end};
  LD_EACH (block, blocks)
    LD_PUSH(e->arena, l.blocks, ld_copy_of_block(&o->copier, *block));
  if (!loop->parent)
    return l;
  l.counter = ld_add_counter(e, l.header, l.latch);
  l.end = ld_evaluate(evaluator, ld_plus(e->plan->nest->algebra, loop->counter->last, 1));
  return l;
}

static void add_interior(ld_outline *o, const ld_loop *loop, int width) {
  ld_emitter *e = o->emitter;
  ld_evaluator evaluator = {e, o->copier.entry, .invariants = o->whole->invariants};
  outlined_loop l = find_copy(o, loop, &evaluator);
  ld_copier copier = {e, .entry = o->copier.entry};
  ld_copy_blocks(&copier, o->function, l.blocks);
  LD_EACH (border, e->plan->tree->borders)
    if ((*border)->loop == loop)
      settle(&copier, ld_copy_of(&o->copier, (*border)->instruction), (*border)->outcome);

  LLVMBasicBlockRef header = ld_copy_of_block(&copier, l.header),
                    latch = ld_copy_of_block(&copier, l.latch),
                    leave = ld_new_block(e, o->function, "border");
  LD_EACH_PHI (phi, l.header) {
    LLVMValueRef own = ld_copy_of(&copier, phi);
    ld_add_incoming(phi, ld_incoming(own, latch), leave);
    ld_add_incoming(own, phi, l.header);
  }
  LLVMBasicBlockRef rest = ld_split_at(ld_first_non_phi(l.header));
  LLVMBuilderRef builder = ld_builder_at_end(e, l.header);
  LLVMValueRef stop = ld_call_intrinsic(
      builder, "llvm.smin",
      (LLVMValueRef[]){
          ld_evaluate(&evaluator, ld_plus(e->plan->nest->algebra, loop->counter->last, 1 - width)),
          LLVMBuildSub(builder, l.end, ld_i64(e, 1), "")},
      2);
  LLVMValueRef is_inside =
      LLVMBuildAnd(builder, LLVMBuildICmp(builder, LLVMIntSGE, l.counter, ld_i64(e, width), ""),
                   LLVMBuildICmp(builder, LLVMIntSLE, l.counter,
                                 LLVMBuildSub(builder, stop, ld_i64(e, SHORTEST), ""), ""),
                   "");
  LLVMBuildCondBr(builder, is_inside, header, rest);
  LLVMPositionBuilderAtEnd(builder, leave);
  LLVMBuildBr(builder, l.header);

  LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch);
  bool stays_if = LLVMGetSuccessor(branch, 0) == header;
  LLVMPositionBuilderBefore(builder, branch);
  LLVMSetCondition(branch,
                   LLVMBuildICmp(builder, stays_if ? LLVMIntNE : LLVMIntEQ,
                                 ld_incoming(ld_copy_of(&copier, l.counter), latch), stop, ""));
  LLVMSetSuccessor(branch, stays_if, leave);
  LLVMDisposeBuilder(builder);
}

void ld_add_interiors(ld_outline *o) {
  const ld_plan *plan = o->emitter->plan;
  LD_EACH (loop, plan->nest->loops) {
    int width = 0;
    LD_EACH (border, plan->tree->borders)
      width = (*border)->loop == *loop && (*border)->width > width ? (*border)->width : width;
    if (width) {
      add_interior(o, *loop, width);
      ld_add_attribute(o->function, LD_HAS_INTERIOR);
    }
  }
}
