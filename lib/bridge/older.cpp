// Functions of llvm-c that LLVM 19 lacks.
#include "bridge/bridge.h"

#if LLVM_VERSION_MAJOR == 19
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

LLVMContextRef LLVMGetValueContext(LLVMValueRef value) {
  return wrap(&unwrap(value)->getContext());
}

LLVMBool LLVMGetICmpSameSign(LLVMValueRef /*compare*/) { return false; }

LLVMValueRef LLVMGetSwitchCaseValue(LLVMValueRef branch, unsigned successor) {
  const Value *Label =
      SwitchInst::CaseIt::fromSuccessorIndex(unwrap<SwitchInst>(branch), successor)->getCaseValue();
  return wrap(Label);
}

LLVMValueRef LLVMGetOrInsertFunction(LLVMModuleRef module, const char *name, size_t length,
                                     LLVMTypeRef type) {
  return wrap(
      unwrap(module)->getOrInsertFunction({name, length}, unwrap<FunctionType>(type)).getCallee());
}
#endif
