/* Before C++20, a module only declares the members of std::string, so a loop that calls one could
 * not be analysed. Their definitions are lent to it for the time of the pass. The program's own
 * calls still go to its library. */
#include "driver/driver.h"
#include "emit/targets.h"

#include <llvm-c/Comdat.h>
#include <string.h>

static const char BORROWED[] = "loopdep-borrowed";

static bool is_missing_member(LLVMValueRef function) {
  static const char CLASS[] = "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
  const char *name = ld_ir_name(function), *found = strstr(name, CLASS);
  return LLVMIsDeclaration(function) && LLVMGetFirstUse(function) && found &&
         found <= name + strlen("_ZNK");
}

static bool link_members(LLVMModuleRef module) {
  const ld_embedded *target = ld_runtime_for(module);
  LLVMModuleRef library = ld_read_library(module, target->strings, target->strings_end);
  if (!library)
    return false;
  /* Only what the module lacks keeps its name, so that nothing of the module's is replaced. */
  LD_EACH_FUNCTION (function, library) {
    if (LLVMIsDeclaration(function))
      continue;
    LLVMValueRef own = LLVMGetNamedFunction(module, ld_ir_name(function));
    LLVMSetComdat(function, NULL);
    LLVMSetLinkage(function, own && is_missing_member(own) ? LLVMAvailableExternallyLinkage
                                                           : LLVMInternalLinkage);
    LLVMAddTargetDependentFunctionAttr(function, BORROWED, "");
  }
  return ld_link_needed(module, library);
}

bool ld_borrow_strings(LLVMModuleRef module) {
  LD_EACH_FUNCTION (function, module)
    if (is_missing_member(function))
      return link_members(module);
  return false;
}

/* What only they have called is left to the optimizer to drop. */
void ld_return_strings(ld_analyses *analyses, LLVMModuleRef module) {
  LD_EACH_FUNCTION (function, module)
    if (ld_has_attribute(function, BORROWED) &&
        LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage) {
      ld_analyses_forget(analyses, function);
      ld_make_declaration(function);
    }
}
