// Remarks, errors and source names.
#include "bridge/bridge.h"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/GlobalVariable.h>

#include <cstring>

using namespace llvm;

static const char *const PassName = "loopdep";

bool ld_remarks_enabled(LLVMContextRef context) {
  return OptimizationRemarkEmitter::allowExtraAnalysis(*unwrap(context), PassName);
}

template <typename Remark>
static void emit(const char *Id, Function *F, DILocation *Location, const char *Message,
                 const ld_remark_field *Fields) {
  Remark R(PassName, Id, DebugLoc(Location), &F->getEntryBlock());
  R << Message << ore::setExtraArgs();
  for (; Fields->key; Fields++)
    if (Fields->value && *Fields->value)
      R << ore::NV(Fields->key, Fields->value);
  F->getContext().diagnose(R);
}

void ld_remark(ld_remark_kind kind, const char *id, LLVMValueRef function, LLVMMetadataRef location,
               const char *message, const ld_remark_field *fields) {
  auto *F = unwrap<Function>(function);
  auto *Location = cast_or_null<DILocation>(unwrap(location));
  switch (kind) {
  case LD_REMARK_PASSED:
    return emit<OptimizationRemark>(id, F, Location, message, fields);
  case LD_REMARK_MISSED:
    return emit<OptimizationRemarkMissed>(id, F, Location, message, fields);
  case LD_REMARK_ANALYSIS:
    return emit<OptimizationRemarkAnalysis>(id, F, Location, message, fields);
  }
}

void ld_warning(LLVMValueRef function, LLVMMetadataRef location, const char *message) {
  const auto *F = unwrap<Function>(function);
  F->getContext().diagnose(DiagnosticInfoOptimizationFailure(
      *F, DebugLoc(cast_or_null<DILocation>(unwrap(location))), message));
}

void ld_error(LLVMContextRef context, const char *message) { unwrap(context)->emitError(message); }

static const DIVariable *variableOf(Value *V) {
  if (auto *Global = dyn_cast<GlobalVariable>(V)) {
    SmallVector<DIGlobalVariableExpression *> Descriptions;
    Global->getDebugInfo(Descriptions);
    return Descriptions.empty() ? nullptr : Descriptions[0]->getVariable();
  }
  if (isa<Constant>(V))
    return nullptr;
  SmallVector<DbgVariableRecord *> Records;
#if LLVM_VERSION_MAJOR == 19
  SmallVector<DbgVariableIntrinsic *> Intrinsics;
  findDbgUsers(Intrinsics, V, &Records);
#else
  findDbgUsers(V, Records);
#endif
  // The records come newest first. The oldest is the variable that was given the value, unless that
  // belongs to a function that was inlined and returned it.
  const DIVariable *Inlined = nullptr;
  for (const DbgVariableRecord *Record : reverse(Records)) {
    if (Record->hasArgList() || Record->getExpression()->isComplex())
      continue;
    if (!Record->getDebugLoc().getInlinedAt())
      return Record->getVariable();
    if (!Inlined && !isa<Argument>(V))
      Inlined = Record->getVariable();
  }
  return Inlined;
}

const char *ld_variable_name(LLVMValueRef value, size_t *length) {
  const DIVariable *Variable = variableOf(unwrap(value));
  *length = Variable ? Variable->getName().size() : 0;
  return *length ? Variable->getName().data() : nullptr;
}

char *ld_demangle(const char *name) { return strdup(demangle(name).c_str()); }

char *ld_function_at(LLVMMetadataRef location) {
  const DISubprogram *Function = unwrap<DILocation>(location)->getScope()->getSubprogram();
  if (!Function || Function->getName().empty())
    return nullptr;
  StringRef Symbol = Function->getLinkageName();
  return ld_demangle((Symbol.starts_with("_Z") ? Symbol : Function->getName()).str().c_str());
}
