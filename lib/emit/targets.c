#include "emit/targets.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <string.h>

/* A zero follows the file's contents. */
#define EMBED(name, path)                                                                          \
  __asm__(".section .rodata\n.balign 16\n" #name ": .incbin \"" path "\"\n" #name                  \
          "_end: .byte 0\n.previous\n");                                                           \
  __attribute__((visibility("hidden"))) extern const char name[],                                  \
      name##_end[] /* NOLINT(bugprone-macro-parentheses) */

#define TARGET(name, triple, folder)                                                               \
  EMBED(ld_##name##_runtime, folder "/runtime.bc");                                                \
  EMBED(ld_##name##_strings, folder "/cxx-strings.bc");                                            \
  EMBED(ld_##name##_lent, folder "/lent.bc");                                                      \
  EMBED(ld_##name##_assembly, folder "/runtime.s");                                                \
  static const ld_embedded name = {triple,                                                         \
                                   ld_##name##_runtime,                                            \
                                   ld_##name##_runtime_end,                                        \
                                   ld_##name##_strings,                                            \
                                   ld_##name##_strings_end,                                        \
                                   ld_##name##_lent,                                               \
                                   ld_##name##_lent_end,                                           \
                                   ld_##name##_assembly}

TARGET(host, LD_HOST_TRIPLE, LD_HOST_FOLDER);
#ifdef LD_CROSS_TRIPLE
TARGET(cross, LD_CROSS_TRIPLE, LD_CROSS_FOLDER);
#endif

static bool serves(const ld_embedded *target, LLVMModuleRef module) {
  const char *triple = LLVMGetTarget(module);
  return !strncmp(triple, target->triple, strcspn(target->triple, "-") + 1) &&
         strstr(triple, "-linux") && !strstr(triple, "android") && !strstr(triple, "musl") &&
         !strstr(triple, "ilp32") && LLVMPointerSize(LLVMGetModuleDataLayout(module)) == 8;
}

const ld_embedded *ld_runtime_for(LLVMModuleRef module) {
#ifdef LD_CROSS_TRIPLE
  if (serves(&cross, module))
    return &cross;
#endif
  /* IR that names no target is compiled for this machine. */
  return !*LLVMGetTarget(module) || serves(&host, module) ? &host : NULL;
}

bool ld_is_for_aarch64(LLVMModuleRef module) {
  return !strncmp(ld_runtime_for(module)->triple, "aarch64", strlen("aarch64"));
}
