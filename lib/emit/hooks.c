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

static LLVMValueRef new_record(const ld_emitter *e, ld_ir_loop *loop, const char *plan) {
  ld_place place = ld_place_at(e->program, ld_ir_loop_location(loop));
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

/* LLVM learns the range of a trip count from the branches before the loop, and stops looking at the
 * first block with two ways in. Hooks and bypasses add such blocks, so this says it again. */
static void restate_entry_conditions(const ld_emitter *e, ld_ir_loop *loop) {
  enum { MOST_BLOCKS = 12 };
  LLVMBasicBlockRef block = ld_ir_loop_entering(loop);
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(block));
  for (int k = 0; k < MOST_BLOCKS && block; k++) {
    ld_ir_loop *around = ld_loop_headed_by(e->program, block);
    LLVMUseRef way = LLVMGetFirstUse(LLVMBasicBlockAsValue(block));
    if (around) {
      block = ld_ir_loop_entering(around);
      continue;
    }
    LLVMValueRef branch = way && !LLVMGetNextUse(way) ? LLVMIsABranchInst(LLVMGetUser(way)) : NULL;
    LLVMValueRef test = branch && LLVMIsConditional(branch) ? LLVMGetCondition(branch) : NULL;
    ld_ir_loop *from =
        test ? ld_ir_loop_of(e->program->analyses, LLVMGetInstructionParent(branch)) : NULL;
    if (test && LLVMIsAICmpInst(test) && (!from || ld_ir_loop_contains(from, block))) {
      test = LLVMGetSuccessor(branch, 0) == block ? test : LLVMBuildNot(builder, test, "");
      ld_call_named(e, builder, "llvm.assume", LLVMVoidTypeInContext(e->context), &test, 1);
    }
    block = branch ? LLVMGetInstructionParent(branch) : NULL;
  }
  LLVMDisposeBuilder(builder);
}

ld_timer ld_new_timer(const ld_emitter *e, ld_ir_loop *loop, const char *plan, bool races) {
  restate_entry_conditions(e, loop);
  ld_timer timer = {new_record(e, loop, plan),
                    races ? ld_new_state(e, ".race", LD_RACE_BYTES) : NULL,
                    ld_entry_alloca(e, e->source, e->i64, "lap")};
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetNextInstruction(timer.lap));
  LLVMBuildStore(builder, ld_i64(e, 0), timer.lap);
  LLVMDisposeBuilder(builder);
  return timer;
}

void ld_keep_registers(LLVMValueRef call) {
  LLVMSetInstructionCallConv(call, LLVMPreserveMostCallConv);
  LLVMSetFunctionCallConv(LLVMGetCalledValue(call), LLVMPreserveMostCallConv);
}

LLVMValueRef ld_add_hook(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                         const char *name, LLVMValueRef *arguments, int count) {
  if (!LLVMGetCurrentDebugLocation2(builder))
    LLVMSetCurrentDebugLocation2(builder, ld_no_line(e));
  LLVMValueRef call = ld_call_if(e, builder, condition, name, arguments, count);
  ld_keep_registers(call);
  ld_mark_call(call, LD_STAND_IN);
  return call;
}

LLVMValueRef ld_emit_is_counting(const ld_emitter *e, LLVMBuilderRef builder) {
  return LLVMBuildIsNotNull(
      builder, LLVMBuildLoad2(builder, e->i8, ld_runtime_variable(e, "counts"), ""), "");
}

void ld_set_lap(const ld_emitter *e, const ld_timer *timer, LLVMBuilderRef builder,
                LLVMValueRef lap) {
  LLVMBuildStore(builder, LLVMBuildOr(builder, lap, ld_i64(e, LD_LAP_IS_OPEN), ""), timer->lap);
}

void ld_start_timer(const ld_emitter *e, const ld_timer *timer, LLVMBuilderRef builder) {
  ld_add_hook(e, builder, ld_emit_is_counting(e, builder), e->plan ? "enter" : "enter_sequential",
              (LLVMValueRef[]){timer->record}, 1);
  ld_set_lap(e, timer, builder, ld_i64(e, 0));
}

static void stop_in(const ld_emitter *e, const ld_timer *timer, LLVMBasicBlockRef exit) {
  LLVMBuilderRef builder = ld_builder_in(e, exit);
  LLVMValueRef lap = LLVMBuildLoad2(builder, e->i64, timer->lap, "");
  LLVMBuildStore(builder, ld_i64(e, 0), timer->lap);
  LLVMValueRef arguments[] = {timer->record, timer->race ? timer->race : LLVMConstNull(e->pointer),
                              lap};
  ld_add_hook(e, builder, LLVMBuildIsNotNull(builder, lap, ""), "finish", arguments,
              LD_COUNT(arguments));
  LLVMDisposeBuilder(builder);
}

void ld_stop_timer(const ld_emitter *e, const ld_timer *timer, ld_ir_loop *loop,
                   LLVMBasicBlockRef exit) {
  ld_blocks exits = exit ? (ld_blocks){&exit, 1, 1} : ld_exits_of(e->program, loop);
  LD_EACH (each, exits)
    stop_in(e, timer, *each);
}

static void count_trips(const ld_emitter *e, const ld_timer *timer, ld_ir_loop *loop) {
  LLVMBuilderRef builder = ld_builder_in(e, ld_ir_loop_header(loop));
  LLVMValueRef lap = LLVMBuildLoad2(builder, e->i64, timer->lap, "");
  LLVMBuildStore(builder, LLVMBuildAdd(builder, lap, ld_i64(e, LD_LAP_PER_TRIP), ""), timer->lap);
  LLVMDisposeBuilder(builder);
}

void ld_time_loop(ld_output *output, ld_program *program, ld_ir_loop *loop) {
  ld_emitter e = ld_emitter_for(output, program->arena);
  e.program = program;
  e.source = LLVMGetBasicBlockParent(ld_ir_loop_header(loop));
  ld_timer timer = ld_new_timer(&e, loop, "left sequential", false);
  LLVMBuilderRef builder =
      ld_builder_before(&e, LLVMGetBasicBlockTerminator(ld_ir_loop_entering(loop)));
  ld_start_timer(&e, &timer, builder);
  LLVMDisposeBuilder(builder);
  count_trips(&e, &timer, loop);
  ld_stop_timer(&e, &timer, loop, NULL);
}

void ld_emit_outcome(const ld_emitter *e, LLVMBuilderRef builder, ld_outcome outcome) {
  ld_call_runtime(e, builder, "note", NULL, (LLVMValueRef[]){ld_i64(e, outcome)}, 1);
}

LLVMMetadataRef ld_no_line(const ld_emitter *e) {
  LLVMMetadataRef scope = LLVMGetSubprogram(e->source);
  return scope ? LLVMDIBuilderCreateDebugLocation(e->context, 0, 0, scope, NULL) : NULL;
}
