/* Compiles a module's kernels to PTX, which the driver compiles on for whatever GPU there is. */
#include "emit/gpu/kernel.h"
#include "emit/targets.h"

#include <ctype.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

/* The first processor whose threads of one warp can wait for each other. */
static const char TRIPLE[] = "nvptx64-nvidia-cuda", PROCESSOR[] = "sm_70", FEATURES[] = "+ptx63";
enum { SHARED_SPACE = 3 };

static LLVMValueRef new_variable(const ld_emitter *e, const char *name, LLVMValueRef *fields,
                                 unsigned count) {
  LLVMValueRef value = LLVMConstStructInContext(e->context, fields, count, false),
               variable = LLVMAddGlobal(e->output->module, LLVMTypeOf(value), name);
  LLVMSetInitializer(variable, value);
  LLVMSetLinkage(variable, LLVMInternalLinkage);
  return variable;
}

LLVMValueRef ld_register_kernel(ld_kernel_builder *k, LLVMValueRef thread, bool is_careful) {
  ld_emitter *e = k->emitter;
  ld_output *output = e->output;
  LLVMValueRef none = LLVMConstNull(e->pointer);
  char *name = ld_format(output->arena, "%s%s_%d", e->name, is_careful ? "_careful" : "",
                         output->kernels.count);
  for (char *c = name; *c; c++)
    *c = isalpha((unsigned char)*c) || (c > name && isdigit((unsigned char)*c)) ? *c : '_';
  if (!output->kernel_module)
    output->kernel_module = new_variable(e, "loopdep.kernels", (LLVMValueRef[]){none, none}, 2);
  LD_PUSH(output->arena, output->kernels,
          (ld_emitted_kernel){thread, name, k->lanes, k->shared_bytes});
  LLVMValueRef fields[] = {output->kernel_module,
                           ld_constant_bytes(e, name, strlen(name)),
                           output->simulates_gpu ? thread : none,
                           ld_i64(e, (int64_t)k->lanes),
                           ld_i64(e, k->lanes == LD_GPU_THREADS),
                           none};
  _Static_assert(sizeof fields == sizeof(ld_gpu_kernel), "it has a word for each");
  return new_variable(e, ld_format(e->arena, "%s.kernel", e->name), fields, LD_COUNT(fields));
}

static LLVMValueRef read_register(const ld_emitter *e, LLVMBuilderRef builder, const char *name) {
  return ld_call_named(e, builder, ld_format(e->arena, "llvm.nvvm.read.ptx.sreg.%s.x", name),
                       e->i32, NULL, 0);
}

/* As text, since the intrinsics differ between versions of LLVM. */
static void replace_sync(const ld_emitter *e, LLVMValueRef call, uint64_t lanes) {
  LLVMBuilderRef builder = ld_builder_before(e, call);
  LLVMValueRef operand = LLVMConstNull(e->i32);
  if (lanes <= LD_GPU_WARP)
    operand = LLVMBuildShl(builder, LLVMConstInt(e->i32, (1ULL << lanes) - 1, false),
                           LLVMBuildAnd(builder, read_register(e, builder, "tid"),
                                        LLVMConstInt(e->i32, LD_GPU_WARP - lanes, false), ""),
                           "");
  const char *text = lanes <= LD_GPU_WARP ? "bar.warp.sync $0;" : "bar.sync $0;",
             *constraints = lanes <= LD_GPU_WARP ? "r,~{memory}" : "n,~{memory}";
  LLVMTypeRef type =
      LLVMFunctionType(LLVMVoidTypeInContext(e->context), (LLVMTypeRef[]){e->i32}, 1, false);
  LLVMValueRef barrier =
      LLVMBuildCall2(builder, type,
                     LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                      true, false, LLVMInlineAsmDialectATT, false),
                     &operand, 1, "");
  LLVMAddCallSiteAttribute(
      barrier, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(
          e->context, LLVMGetEnumAttributeKindForName("convergent", strlen("convergent")), 0));
  LLVMDisposeBuilder(builder);
  ld_replace(call, NULL);
}

static void pass_by_value(const ld_emitter *e, LLVMValueRef entry, unsigned number,
                          uint64_t bytes) {
  LLVMAddAttributeAtIndex(
      entry, number + 1,
      LLVMCreateTypeAttribute(e->context, LLVMGetEnumAttributeKindForName("byval", strlen("byval")),
                              LLVMArrayType2(e->i64, bytes / sizeof(int64_t))));
  LLVMSetParamAlignment(LLVMGetParam(entry, number), sizeof(int64_t));
}

static LLVMValueRef new_shared_memory(const ld_emitter *e, const ld_emitted_kernel *kernel) {
  LLVMTypeRef type = LLVMArrayType2(e->i8, kernel->shared_bytes);
  LLVMValueRef shared = LLVMAddGlobalInAddressSpace(
      e->output->module, type, ld_format(e->arena, "%s_shared", kernel->name), SHARED_SPACE);
  LLVMSetInitializer(shared, LLVMGetUndef(type));
  LLVMSetLinkage(shared, LLVMInternalLinkage);
  LLVMSetAlignment(shared, 2 * sizeof(int64_t));
  return LLVMConstAddrSpaceCast(shared, e->pointer);
}

/* The driver's grid has one dimension, from which a block finds its three. */
static void add_entry(const ld_emitter *e, const ld_emitted_kernel *kernel, LLVMValueRef thread) {
  LLVMTypeRef parameters[] = {e->pointer, e->pointer};
  LLVMValueRef entry = LLVMAddFunction(
      e->output->module, kernel->name,
      LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, LD_COUNT(parameters), false));
  LLVMSetFunctionCallConv(entry, LLVMPTXKernelCallConv);
  ld_add_attribute(entry, "convergent");
  pass_by_value(e, entry, LD_FRAME, sizeof(ld_gpu_frame));
  pass_by_value(e, entry, LD_CONTEXT, LD_GPU_CONTEXT_BYTES);
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_new_block(e, entry, "entry"));
  LLVMValueRef rest = read_register(e, builder, "ctaid"),
               arguments[] = {LLVMGetParam(entry, LD_FRAME), LLVMGetParam(entry, LD_CONTEXT),
                              [LD_THREAD] = LLVMBuildZExt(builder, read_register(e, builder, "tid"),
                                                          e->i64, ""),
                              new_shared_memory(e, kernel), LLVMConstNull(e->pointer)};
  for (size_t d = 0; d < LD_GPU_DIMENSIONS; d++) {
    LLVMValueRef count =
        LLVMBuildTrunc(builder,
                       ld_load_from_frame(e, builder, e->i64,
                                          offsetof(ld_gpu_frame, blocks) + d * sizeof(int64_t)),
                       e->i32, "");
    arguments[LD_X + d] = LLVMBuildZExt(
        builder, d + 1 < LD_GPU_DIMENSIONS ? LLVMBuildURem(builder, rest, count, "") : rest, e->i64,
        "");
    rest = LLVMBuildUDiv(builder, rest, count, "");
  }
  LLVMBuildCall2(builder, LLVMGlobalGetValueType(thread), thread, arguments, LD_COUNT(arguments),
                 "");
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
}

static void make_internal(LLVMValueRef global) {
  LLVMSetComdat(global, NULL);
  LLVMSetVisibility(global, LLVMDefaultVisibility);
  LLVMSetLinkage(global, LLVMInternalLinkage);
}

/* Takes what the threads call from the runtime, and makes all of it fit to be inlined. */
static bool link_helpers(const ld_output *host, LLVMModuleRef device) {
  const ld_embedded *target = ld_runtime_for(host->module);
  LLVMModuleRef runtime = ld_read_library(device, target->runtime, target->runtime_end);
  for (LLVMValueRef each = runtime ? LLVMGetFirstGlobal(runtime) : NULL, next; each; each = next) {
    next = LLVMGetNextGlobal(each);
    if (LLVMGetLinkage(each) == LLVMAppendingLinkage)
      LLVMDeleteGlobal(each);
  }
  if (!runtime || !ld_link_needed(device, runtime))
    return false;
  LD_EACH_FUNCTION (function, device)
    if (!LLVMIsDeclaration(function)) {
      make_internal(function);
      ld_clear_attributes(function);
      ld_add_attribute(function, "alwaysinline");
      ld_add_attribute(function, "convergent");
    }
  for (LLVMValueRef each = LLVMGetFirstGlobal(device); each; each = LLVMGetNextGlobal(each))
    if (!LLVMIsDeclaration(each))
      make_internal(each);
  return true;
}

static LLVMTargetMachineRef new_machine(void) {
  LLVMTargetRef target;
  char *error = NULL;
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  bool is_missing = LLVMGetTargetFromTriple(TRIPLE, &target, &error);
  LLVMDisposeMessage(error);
  return is_missing
             ? NULL
             : LLVMCreateTargetMachine(target, TRIPLE, PROCESSOR, FEATURES, LLVMCodeGenLevelDefault,
                                       LLVMRelocDefault, LLVMCodeModelDefault);
}

static const char *compile(ld_arena *arena, LLVMModuleRef device, LLVMTargetMachineRef machine) {
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetTarget(device, TRIPLE);
  LLVMSetModuleDataLayout(device, layout);
  LLVMDisposeTargetData(layout);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, false);
  LLVMPassBuilderOptionsSetSLPVectorization(options, false);
  LLVMConsumeError(LLVMRunPasses(device, "globaldce,always-inline,default<O2>", machine, options));
  LLVMDisposePassBuilderOptions(options);
  LLVMMemoryBufferRef code;
  char *error = NULL;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, device, LLVMAssemblyFile, &error, &code)) {
    LLVMDisposeMessage(error);
    return NULL;
  }
  const char *text =
      ld_format(arena, "%.*s", (int)LLVMGetBufferSize(code), LLVMGetBufferStart(code));
  LLVMDisposeMemoryBuffer(code);
  return text;
}

/* NULL after an error. */
static const char *make_ptx(const ld_output *host) {
  ld_values threads = {0};
  LD_EACH (kernel, host->kernels)
    LD_PUSH(host->arena, threads, kernel->thread);
  ld_output device = {.module = ld_extract_functions(host->module, threads.items, threads.count)};
  ld_emitter e = ld_emitter_for(&device, host->arena);
  for (int n = 0; n < threads.count; n++) {
    ld_values all = ld_instructions_of(e.arena, threads.items[n]);
    LD_EACH (each, all)
      if (ld_is_sync(*each))
        replace_sync(&e, *each, host->kernels.items[n].lanes);
  }
  LLVMTargetMachineRef machine = new_machine();
  const char *text = NULL;
  if (machine && link_helpers(host, device.module)) {
    for (int n = 0; n < threads.count; n++)
      add_entry(&e, &host->kernels.items[n], threads.items[n]);
    text = compile(host->arena, device.module, machine);
  }
  if (!text)
    ld_error(e.context, "loopdep: this LLVM cannot compile for NVIDIA GPUs (NVPTX)");
  if (machine)
    LLVMDisposeTargetMachine(machine);
  LLVMDisposeModule(device.module);
  return text;
}

const char *ld_finish_kernels(ld_output *output, bool wants_ptx) {
  ld_emitter e = ld_emitter_for(output, output->arena);
  bool embeds = output->kernels.count && !output->simulates_gpu;
  const char *ptx = embeds || wants_ptx ? make_ptx(output) : NULL;
  if (embeds && ptx) {
    LLVMValueRef fields[] = {ld_constant_bytes(&e, ptx, strlen(ptx)), LLVMConstNull(e.pointer)};
    LLVMSetInitializer(output->kernel_module,
                       LLVMConstStructInContext(e.context, fields, LD_COUNT(fields), false));
  }
  LD_EACH (kernel, output->kernels) {
    ld_analyses_forget(output->analyses, kernel->thread);
    if (!output->simulates_gpu) {
      LLVMDeleteFunction(kernel->thread);
      continue;
    }
    ld_keep_products_apart(&e, kernel->thread);
    LD_PUSH(output->arena, output->generated, kernel->thread);
  }
  return ptx;
}
