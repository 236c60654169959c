/* LLVM knows that no pointer leads to a static variable whose address is never taken. Generated
 * code takes such addresses, which would make the program's own code slower. Alias scopes keep the
 * fact for that. */
#include "driver/driver.h"
#include "ir/library.h"

ld_unshared ld_find_unshared(ld_arena *arena, LLVMModuleRef module) {
  ld_unshared found = {0};
  for (LLVMValueRef each = LLVMGetFirstGlobal(module); each; each = LLVMGetNextGlobal(each))
    if (LLVMGetLinkage(each) == LLVMInternalLinkage && !LLVMIsGlobalConstant(each) &&
        ld_is_only_accessed(each))
      LD_PUSH(arena, found.variables, each);
  LD_EACH_FUNCTION (function, module)
    if (found.variables.count && !LLVMIsDeclaration(function))
      LD_PUSH(arena, found.functions, function);
  return found;
}

/* In a changed function, what is loaded or returned may be an address of generated code's. */
static void mark(LLVMValueRef access, const ld_table *taken, bool is_changed,
                 LLVMMetadataRef scope) {
  LLVMValueRef object;
  if (ld_underlying_objects(LLVMGetOperand(access, LLVMIsAStoreInst(access) != NULL), &object, 1) !=
      1)
    return;
  if (ld_get(taken, object))
    ld_append_scopes(access, "alias.scope", &scope, 1);
  else if (LLVMIsAArgument(object) ||
           (!is_changed && (LLVMIsALoadInst(object) || ld_is_call(object))))
    ld_append_scopes(access, "noalias", &scope, 1);
}

void ld_keep_unshared(ld_arena *arena, ld_unshared before, ld_values changed) {
  ld_table taken = {0};
  LLVMMetadataRef scope = NULL;
  LD_EACH (variable, before.variables) {
    if (ld_is_only_accessed(*variable))
      continue;
    ld_put(arena, &taken, *variable, *variable);
    if (!scope)
      ld_new_scopes(LLVMGetValueContext(*variable), &scope, 1);
  }
  for (int k = 0; scope && k < before.functions.count; k++) {
    bool is_changed = ld_values_contain(changed, before.functions.items[k]);
    LD_EACH_BLOCK (block, before.functions.items[k])
      LD_EACH_INSTRUCTION (each, block)
        if (LLVMIsALoadInst(each) || LLVMIsAStoreInst(each))
          mark(each, &taken, is_changed, scope);
  }
}
