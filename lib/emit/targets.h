/* The machines that this build of the plugin generates code for: the host, and perhaps one more. */
#ifndef LD_EMIT_TARGETS_H
#define LD_EMIT_TARGETS_H

#include <llvm-c/Types.h>
#include <stdbool.h>

typedef struct {
  const char *triple;
  const char *runtime, *runtime_end; /* Bitcode. */
  const char *strings, *strings_end; /* That of lib/lent: in C++, */
  const char *lent, *lent_end;       /* and in C. */
  const char *assembly;              /* Of the runtime. */
} ld_embedded;

/* NULL if there is no runtime for the module's target. */
const ld_embedded *ld_runtime_for(LLVMModuleRef module);
/* If not, it is x86-64. The module's target must have a runtime. */
bool ld_is_for_aarch64(LLVMModuleRef module);

#endif
