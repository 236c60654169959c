/* clang warns about a pragma that it cannot follow, and a copy of a loop with checks in it, or with
 * another trip count, would break a build that was clean. */
#include "emit/emitter.h"
#include "model/hints.h"

static void drop_from(ld_arena *arena, ld_ir_loop *loop, bool keeps_vectors) {
  static const struct {
    const char *name;
    int least; /* A value below this forbids, and stays. */
    bool is_for_vectors;
  } requests[] = {
      {"vectorize.enable", 1, true}, {"vectorize.width", 2, true}, {"vectorize.followup_all", 1},
      {"distribute.enable", 1},      {"unroll.enable", 1},         {"unroll.full", 1},
      {"unroll.count", 2},           {"unroll_and_jam.enable", 1}, {"unroll_and_jam.count", 2}};
  for (int k = 0; k < LD_COUNT(requests); k++) {
    const char *property = ld_format(arena, "llvm.loop.%s", requests[k].name);
    if (ld_ir_loop_property(loop, property) >= requests[k].least &&
        !(keeps_vectors && requests[k].is_for_vectors))
      ld_ir_loop_unmark(loop, property);
  }
}

void ld_drop_requests(ld_output *output, LLVMValueRef function) {
  /* LLVM does not find the properties of a loop whose back edges differ in them. */
  ld_run_passes(output->analyses, function, "loop-simplify");
  ld_arena arena = {0};
  ld_program program = {.arena = &arena, .analyses = output->analyses};
  bool is_verbatim = ld_has_attribute(function, LD_VERBATIM);
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_loop_headed_by(&program, block);
    if (loop && !(is_verbatim && ld_is_hinted_sum(&program, loop)))
      drop_from(&arena, loop, is_verbatim);
  }
  ld_arena_release(&arena);
}
