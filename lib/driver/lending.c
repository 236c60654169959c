/* A module only declares what is in the libraries, such as the members of std::string before C++20,
 * so a loop that calls one of them could not be analysed. The definitions of lib/lent are lent to
 * it for the time of the pass. The program's own calls still go to its libraries. */
#include "driver/driver.h"
#include "emit/targets.h"
#include "pack/names.h"

#include <llvm-c/Comdat.h>
#include <string.h>

static bool is_wanted(LLVMValueRef function) {
  return function && LLVMIsDeclaration(function) && LLVMGetFirstUse(function) &&
         LLVMGetLinkage(function) == LLVMExternalLinkage;
}

static bool is_string_member(const char *name) {
  static const char CLASS[] = "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
  const char *found = strstr(name, CLASS);
  return found && found <= name + strlen("_ZNK");
}

/* Only what the module lacks keeps its name, so that nothing of the module's is replaced. A spare
 * declaration keeps the attributes of each. */
static void borrow(ld_arena *arena, LLVMModuleRef module, LLVMModuleRef library, bool is_strings,
                   ld_loans *loans) {
  int before = loans->count;
  LD_EACH_FUNCTION (function, library) {
    if (LLVMIsDeclaration(function))
      continue;
    LLVMValueRef own = LLVMGetNamedFunction(module, ld_ir_name(function));
    bool is_lent =
        is_wanted(own) &&
        (is_strings ? is_string_member(ld_ir_name(own))
                    : LLVMGetLinkage(function) == LLVMExternalLinkage &&
                          LLVMGlobalGetValueType(own) == LLVMGlobalGetValueType(function));
    LLVMSetComdat(function, NULL);
    LLVMSetLinkage(function, is_lent ? LLVMAvailableExternallyLinkage : LLVMInternalLinkage);
    if (!is_strings)
      LLVMAddTargetDependentFunctionAttr(function, LD_STANDS_FOR_LIBRARY, "");
    if (!is_lent)
      continue;
    LLVMValueRef spare = LLVMAddFunction(module, "loopdep.spare", LLVMGlobalGetValueType(own));
    ld_copy_attributes(spare, own);
    LD_PUSH(arena, *loans, (ld_loan){ld_format(arena, "%s", ld_ir_name(own)), spare});
  }
  if (loans->count > before)
    ld_link_needed(module, library);
  else
    LLVMDisposeModule(library);
}

ld_loans ld_borrow_definitions(ld_arena *arena, LLVMModuleRef module) {
  const ld_embedded *target = ld_runtime_for(module);
  ld_loans loans = {0};
  bool lacks_strings = false;
  LD_EACH_FUNCTION (function, module)
    lacks_strings |= is_wanted(function) && is_string_member(ld_ir_name(function));
  LLVMModuleRef library =
      lacks_strings ? ld_read_library(module, target->strings, target->strings_end) : NULL;
  if (library)
    borrow(arena, module, library, true, &loans);
  if ((library = ld_read_library(module, target->lent, target->lent_end)))
    borrow(arena, module, library, false, &loans);
  return loans;
}

/* What only they have called is left to the optimizer to drop. */
void ld_return_definitions(ld_analyses *analyses, LLVMModuleRef module, ld_loans loans) {
  LD_EACH (loan, loans) {
    LLVMValueRef function = LLVMGetNamedFunction(module, loan->name);
    ld_analyses_forget(analyses, function);
    ld_make_declaration(function);
    ld_copy_attributes(function, loan->spare);
    LLVMDeleteFunction(loan->spare);
  }
}
