/* The checks of a watched loop, and the inspector of an inspected one. */
#include "emit/outline.h"
#include "model/updates.h"

/* Has an earlier store of the iteration kept the old bytes? */
static bool is_remembered(const ld_emitter *e, const ld_access *write) {
  LLVMValueRef store = LLVMIsAStoreInst(write->instruction);
  LD_EACH (earlier, e->plan->nest->accesses)
    if (store && earlier < write && LLVMIsAStoreInst(earlier->instruction) &&
        earlier->size == write->size &&
        LLVMGetOperand(earlier->instruction, 1) == LLVMGetOperand(store, 1) &&
        ld_encloses(earlier->loop, write->loop) &&
        ld_instruction_dominates(e->program->analyses, earlier->instruction, store))
      return true;
  return false;
}

/* Once it is checked, a read cannot meet the array's stores, which may then leave inner loops. */
static void tell_apart(ld_outline *o, const ld_watch *watch) {
  const ld_plan *plan = o->emitter->plan;
  LD_EACH (array, plan->arrays) {
    if (!o->copier.scopes || array->base != watch->base || array->base == watch->access->base ||
        !ld_is_direct(watch->access))
      continue;
    LLVMMetadataRef scope;
    ld_new_scopes(o->emitter->context, &scope, 1);
    ld_append_scopes(ld_copy_of(&o->copier, watch->access->instruction), "noalias", &scope, 1);
    LD_EACH (store, array->accesses)
      if ((*store)->writes && !(*store)->is_block && ld_is_direct(*store) &&
          !ld_is_sunk(plan, *store))
        ld_append_scopes(ld_copy_of(&o->copier, (*store)->instruction), "alias.scope", &scope, 1);
  }
}

void ld_add_watches(ld_outline *o, const ld_launch *launch) {
  ld_emitter *e = o->emitter;
  const ld_plan *plan = e->plan;
  ld_evaluator *invariants = o->shared->invariants;
  LD_EACH (watch, plan->watches) {
    LLVMValueRef span[] = {ld_evaluate(invariants, watch->span.low),
                           ld_evaluate(invariants, watch->span.high)};
    ld_probe_access(e, ld_copy_of(&o->copier, watch->access->instruction), false, "avoids", span,
                    2);
    tell_apart(o, watch);
  }
  LD_EACH (read, plan->awaited)
    ld_probe_access(e, ld_copy_of(&o->copier, (*read)->instruction), false, "await", NULL, 0);
  LD_EACH (write, plan->nest->accesses)
    if (write->writes && !ld_is_sunk(plan, write) && !is_remembered(e, write))
      ld_probe_access(e, ld_copy_of(&o->copier, write->instruction), true, "remember", NULL, 0);
  LD_SET(launch, written, ld_evaluate(invariants, plan->written));
  if (plan->awaited.count) {
    LD_SET(launch, produced, ld_evaluate(invariants, plan->produced));
    LD_SET(launch, stride, ld_i64(e, plan->stride));
  }
}

/* A branch that decides nothing goes straight to where its paths meet. */
static void cut_down_to_slice(ld_outline *o) {
  ld_emitter *e = o->emitter;
  ld_blocks blocks = ld_blocks_of(e->program, o->shared->loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block) {
      if (ld_get(e->plan->slice, instruction))
        continue;
      if (!LLVMIsATerminatorInst(instruction)) {
        ld_replace_copy(&o->copier, instruction, NULL);
      } else if (LLVMGetNumSuccessors(instruction) > 1 &&
                 *block != ld_ir_loop_latch(o->shared->loop)) {
        ld_replace_copy(&o->copier, instruction, NULL);
        LLVMBuilderRef builder = ld_builder_at_end(e, ld_copy_of_block(&o->copier, *block));
        LLVMBuildBr(builder, ld_copy_of_block(&o->copier, ld_get(e->plan->slice, *block)));
        LLVMDisposeBuilder(builder);
      }
    }
}

void ld_emit_inspector(const ld_shared_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  const ld_plan *plan = e->plan;
  ld_outline o = ld_start_outline(s, ".inspector");
  ld_copy_range(&o, NULL);
  LD_EACH (each, plan->inspected) {
    LLVMValueRef more[] = {ld_i64(e, (each - plan->inspected.items) * LD_TOUCH_KINDS + each->kind),
                           each->kind == LD_TOUCH_FIXED ? o.first : o.counter};
    LLVMValueRef access = ld_copy_of(&o.copier, each->access->instruction);
    LLVMValueRef probe = ld_probe_access(e, access, each->access->writes, "touch", more, 2);
    /* It touches nothing of the program's, whose loads can then be moved out of loops. */
    ld_isolate_call(probe, true);
  }
  cut_down_to_slice(&o);
  ld_set_function(launch, offsetof(ld_call, inspector), ld_end_outline(&o));
  ld_canonicalize(e, o.function,
                  "simplifycfg,early-cse<memssa>,loop-mssa(licm),early-cse<memssa>,adce");
  ld_hoist_probes(e, o.function, true);
  if (plan->doubts_inspector) {
    ld_canonicalize(e, o.function, "simplifycfg,adce,loop(loop-deletion),adce");
    if (ld_take_precautions(e, o.function, &(ld_doubts){.is_total = true}))
      launch->flags |= LD_RUN_PROBES;
    ld_hoist_probes(e, o.function, false);
  }
  ld_lower_probes(e, o.function);
  launch->flags |= ld_results_commute(plan->nest) && !plan->cells.count ? LD_RUN_COMMUTES : 0;
}
