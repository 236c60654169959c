/* Calls that the original function makes only while it is being measured. */
#include "emit/emitter.h"
#include "ir/names.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

LLVMValueRef ld_constant_bytes(const ld_emitter *e, const void *bytes, size_t count) {
  LLVMValueRef value = LLVMConstStringInContext2(e->context, bytes, count, false);
  LLVMValueRef global = LLVMAddGlobal(e->output->module, LLVMTypeOf(value), "loopdep.text");
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetAlignment(global, 1);
  return global;
}

LLVMValueRef ld_call_if(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                        const char *name, LLVMValueRef *arguments, int count) {
  LLVMValueRef call = ld_call_runtime(e, builder, name, NULL, arguments, count);
  LD_PUSH(e->output->arena, e->output->conditional_calls, (ld_conditional_call){call, condition});
  return call;
}

void ld_branch_around_calls(ld_output *output) {
  ld_emitter e = ld_emitter_for(output, output->arena);
  LD_EACH (each, output->conditional_calls) {
    LLVMBasicBlockRef before = LLVMGetInstructionParent(each->call), call = ld_split_at(each->call);
    LLVMBasicBlockRef after = ld_split_at(LLVMGetNextInstruction(each->call));
    LLVMBuilderRef builder = ld_builder_at_end(&e, before);
    ld_set_odds(&e, LLVMBuildCondBr(builder, each->condition, call, after), false);
    LLVMPositionBuilderAtEnd(builder, call);
    LLVMBuildBr(builder, after);
    LLVMDisposeBuilder(builder);
  }
  output->conditional_calls.count = 0;
}

static LLVMValueRef new_record(const ld_emitter *e, ld_ir_loop *loop) {
  ld_place place = ld_place_at(e->program, ld_ir_loop_location(loop));
  const char *plan = e->plan ? ld_plan_summary(e->arena, e->plan) : "left sequential";
  const char *name =
      ld_format(e->arena, "%s" LD_STATS_NAME,
                place.line ? ld_format(e->arena, LD_STATS_PLACE, place.file, place.line) : "",
                ld_function_name(e->program, e->program->original), plan);
  LLVMValueRef fields[] = {
      ld_constant_bytes(e, name, strlen(name)),
      LLVMConstNull(LLVMArrayType2(e->i64, sizeof(ld_record) / sizeof(int64_t) - 1))};
  LLVMValueRef value = LLVMConstStructInContext(e->context, fields, LD_COUNT(fields), false);
  LLVMValueRef record = LLVMAddGlobal(e->output->module, LLVMTypeOf(value), "loopdep.record");
  LLVMSetInitializer(record, value);
  LLVMSetLinkage(record, LLVMInternalLinkage);
  return record;
}

/* It keeps the integer registers, so that the code around it is none the worse. */
static void add_hook(const ld_emitter *e, LLVMValueRef before, const char *name,
                     LLVMValueRef argument) {
  LLVMValueRef flag = ld_runtime_variable(e, "counts");
  LLVMBuilderRef builder = ld_builder_before(e, before);
  if (!LLVMGetCurrentDebugLocation2(builder))
    LLVMSetCurrentDebugLocation2(builder, ld_no_line(e));
  LLVMValueRef call = ld_call_if(
      e, builder, LLVMBuildIsNotNull(builder, LLVMBuildLoad2(builder, e->i8, flag, ""), ""), name,
      &argument, 1);
  LLVMSetInstructionCallConv(call, LLVMPreserveMostCallConv);
  LLVMSetFunctionCallConv(LLVMGetCalledValue(call), LLVMPreserveMostCallConv);
  ld_mark_call(call, LD_STAND_IN);
  LLVMDisposeBuilder(builder);
}

static void add_exit_hooks(const ld_emitter *e, ld_ir_loop *loop, LLVMValueRef record) {
  ld_table seen = {0};
  ld_blocks blocks = ld_blocks_of(e->program, loop);
  LD_EACH (block, blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef exit = LLVMGetSuccessor(branch, k);
      if (ld_ir_loop_contains(loop, exit) || ld_get(&seen, exit))
        continue;
      ld_put(e->arena, &seen, exit, exit);
      LLVMValueRef first = ld_first_non_phi(exit);
      add_hook(e, LLVMIsALandingPadInst(first) ? LLVMGetNextInstruction(first) : first, "leave",
               record);
    }
  }
}

void ld_count_executions(const ld_emitter *e, ld_ir_loop *loop, LLVMBasicBlockRef exit) {
  LLVMValueRef record = new_record(e, loop);
  add_hook(e, LLVMGetBasicBlockTerminator(ld_ir_loop_entering(loop)),
           e->plan ? "enter" : "enter_sequential", record);
  if (exit)
    add_hook(e, ld_first_non_phi(exit), "leave", record);
  else
    add_exit_hooks(e, loop, record);
}

void ld_time_loop(ld_output *output, ld_program *program, ld_ir_loop *loop) {
  ld_emitter e = ld_emitter_for(output, program->arena);
  e.program = program;
  e.source = LLVMGetBasicBlockParent(ld_ir_loop_header(loop));
  ld_count_executions(&e, loop, NULL);
}

void ld_emit_outcome(const ld_emitter *e, LLVMBuilderRef builder, ld_outcome outcome) {
  ld_call_runtime(e, builder, "note", NULL, (LLVMValueRef[]){ld_i64(e, outcome)}, 1);
}

LLVMMetadataRef ld_no_line(const ld_emitter *e) {
  LLVMMetadataRef scope = LLVMGetSubprogram(e->source);
  return scope ? LLVMDIBuilderCreateDebugLocation(e->context, 0, 0, scope, NULL) : NULL;
}
