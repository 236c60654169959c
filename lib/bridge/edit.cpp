// Cloning, metadata and linking.
#include "bridge/bridge.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

LLVMValueRef ld_clone_function(LLVMValueRef function) {
  auto *F = unwrap<Function>(function);
  Function *Clone = Function::Create(F->getFunctionType(), GlobalValue::ExternalLinkage,
                                     F->getAddressSpace(), F->getName() + ".clone", F->getParent());
  ValueToValueMapTy Map;
  for (auto [Old, New] : zip(F->args(), Clone->args())) {
    New.setName(Old.getName());
    Map[&Old] = &New;
  }
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Clone, F, Map, CloneFunctionChangeType::LocalChangesOnly, Returns);
  return wrap(Clone);
}

LLVMValueRef ld_clone_privately(LLVMValueRef function) {
  ValueToValueMapTy Map;
  Function *Clone = CloneFunction(unwrap<Function>(function), Map);
  Clone->setLinkage(GlobalValue::InternalLinkage);
  Clone->setComdat(nullptr);
  return wrap(Clone);
}

void ld_adopt_body(LLVMValueRef function, LLVMValueRef clone) {
  auto *F = unwrap<Function>(function);
  auto *Clone = unwrap<Function>(clone);
  for (BasicBlock &Block : *F)
    Block.dropAllReferences();
  F->erase(F->begin(), F->end());
  F->splice(F->end(), Clone);
  for (auto [Old, New] : zip(Clone->args(), F->args()))
    Old.replaceAllUsesWith(&New);
  F->setSubprogram(Clone->getSubprogram());
  Clone->eraseFromParent();
}

void ld_adopt_debug_locations(LLVMValueRef function, LLVMValueRef source, unsigned line) {
  auto *F = unwrap<Function>(function);
  const DISubprogram *Original = unwrap<Function>(source)->getSubprogram();
  if (!Original)
    return;
  DIBuilder Builder(*F->getParent(), false, Original->getUnit());
  DISubprogram *Program = Builder.createFunction(
      Original->getFile(), F->getName(), F->getName(), Original->getFile(), line,
      Builder.createSubroutineType(Builder.getOrCreateTypeArray({})), line, DINode::FlagArtificial,
      DISubprogram::toSPFlags(true, true, true));
  Builder.finalizeSubprogram(Program);
  F->setSubprogram(Program);

  LLVMContext &Context = F->getContext();
  DILocation *Site = DILocation::getDistinct(Context, line, 0, Program);
  DenseMap<const MDNode *, MDNode *> Cache;
  auto Inlined = [&](DILocation *Old) {
    return DILocation::get(Context, Old->getLine(), Old->getColumn(), Old->getScope(),
                           DebugLoc::appendInlinedAt(Old, Site, Context, Cache).get());
  };
  for (Instruction &I : instructions(F)) {
    I.setDebugLoc(I.getDebugLoc() ? Inlined(I.getDebugLoc()) : Site);
    I.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    updateLoopMetadataDebugLocations(I, [&](Metadata *Old) -> Metadata * {
      auto *Location = dyn_cast_or_null<DILocation>(Old);
      return Location ? Inlined(Location) : Old;
    });
  }
}

bool ld_same_operation(LLVMValueRef a, LLVMValueRef b) {
  return unwrap<Instruction>(a)->isSameOperationAs(unwrap<Instruction>(b));
}

void ld_drop_fast_math_flags(LLVMValueRef instruction, LLVMFastMathFlags flags) {
  LLVMFastMathFlags Kept = LLVMGetFastMathFlags(instruction) & ~flags;
  unwrap<Instruction>(instruction)->copyFastMathFlags(FastMathFlags());
  LLVMSetFastMathFlags(instruction, Kept);
}

void ld_drop_poison_flags(LLVMValueRef instruction) {
  unwrap<Instruction>(instruction)->dropPoisonGeneratingAnnotations();
}

void ld_widen_type(LLVMValueRef instruction, unsigned lanes) {
  Value *V = unwrap(instruction);
  V->mutateType(FixedVectorType::get(V->getType(), lanes));
}

LLVMBasicBlockRef ld_split_at(LLVMValueRef instruction) {
  auto *I = unwrap<Instruction>(instruction);
  BasicBlock *Before = I->getParent();
  BasicBlock *Rest = Before->splitBasicBlock(I);
  Before->getTerminator()->eraseFromParent();
  return wrap(Rest);
}

LLVMValueRef ld_demote_to_stack(LLVMValueRef instruction) {
  return wrap(DemoteRegToStack(*unwrap<Instruction>(instruction)));
}

LLVMBasicBlockRef ld_split_edge(LLVMValueRef branch, unsigned successor) {
  return wrap(SplitKnownCriticalEdge(unwrap<Instruction>(branch), successor));
}

void ld_keep_one_way(LLVMValueRef branch, unsigned successor) {
  auto *Old = unwrap<Instruction>(branch);
  for (unsigned K = 0; K < Old->getNumSuccessors(); K++)
    if (K != successor)
      Old->getSuccessor(K)->removePredecessor(Old->getParent(), /*KeepOneInputPHIs=*/true);
  IRBuilder<>(Old).CreateBr(Old->getSuccessor(successor));
  Old->eraseFromParent();
}

LLVMValueRef ld_call_like(LLVMValueRef invoke) {
  auto *Invoke = unwrap<InvokeInst>(invoke);
  CallInst *Call = createCallMatchingInvoke(Invoke);
  Call->insertInto(Invoke->getParent(), Invoke->getIterator());
  return wrap(Call);
}

void ld_drop_unwinding(LLVMValueRef function) {
  auto *F = unwrap<Function>(function);
  for (BasicBlock &Block : *F)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      changeToCall(Invoke);
  EliminateUnreachableBlocks(*F);
}

void ld_retarget_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  unwrap(block)->replacePhiUsesWith(unwrap(from), unwrap(to));
}

LLVMValueRef ld_build_masked(LLVMBuilderRef builder, LLVMValueRef access, LLVMValueRef address,
                             LLVMValueRef value, LLVMValueRef mask) {
  IRBuilder<> &B = *unwrap(builder);
  auto *I = unwrap<Instruction>(access);
  Value *Address = unwrap(address);
  Value *Mask = unwrap(mask);
  const Align Alignment = getLoadStoreAlignment(I);
  const bool IsScattered = Address->getType()->isVectorTy();
  auto *Wide = VectorType::get(getLoadStoreType(I), cast<VectorType>(Mask->getType()));
  Value *Zeros = Constant::getNullValue(Wide);
  Instruction *Result = nullptr;
  if (value)
    Result = IsScattered ? B.CreateMaskedScatter(unwrap(value), Address, Alignment, Mask)
                         : B.CreateMaskedStore(unwrap(value), Address, Alignment, Mask);
  else
    Result = IsScattered ? B.CreateMaskedGather(Wide, Address, Alignment, Mask, Zeros)
                         : B.CreateMaskedLoad(Wide, Address, Alignment, Mask, Zeros);
  Result->setAAMetadata(I->getAAMetadata());
  return wrap(Result);
}

void ld_isolate_call(LLVMValueRef call, bool is_isolated) {
  auto *Call = unwrap<CallBase>(call);
  Call->setMemoryEffects(is_isolated ? MemoryEffects::inaccessibleMemOnly()
                                     : MemoryEffects::unknown());
  Call->addFnAttr(Attribute::NoUnwind);
  Call->addFnAttr(Attribute::WillReturn);
}

void ld_forget_memory_facts(LLVMValueRef access) {
  auto *I = unwrap<Instruction>(access);
  I->setAAMetadata(AAMDNodes());
  I->setMetadata(LLVMContext::MD_invariant_load, nullptr);
  if (auto *Block = dyn_cast<MemIntrinsic>(I)) {
    for (const unsigned Argument : {0U, 1U})
      Block->removeParamAttr(Argument, Attribute::Alignment);
  } else {
    LLVMSetAlignment(access, 1);
  }
}

void ld_call_at_start_or_exit(LLVMValueRef function, bool at_exit) {
  auto *F = unwrap<Function>(function);
  (at_exit ? appendToGlobalDtors : appendToGlobalCtors)(*F->getParent(), F, 0, nullptr);
}

void ld_keep_global(LLVMValueRef global) {
  auto *Global = unwrap<GlobalValue>(global);
  appendToUsed(*Global->getParent(), {Global});
}

bool ld_inline_call(LLVMValueRef call) {
  InlineFunctionInfo Info;
  return InlineFunction(*unwrap<CallBase>(call), Info, /*MergeAttributes=*/true).isSuccess();
}

void ld_drop_promises(LLVMValueRef instruction) {
  auto *I = unwrap<Instruction>(instruction);
  const AAMDNodes Tags = I->getAAMetadata();
  MDNode *Loop = I->getMetadata(LLVMContext::MD_loop);
  I->dropPoisonGeneratingAnnotations();
  I->dropUBImplyingAttrsAndUnknownMetadata();
  I->setAAMetadata(Tags);
  I->setMetadata(LLVMContext::MD_loop, Loop);
}

static void setLoopProperty(Instruction *Branch, StringRef Name, Metadata *Operand) {
  LLVMContext &Context = Branch->getContext();
  SmallVector<Metadata *> Property = {MDString::get(Context, Name)};
  if (Operand)
    Property.push_back(Operand);
  Branch->setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(
                                                Context, Branch->getMetadata(LLVMContext::MD_loop),
                                                {}, {MDNode::get(Context, Property)}));
}

void ld_mark_parallel(LLVMValueRef branch, LLVMValueRef *accesses, int count) {
  MDNode *Group = MDNode::getDistinct(unwrap(branch)->getContext(), {});
  for (int I = 0; I < count; I++)
    unwrap<Instruction>(accesses[I])->setMetadata(LLVMContext::MD_access_group, Group);
  setLoopProperty(unwrap<Instruction>(branch), "llvm.loop.parallel_accesses", Group);
}

static void setLoopPropertyToOne(Instruction *Branch, StringRef Name) {
  setLoopProperty(
      Branch, Name,
      ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(Branch->getContext()), 1)));
}

void ld_mark_scalar(LLVMValueRef branch) {
  setLoopPropertyToOne(unwrap<Instruction>(branch), "llvm.loop.isvectorized");
}

void ld_mark_uninterleaved(LLVMValueRef branch) {
  setLoopPropertyToOne(unwrap<Instruction>(branch), "llvm.loop.interleave.count");
}

void ld_mark_final(LLVMValueRef branch) {
  setLoopProperty(unwrap<Instruction>(branch), "llvm.loop.unroll.disable", nullptr);
  ld_mark_scalar(branch);
}

void ld_append_scopes(LLVMValueRef instruction, const char *kind, LLVMMetadataRef *scopes,
                      int count) {
  auto *I = unwrap<Instruction>(instruction);
  MDNode *More = MDNode::get(I->getContext(), ArrayRef(unwrap(scopes), count));
  I->setMetadata(kind, MDNode::concatenate(I->getMetadata(kind), More));
}

void ld_new_scopes(LLVMContextRef context, LLVMMetadataRef *scopes, int count) {
  MDBuilder Builder(*unwrap(context));
  MDNode *Domain = Builder.createAnonymousAliasScopeDomain("loopdep");
  for (int I = 0; I < count; I++)
    scopes[I] = wrap(Builder.createAnonymousAliasScope(Domain));
}

void ld_make_declaration(LLVMValueRef global) {
  auto *Object = unwrap<GlobalObject>(global);
  if (auto *F = dyn_cast<Function>(Object))
    F->deleteBody();
  else
    cast<GlobalVariable>(Object)->setInitializer(nullptr);
  Object->setLinkage(GlobalValue::ExternalLinkage);
  Object->setComdat(nullptr);
}

void ld_copy_attributes(LLVMValueRef to, LLVMValueRef from) {
  unwrap<Function>(to)->copyAttributesFrom(unwrap<Function>(from));
}

void ld_strip_module_metadata(LLVMModuleRef module) {
  for (NamedMDNode &Node : make_early_inc_range(unwrap(module)->named_metadata()))
    Node.eraseFromParent();
}

void ld_strip_debug_info(LLVMValueRef function) { stripDebugInfo(*unwrap<Function>(function)); }

void ld_clear_attributes(LLVMValueRef function) {
  auto *F = unwrap<Function>(function);
  F->setAttributes(F->getAttributes().removeFnAttributes(F->getContext()));
}

void ld_make_pure_call(LLVMValueRef call) {
  ld_isolate_call(call, true);
  unwrap<CallBase>(call)->setMemoryEffects(MemoryEffects::none());
}

LLVMModuleRef ld_extract_functions(LLVMModuleRef module, LLVMValueRef *functions, int count) {
  const MutableArrayRef<LLVMValueRef> Kept(functions, count);
  ValueToValueMapTy Map;
  std::unique_ptr<Module> Part = CloneModule(*unwrap(module), Map, [&](const GlobalValue *Global) {
    return is_contained(Kept, wrap(Global));
  });
  Part->setModuleInlineAsm("");
  StripDebugInfo(*Part);
  ld_strip_module_metadata(wrap(Part.get()));
  for (LLVMValueRef &Each : Kept)
    Each = wrap(static_cast<Value *>(Map[unwrap(Each)]));
  for (GlobalValue &Global : make_early_inc_range(Part->global_values()))
    if (Global.isDeclaration() && Global.use_empty())
      Global.eraseFromParent();
  return wrap(Part.release());
}

bool ld_link_needed(LLVMModuleRef module, LLVMModuleRef library) {
  return !Linker::linkModules(*unwrap(module), std::unique_ptr<Module>(unwrap(library)),
                              Linker::LinkOnlyNeeded);
}

bool ld_target_fuses(LLVMValueRef function, LLVMTypeRef type) {
  Function &F = *unwrap<Function>(function);
  const auto &Machine = F.getParent()->getTargetTriple();
  std::string Error;
  const Target *Backend = TargetRegistry::lookupTarget(Machine, Error);
  if (!Backend)
    return false;
  const std::unique_ptr<TargetMachine> TM(
      Backend->createTargetMachine(Machine, "", "", TargetOptions(), std::nullopt));
#if LLVM_VERSION_MAJOR == 19
  MachineModuleInfo Info(static_cast<LLVMTargetMachine *>(TM.get()));
#else
  MachineModuleInfo Info(TM.get());
#endif
  const MachineFunction &Lowered = Info.getOrCreateMachineFunction(F);
  return Lowered.getSubtarget().getTargetLowering()->isFMAFasterThanFMulAndFAdd(
      Lowered, EVT::getEVT(unwrap(type)));
}
