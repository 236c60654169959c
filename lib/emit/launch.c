/* Calls into the runtime. */
#include "emit/emitter.h"

LLVMValueRef ld_new_state(const ld_emitter *e, const char *suffix, uint64_t bytes) {
  LLVMTypeRef type = LLVMArrayType2(e->i64, bytes / sizeof(int64_t));
  LLVMValueRef state =
      LLVMAddGlobal(e->output->module, type, ld_format(e->arena, "%s%s", e->name, suffix));
  LLVMSetInitializer(state, LLVMConstNull(type));
  LLVMSetLinkage(state, LLVMInternalLinkage);
  LLVMSetAlignment(state, LD_SITE_BYTES);
  return state;
}

LLVMValueRef ld_new_site(const ld_emitter *e) { return ld_new_state(e, ".site", LD_SITE_BYTES); }

LLVMValueRef ld_runtime_variable(const ld_emitter *e, const char *name) {
  name = ld_runtime_name(e->output, ld_format(e->arena, "ld_runtime_%s", name));
  LLVMValueRef known = LLVMGetNamedGlobal(e->output->module, name);
  return known ? known : LLVMAddGlobal(e->output->module, e->i8, name);
}

LLVMValueRef ld_new_body(ld_emitter *e, const char *suffix) {
  LLVMTypeRef parameters[] = {e->pointer, e->i64, e->i64, e->pointer, e->pointer};
  return ld_new_function(
      e, suffix,
      LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, LD_COUNT(parameters), false));
}

LLVMValueRef ld_call_runtime(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                             LLVMTypeRef result, LLVMValueRef *arguments, int count) {
  return ld_call_named(e, builder,
                       ld_runtime_name(e->output, ld_format(e->arena, "ld_runtime_%s", name)),
                       result ? result : LLVMVoidTypeInContext(e->context), arguments, count);
}

LLVMValueRef ld_emit_wanted(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site,
                            LLVMValueRef work) {
  return ld_call_runtime(e, builder, "wanted", e->i1, (LLVMValueRef[]){site, work}, 2);
}

static LLVMValueRef shared_access(LLVMValueRef access) {
  LLVMSetOrdering(access, LLVMAtomicOrderingUnordered);
  return access;
}

LLVMValueRef ld_emit_lot(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site) {
  LLVMValueRef thread = LLVMBuildPtrToInt(builder, ld_thread_pointer(builder), e->i64, "");
  LLVMValueRef offset =
      LLVMBuildAnd(builder, LLVMBuildLShr(builder, thread, ld_i64(e, LD_LOT_SHIFT), ""),
                   ld_i64(e, LD_LOT_MASK), "");
  LLVMValueRef counter =
      LLVMBuildGEP2(builder, e->i8, ld_runtime_variable(e, "lots"), &offset, 1, "");
  LLVMValueRef lot =
      LLVMBuildAdd(builder, shared_access(LLVMBuildLoad2(builder, e->i32, counter, "")),
                   LLVMConstInt(e->i32, LD_GOLDEN_STEP, false), "lot");
  shared_access(LLVMBuildStore(builder, lot, counter));
  LLVMValueRef least = shared_access(LLVMBuildLoad2(builder, e->i32, site, ""));
  return LLVMBuildICmp(builder, LLVMIntUGE, lot, least, "");
}

LLVMValueRef ld_emit_is_on(const ld_emitter *e, LLVMBuilderRef builder) {
  return LLVMBuildIsNull(
      builder, shared_access(LLVMBuildLoad2(builder, e->i8, ld_runtime_variable(e, "is_off"), "")),
      "");
}

ld_launch ld_start_launch(ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site) {
  const ld_plan *plan = e->plan;
  LLVMTypeRef type = LLVMArrayType2(e->i64, sizeof(ld_call) / sizeof(int64_t));
  ld_launch launch = {
      e, builder,
      ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)), type, "call"),
      (plan->forced ? LD_RUN_FORCED : 0) | (plan->regroups ? LD_RUN_FIXED_CHUNKS : 0)};
  LLVMBuildMemSet(builder, launch.record, LLVMConstNull(e->i8), ld_i64(e, sizeof(ld_call)),
                  _Alignof(ld_call));
  LD_SET(&launch, site, site);
  return launch;
}

void ld_set_at(const ld_launch *launch, size_t offset, LLVMValueRef value) {
  const ld_emitter *e = launch->emitter;
  LLVMValueRef bytes = ld_i64(e, (int64_t)offset);
  if (value)
    LLVMBuildStore(launch->builder, value,
                   LLVMBuildGEP2(launch->builder, e->i8, launch->record, &bytes, 1, ""));
}

void ld_set_function(const ld_launch *launch, size_t offset, LLVMValueRef function) {
  ld_set_at(launch, offset + sizeof(void *),
            ld_close_over_context(launch->emitter, function, launch->builder));
  ld_set_at(launch, offset, function);
}

LLVMValueRef ld_emit_launch(const ld_launch *launch, const char *entry) {
  const ld_emitter *e = launch->emitter;
  LD_SET(launch, flags, ld_i64(e, launch->flags));
  return ld_call_runtime(e, launch->builder, entry, e->i64, (LLVMValueRef[]){launch->record}, 1);
}
