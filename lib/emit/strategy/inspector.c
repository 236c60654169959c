/* The inspector of a loop whose writes are irregular. */
#include "emit/outline.h"
#include "model/updates.h"

/* A branch that decides nothing goes straight to where its paths meet. */
static void cut_down_to_slice(ld_outline *o) {
  ld_emitter *e = o->emitter;
  const ld_inspection *inspection = e->plan->details;
  ld_blocks blocks = ld_blocks_of(e->program, o->whole->loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block) {
      if (ld_get(inspection->slice, instruction))
        continue;
      if (!LLVMIsATerminatorInst(instruction)) {
        ld_replace_copy(&o->copier, instruction, NULL);
      } else if (LLVMGetNumSuccessors(instruction) > 1 &&
                 *block != ld_ir_loop_latch(o->whole->loop)) {
        ld_replace_copy(&o->copier, instruction, NULL);
        LLVMBuilderRef builder = ld_builder_at_end(e, ld_copy_of_block(&o->copier, *block));
        LLVMBuildBr(builder, ld_copy_of_block(&o->copier, ld_get(inspection->slice, *block)));
        LLVMDisposeBuilder(builder);
      }
    }
}

static bool is_write(LLVMValueRef touch) {
  return LLVMConstIntGetZExtValue(LLVMGetOperand(touch, 3)) % LD_TOUCH_KINDS == LD_TOUCH_WRITE;
}

static bool has_same_bytes(ld_emitter *e, LLVMValueRef function, LLVMValueRef a, LLVMValueRef b) {
  bool has = LLVMGetOperand(a, 4) == LLVMGetOperand(b, 4);
  for (unsigned k = 1; k < 3; k++) {
    int64_t gap = 1;
    has = has &&
          ld_scev_gap(e->program->analyses, function, LLVMGetOperand(a, k), LLVMGetOperand(b, k),
                      &gap) &&
          !gap;
  }
  return has;
}

/* What an iteration has written, it may touch again with no record: as in a second pass over a row.
 */
static void drop_repeated_touches(ld_emitter *e, LLVMValueRef function) {
  ld_values writes = {0}, repeated = {0};
  LD_EACH (block, ld_order_of(e->program, function)->blocks)
    LD_EACH_INSTRUCTION (touch, *block) {
      if (!ld_is_check(touch) || !ld_check_is(touch, "touch"))
        continue;
      bool repeats = false;
      LD_EACH (write, writes)
        repeats =
            repeats || (ld_ir_loop_of(e->program->analyses, LLVMGetInstructionParent(*write)) ==
                            ld_ir_loop_of(e->program->analyses, *block) &&
                        ld_instruction_dominates(e->program->analyses, *write, touch) &&
                        has_same_bytes(e, function, *write, touch));
      if (repeats || is_write(touch))
        LD_PUSH(e->arena, *(repeats ? &repeated : &writes), touch);
    }
  LD_EACH (touch, repeated)
    LLVMInstructionEraseFromParent(*touch);
  ld_forget_function(e->program, function);
}

static void emit_inspection(const ld_parallel_loop *s, ld_launch *launch) {
  const ld_inspection *inspection = s->emitter->plan->details;
  ld_emitter *e = s->emitter;
  const ld_plan *plan = e->plan;
  ld_outline o = ld_start_outline(s, ".inspector");
  ld_copy_range(&o, NULL);
  LD_EACH (each, inspection->inspected) {
    LLVMValueRef more[] = {
        ld_i64(e, (each - inspection->inspected.items) * LD_TOUCH_KINDS + each->kind),
        each->kind == LD_TOUCH_FIXED ? o.first : o.counter};
    LLVMValueRef access = ld_copy_of(&o.copier, each->access->instruction);
    LLVMValueRef check = ld_check_access(e, access, each->access->writes, "touch", more, 2);
    /* It touches nothing of the program's, whose loads can then be moved out of loops. */
    ld_isolate_call(check, true);
  }
  cut_down_to_slice(&o);
  ld_set_function(launch, offsetof(ld_call, inspector), ld_end_outline(&o));
  ld_canonicalize(e, o.function,
                  "simplifycfg,early-cse<memssa>,loop-mssa(licm),early-cse<memssa>,adce");
  ld_hoist_checks(e, o.function, true);
  drop_repeated_touches(e, o.function);
  if (inspection->is_doubtful) {
    ld_canonicalize(e, o.function, "simplifycfg,adce,loop(loop-deletion),adce");
    if (ld_make_speculation_safe(e, o.function, &(ld_doubts){.is_total = true}))
      launch->flags |= LD_RUN_TESTS_READS;
    ld_hoist_checks(e, o.function, false);
  }
  ld_lower_checks(e, o.function);
  launch->flags |= ld_results_commute(plan->nest) && !plan->data.cells.count ? LD_RUN_COMMUTES : 0;
}

ld_emitted ld_emit_inspector(const ld_parallel_loop *s, ld_launch *launch) {
  ld_body_builder b = ld_start_body(s, launch);
  ld_copy_whole_loop(&b);
  ld_complete_body(&b);
  ld_emit_plain_body(s, launch);
  emit_inspection(s, launch);
  return (ld_emitted){.executor = "inspect"};
}
