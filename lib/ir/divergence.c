#include "ir/divergence.h"

#include "ir/control.h"

typedef struct {
  ld_program *program;
  ld_divergence *divergence;
  ld_values fixed, pending;
} tracer;

static void add(tracer *t, LLVMValueRef value) {
  if (ld_varies(t->divergence, value) || ld_values_contain(t->fixed, value) ||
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
  const ld_control *control = ld_control_of(t->program, t->divergence->loop, choice);
  LD_EACH (jump, control->jumps)
    add_phis(t, jump->to, jump->from, choice);
  LD_EACH (block, control->blocks)
    ld_put(t->program->arena, &t->divergence->blocks, *block, *block);
}

const ld_divergence *ld_find_divergence(ld_program *program, ld_ir_loop *loop, ld_values seeds,
                                        ld_values fixed) {
  tracer t = {
      .program = program, .fixed = fixed, .divergence = LD_NEW(program->arena, ld_divergence)};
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
