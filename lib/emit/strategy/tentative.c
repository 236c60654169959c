/* A checked body with tame effects, and with logs of what it puts off. */
#include "emit/tame.h"
#include "model/lifter.h"
#include "model/summary.h"

static void add_side_exits(ld_outline *o) {
  ld_emitter *e = o->emitter;
  LD_EACH (check, e->plan->nest->checks) {
    if (check->passes)
      continue;
    LLVMBuilderRef builder = ld_builder_before(e, ld_copy_of(&o->copier, check->site));
    LLVMValueRef test = ld_copy_of(&o->copier, check->condition);
    ld_require(e, builder, check->passes_if ? test : LLVMBuildNot(builder, test, ""));
    LLVMDisposeBuilder(builder);
  }
}

/* All that the body has by now is known to be safe, but for what the model has left out. */
static void mark_known(ld_outline *o) {
  ld_emitter *e = o->emitter;
  ld_table copies = {0};
  ld_blocks blocks = ld_blocks_of(e->program, o->whole->loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (ld_get(&o->copier.copies, instruction))
        ld_put(e->arena, &copies, ld_get(&o->copier.copies, instruction), instruction);
  LD_EACH_BLOCK (block, o->function)
    LD_EACH_INSTRUCTION (access, block)
      if ((LLVMIsALoadInst(access) || LLVMIsAStoreInst(access)) && !ld_get(&copies, access))
        ld_set_modelled(access, LLVMIsAStoreInst(access));
}

static bool is_passing(const ld_access *access) {
  LLVMValueRef call = access->instruction;
  return ld_is_call(call) && (!ld_callee_of(call) || ld_calls_program(call));
}

static void describe_written(const ld_parallel_loop *s, const ld_launch *launch) {
  const ld_tentative *own = s->emitter->plan->details;
  LD_SET(launch, span_count, ld_i64(s->emitter, own->written.count));
  for (int k = 0; k < own->written.count; k++) {
    const ld_written_array *array = &own->written.items[k];
    size_t at = offsetof(ld_call, spans) + (size_t)k * sizeof(ld_written);
    LLVMValueRef ends[2];
    ld_evaluate_span(s->invariants, launch->builder, array->span, ends);
    ld_set_at(launch, at + offsetof(ld_written, low), ends[0]);
    ld_set_at(launch, at + offsetof(ld_written, high), ends[1]);
    if (!array->stride)
      continue;
    ld_set_at(launch, at + offsetof(ld_written, is_lent), ld_i64(s->emitter, array->is_lent));
    ld_set_at(launch, at + offsetof(ld_written, stride), ld_evaluate(s->invariants, array->stride));
    ld_set_at(launch, at + offsetof(ld_written, record_low),
              ld_evaluate(s->invariants, array->record.low));
    ld_set_at(launch, at + offsetof(ld_written, record_high),
              ld_evaluate(s->invariants, array->record.high));
  }
}

ld_emitted ld_emit_tentative(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  const ld_nest *nest = e->plan->nest;
  const ld_tentative *own = e->plan->details;
  ld_body_builder b = ld_start_body(s, launch);
  ld_tamer tamer = {e, &ld_tentative_rules, .body = b.outline.function};
  b.outline.defers = true;
  ld_copy_whole_loop(&b);
  ld_add_sections(&b.outline);
  add_side_exits(&b.outline);
  mark_known(&b.outline);
  ld_check_shown_variables(&tamer, &b.outline);
  ld_pending_checks pending =
      ld_add_access_checks(&b.outline, launch, (ld_accesses){0}, own->deferral.accesses);
  ld_log_updates(&tamer, &b.outline);
  LLVMValueRef *variables = ld_find_lent_variables(&b.outline);
  ld_close_body(&b);
  if (own->has_sections) {
    ld_mark_copy(&b.outline, nest->loops.items[0], LD_KEEPS_CHECKS);
    LD_SET(launch, longest, ld_i64(e, 1));
  }
  ld_check_callees(&b.outline, pending);
  LD_EACH (access, nest->accesses) {
    /* A call that copies its argument may have been inlined by now, and the copy gets a check. */
    if (ld_accesses_contain(own->deferral.accesses, access) ||
        ld_accesses_contain(own->unmodelled, access) || is_passing(access) || ld_is_loan(access))
      continue;
    ld_values copies = ld_copies_in_body(&b.outline, access);
    LD_EACH (copy, copies)
      if (LLVMGetBasicBlockParent(LLVMGetInstructionParent(*copy)) == tamer.body)
        ld_set_modelled(*copy, access->writes);
  }
  ld_check_loans(&tamer, &b.outline, variables);
  ld_tame(&tamer);
  ld_emit_replay(&tamer, s, launch);
  describe_written(s, launch);
  launch->flags |= (own->runs_ahead ? LD_RUN_AHEAD : 0) |
                   (nest->loops.count > 1 ? LD_RUN_NESTED : 0) |
                   (nest->tame_effects & LD_USES_HEAP ? LD_RUN_ALLOCATES : 0) |
                   (nest->tame_effects & LD_HAS_OUTPUT ? LD_RUN_PRINTS : 0);
  if (own->has_plain)
    ld_emit_plain_body(s, launch);
  else
    ld_describe_private_copies(s, launch);
  return (ld_emitted){.executor = "tentative"};
}
