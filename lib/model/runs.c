#include "model/runs.h"

#include "ir/checks.h"

#include <errno.h>
#include <string.h>

enum { MAX_LOOPS = 10, MAX_STORES = 32, MAX_BLOCKS = 200 };

int ld_fixed_errno(ld_program *program, LLVMValueRef instruction) {
  static const struct {
    const char *name;
    int error;
  } functions[] = {{"sqrt", EDOM}, {"sqrtf", EDOM}, {"sin", EDOM},   {"sinf", EDOM},
                   {"cos", EDOM},  {"cosf", EDOM},  {"exp", ERANGE}, {"expf", ERANGE}};
  for (int k = 0; LLVMIsACallInst(instruction) && k < LD_COUNT(functions); k++)
    if (!strcmp(ld_callee_name(instruction), functions[k].name)) {
      ld_call_effects effects = ld_effects_of(program->analyses, instruction);
      bool is_library =
          effects.is_library_function && LLVMIsDeclaration(LLVMGetCalledValue(instruction));
      return is_library && !effects.touches_other ? functions[k].error : 0;
    }
  return 0;
}

typedef struct {
  ld_program *program;
  ld_run run;
  ld_table inside;
  int error; /* Calls may be reordered only if they all set errno to the same value. */
} scanner;

static bool add_block(scanner *s, LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (instruction, block) {
    int error = ld_fixed_errno(s->program, instruction);
    if (error && (!s->error || error == s->error))
      s->error = error;
    else if (LLVMIsAStoreInst(instruction) || LLVMIsAMemIntrinsic(instruction))
      s->run.stores++;
    else if (!LLVMIsALoadInst(instruction) && !LLVMIsAPHINode(instruction) &&
             !LLVMIsABranchInst(instruction) && !ld_is_pure(s->program, instruction) &&
             !ld_is_intrinsic(instruction, "assume") &&
             !ld_is_intrinsic(instruction, "experimental.noalias.scope.decl"))
      return false;
  }
  ld_put(s->program->arena, &s->inside, block, block);
  LD_PUSH(s->program->arena, s->run.blocks, block);
  return s->run.stores <= MAX_STORES && s->run.blocks.count <= MAX_BLOCKS;
}

static bool is_computed_in(const scanner *s, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && ld_get(&s->inside, LLVMGetInstructionParent(value));
}

/* Notes that `value` has to be computed before the run; false if it cannot be. */
static bool move_ahead(const scanner *s, ld_run *run, LLVMValueRef value) {
  if (!is_computed_in(s, value) || ld_values_contain(run->escaping, value))
    return true;
  if (!ld_is_pure(s->program, value) || !ld_is_speculatable(value))
    return false;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
    if (!move_ahead(s, run, LLVMGetOperand(value, k)))
      return false;
  LD_PUSH(s->program->arena, run->escaping, value);
  return true;
}

LLVMValueRef ld_value_on_exit(const ld_run *run, LLVMValueRef phi) {
  LLVMValueRef value = NULL;
  LD_EACH (block, run->blocks) {
    LLVMValueRef own = ld_incoming(phi, *block);
    if (own && value && own != value)
      return NULL;
    value = own ? own : value;
  }
  return value;
}

/* Does it get the value only when a check of the run has failed? */
static bool is_failure_phi(const scanner *s, LLVMValueRef user, LLVMValueRef value) {
  bool is_own = LLVMIsAPHINode(user);
  for (unsigned k = 0; is_own && k < LLVMCountIncoming(user); k++) {
    LLVMBasicBlockRef check = ld_failing_from(s->program, LLVMGetIncomingBlock(user, k));
    is_own = LLVMGetIncomingValue(user, k) != value || (check && ld_get(&s->inside, check));
  }
  return is_own;
}

/* Can a branch from before the run to its exit supply all the values that later code uses? */
static bool can_bypass(const scanner *s, ld_run *run) {
  LD_EACH_PHI (phi, run->exit)
    if (!ld_value_on_exit(run, phi))
      return false;
  LD_EACH (block, run->blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      LD_EACH_USER (user, instruction)
        if (!is_computed_in(s, user) && !is_failure_phi(s, user, instruction) &&
            !(ld_dominates(s->program->analyses, run->blocks.items[0], *block) &&
              move_ahead(s, run, instruction)))
          return false;
  return true;
}

ld_runs ld_runs_from(ld_program *program, ld_ir_loop *first) {
  LLVMBasicBlockRef header = ld_ir_loop_header(first);
  const ld_order *order = ld_order_of(program, LLVMGetBasicBlockParent(header));
  ld_ir_loop *parent = ld_ir_loop_parent(first);
  scanner s = {.program = program};
  ld_runs runs = {0};
  ld_table reached = {0};
  ld_put(program->arena, &reached, header, header);
  for (int at = ld_position(order, header), pending = 1; at < order->blocks.count; at++) {
    LLVMBasicBlockRef block = order->blocks.items[at];
    if (!ld_get(&reached, block))
      continue;
    ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
    bool is_longer = s.run.loops > (runs.count ? runs.items[runs.count - 1].loops : 0);
    if (--pending == 0 && loop == parent && is_longer) {
      ld_run run = s.run;
      run.exit = block;
      if (can_bypass(&s, &run))
        LD_PUSH(program->arena, runs, run);
    }
    int depth = ld_ir_loop_depth(loop) - ld_ir_loop_depth(parent);
    s.run.loops += depth == 1 && ld_ir_loop_header(loop) == block;
    s.run.depth = depth > s.run.depth ? depth : s.run.depth;
    if ((parent && (!ld_ir_loop_contains(parent, block) || ld_ir_loop_latch(parent) == block)) ||
        s.run.loops > MAX_LOOPS || ld_get(&order->tangled, block) || !add_block(&s, block))
      break;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
      pending += !ld_get(&reached, next);
      ld_put(program->arena, &reached, next, next);
    }
  }
  return runs;
}
