// The plugin's entry point, its passes and its options.
#include "bridge/managers.hpp"
#include "driver/pass.h"
#include "emit/late.h"
#include "ir/pragmas.h"
#include "model/fortran.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#if LLVM_VERSION_MAJOR == 19
#include <llvm/Passes/PassPlugin.h>
#else
#include <llvm/Plugins/PassPlugin.h>
#endif

#include <dlfcn.h>

using namespace llvm;

namespace {

cl::opt<bool> Force("loopdep-force",
                    cl::desc("Take the best legal plan even where it would not pay (for tests)"));
cl::opt<int> Bisect("loopdep-bisect", cl::init(-1), cl::value_desc("count"),
                    cl::desc("Make only so many changes in each file, and list them all"));
cl::opt<std::string> Report("loopdep-report", cl::value_desc("path"),
                            cl::desc("Write the JSON report to this file, or into this folder"));
cl::opt<std::string> Clauses("loopdep-clauses", cl::Hidden, cl::value_desc("path"),
                             cl::desc("Only write what loopdep suggest needs to this file"));
cl::opt<bool> EmbedReport("loopdep-embed-report",
                          cl::desc("Keep the JSON report in the object file"));
cl::opt<bool> TimeAll("loopdep-time-all",
                      cl::desc("Have LOOPDEP_STATS time the sequential loops too"));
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

cl::opt<ld_gpu_mode>
    Gpu("loopdep-gpu", cl::ValueOptional, cl::desc("Also compile suitable nests for NVIDIA GPUs"),
        cl::values(clEnumValN(LD_CUDA, "", "Use a GPU where there is one, and it pays"),
                   clEnumValN(LD_SIMULATED_GPU, "host",
                              "Run the same kernels on the CPU (for tests)")));
cl::opt<std::string> Ptx("loopdep-gpu-ptx", cl::value_desc("path"),
                         cl::desc("Write the kernels' PTX to this file, or into this folder"));

cl::list<ld_transformation> Disabled(
    "loopdep-disable", cl::CommaSeparated, cl::desc("Transformations not to use"),
    cl::values(
        clEnumValN(LD_TILED, "tile", "Tiling"),
        clEnumValN(LD_INTERCHANGED, "interchange", "Interchange"),
        clEnumValN(LD_FUSED, "fuse", "Fusion"),
        clEnumValN(LD_DISTRIBUTED, "distribute", "Distribution"),
        clEnumValN(LD_SKEWED, "skew", "Skewing and wavefronts"),
        clEnumValN(LD_JAMMED, "jam", "Unroll-and-jam into registers"),
        clEnumValN(LD_PACKED, "pack", "Packing of operands"),
        clEnumValN(LD_ALIGNED, "align", "Alignment of values that pass to the next iteration"),
        clEnumValN(LD_RENAMED, "rename", "Renaming, for anti and output dependences"),
        clEnumValN(LD_PRIVATIZED, "privatize", "Private copies of arrays and cells"),
        clEnumValN(LD_VECTORIZED, "vectorize", "Vector lanes for innermost loops"),
        clEnumValN(LD_ADDRESS_CHECKS, "watch", "Checks of addresses while the loop runs"),
        clEnumValN(LD_INSPECTING, "inspect", "Inspectors"),
        clEnumValN(LD_PIPELINING, "pipeline", "Pipelines, and speculation with no profile")));

ld_options currentOptions() {
  ld_options Options{};
  for (const ld_transformation Each : Disabled)
    Options.disabled |= Each;
  Options.force = Force;
  Options.bisect = Bisect;
  Options.embeds_report = EmbedReport;
  Options.times_all = TimeAll;
  Options.instruments = ProfileGenerate;
  Options.always_speculates = Speculate == Speculation::Always;
  Options.buffer_kib = BufferKiB;
  Options.profile_path = ProfileUse.c_str();
  Options.report = Report.c_str();
  Options.clauses = Clauses.c_str();
  Options.dot = Dot.c_str();
  Options.gpu = Gpu;
  Options.ptx = Ptx.c_str();
  return Options;
}

ld_analyses borrow(Module &M, ModuleAnalysisManager &Modules) {
  return {Modules.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), Modules};
}

// The parameters of loopdep<...>. A pipeline of -O2 and its kin has all but the first.
struct Parameters {
  bool Force = false, Unoptimized = false;
  ld_phase Phase = LD_ALONE;
};

constexpr StringLiteral ParameterList = "force;O0;final;before-link;at-link";
constexpr std::pair<StringLiteral, ld_phase> Phases[] = {
    {"final", LD_FINAL}, {"before-link", LD_BEFORE_LINK}, {"at-link", LD_AT_LINK}};

Expected<Parameters> parseParameters(StringRef Text) {
  Parameters Found;
  for (const StringRef Word : split(Text, ';')) {
    const auto *Phase = find_if(Phases, [&](const auto &Each) { return Each.first == Word; });
    if (Phase != std::end(Phases))
      Found.Phase = Phase->second;
    else if (Word == "force")
      Found.Force = true;
    else if (Word == "O0")
      Found.Unoptimized = true;
    else if (!Word.empty())
      return createStringError("loopdep has no parameter '" + Word + "', but " + ParameterList);
  }
  return Found;
}

struct LoopdepPass : PassInfoMixin<LoopdepPass> {
  Parameters Given;

  explicit LoopdepPass(Parameters Given) : Given(Given) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Modules) const {
    ld_analyses Analyses = borrow(M, Modules);
    ld_options Options = currentOptions();
    Options.force |= Given.Force;
    Options.unoptimized = Given.Unoptimized;
    Options.phase = Given.Phase;
#if LLVM_VERSION_MAJOR == 19
    // Its pipelines do not say that a link is to follow, but clang does with this flag.
    if (Given.Phase == LD_FINAL && M.getModuleFlag("EnableSplitLTOUnit"))
      Options.phase = LD_BEFORE_LINK;
#endif
    return ld_transform_module(&Analyses, wrap(&M), &Options) ? PreservedAnalyses::none()
                                                              : PreservedAnalyses::all();
  }

  void printPipeline(raw_ostream &Out, function_ref<StringRef(StringRef)> /*Names*/) const {
    SmallVector<StringRef> Words;
    if (Given.Force)
      Words.push_back("force");
    if (Given.Unoptimized)
      Words.push_back("O0");
    for (const auto &[Word, Phase] : Phases)
      if (Phase == Given.Phase)
        Words.push_back(Word);
    Out << "loopdep" << (Words.empty() ? "" : "<" + join(Words, ";") + ">");
  }
};

// Changes to attributes and to the metadata of loops invalidate nothing.
struct LoopdepAnnotationsPass : PassInfoMixin<LoopdepAnnotationsPass> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager &Modules) {
    ld_analyses Analyses = borrow(M, Modules);
    ld_mark_fortran_loops(&Analyses, wrap(&M));
    ld_keep_sorts_whole(&Analyses, wrap(&M));
    return ld_read_annotations(&Analyses, wrap(&M)) ? PreservedAnalyses::none()
                                                    : PreservedAnalyses::all();
  }
};

struct LoopdepMarksPass : PassInfoMixin<LoopdepMarksPass> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &Functions) {
    ModuleAnalysisManager Unused;
    ld_analyses Analyses{Functions, Unused};
    ld_mark_annotated_loops(&Analyses, wrap(&F));
    return PreservedAnalyses::all();
  }
};

struct LoopdepLatePass : PassInfoMixin<LoopdepLatePass> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &Functions) {
    ModuleAnalysisManager Unused;
    ld_analyses Analyses{Functions, Unused};
    return ld_touch_up(&Analyses, wrap(&F)) ? PreservedAnalyses::allInSet<CFGAnalyses>()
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

struct LoopdepFunctionPrinterPass : PassInfoMixin<LoopdepFunctionPrinterPass> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &Functions) {
    ModuleAnalysisManager Unused;
    ld_analyses Analyses{Functions, Unused};
    const ld_options Options = currentOptions();
    ld_print_function(&Analyses, wrap(&F), &Options);
    return PreservedAnalyses::all();
  }

  static bool isRequired() { return true; }
};

template <typename Pass, typename Manager> void addName(PassBuilder &Builder, StringRef Name) {
  if (PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks())
    Callbacks->addClassToPassName(Pass::name(), Name);
  Builder.registerPipelineParsingCallback(
      [Name](StringRef Given, Manager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Given == Name)
          Passes.addPass(Pass());
        return Given == Name;
      });
}

bool parseLoopdep(StringRef Name, ModulePassManager &Passes,
                  ArrayRef<PassBuilder::PipelineElement> /*Inner*/) {
  if (!PassBuilder::checkParametrizedPassName(Name, "loopdep"))
    return false;
  Expected<Parameters> Given = PassBuilder::parsePassParameters(parseParameters, Name, "loopdep");
  if (!Given)
    report_fatal_error(Given.takeError(), /*gen_crash_diag=*/false);
  Passes.addPass(LoopdepPass(*Given));
  return true;
}

void addNames(PassBuilder &Builder) {
  if (PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks())
    Callbacks->addClassToPassName(LoopdepPass::name(), "loopdep");
  Builder.registerPipelineParsingCallback(parseLoopdep);
  addName<LoopdepAnnotationsPass, ModulePassManager>(Builder, "loopdep-annotations");
  addName<LoopdepPrinterPass, ModulePassManager>(Builder, "print<loopdep>");
  addName<LoopdepMarksPass, FunctionPassManager>(Builder, "loopdep-marks");
  addName<LoopdepLatePass, FunctionPassManager>(Builder, "loopdep-late");
  addName<LoopdepFunctionPrinterPass, FunctionPassManager>(Builder, "print<loopdep>");
}

// opt lists only its own passes. The option may come before the one that loads the plugin, or
// after.
void answerPrintPasses() {
  const auto List = [](const bool &IsAsked) {
    if (IsAsked)
      outs() << "Module passes of loopdep:\n  loopdep<" << ParameterList
             << ">\n  loopdep-annotations\n  print<loopdep>\nFunction passes of loopdep:\n"
                "  loopdep-late\n  loopdep-marks\n  print<loopdep>\n";
  };
  if (auto *Option =
          static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup("print-passes"))) {
    List(*Option);
    Option->setCallback(List);
  }
}

void registerPasses(PassBuilder &Builder) {
  addNames(Builder);
  // The pipelines of a link are those without this point.
  const auto IsCompiling = std::make_shared<bool>();
  Builder.registerPipelineStartEPCallback([=](ModulePassManager &Passes, OptimizationLevel) {
    *IsCompiling = true;
    Passes.addPass(LoopdepAnnotationsPass());
  });
  Builder.registerScalarOptimizerLateEPCallback(
      [](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(LoopdepMarksPass()); });
  Builder.registerOptimizerEarlyEPCallback([=](ModulePassManager &Passes, OptimizationLevel Level,
                                               auto... Phase) {
    const bool LinkFollows = ((Phase != ThinOrFullLTOPhase::None) || ...); // LLVM 19 passes none.
    const ld_phase Compiling = LinkFollows ? LD_BEFORE_LINK : LD_FINAL;
    Passes.addPass(LoopdepPass({false, Level == OptimizationLevel::O0,
                                std::exchange(*IsCompiling, false) ? Compiling : LD_AT_LINK}));
  });
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel Level) {
        Passes.addPass(LoopdepPass({false, Level == OptimizationLevel::O0, LD_AT_LINK}));
      });
  const auto Last = [](ModulePassManager &Passes, auto...) {
    Passes.addPass(createModuleToFunctionPassAdaptor(LoopdepLatePass()));
  };
  Builder.registerOptimizerLastEPCallback(Last);
  Builder.registerFullLinkTimeOptimizationLastEPCallback(Last);
}

// Symbol versions bind the plugin to its own libLLVM, even in a program that uses another.
const char *foreignLibrary() {
  void *Theirs = dlsym(RTLD_DEFAULT, "LLVMContextCreate");
  Dl_info Where{};
  return Theirs != reinterpret_cast<void *>(&LLVMContextCreate) && dladdr(Theirs, &Where)
             ? Where.dli_fname
             : nullptr;
}

} // namespace

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  if (const char *Other = foreignLibrary()) {
    fprintf(stderr,
            "loopdep: this plugin is for LLVM %1$d, but the program that loads it uses %2$s; "
            "use clang-%1$d, or build loopdep for that LLVM\n",
            LLVM_VERSION_MAJOR, Other);
    // The result has another size in other versions, so there is no safe way to return one.
    _Exit(EXIT_FAILURE);
  }
  answerPrintPasses();
  return {LLVM_PLUGIN_API_VERSION, "loopdep", LD_VERSION, registerPasses};
}
