/* What debug information says about a stack variable. */
#ifndef LD_BRIDGE_VARIABLES_H
#define LD_BRIDGE_VARIABLES_H

#include "bridge/bridge.h"

LLVM_C_EXTERN_C_BEGIN

typedef enum { LD_OTHER_TYPE, LD_SIGNED, LD_UNSIGNED, LD_REAL, LD_POINTER } ld_type_class;

typedef struct {
  const char *name; /* NULL if the compiler made it up, or it is an inlined function's. */
  size_t length;
  LLVMBasicBlockRef block; /* Where it is declared. */
  ld_type_class type;      /* Behind typedefs and qualifiers. */
} ld_declaration;

ld_declaration ld_declaration_of(LLVMValueRef variable);

LLVM_C_EXTERN_C_END

#endif
