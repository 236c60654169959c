/* Instruments a loop where it is, so that the loops inside it can be instrumented too:
 *
 *     enter(&sampler, &loop);
 *     for (iteration = 0; ...; iteration++) {
 *       if (iteration >= sampler.next) step(&sampler, iteration, work);
 *       if (sampler.shadow) load(&sampler, number, address, bytes);    before each doubtful access
 *       work += cost;                                                  in each loop of the nest
 *     }
 *     leave(&sampler, iteration, work); */
#include "emit/outline.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  ld_emitter *emitter;
  LLVMValueRef sampler, work;
} instrumenter;

/* Returns a global that stands for the loop's record until the module's table is made. */
static LLVMValueRef describe_loop(const ld_emitter *e) {
  const ld_plan *plan = e->plan;
  const ld_speculation *own = plan->details;
  int count = own->profiled.count, shift = 3;
  LD_EACH (access, own->profiled)
    while (shift && !(*access)->is_bulk && ld_range_of((*access)->size).low < 1 << shift)
      shift--;
  char *text = ld_description_text(&own->description);
  LLVMValueRef fields[] = {LLVMConstNull(e->pointer),
                           ld_constant_bytes(e, text, strlen(text)),
                           ld_constant_bytes(e, own->pair_of, (size_t)count * (size_t)count),
                           ld_i64(e, count),
                           ld_i64(e, own->description.pairs.count),
                           ld_i64(e, shift)};
  _Static_assert(sizeof fields == sizeof(ld_profiled_loop), "one for each field");
  free(text);
  LLVMValueRef record = LLVMConstStructInContext(e->context, fields, LD_COUNT(fields), false);
  LLVMValueRef global =
      LLVMAddGlobal(e->output->module, LLVMTypeOf(record), "loopdep.profile.loop");
  LLVMSetInitializer(global, record);
  LD_PUSH(e->output->arena, e->output->profiled, global);
  return global;
}

static LLVMValueRef field(const instrumenter *t, LLVMBuilderRef builder, size_t offset) {
  const ld_emitter *e = t->emitter;
  LLVMValueRef bytes = ld_i64(e, (int64_t)offset);
  return LLVMBuildLoad2(builder, e->i64, LLVMBuildGEP2(builder, e->i8, t->sampler, &bytes, 1, ""),
                        "");
}

static void count_work(const instrumenter *t, LLVMBuilderRef builder) {
  const ld_emitter *e = t->emitter;
  LD_EACH (loop, e->plan->nest->loops) {
    if ((*loop)->in_callee)
      continue;
    LLVMPositionBuilderBefore(builder, ld_first_non_phi(ld_ir_loop_header((*loop)->origin)));
    LLVMValueRef more = ld_i64(e, ld_cost_with_callees(e->plan->nest, *loop));
    LLVMBuildStore(builder,
                   LLVMBuildAdd(builder, LLVMBuildLoad2(builder, e->i64, t->work, ""), more, ""),
                   t->work);
  }
}

static void watch_accesses(const instrumenter *t, LLVMBuilderRef builder) {
  const ld_emitter *e = t->emitter;
  for (int writes = 0; writes < 2; writes++)
    for (int k = 0; k < ((const ld_speculation *)e->plan->details)->profiled.count; k++) {
      LLVMValueRef access =
          ((const ld_speculation *)e->plan->details)->profiled.items[k]->instruction;
      if (((const ld_speculation *)e->plan->details)->profiled.items[k]->writes != writes)
        continue;
      LLVMPositionBuilderBefore(builder, access);
      LLVMValueRef arguments[] = {
          t->sampler, ld_i64(e, k),
          LLVMBuildPtrToInt(builder, LLVMGetOperand(access, ld_address_operand(access, writes)),
                            e->i64, ""),
          LLVMBuildZExtOrBitCast(builder, ld_bytes_of(e, access), e->i64, "")};
      ld_call_if(e, builder,
                 LLVMBuildIsNotNull(builder, field(t, builder, offsetof(ld_sampler, shadow)), ""),
                 writes ? "profile_store" : "profile_load", arguments, LD_COUNT(arguments));
    }
}

void ld_instrument(ld_emitter *e, ld_ir_loop *loop) {
  instrumenter t = {
      e, ld_entry_alloca(e, e->source, LLVMArrayType2(e->i64, sizeof(ld_sampler) / 8), "sampler"),
      ld_entry_alloca(e, e->source, e->i64, "work")};
  LLVMBasicBlockRef header = ld_ir_loop_header(loop), before = ld_ir_loop_entering(loop);
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(before));
  LLVMBuildStore(builder, ld_i64(e, 0), t.work);
  ld_call_runtime(e, builder, "profile_enter", NULL, (LLVMValueRef[]){t.sampler, describe_loop(e)},
                  2);
  watch_accesses(&t, builder);
  count_work(&t, builder);

  LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, LLVMGetFirstInstruction(header));
  LLVMValueRef iteration = LLVMBuildPhi(builder, e->i64, "iteration");
  LLVMPositionBuilderBefore(builder, ld_first_non_phi(header));
  LLVMValueRef next = LLVMBuildAdd(builder, iteration, ld_i64(e, 1), "");
  ld_add_incoming(iteration, ld_i64(e, 0), before);
  ld_add_incoming(iteration, next, ld_ir_loop_latch(loop));
  LLVMValueRef is_due = LLVMBuildICmp(builder, LLVMIntUGE, iteration,
                                      field(&t, builder, offsetof(ld_sampler, next)), "");
  ld_call_if(e, builder, is_due, "profile_step",
             (LLVMValueRef[]){t.sampler, iteration, LLVMBuildLoad2(builder, e->i64, t.work, "")},
             3);

  LLVMPositionBuilderBefore(builder, ld_first_non_phi(ld_ir_loop_exit(loop)));
  ld_call_runtime(e, builder, "profile_leave", NULL,
                  (LLVMValueRef[]){t.sampler, next, LLVMBuildLoad2(builder, e->i64, t.work, "")},
                  3);
  LLVMDisposeBuilder(builder);
}

static LLVMValueRef make_table(const ld_emitter *e) {
  ld_values loops = e->output->profiled;
  if (!loops.count)
    return LLVMConstNull(e->pointer);
  LLVMValueRef *records = LD_NEW_ARRAY(e->arena, LLVMValueRef, loops.count);
  for (int k = 0; k < loops.count; k++)
    records[k] = LLVMGetInitializer(loops.items[k]);
  LLVMValueRef all = LLVMConstArray2(LLVMTypeOf(records[0]), records, (uint64_t)loops.count);
  LLVMValueRef table = LLVMAddGlobal(e->output->module, LLVMTypeOf(all), "loopdep.profile");
  LLVMSetInitializer(table, all);
  LLVMSetLinkage(table, LLVMInternalLinkage);
  for (int k = 0; k < loops.count; k++) {
    LLVMReplaceAllUsesWith(
        loops.items[k],
        LLVMConstInBoundsGEP2(LLVMTypeOf(records[0]), table, (LLVMValueRef[]){ld_i64(e, k)}, 1));
    LLVMDeleteGlobal(loops.items[k]);
  }
  return table;
}

void ld_finish_instrumenting(ld_output *output, ld_values changed) {
  ld_emitter e = ld_emitter_for(output, output->arena);
  ld_branch_around_calls(output);
  LD_EACH (function, changed) {
    ld_analyses_forget(output->analyses, *function);
    ld_run_passes(output->analyses, *function, "mem2reg");
  }
  LLVMValueRef arguments[] = {make_table(&e), ld_i64(&e, output->profiled.count)};
  for (int at_exit = 0; at_exit < 2; at_exit++) {
    const char *name = at_exit ? "profile_finish" : "profile_start";
    LLVMValueRef function =
        LLVMAddFunction(output->module, ld_format(e.arena, "loopdep.%s", name),
                        LLVMFunctionType(LLVMVoidTypeInContext(e.context), NULL, 0, false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMBuilderRef builder = ld_builder_at_end(&e, ld_new_block(&e, function, "entry"));
    ld_call_runtime(&e, builder, name, NULL, arguments, 2);
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    ld_call_at_start_or_exit(function, at_exit);
  }
}
