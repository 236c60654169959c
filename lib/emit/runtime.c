/* Puts the runtime into the user's module. Compiling its bitcode again for each file would take
 * longer than most files do, so where nothing speaks against it, assembly takes its place. */
#include "emit/emitter.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <string.h>

__asm__(".section .rodata\n"
        ".balign 16\n"
        "ld_bitcode: .incbin \"" LD_RUNTIME_STEM ".bc\"\n"
        "ld_bitcode_end:\n"
        "ld_assembly: .incbin \"" LD_RUNTIME_STEM ".s\"\n"
        ".byte 0\n"
        ".previous\n");
__attribute__((visibility("hidden"))) extern const char ld_bitcode[], ld_bitcode_end[],
    ld_assembly[];

enum { PREFIX_LENGTH = sizeof(LD_RUNTIME_PREFIX "01234567.") - 1 };

/* The module flags that ask for nothing that the assembly lacks. */
static const char *const HARMLESS_FLAGS[] = {
    "wchar_size",    "PIC Level",          "PIE Level",
    "uwtable",       "frame-pointer",      "openmp",
    "Dwarf Version", "Debug Info Version", "debug-info-assignment-tracking"};

/* By the time of a link, some of what the compiler has added is dropped, made private or given
 * other arguments. So the link gets a runtime of its own. */
const char *ld_runtime_name(const ld_output *output, const char *name) {
  return ld_format(output->arena, "%.*s%s%s", PREFIX_LENGTH, strstr(ld_assembly, LD_RUNTIME_PREFIX),
                   output->phase == LD_AT_LINK ? "link." : "", name);
}

static void rename_for_link(const ld_output *output, LLVMValueRef global) {
  if (!LLVMGetComdat(global))
    return;
  const char *name = ld_runtime_name(output, ld_ir_name(global) + PREFIX_LENGTH);
  LLVMSetValueName2(global, name, strlen(name));
  LLVMSetComdat(global, LLVMGetOrInsertComdat(LLVMGetGlobalParent(global), name));
}

static void visit_globals(const ld_output *output, LLVMModuleRef module,
                          void (*visit)(const ld_output *output, LLVMValueRef global)) {
  LD_EACH_FUNCTION (function, module)
    visit(output, function);
  for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
    visit(output, global);
}

bool ld_runtime_supports(LLVMModuleRef module) {
  const char *triple = LLVMGetTarget(module), *own = LD_RUNTIME_TRIPLE;
  /* IR that names no target is compiled for this machine. */
  return !*triple || (!strncmp(triple, own, strcspn(own, "-") + 1) && strstr(triple, "-linux") &&
                      !strstr(triple, "android") && !strstr(triple, "musl") &&
                      LLVMPointerSize(LLVMGetModuleDataLayout(module)) == sizeof(void *));
}

void ld_link_runtime(ld_output *output) {
  /* The module reads only the functions that are needed, and owns the buffer. */
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      ld_bitcode, (uintptr_t)ld_bitcode_end - (uintptr_t)ld_bitcode, "loopdep runtime", false);
  LLVMModuleRef runtime;
  bool failed =
      LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(output->module), buffer, &runtime);
  if (!failed) {
    /* Its module flags would clash with those of, say, -fshort-wchar. */
    ld_strip_module_metadata(runtime);
    LLVMSetTarget(runtime, LLVMGetTarget(output->module));
    LLVMSetDataLayout(runtime, LLVMGetDataLayoutStr(output->module));
    if (output->phase == LD_AT_LINK)
      visit_globals(output, runtime, rename_for_link);
    failed = !ld_link_needed(output->module, runtime);
  }
  if (failed)
    ld_error(LLVMGetModuleContext(output->module),
             "loopdep: cannot link its runtime into this module");
}

static bool has_only_harmless_flags(LLVMModuleRef module) {
  size_t count, harmless = 0;
  LLVMModuleFlagEntry *flags = LLVMCopyModuleFlagsMetadata(module, &count);
  for (int k = 0; k < LD_COUNT(HARMLESS_FLAGS); k++)
    harmless += LLVMGetModuleFlag(module, HARMLESS_FLAGS[k], strlen(HARMLESS_FLAGS[k])) != NULL;
  LLVMDisposeModuleFlagsMetadata(flags);
  return harmless == count;
}

/* Its definition is a paragraph of the assembly. Modules that are joined later keep just one. */
static void replace_by_assembly(const ld_output *output, LLVMValueRef global) {
  const char *name = ld_ir_name(global);
  if (LLVMIsDeclaration(global) ||
      strncmp(name, strstr(ld_assembly, LD_RUNTIME_PREFIX), PREFIX_LENGTH) != 0)
    return;
  const char *start = strstr(ld_assembly, ld_format(output->arena, "\n%s:\n", name));
  const char *end = strstr(strstr(start, ld_format(output->arena, ".size\t%s,", name)), "\n\n");
  while (start[0] != '\n' || start[-1] != '\n')
    start--;
  const char *text =
      ld_format(output->arena, ".ifndef %s\n.pushsection .text%.*s\n.popsection\n.endif", name,
                (int)(end - start), start);
  LLVMAppendModuleInlineAsm(output->module, text, strlen(text));
  ld_make_declaration(global);
}

void ld_use_compiled_runtime(ld_output *output) {
  size_t length;
  const char *prefix = ld_runtime_name(output, "");
  bool has_some = strstr(LLVMGetModuleInlineAsm(output->module, &length), prefix);
  if (!has_some && !(output->phase == LD_FINAL && has_only_harmless_flags(output->module)))
    return;
  LLVMInitializeNativeAsmParser(); /* flang has not. */
#ifdef __x86_64__
  LLVMAppendModuleInlineAsm(output->module, ".att_syntax", strlen(".att_syntax"));
#endif
  visit_globals(output, output->module, replace_by_assembly);
}
