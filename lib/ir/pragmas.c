#include "ir/pragmas.h"

#include "ir/ir.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* Each is an annotation, an attribute of functions and a property of loops. */
#define OFF "loopdep.off"
#define INDEPENDENT "loopdep.independent"
/* An empty function. A call of it marks the loop that it is in. */
#define MARKER "loopdep_independent"

void ld_mark_annotated_loops(ld_analyses *analyses, LLVMValueRef function) {
  bool is_off = ld_has_attribute(function, OFF);
  if (!is_off && !ld_has_attribute(function, INDEPENDENT))
    return;
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_ir_loop_of(analyses, block);
    if (loop && ld_ir_loop_header(loop) == block && (is_off || !ld_ir_loop_parent(loop)))
      ld_ir_loop_mark(loop, is_off ? OFF : INDEPENDENT);
  }
}

static const char *text_of(LLVMValueRef global) {
  LLVMValueRef text = LLVMIsAGlobalVariable(global) ? LLVMGetInitializer(global) : NULL;
  size_t length = 0;
  const char *bytes = LLVMIsAConstantDataArray(text) && LLVMIsConstantString(text)
                          ? LLVMGetAsString(text, &length)
                          : NULL;
  return length && !bytes[length - 1] ? bytes : "";
}

static void warn(LLVMValueRef function, const char *annotation, const char *problem) {
  ld_arena arena = {0};
  ld_warning(function, NULL,
             ld_format(&arena, "loopdep: the annotation '%s' %s", annotation, problem));
  ld_arena_release(&arena);
}

static void annotate(ld_analyses *analyses, LLVMValueRef function, const char *text) {
  bool is_off = !strcmp(text, OFF);
  if (!is_off && strcmp(text, INDEPENDENT) != 0) {
    warn(function, text, "is unknown; there are '" OFF "' and '" INDEPENDENT "'");
    return;
  }
  if (ld_has_attribute(function, is_off ? INDEPENDENT : OFF))
    warn(function, INDEPENDENT, "has no effect beside '" OFF "'");
  LLVMAddTargetDependentFunctionAttr(function, text, "");
  ld_mark_annotated_loops(analyses, function);
}

/* As C, C++ and Fortran name it, in any namespace or module. */
static bool is_marker(const char *symbol) {
  const char *name = strstr(symbol, MARKER), *rest = name ? name + strlen(MARKER) : NULL;
  if (name && !strncmp(symbol, "_Z", 2))
    return !strncmp(name - 2, "19", 2) && (!strcmp(rest, "v") || !strcmp(rest, "Ev"));
  if (name && !strncmp(symbol, "_Q", 2))
    return name[-1] == 'P' && !*rest;
  return name == symbol && (!*rest || !strcmp(rest, "_"));
}

static void take_mark(ld_analyses *analyses, LLVMValueRef call) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
  LLVMValueRef caller = LLVMGetBasicBlockParent(block);
  LLVMContextRef context = LLVMGetValueContext(call);
  ld_ir_loop *loop = ld_ir_loop_of(analyses, block);
  bool is_bare = !LLVMGetNumArgOperands(call) && LLVMTypeOf(call) == LLVMVoidTypeInContext(context);
  if (!loop || !is_bare) {
    ld_warning(caller, LLVMInstructionGetDebugLoc(call),
               is_bare ? "loopdep: '" MARKER "' has no effect here; call it in the body of the loop"
                       : "loopdep: '" MARKER "' has no effect, since it has arguments or a result");
    return;
  }
  ld_ir_loop_mark(loop, INDEPENDENT);
  /* Its definition may be in another file. An `invoke` has to stay, as the end of its block. */
  if (LLVMIsACallInst(call))
    LLVMInstructionEraseFromParent(call);
  else
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1,
                   LLVMGetIntrinsicDeclaration(
                       LLVMGetGlobalParent(caller),
                       LLVMLookupIntrinsicID("llvm.donothing", strlen("llvm.donothing")), NULL, 0));
}

static bool read_marks(ld_analyses *analyses, LLVMModuleRef module) {
  ld_arena arena = {0};
  ld_values calls = {0};
  LD_EACH_FUNCTION (function, module)
    if (is_marker(ld_ir_name(function)))
      LD_EACH_USER (call, function)
        if (ld_callee_of(call) == function)
          LD_PUSH(&arena, calls, call);
  LD_EACH (call, calls)
    take_mark(analyses, *call);
  ld_arena_release(&arena);
  return calls.count;
}

bool ld_read_annotations(ld_analyses *analyses, LLVMModuleRef module) {
  LLVMValueRef list = LLVMGetNamedGlobal(module, "llvm.global.annotations");
  list = list ? LLVMGetInitializer(list) : NULL;
  for (int k = 0; list && k < LLVMGetNumOperands(list); k++) {
    LLVMValueRef entry = LLVMGetOperand(list, (unsigned)k);
    if (LLVMGetNumOperands(entry) < 2)
      continue;
    LLVMValueRef function = LLVMIsAFunction(LLVMGetOperand(entry, 0));
    const char *text = text_of(LLVMGetOperand(entry, 1));
    if (function && !LLVMIsDeclaration(function) && !strncmp(text, "loopdep", strlen("loopdep")))
      annotate(analyses, function, text);
  }
  return read_marks(analyses, module);
}

bool ld_is_off_limits(ld_ir_loop *loop) {
  for (; loop; loop = ld_ir_loop_parent(loop))
    if (ld_ir_loop_is_marked(loop, OFF) ||
        ld_ir_loop_property(loop, "llvm.loop.distribute.enable") == 0 ||
        ld_ir_loop_property(loop, "llvm.loop.vectorize.enable") == 0 ||
        ld_ir_loop_property(loop, "llvm.loop.vectorize.width") == 1)
      return true;
  return false;
}

/* No pragma of the compiler's counts: they promise only what vectors need. */
bool ld_is_vouched_for(ld_ir_loop *loop) { return ld_ir_loop_is_marked(loop, INDEPENDENT); }
