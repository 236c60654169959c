#include "bridge/variables.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>

using namespace llvm;

namespace {

ld_type_class classOf(const DIType *Type) {
  while (const auto *Derived = dyn_cast_or_null<DIDerivedType>(Type)) {
    if (Derived->getTag() == dwarf::DW_TAG_pointer_type)
      return LD_POINTER;
    if (!is_contained(
            {dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type, dwarf::DW_TAG_restrict_type},
            Derived->getTag()))
      return LD_OTHER_TYPE;
    Type = Derived->getBaseType();
  }
  const auto *Basic = dyn_cast_or_null<DIBasicType>(Type);
  switch (Basic ? Basic->getEncoding() : 0) {
  case dwarf::DW_ATE_signed:
  case dwarf::DW_ATE_signed_char:
    return LD_SIGNED;
  case dwarf::DW_ATE_unsigned:
  case dwarf::DW_ATE_unsigned_char:
    return LD_UNSIGNED;
  case dwarf::DW_ATE_float:
    return LD_REAL;
  default:
    return LD_OTHER_TYPE;
  }
}

} // namespace

ld_declaration ld_declaration_of(LLVMValueRef Variable) {
  const auto Records = findDVRDeclares(unwrap(Variable));
  if (Records.size() != 1)
    return {};
  DbgVariableRecord *Record = Records.front();
  const DILocalVariable *Declared = Record->getVariable();
  const StringRef Name = Declared->getName();
  const bool IsWritten =
      !Name.empty() && !Declared->isArtificial() && !Record->getDebugLoc().getInlinedAt();
  return {IsWritten ? Name.data() : nullptr, Name.size(), wrap(Record->getParent()),
          classOf(Declared->getType())};
}
