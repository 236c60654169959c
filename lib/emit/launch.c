/* Calls into the runtime. */
#include "emit/emitter.h"
#include "runtime/abi.h"

LLVMValueRef ld_new_site(const ld_emitter *e) {
  LLVMTypeRef type = LLVMArrayType2(e->i64, LD_SITE_BYTES / sizeof(int64_t));
  LLVMValueRef site =
      LLVMAddGlobal(e->output->module, type, ld_format(e->arena, "%s.site", e->name));
  LLVMSetInitializer(site, LLVMConstNull(type));
  LLVMSetLinkage(site, LLVMInternalLinkage);
  LLVMSetThreadLocal(site, true);
  return site;
}

LLVMValueRef ld_own_site(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site) {
  return ld_call_intrinsic(e, builder, "llvm.threadlocal.address", &site, 1);
}

LLVMValueRef ld_new_body(ld_emitter *e) {
  LLVMTypeRef parameters[] = {e->pointer, e->i64, e->i64, e->pointer};
  return ld_new_function(e, ".body",
                         LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 4, false));
}

LLVMValueRef ld_emit_wanted(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef site,
                            LLVMValueRef work) {
  LLVMValueRef arguments[] = {ld_own_site(e, builder, site), work};
  return ld_call(e, builder, ld_runtime_name(e->arena, "ld_runtime_wanted"), e->i1, arguments, 2);
}

LLVMValueRef ld_emit_launch(ld_emitter *e, LLVMBuilderRef builder, const ld_launch *launch) {
  const ld_plan *plan = e->plan;
  LLVMValueRef none = LLVMConstNull(e->pointer), site = ld_own_site(e, builder, launch->site);
  LLVMValueRef context = ld_close_over_context(e, launch->body, builder);
  int64_t flags =
      launch->flags | (plan->forced ? LD_RUN_FORCED : 0) | (plan->regroups ? LD_RUN_BLOCKED : 0);
  LLVMValueRef arguments[] = {site,
                              launch->body,
                              context,
                              launch->merge ? launch->merge : none,
                              launch->total ? launch->total : none,
                              ld_i64(e, launch->total_bytes),
                              launch->trips,
                              launch->work,
                              ld_i64(e, plan->steps ? 1 : plan->cost.grain),
                              launch->stack ? launch->stack : ld_i64(e, 0),
                              ld_i64(e, flags)};
  return ld_call(e, builder, ld_runtime_name(e->arena, "ld_runtime_run"), e->i1, arguments,
                 LD_COUNT(arguments));
}
