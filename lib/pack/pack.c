/* A step of the build: makes the runtime's bitcode fit to be linked into any module, and compiles
 * it to assembly as well. usage: pack INPUT.bc OUTPUT.bc OUTPUT.s
 *
 * Every definition becomes a comdat, so that all translation units of a program or library use one
 * copy. The names carry a hash of the runtime, so that objects from different releases can be
 * linked. */
#include "pack/names.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds, const char *step) {
  if (holds)
    return;
  fprintf(stderr, "pack: cannot %s\n", step);
  exit(1);
}

static void share(LLVMValueRef global, const char *prefix) {
  size_t length;
  const char *old = LLVMGetValueName2(global, &length);
  char name[256];
  if (LLVMIsDeclaration(global) || LLVMGetLinkage(global) == LLVMAppendingLinkage)
    return;
  LLVMSetValueName2(global, name, (size_t)snprintf(name, sizeof name, "%s%s", prefix, old));
  LLVMSetLinkage(global, LLVMLinkOnceODRLinkage);
  LLVMSetVisibility(global, LLVMHiddenVisibility);
  LLVMSetComdat(global, LLVMGetOrInsertComdat(LLVMGetGlobalParent(global), name));
  if (LLVMIsAFunction(global))
    LLVMAddTargetDependentFunctionAttr(global, LD_DONE, "");
}

/* A plain .weak would also weaken the program's own references to that name. */
static void refer_weakly(FILE *file, LLVMValueRef global, const char *prefix) {
  size_t length;
  const char *old = LLVMGetValueName2(global, &length);
  char name[256];
  if (LLVMGetLinkage(global) != LLVMExternalWeakLinkage)
    return;
  length = (size_t)snprintf(name, sizeof name, "%sweak.%s", prefix, old);
  fprintf(file, ".weakref %s, %s\n", name, old);
  LLVMSetValueName2(global, name, length);
}

/* The first paragraph, which every module gets once. */
static void write_preamble(FILE *file, LLVMModuleRef module, const char *prefix) {
  fprintf(file, ".ifndef .L%1$spreamble\n.set .L%1$spreamble, 1\n", prefix);
  for (LLVMValueRef each = LLVMGetFirstFunction(module); each; each = LLVMGetNextFunction(each))
    refer_weakly(file, each, prefix);
  for (LLVMValueRef each = LLVMGetFirstGlobal(module); each; each = LLVMGetNextGlobal(each))
    refer_weakly(file, each, prefix);
  fputs(".endif", file);
}

/* Its local labels get names that the compiler does not use for its own. */
static void write_assembly(LLVMModuleRef module, const char *path, const char *prefix) {
  FILE *file = fopen(path, "w");
  require(file, "open the assembly");
  write_preamble(file, module, prefix);
  LLVMTargetRef target = NULL;
  LLVMMemoryBufferRef code;
  char *error = NULL;
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  LLVMInitializeAllAsmParsers();
  require(!LLVMGetTargetFromTriple(LLVMGetTarget(module), &target, &error), "find the target");
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(target, LLVMGetTarget(module), "", "", LLVMCodeGenLevelDefault,
                              LLVMRelocPIC, LLVMCodeModelDefault);
  LLVMSetTargetMachineAsmVerbosity(machine, false);
  require(!LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &error, &code),
          "compile the runtime");
  const char *text = LLVMGetBufferStart(code), *end = text + LLVMGetBufferSize(code);
  /* An empty line comes before each definition. For the first, it takes the place of the file's
   * name and properties, which are for the module to state. */
  static const char FIRST[] = "\n\t.section\t.text.";
  fputc('\n', file);
  text = memmem(text, (size_t)(end - text), FIRST, strlen(FIRST));
  require(text, "find the first definition");
  for (const char *label; (label = memmem(text, (size_t)(end - text), ".L", 2)); text = label + 2)
    fprintf(file, "%.*s.Lloopdep", (int)(label - text), text);
  fwrite(text, 1, (size_t)(end - text), file);
  require(!fclose(file), "write the assembly");
  LLVMDisposeMemoryBuffer(code);
  LLVMDisposeTargetMachine(machine);
}

int main(int argc, char **argv) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef input = NULL;
  LLVMModuleRef module = NULL;
  char *error = NULL, prefix[32];
  require(argc == 4 && !LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &input, &error) &&
              !LLVMParseBitcodeInContext2(context, input, &module),
          "read the runtime");
  uint32_t hash = 0;
  for (size_t k = 0; k < LLVMGetBufferSize(input); k++)
    hash = (hash ^ (unsigned char)LLVMGetBufferStart(input)[k]) * 16777619U;
  snprintf(prefix, sizeof prefix, LD_RUNTIME_PREFIX "%08x.", hash);
  for (LLVMValueRef each = LLVMGetFirstFunction(module); each; each = LLVMGetNextFunction(each))
    share(each, prefix);
  for (LLVMValueRef each = LLVMGetFirstGlobal(module); each; each = LLVMGetNextGlobal(each))
    share(each, prefix);
  require(!LLVMWriteBitcodeToFile(module, argv[2]), "write the bitcode");
  write_assembly(module, argv[3], prefix);
  LLVMDisposeMemoryBuffer(input);
  LLVMContextDispose(context);
  return 0;
}
