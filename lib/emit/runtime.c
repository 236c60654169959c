/* Puts the runtime into the user's module. Compiling its bitcode again for each file would take
 * longer than most files do, so where nothing speaks against it, assembly takes its place. */
#include "emit/emitter.h"
#include "emit/targets.h"

#include <ctype.h>
#include <llvm-c/Comdat.h>
#include <string.h>

enum { PREFIX_LENGTH = sizeof(LD_RUNTIME_PREFIX "01234567.") - 1 };

/* The module flags that ask for nothing that the assembly lacks. */
static const char *const HARMLESS_FLAGS[] = {
    "wchar_size",    "PIC Level",          "PIE Level",
    "uwtable",       "frame-pointer",      "openmp",
    "Dwarf Version", "Debug Info Version", "debug-info-assignment-tracking"};

static const char *assembly_of(const ld_output *output) {
  return ld_runtime_for(output->module)->assembly;
}

/* Its first PREFIX_LENGTH characters start each of the runtime's names. */
static const char *prefix_of(const ld_output *output) {
  return strstr(assembly_of(output), LD_RUNTIME_PREFIX);
}

/* By the time of a link, some of what the compiler has added is dropped, made private or given
 * other arguments. So the link gets a runtime of its own. */
const char *ld_runtime_name(const ld_output *output, const char *name) {
  return ld_format(output->arena, "%.*s%s%s", PREFIX_LENGTH, prefix_of(output),
                   output->phase == LD_AT_LINK ? "link." : "", name);
}

static void rename_for_link(const ld_output *output, LLVMValueRef global) {
  if (!LLVMGetComdat(global))
    return;
  const char *name = ld_runtime_name(output, ld_ir_name(global) + PREFIX_LENGTH);
  LLVMSetValueName2(global, name, strlen(name));
  LLVMSetComdat(global, LLVMGetOrInsertComdat(LLVMGetGlobalParent(global), name));
}

static ld_values globals_of(ld_arena *arena, LLVMModuleRef module) {
  ld_values all = {0};
  LD_EACH_FUNCTION (function, module)
    LD_PUSH(arena, all, function);
  for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
    LD_PUSH(arena, all, global);
  return all;
}

/* -fno-builtin alone leaves the unwind tables. */
bool ld_is_freestanding(LLVMValueRef function) {
  return ld_has_attribute(function, "no-builtins") && !ld_has_attribute(function, "uwtable");
}

static bool has_only_harmless_flags(LLVMModuleRef module) {
  size_t count, harmless = 0;
  LLVMModuleFlagEntry *flags = LLVMCopyModuleFlagsMetadata(module, &count);
  for (int k = 0; k < LD_COUNT(HARMLESS_FLAGS); k++)
    harmless += LLVMGetModuleFlag(module, HARMLESS_FLAGS[k], strlen(HARMLESS_FLAGS[k])) != NULL;
  LLVMDisposeModuleFlagsMetadata(flags);
  return harmless == count;
}

static bool uses_assembly(const ld_output *output) {
  size_t length;
  return strstr(LLVMGetModuleInlineAsm(output->module, &length), ld_runtime_name(output, "")) ||
         (output->phase == LD_FINAL && has_only_harmless_flags(output->module));
}

static bool is_of_runtime(const ld_output *output, LLVMValueRef global) {
  return !strncmp(ld_ir_name(global), prefix_of(output), PREFIX_LENGTH);
}

static bool is_inlined(const ld_output *output, LLVMValueRef global) {
  LLVMValueRef wanted = LLVMGetNamedFunction(output->module, ld_ir_name(global));
  if (wanted && !ld_has_attribute(global, "noinline"))
    LD_EACH_USER (call, wanted)
      if (ld_is_check(call))
        return true;
  return false;
}

/* The assembly would bind to a static function or variable that has the name of one of libc's. */
static void make_way_for(const ld_output *output, LLVMValueRef import) {
  const char *name = ld_ir_name(import);
  LLVMValueRef own = LLVMGetNamedFunction(output->module, name);
  own = own ? own : LLVMGetNamedGlobal(output->module, name);
  if (own && LLVMGetLinkage(own) == LLVMInternalLinkage) {
    name = ld_format(output->arena, "%s.static", name);
    LLVMSetValueName2(own, name, strlen(name));
  }
}

void ld_link_runtime(ld_output *output) {
  const ld_embedded *target = ld_runtime_for(output->module);
  LLVMModuleRef runtime = ld_read_library(output->module, target->runtime, target->runtime_end);
  bool failed = !runtime;
  if (runtime) {
    ld_values globals = globals_of(output->arena, runtime);
    bool is_compiled = uses_assembly(output);
    LD_EACH (global, globals) {
      if (LLVMIsDeclaration(*global))
        make_way_for(output, *global);
      if (output->phase == LD_AT_LINK)
        rename_for_link(output, *global);
      /* Even to read the bodies would take as long as to compile a small file. */
      if (is_compiled && is_of_runtime(output, *global) && !is_inlined(output, *global))
        ld_make_declaration(*global);
    }
    failed = !ld_link_needed(output->module, runtime);
  }
  if (failed)
    ld_error(LLVMGetModuleContext(output->module),
             "loopdep: cannot link its runtime into this module");
}

/* Each definition is a paragraph of the assembly. */
typedef struct {
  const char *name, *text;
  int name_length, length;
  bool is_included;
} paragraph;

typedef LD_LIST(paragraph) paragraphs;

static paragraphs split_assembly(ld_arena *arena, const char *assembly) {
  static const char SIZE[] = "\t.size\t";
  paragraphs all = {0};
  for (const char *from = assembly, *name; (name = strstr(from, SIZE));) {
    name += strlen(SIZE);
    int length = (int)strcspn(name, ",");
    const char *start = strstr(from, ld_format(arena, "\n%.*s:\n", length, name));
    while (start[0] != '\n' || start[-1] != '\n')
      start--;
    from = strstr(name, "\n\n");
    LD_PUSH(arena, all, (paragraph){name, start, length, .length = (int)(from - start)});
  }
  return all;
}

/* Adds the definition of the name that starts there, and those that it refers to. Modules that are
 * joined later keep just one of each. */
static void include(const ld_output *output, paragraphs all, const char *name) {
  int length = 0;
  while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == '.')
    length++;
  LD_EACH (each, all) {
    if (each->is_included || each->name_length != length ||
        memcmp(name, each->name, (size_t)length) != 0)
      continue;
    each->is_included = true;
    const char *text =
        ld_format(output->arena, ".ifndef %.*s\n.pushsection .text%.*s\n.popsection\n.endif",
                  each->name_length, each->name, each->length, each->text);
    LLVMAppendModuleInlineAsm(output->module, text, strlen(text));
    while ((text = strstr(text + 1, LD_RUNTIME_PREFIX)))
      include(output, all, text);
  }
}

void ld_use_compiled_runtime(ld_output *output) {
  if (!uses_assembly(output))
    return;
  const char *assembly = assembly_of(output);
  LLVMInitializeAllAsmParsers(); /* flang has not. */
  if (!ld_is_for_aarch64(output->module))
    LLVMAppendModuleInlineAsm(output->module, ".att_syntax", strlen(".att_syntax"));
  LLVMAppendModuleInlineAsm(output->module, assembly,
                            (size_t)(strstr(assembly, "\n\n") - assembly));
  paragraphs all = split_assembly(output->arena, assembly);
  ld_values globals = globals_of(output->arena, output->module);
  LD_EACH (global, globals)
    if (is_of_runtime(output, *global)) {
      ld_make_declaration(*global);
      LLVMSetVisibility(*global, LLVMHiddenVisibility);
      if (LLVMIsAFunction(*global))
        ld_add_attribute(*global, "nounwind");
      include(output, all, ld_ir_name(*global));
    }
}
