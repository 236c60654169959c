// The plugin's entry point, its passes and its options.
#include "bridge/managers.hpp"
#include "driver/pass.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>

using namespace llvm;

namespace {

cl::opt<bool> Force("loopdep-force",
                    cl::desc("Take the best legal plan even where it would not pay (for tests)"));
cl::opt<int> Bisect("loopdep-bisect", cl::init(-1), cl::value_desc("count"),
                    cl::desc("Make only so many changes in each file, and list them all"));
cl::opt<std::string> Report("loopdep-report", cl::value_desc("path"),
                            cl::desc("Write the JSON report to this file, or into this folder"));
cl::opt<std::string> Dot("loopdep-dot", cl::value_desc("path"),
                         cl::desc("Write the dependence graphs to this file, or into this folder"));

cl::opt<bool>
    ProfileGenerate("loopdep-profile-generate",
                    cl::desc("Measure may-dependences; the run writes $LOOPDEP_PROFILE_FILE"));
cl::opt<std::string> ProfileUse("loopdep-profile-use", cl::value_desc("file"),
                                cl::desc("Speculate where this profile says that it pays"));
enum class Speculation { ByProfile, Always };
cl::opt<Speculation> Speculate(
    "loopdep-speculate", cl::desc("When to speculate"),
    cl::values(clEnumValN(Speculation::ByProfile, "profile", "Where -loopdep-profile-use says so"),
               clEnumValN(Speculation::Always, "always", "On every eligible loop (for tests)")));
cl::opt<unsigned> BufferKiB("loopdep-buffer-kib", cl::value_desc("size"),
                            cl::desc("A thread's speculative buffer (default: the L2 size)"));

cl::list<ld_transformation> Disabled(
    "loopdep-disable", cl::CommaSeparated, cl::desc("Transformations not to use"),
    cl::values(clEnumValN(LD_TILED, "tile", "Tiling"),
               clEnumValN(LD_INTERCHANGED, "interchange", "Interchange"),
               clEnumValN(LD_FUSED, "fuse", "Fusion"),
               clEnumValN(LD_DISTRIBUTED, "distribute", "Distribution"),
               clEnumValN(LD_SKEWED, "skew", "Skewing and wavefronts"),
               clEnumValN(LD_JAMMED, "jam", "Unroll-and-jam into registers"),
               clEnumValN(LD_PACKED, "pack", "Packing of operands"),
               clEnumValN(LD_ALIGNED, "align",
                          "Alignment of values that pass to the next iteration"),
               clEnumValN(LD_RENAMED, "rename", "Renaming, for anti and output dependences"),
               clEnumValN(LD_PRIVATIZED, "privatize", "Private copies of arrays and cells"),
               clEnumValN(LD_WATCHING, "watch", "Checks of addresses while the loop runs"),
               clEnumValN(LD_INSPECTING, "inspect", "Inspectors")));

ld_options currentOptions() {
  ld_options Options{};
  for (const ld_transformation Each : Disabled)
    Options.disabled |= Each;
  Options.force = Force;
  Options.bisect = Bisect;
  Options.instruments = ProfileGenerate;
  Options.always_speculates = Speculate == Speculation::Always;
  Options.buffer_kib = BufferKiB;
  Options.profile_path = ProfileUse.c_str();
  Options.report = Report.c_str();
  Options.dot = Dot.c_str();
  return Options;
}

ld_analyses borrow(Module &M, ModuleAnalysisManager &Modules) {
  return {Modules.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), Modules};
}

struct LoopdepPass : PassInfoMixin<LoopdepPass> {
  bool Unoptimized, IsFinal;

  LoopdepPass(bool Unoptimized, bool IsFinal) : Unoptimized(Unoptimized), IsFinal(IsFinal) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Modules) const {
    ld_analyses Analyses = borrow(M, Modules);
    ld_options Options = currentOptions();
    Options.unoptimized = Unoptimized;
    Options.is_final = IsFinal;
    return ld_transform_module(&Analyses, wrap(&M), &Options) ? PreservedAnalyses::none()
                                                              : PreservedAnalyses::all();
  }
};

struct LoopdepPrinterPass : PassInfoMixin<LoopdepPrinterPass> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager &Modules) {
    ld_analyses Analyses = borrow(M, Modules);
    const ld_options Options = currentOptions();
    ld_print_module(&Analyses, wrap(&M), &Options);
    return PreservedAnalyses::all();
  }

  static bool isRequired() { return true; }
};

bool parsePass(StringRef Name, ModulePassManager &Passes,
               ArrayRef<PassBuilder::PipelineElement> /*Inner*/) {
  if (Name == "loopdep")
    Passes.addPass(LoopdepPass(false, false));
  else if (Name == "print<loopdep>")
    Passes.addPass(LoopdepPrinterPass());
  else
    return false;
  return true;
}

void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback(parsePass);
  Builder.registerOptimizerEarlyEPCallback([](ModulePassManager &Passes, OptimizationLevel Level,
                                              ThinOrFullLTOPhase Phase) {
    Passes.addPass(LoopdepPass(Level == OptimizationLevel::O0, Phase == ThinOrFullLTOPhase::None));
  });
}

} // namespace

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "loopdep", LD_VERSION, registerPasses};
}
