#include "model/requests.h"

#include "model/ir.h"

#include <string.h>

/* Each is an annotation, an attribute of functions and a property of loops. */
#define OFF "loopdep.off"
#define INDEPENDENT "loopdep.independent"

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

void ld_read_annotations(ld_analyses *analyses, LLVMModuleRef module) {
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

/* `#pragma omp simd` gives the same metadata but for `mustprogress`. It does not count, since it
 * allows a dependence on an earlier statement of an earlier iteration. */
bool ld_is_vouched_for(ld_ir_loop *loop) {
  return ld_ir_loop_is_marked(loop, INDEPENDENT) ||
         (ld_ir_loop_property(loop, "llvm.loop.parallel_accesses") > 0 &&
          ld_ir_loop_is_marked(loop, "llvm.loop.mustprogress"));
}

bool ld_vectorizer_regroups(ld_ir_loop *loop) {
  if (ld_ir_loop_property(loop, "llvm.loop.vectorize.enable") < 1 &&
      ld_ir_loop_property(loop, "llvm.loop.vectorize.width") < 2)
    return false;
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (ld_is_float(LLVMTypeOf(phi)))
      return true;
  return false;
}
