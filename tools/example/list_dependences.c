/* An example of the C API: lists the loops of an IR file, and the dependences that each carries. */
#include <inttypes.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <loopdep/loopdep.h>
#include <stdio.h>

static void list_carried(const loopdep_analysis *analysis, const loopdep_loop *loop) {
  static const char *const kinds[] = {"flow", "anti", "output", "control"};
  const loopdep_dependence *dependence;
  for (size_t k = 0; (dependence = loopdep_get_dependence(analysis, k)); k++) {
    if (dependence->carrier != loop)
      continue;
    printf("  %s %s on %s, line %u to line %u", dependence->must ? "must" : "may",
           kinds[dependence->kind], dependence->variable, LLVMGetDebugLocLine(dependence->source),
           LLVMGetDebugLocLine(dependence->sink));
    const loopdep_level *level = &dependence->levels[loop->depth - 1];
    if (level->has_distance)
      printf(", distance %" PRId64, level->distance);
    putchar('\n');
  }
}

static void list_loops(LLVMValueRef function) {
  loopdep_analysis *analysis = loopdep_analyze(function);
  const loopdep_loop *loop;
  for (size_t k = 0; (loop = loopdep_get_loop(analysis, k)); k++) {
    size_t length;
    printf("%s, line %u, depth %u: %s\n", LLVMGetValueName2(function, &length), loop->line,
           loop->depth, loop->strategy);
    list_carried(analysis, loop);
  }
  loopdep_dispose(analysis);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: list-dependences FILE.ll\n", stderr);
    return 2;
  }
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef text = NULL;
  LLVMModuleRef module = NULL;
  char *error = NULL;
  bool failed = LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &text, &error) ||
                LLVMParseIRInContext(context, text, &module, &error);
  if (failed)
    fprintf(stderr, "list-dependences: %s: %s\n", argv[1], error);
  else
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
      list_loops(function);
  LLVMDisposeMessage(error);
  LLVMContextDispose(context);
  return failed;
}
