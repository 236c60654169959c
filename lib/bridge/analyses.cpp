// Analysis managers, loops, dominators, alias analysis and the effects of calls.
#include "bridge/managers.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/GlobalsModRef.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PrintPasses.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace {

struct Managers {
  PassBuilder Builder;
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
};

struct OwnedAnalyses : Managers, ld_analyses {
  OwnedAnalyses() : ld_analyses{FAM, MAM} {
    Builder.registerModuleAnalyses(MAM);
    Builder.registerCGSCCAnalyses(CGAM);
    Builder.registerFunctionAnalyses(FAM);
    Builder.registerLoopAnalyses(LAM);
    Builder.crossRegisterProxies(LAM, FAM, CGAM, MAM);
  }
};

MemoryLocation locate(ld_ir_memory Memory) {
  AAMDNodes Tags = unwrap<Instruction>(Memory.instruction)->getAAMetadata();
  if (!Memory.use_scopes)
    Tags.Scope = Tags.NoAlias = nullptr;
  if (!Memory.use_types)
    Tags.TBAA = Tags.TBAAStruct = nullptr;
  return MemoryLocation::getBeforeOrAfter(unwrap(Memory.pointer), Tags);
}

} // namespace

ld_analyses *ld_analyses_create(void) { return new OwnedAnalyses; }

void ld_analyses_dispose(ld_analyses *analyses) { delete static_cast<OwnedAnalyses *>(analyses); }

void ld_analyses_forget(ld_analyses *analyses, LLVMValueRef function) {
  Function &F = *unwrap<Function>(function);
  analyses->Functions.invalidate(F, PreservedAnalyses::none());
  analyses->Functions.clear(F, F.getName());
}

void ld_analyses_refresh(ld_analyses *analyses, LLVMModuleRef module) {
  Module &M = *unwrap(module);
  const bool WasCached = analyses->Modules.getCachedResult<GlobalsAA>(M) != nullptr;
  PreservedAnalyses Preserved = PreservedAnalyses::none();
  Preserved.abandon<GlobalsAA>();
  analyses->Modules.invalidate(M, Preserved);
  analyses->Modules.getResult<FunctionAnalysisManagerModuleProxy>(M);
  if (WasCached)
    analyses->Modules.getResult<GlobalsAA>(M);
}

void ld_run_passes(ld_analyses *analyses, LLVMValueRef function, const char *pipeline) {
  FunctionPassManager Passes;
  cantFail(PassBuilder().parsePassPipeline(Passes, pipeline));
  Passes.run(*unwrap<Function>(function), analyses->Functions);
}

bool ld_has_cycle(LLVMValueRef function) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Edges;
  FindFunctionBackedges(*unwrap<Function>(function), Edges);
  return !Edges.empty();
}

bool ld_is_promotable(LLVMValueRef variable) {
  return isAllocaPromotable(unwrap<AllocaInst>(variable));
}

bool ld_is_in_print_list(LLVMValueRef function) {
  return isFunctionInPrintList(unwrap(function)->getName());
}

bool ld_takes_label_address(LLVMValueRef function) {
  return any_of(*unwrap<Function>(function),
                [](const BasicBlock &B) { return B.hasAddressTaken(); });
}

ld_ir_loop *ld_ir_loop_of(ld_analyses *analyses, LLVMBasicBlockRef block) {
  return wrap(analyses->get<LoopAnalysis>(unwrap(block)->getParent()).getLoopFor(unwrap(block)));
}

ld_ir_loop *ld_ir_loop_parent(ld_ir_loop *loop) { return wrap(unwrap(loop)->getParentLoop()); }

int ld_ir_loop_depth(ld_ir_loop *loop) {
  return loop ? static_cast<int>(unwrap(loop)->getLoopDepth()) : 0;
}

int ld_ir_loop_size(ld_ir_loop *loop) { return static_cast<int>(unwrap(loop)->getNumBlocks()); }

bool ld_ir_loop_contains(ld_ir_loop *loop, LLVMBasicBlockRef block) {
  return unwrap(loop)->contains(unwrap(block));
}

LLVMBasicBlockRef ld_ir_loop_header(ld_ir_loop *loop) { return wrap(unwrap(loop)->getHeader()); }

LLVMBasicBlockRef ld_ir_loop_entering(ld_ir_loop *loop) {
  return wrap(unwrap(loop)->getLoopPredecessor());
}

LLVMBasicBlockRef ld_ir_loop_latch(ld_ir_loop *loop) { return wrap(unwrap(loop)->getLoopLatch()); }

LLVMBasicBlockRef ld_ir_loop_exiting(ld_ir_loop *loop) {
  return wrap(unwrap(loop)->getExitingBlock());
}

LLVMBasicBlockRef ld_ir_loop_exit(ld_ir_loop *loop) {
  return wrap(unwrap(loop)->getUniqueExitBlock());
}

LLVMMetadataRef ld_ir_loop_location(ld_ir_loop *loop) {
  return wrap(unwrap(loop)->getStartLoc().get());
}

bool ld_ir_loop_is_marked(ld_ir_loop *loop, const char *property) {
  return getBooleanLoopAttribute(unwrap(loop), property);
}

void ld_ir_loop_set_location(ld_ir_loop *loop, LLVMMetadataRef location) {
  Loop *L = unwrap(loop);
  L->setLoopID(makePostTransformationMetadata(L->getHeader()->getContext(), L->getLoopID(), {},
                                              {unwrap<MDNode>(location)}));
}

void ld_ir_loop_mark(ld_ir_loop *loop, const char *property) {
  addStringMetadataToLoop(unwrap(loop), property, 1);
}

void ld_ir_loop_unmark(ld_ir_loop *loop, const char *prefix) {
  Loop *L = unwrap(loop);
  L->setLoopID(
      makePostTransformationMetadata(L->getHeader()->getContext(), L->getLoopID(), {prefix}, {}));
}

int64_t ld_ir_loop_property(ld_ir_loop *loop, const char *property) {
  const MDNode *Node = findOptionMDForLoop(unwrap(loop), property);
  if (!Node)
    return -1;
  const auto *Number = Node->getNumOperands() == 2
                           ? mdconst::dyn_extract_or_null<ConstantInt>(Node->getOperand(1))
                           : nullptr;
  return Number ? static_cast<int64_t>(Number->getLimitedValue(INT64_MAX)) : 1;
}

bool ld_dominates(ld_analyses *analyses, LLVMBasicBlockRef a, LLVMBasicBlockRef b) {
  return analyses->get<DominatorTreeAnalysis>(unwrap(a)->getParent())
      .dominates(unwrap(a), unwrap(b));
}

bool ld_instruction_dominates(ld_analyses *analyses, LLVMValueRef a, LLVMValueRef b) {
  auto *Later = unwrap<Instruction>(b);
  return analyses->get<DominatorTreeAnalysis>(Later->getFunction()).dominates(unwrap(a), Later);
}

LLVMBasicBlockRef ld_dominator(ld_analyses *analyses, LLVMBasicBlockRef block) {
  const DomTreeNode *Node =
      analyses->get<DominatorTreeAnalysis>(unwrap(block)->getParent()).getNode(unwrap(block));
  return Node && Node->getIDom() ? wrap(Node->getIDom()->getBlock()) : nullptr;
}

LLVMBasicBlockRef ld_post_dominator(ld_analyses *analyses, LLVMBasicBlockRef block) {
  const DomTreeNode *Node =
      analyses->get<PostDominatorTreeAnalysis>(unwrap(block)->getParent()).getNode(unwrap(block));
  return Node && Node->getIDom() ? wrap(Node->getIDom()->getBlock()) : nullptr;
}

bool ld_ir_may_alias(ld_analyses *analyses, LLVMValueRef function, ld_ir_memory a, ld_ir_memory b) {
  auto *F = unwrap<Function>(function);
  AAResults &All = analyses->get<AAManager>(F);
  SimpleAAQueryInfo Query(All);
  Query.MayBeCrossIteration = true;
  return (a.pointer && b.pointer
              ? All.alias(locate(a), locate(b), Query)
              : analyses->get<TypeBasedAA>(F).alias(locate(a), locate(b), Query, nullptr)) !=
         AliasResult::NoAlias;
}

#if LLVM_VERSION_MAJOR == 19
// LLVM 19 has no notion of errno, so this draws the conclusions that later ones do.
bool ld_ir_may_be_errno(ld_analyses * /*analyses*/, LLVMValueRef /*function*/,
                        ld_ir_memory memory) {
  const MemoryLocation Location = locate(memory);
  if (Location.Ptr && isIdentifiedFunctionLocal(getUnderlyingObject(Location.Ptr)))
    return false;
  const MDNode *Tag = Location.AATags.TBAA;
  const auto *Type =
      Tag && Tag->getNumOperands() > 1 ? dyn_cast<MDNode>(Tag->getOperand(1)) : nullptr;
  const auto *Name = Type ? dyn_cast<MDString>(Type->getOperand(0)) : nullptr;
  return !Name || Name->getString() == "int" || Name->getString() == "omnipotent char";
}

// It says of a function such as exp that it may write anything.
static void splitErrno(const CallBase &Call, bool IsLibrary, ModRefInfo &Errno,
                       MemoryEffects &Rest) {
  const bool IsMath = IsLibrary && Call.getType()->isFloatingPointTy() && Rest.onlyWritesMemory();
  Errno = IsMath ? Rest.getModRef(IRMemLocation::Other) : ModRefInfo::NoModRef;
  Rest = IsMath ? MemoryEffects::none() : Rest.getWithoutLoc(IRMemLocation::ArgMem);
}
#else
bool ld_ir_may_be_errno(ld_analyses *analyses, LLVMValueRef function, ld_ir_memory memory) {
  auto *F = unwrap<Function>(function);
  return (memory.pointer
              ? analyses->get<AAManager>(F).aliasErrno(locate(memory), F->getParent())
              : analyses->get<TypeBasedAA>(F).aliasErrno(locate(memory), F->getParent())) !=
         AliasResult::NoAlias;
}

static void splitErrno(const CallBase & /*Call*/, bool /*IsLibrary*/, ModRefInfo &Errno,
                       MemoryEffects &Rest) {
  Errno = Rest.getModRef(IRMemLocation::ErrnoMem);
  Rest = Rest.getWithoutLoc(IRMemLocation::ArgMem).getWithoutLoc(IRMemLocation::ErrnoMem);
}
#endif

int ld_underlying_objects(LLVMValueRef pointer, LLVMValueRef *objects, int capacity) {
  SmallVector<const Value *> Found;
  getUnderlyingObjects(unwrap(pointer), Found, nullptr, 0);
  const int Count = static_cast<int>(Found.size());
  for (int I = 0; I < Count && I < capacity; I++)
    objects[I] = wrap(Found[I]);
  return Count;
}

bool ld_is_dereferenceable(LLVMValueRef load) {
  auto *Load = unwrap<LoadInst>(load);
  return isDereferenceablePointer(Load->getPointerOperand(), Load->getType(),
                                  Load->getDataLayout());
}

ld_call_effects ld_effects_of(ld_analyses *analyses, LLVMValueRef call) {
  auto *Call = unwrap<CallBase>(call);
  MemoryEffects Memory = Call->getMemoryEffects();
  const ModRefInfo Arguments = Memory.getModRef(IRMemLocation::ArgMem);
  ModRefInfo Errno{};
  LibFunc Known{};
  ld_call_effects Effects{};
  Effects.is_library_function =
      analyses->get<TargetLibraryAnalysis>(Call->getFunction()).getLibFunc(*Call, Known);
  splitErrno(*Call, Effects.is_library_function, Errno, Memory);
  Effects.reads_arguments = isRefSet(Arguments);
  Effects.writes_arguments = isModSet(Arguments);
  Effects.writes_errno = isModSet(Errno);
  Effects.touches_other = isRefSet(Errno) || !Memory.doesNotAccessMemory();
  Effects.may_throw = !Call->doesNotThrow();
  Effects.will_return = Call->willReturn();
  Effects.is_convergent = Call->isConvergent();
  const Function *Callee = Call->getCalledFunction();
  Effects.has_vector_form = Callee && analyses->get<TargetLibraryAnalysis>(Call->getFunction())
                                          .isFunctionVectorizable(Callee->getName());
  return Effects;
}

bool ld_only_reads(LLVMValueRef call) {
  const auto *Call = unwrap<CallBase>(call);
  return Call->onlyReadsMemory() && Call->doesNotThrow();
}

bool ld_may_keep_argument(LLVMValueRef call, unsigned index) {
  return !unwrap<CallBase>(call)->doesNotCapture(index);
}

bool ld_only_reads_argument(LLVMValueRef call, unsigned argument) {
  return unwrap<CallBase>(call)->onlyReadsMemory(argument);
}

ld_ir_target ld_target_of(ld_analyses *analyses, LLVMValueRef function) {
  using Info = TargetTransformInfo;
  const Info &Costs = analyses->get<TargetIRAnalysis>(unwrap<Function>(function));
  ld_ir_target Target{};
  Target.vector_bytes =
      static_cast<int>(Costs.getRegisterBitWidth(Info::RGK_FixedWidthVector).getFixedValue() / 8);
  Target.vector_registers =
      static_cast<int>(Costs.getNumberOfRegisters(Costs.getRegisterClassForType(true)));
  Target.level_1_bytes = static_cast<int>(Costs.getCacheSize(Info::CacheLevel::L1D).value_or(0));
  Target.level_2_bytes = static_cast<int>(Costs.getCacheSize(Info::CacheLevel::L2D).value_or(0));
  return Target;
}

static int toNumber(InstructionCost Cost) {
  int Low = 0;
  // The accessor's type differs among LLVM's versions; comparisons do not.
  for (int Step = 1 << 10; Step && Cost.isValid(); Step /= 2)
    Low += Cost >= Low + Step ? Step : 0;
  return Low;
}

int ld_table_cost(ld_analyses *analyses, LLVMValueRef instruction, ld_cost_kind kind) {
  using Info = TargetTransformInfo;
  auto *I = unwrap<Instruction>(instruction);
  return toNumber(analyses->get<TargetIRAnalysis>(I->getFunction())
                      .getInstructionCost(I, kind == LD_LATENCY ? Info::TCK_Latency
                                                                : Info::TCK_RecipThroughput));
}

int ld_table_cost_in_lanes(ld_analyses *analyses, LLVMValueRef instruction, unsigned lanes) {
  using Info = TargetTransformInfo;
  auto *I = unwrap<Instruction>(instruction);
  if ((!I->isBinaryOp() && !I->isCast()) || !VectorType::isValidElementType(I->getType()) ||
      !VectorType::isValidElementType(I->getOperand(0)->getType()))
    return 0;
  const Info &Costs = analyses->get<TargetIRAnalysis>(I->getFunction());
  Type *Result = FixedVectorType::get(I->getType(), lanes);
  if (I->isCast())
    return toNumber(Costs.getCastInstrCost(I->getOpcode(), Result,
                                           FixedVectorType::get(I->getOperand(0)->getType(), lanes),
                                           Info::CastContextHint::None, Info::TCK_RecipThroughput));
  return toNumber(Costs.getArithmeticInstrCost(I->getOpcode(), Result, Info::TCK_RecipThroughput,
                                               {}, Info::getOperandInfo(I->getOperand(1))));
}

bool ld_accesses_allow_vectors(ld_analyses *analyses, ld_ir_loop *loop) {
  Loop *L = unwrap(loop);
  return analyses->get<LoopAccessAnalysis>(L->getHeader()->getParent())
      .getInfo(*L)
      .canVectorizeMemory();
}

bool ld_vectorizes_in_order(ld_analyses *analyses, LLVMValueRef function) {
  static const auto *const Forced =
      static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup("force-ordered-reductions"));
  if (Forced && Forced->getNumOccurrences())
    return *Forced;
  return analyses->get<TargetIRAnalysis>(unwrap<Function>(function)).enableOrderedReductions();
}

bool ld_is_speculatable(LLVMValueRef instruction) {
  return isSafeToSpeculativelyExecute(unwrap<Instruction>(instruction));
}

bool ld_is_interposable(LLVMValueRef function) {
  return unwrap<Function>(function)->isInterposable();
}

bool ld_has_other_copies(LLVMValueRef function) {
  const auto *F = unwrap<Function>(function);
  return F->hasLinkOnceODRLinkage() || F->hasWeakODRLinkage() || F->hasAvailableExternallyLinkage();
}

bool ld_is_preemptible(LLVMValueRef function) { return !unwrap<Function>(function)->isDSOLocal(); }

bool ld_may_inline(ld_analyses *analyses, LLVMValueRef caller, LLVMValueRef callee) {
  auto *Caller = unwrap<Function>(caller);
  auto *Callee = unwrap<Function>(callee);
  // One level of a recursion can be inlined.
  const InlineResult Viable = isInlineViable(*Callee);
  return analyses->get<TargetIRAnalysis>(Callee).areInlineCompatible(Caller, Callee) &&
         AttributeFuncs::areInlineCompatible(*Caller, *Callee) &&
         (Viable.isSuccess() || StringRef(Viable.getFailureReason()) == "recursive call");
}

bool ld_depends_on_thread(LLVMValueRef constant) {
  return unwrap<Constant>(constant)->isThreadDependent();
}
