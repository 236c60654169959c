/* Links the runtime's bitcode into the user's module, and finishes the module. */
#include "emit/emitter.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <string.h>

__asm__(".section .rodata\n"
        ".balign 16\n"
        "ld_bitcode: .incbin \"" LD_RUNTIME_BITCODE "\"\n"
        "ld_bitcode_end:\n"
        ".previous\n");
__attribute__((visibility("hidden"))) extern const char ld_bitcode[], ld_bitcode_end[];

static const char CLEAN_UP[] = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
                               "loop-mssa(loop-instsimplify,licm,simple-loop-unswitch),simplifycfg,"
                               "loop(indvars,loop-deletion),gvn,"
                               "instcombine<no-verify-fixpoint>,loop-mssa(licm),adce,simplifycfg";

/* What the optimizer has inferred about a function, and a call into libomp makes untrue. */
static const char *const STALE_FUNCTION_FACTS[] = {"memory", "nosync", "nofree", "nocallback",
                                                   "speculatable"};
static const char *const STALE_ARGUMENT_FACTS[] = {
    "captures", "readnone", "readonly", "writeonly", "nofree", "initializes", "writable"};

/* The names carry a hash of the runtime, so that objects from different releases can be linked. */
const char *ld_runtime_name(ld_arena *arena, const char *name) {
  static uint32_t hash;
  uint32_t known = __atomic_load_n(&hash, __ATOMIC_RELAXED);
  if (!known) {
    for (const char *byte = ld_bitcode; byte != ld_bitcode_end; byte++)
      known = (known ^ (unsigned char)*byte) * 16777619U;
    __atomic_store_n(&hash, known, __ATOMIC_RELAXED);
  }
  return ld_format(arena, "__loopdep.%08x.%s", known, name);
}

bool ld_runtime_supports(LLVMModuleRef module) {
  const char *triple = LLVMGetTarget(module), *own = LD_RUNTIME_TRIPLE;
  /* IR that names no target is compiled for this machine. */
  return !*triple || (!strncmp(triple, own, strcspn(own, "-") + 1) && strstr(triple, "-linux") &&
                      !strstr(triple, "android") && !strstr(triple, "musl") &&
                      LLVMPointerSize(LLVMGetModuleDataLayout(module)) == sizeof(void *));
}

/* All translation units of a program or library then use one copy. */
static void share(ld_arena *arena, LLVMModuleRef runtime, LLVMValueRef global) {
  if (LLVMIsDeclaration(global) || LLVMGetLinkage(global) == LLVMPrivateLinkage)
    return;
  const char *name = ld_runtime_name(arena, ld_ir_name(global));
  LLVMSetValueName2(global, name, strlen(name));
  LLVMSetLinkage(global, LLVMLinkOnceODRLinkage);
  LLVMSetVisibility(global, LLVMHiddenVisibility);
  LLVMSetComdat(global, LLVMGetOrInsertComdat(runtime, name));
  if (LLVMIsAFunction(global))
    ld_add_attribute(global, LD_DONE);
}

static void link_runtime(ld_output *output) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      ld_bitcode, (uintptr_t)ld_bitcode_end - (uintptr_t)ld_bitcode, "loopdep runtime", false);
  LLVMModuleRef runtime;
  bool failed = LLVMParseBitcodeInContext2(LLVMGetModuleContext(output->module), buffer, &runtime);
  LLVMDisposeMemoryBuffer(buffer);
  if (!failed) {
    /* Its module flags would clash with those of, say, -fshort-wchar. */
    ld_strip_module_metadata(runtime);
    LLVMSetTarget(runtime, LLVMGetTarget(output->module));
    LLVMSetDataLayout(runtime, LLVMGetDataLayoutStr(output->module));
    LD_EACH_FUNCTION (function, runtime)
      share(output->arena, runtime, function);
    for (LLVMValueRef global = LLVMGetFirstGlobal(runtime); global;
         global = LLVMGetNextGlobal(global))
      share(output->arena, runtime, global);
    failed = !ld_link_needed(output->module, runtime);
  }
  if (failed)
    ld_error(LLVMGetModuleContext(output->module),
             "loopdep: cannot link its runtime into this module");
}

static void remove_attribute(LLVMValueRef holder, LLVMAttributeIndex index, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  (LLVMIsAFunction(holder) ? LLVMRemoveEnumAttributeAtIndex
                           : LLVMRemoveCallSiteEnumAttribute)(holder, index, kind);
}

/* `holder` is a function or a call. */
static void remove_stale_facts(LLVMValueRef holder, unsigned arguments) {
  for (int k = 0; k < LD_COUNT(STALE_FUNCTION_FACTS); k++)
    remove_attribute(holder, LLVMAttributeFunctionIndex, STALE_FUNCTION_FACTS[k]);
  for (unsigned argument = 1; argument <= arguments; argument++)
    for (int k = 0; k < LD_COUNT(STALE_ARGUMENT_FACTS); k++)
      remove_attribute(holder, argument, STALE_ARGUMENT_FACTS[k]);
}

static void forget_facts(ld_arena *arena, ld_values pending) {
  ld_table seen = {0};
  while (pending.count) {
    LLVMValueRef function = pending.items[--pending.count];
    if (ld_get(&seen, function))
      continue;
    ld_put(arena, &seen, function, function);
    remove_stale_facts(function, LLVMCountParams(function));
    LD_EACH_USER (call, function)
      if ((LLVMIsACallInst(call) || LLVMIsAInvokeInst(call)) &&
          LLVMGetCalledValue(call) == function) {
        remove_stale_facts(call, LLVMGetNumArgOperands(call));
        LD_PUSH(arena, pending, LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
      }
  }
}

/* The runtime's checks are a few instructions each, and the inliner has already run. */
static void inline_checks(ld_arena *arena, LLVMValueRef function) {
  ld_values calls = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (call, block)
      if (ld_is_probe(call))
        LD_PUSH(arena, calls, call);
  LD_EACH (call, calls)
    ld_inline_call(*call);
}

void ld_finish_module(ld_output *output, ld_values changed) {
  link_runtime(output);
  forget_facts(output->arena, changed);
  LD_EACH (function, output->generated)
    inline_checks(output->arena, *function);
  ld_analyses_refresh(output->analyses, output->module);
  LD_EACH (function, output->generated)
    if (!ld_has_attribute(*function, "optnone"))
      ld_run_passes(output->analyses, *function, CLEAN_UP);
}
