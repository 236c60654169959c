/* The function that a task runs. */
#include "emit/pipeline/pipeline.h"

#include "ir/checks.h"
#include "model/hazards.h"

static bool is_target(const ld_stages_of_loop *s, LLVMBasicBlockRef block) {
  LD_EACH (target, s->targets)
    if (*target == block)
      return true;
  return false;
}

static ld_blocks blocks_of_work(ld_stages_of_loop *s) {
  ld_arena *arena = s->emitter->arena;
  ld_blocks found = {0};
  ld_table is_reached = {0};
  ld_put(arena, &is_reached, s->entry, s);
  LD_EACH (block, s->plan.blocks) {
    if (!ld_get(&is_reached, *block) || is_target(s, *block) || ld_has_rare_call(*block))
      continue;
    LD_PUSH(arena, found, *block);
    ld_put(arena, &s->is_work, *block, s);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++)
      if (ld_is_source_way(&s->plan, branch, k))
        ld_put(arena, &is_reached, LLVMGetSuccessor(branch, k), s);
  }
  return found;
}

static LLVMTypeRef type_of_outputs(const ld_stages_of_loop *s) {
  ld_emitter *e = s->emitter;
  ld_values outputs = s->plan.outputs;
  LLVMTypeRef *types = LD_NEW_ARRAY(e->arena, LLVMTypeRef, outputs.count + 1);
  types[0] = e->i32;
  for (int k = 0; k < outputs.count; k++)
    types[k + 1] = LLVMTypeOf(outputs.items[k]);
  return LLVMStructTypeInContext(e->context, types, (unsigned)outputs.count + 1, false);
}

static void store_outputs(const ld_stages_of_loop *s, ld_stage_copy *c, LLVMBuilderRef builder,
                          LLVMValueRef target) {
  ld_emitter *e = s->emitter;
  for (int k = -1; k < s->plan.outputs.count; k++) {
    LLVMValueRef value = target;
    if (k >= 0) {
      LLVMValueRef output = s->plan.outputs.items[k], zero = LLVMConstNull(LLVMTypeOf(output));
      LLVMValueRef variable = ld_entry_alloca(e, c->function, LLVMTypeOf(output), "output");
      LLVMBuilderRef start = ld_builder_before(e, LLVMGetNextInstruction(variable));
      LLVMBuildStore(start, zero, variable);
      LLVMDisposeBuilder(start);
      ld_store_when_known(e, ld_copy_of(&c->copier, output), variable);
      value = LLVMBuildLoad2(builder, LLVMTypeOf(output), variable, "");
      if (ld_values_contain(s->plan.disposed, output)) {
        ld_add_check(e, builder, "free", &value, 1);
        value = zero;
      }
    }
    LLVMValueRef field =
        LLVMBuildStructGEP2(builder, s->outputs, LLVMGetParam(c->function, 3), (unsigned)k + 1, "");
    LLVMValueRef store = LLVMBuildStore(builder, value, field);
    LLVMSetAlignment(store, 1);
    ld_set_modelled(store, true);
  }
  LLVMBuildRetVoid(builder);
}

/* What the loop has left in a variable that starts its life is nothing that a task depends on. */
static void clear_new_variables(const ld_stages_of_loop *s, ld_stage_copy *c) {
  enum { LARGEST = 512 };
  ld_emitter *e = s->emitter;
  LD_EACH (block, s->plan.blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      if (!ld_get(&s->is_work, *block) || !ld_is_intrinsic(each, "lifetime.start"))
        continue;
      LLVMValueRef variable = LLVMGetOperand(each, LLVMGetNumArgOperands(each) - 1), next = each;
      if (!LLVMIsAAllocaInst(variable) || ld_get(&c->copier.copies, variable))
        continue;
      while (next && (ld_is_marker(next) || !LLVMIsAInstruction(ld_get(&c->copier.copies, next))))
        next = LLVMGetNextInstruction(next);
      uint64_t bytes = LLVMABISizeOfType(e->program->layout, LLVMGetAllocatedType(variable));
      if (!next || bytes > LARGEST)
        continue;
      LLVMBuilderRef builder = ld_builder_before(e, ld_get(&c->copier.copies, next));
      LLVMBuildMemSet(builder, variable, LLVMConstNull(e->i8), ld_i64(e, (int64_t)bytes), 1);
      LLVMDisposeBuilder(builder);
    }
}

void ld_emit_work(ld_stages_of_loop *s) {
  ld_emitter *e = s->emitter;
  ld_stage_copy c = ld_start_stage(s, ".work");
  LLVMBuilderRef builder = ld_builder_at_end(e, c.end);
  LLVMBuildUnreachable(builder);
  LLVMBasicBlockRef done = ld_new_block(e, c.function, "done");
  LLVMPositionBuilderAtEnd(builder, done);
  LLVMValueRef target = LLVMBuildPhi(builder, e->i32, "target");
  for (int k = 0; k < s->targets.count; k++) {
    LLVMBasicBlockRef exit = ld_new_block(e, c.function, "exit");
    ld_put(e->arena, &c.copier.copies, LLVMBasicBlockAsValue(s->targets.items[k]),
           LLVMBasicBlockAsValue(exit));
    LLVMPositionBuilderAtEnd(builder, exit);
    LLVMBuildBr(builder, done);
    ld_add_incoming(target, LLVMConstInt(e->i32, (unsigned)k, false), exit);
  }
  if (e->plan->nest->preemptible.count)
    ld_require(e, c.copier.entry, ld_emit_callees_are_ours(e, c.copier.entry));
  ld_copy_stage(s, &c, blocks_of_work(s), &(ld_table){0});
  clear_new_variables(s, &c);
  ld_enter_stage(&c, ld_copy_of_block(&c.copier, s->entry));
  s->outputs = type_of_outputs(s);
  LLVMPositionBuilderAtEnd(builder, done);
  store_outputs(s, &c, builder, target);
  LLVMDisposeBuilder(builder);

  s->work = c.function;
  s->inputs = ld_foreign_values(e, s->work);
  LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(s->work));
  ld_close_over_values(e, s->work, s->inputs);
  while ((first = LLVMGetPreviousInstruction(first)))
    if (LLVMIsALoadInst(first))
      LLVMSetAlignment(first, 1);
  ld_windows windows = {0};
  ld_tamer tamer = {e, &ld_window_rules, &windows, .body = s->work};
  ld_tame(&tamer);
  if (tamer.replay)
    ld_finish_function(e, tamer.replay);
  s->replay = tamer.replay;
  s->windows = windows.count;
}
