#include "ir/divergence.h"

typedef struct {
  ld_program *program;
  ld_divergence *divergence;
  ld_values pending;
} tracer;

static void add(tracer *t, LLVMValueRef value) {
  if (ld_varies(t->divergence, value) ||
      !ld_ir_loop_contains(t->divergence->loop, LLVMGetInstructionParent(value)))
    return;
  ld_put(t->program->arena, &t->divergence->values, value, value);
  LD_PUSH(t->program->arena, t->pending, value);
}

/* A phi varies where paths that the branch has parted meet, and after a loop that it leaves. */
static void add_phis(tracer *t, LLVMBasicBlockRef block, LLVMBasicBlockRef from,
                     LLVMBasicBlockRef choice) {
  ld_ir_loop *left = ld_ir_loop_of(t->program->analyses, from);
  bool leaves = false;
  for (; left && !ld_ir_loop_contains(left, block); left = ld_ir_loop_parent(left))
    leaves |= ld_ir_loop_contains(left, choice);
  if (leaves || ld_predecessors(t->program, block).count > 1)
    LD_EACH_PHI (phi, block)
      add(t, phi);
}

static void part_ways(tracer *t, LLVMBasicBlockRef choice) {
  ld_arena *arena = t->program->arena;
  ld_ir_loop *loop = t->divergence->loop;
  LLVMBasicBlockRef meeting = ld_post_dominator(t->program->analyses, choice);
  ld_blocks waiting = {0};
  ld_table seen = {0};
  LD_PUSH(arena, waiting, choice);
  while (waiting.count) {
    LLVMBasicBlockRef from = waiting.items[--waiting.count];
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(from);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
      if (next == ld_ir_loop_header(loop) || !ld_ir_loop_contains(loop, next))
        continue;
      add_phis(t, next, from, choice);
      if (next == meeting || ld_get(&seen, next))
        continue;
      ld_put(arena, &seen, next, next);
      ld_put(arena, &t->divergence->blocks, next, next);
      LD_PUSH(arena, waiting, next);
    }
  }
}

const ld_divergence *ld_find_divergence(ld_program *program, ld_ir_loop *loop, ld_values seeds) {
  tracer t = {.program = program, .divergence = LD_NEW(program->arena, ld_divergence)};
  t.divergence->loop = loop;
  LD_EACH (seed, seeds)
    add(&t, *seed);
  while (t.pending.count) {
    LLVMValueRef value = t.pending.items[--t.pending.count];
    if (LLVMIsATerminatorInst(value))
      part_ways(&t, LLVMGetInstructionParent(value));
    LD_EACH_USER (user, value)
      add(&t, user);
  }
  return t.divergence;
}
