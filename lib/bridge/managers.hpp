// The C++ side of the opaque handles; for the bridge alone.
#ifndef LD_BRIDGE_MANAGERS_HPP
#define LD_BRIDGE_MANAGERS_HPP

#include "bridge/bridge.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/PassManager.h>

struct ld_analyses {
  llvm::FunctionAnalysisManager &Functions;
  llvm::ModuleAnalysisManager &Modules;

  template <typename Analysis> typename Analysis::Result &get(llvm::Function *F) {
    return Functions.getResult<Analysis>(*F);
  }
};

namespace llvm {
inline Loop *unwrap(ld_ir_loop *L) { return reinterpret_cast<Loop *>(L); }
inline ld_ir_loop *wrap(const Loop *L) {
  return reinterpret_cast<ld_ir_loop *>(const_cast<Loop *>(L));
}
} // namespace llvm

#endif
