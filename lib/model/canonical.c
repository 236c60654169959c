#include "model/canonical.h"

#include "ir/liberties.h"
#include "ir/operators.h"
#include "model/branches.h"
#include "model/hints.h"
#include "model/latches.h"

#include <string.h>

enum { MOST_STEPS = 24 };

/* The unreachable default of a switch that covers all cases would count as an exit from its loop.
 */
static void close_switch(LLVMValueRef branch) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(branch);
  if (LLVMGetNumSuccessors(branch) < 2 ||
      !LLVMIsAUnreachableInst(LLVMGetFirstInstruction(LLVMGetSuccessor(branch, 0))))
    return;
  LLVMSetSuccessor(branch, 0, LLVMGetSuccessor(branch, 1));
  LD_EACH_PHI (phi, LLVMGetSuccessor(branch, 1))
    LLVMAddIncoming(phi, (LLVMValueRef[]){ld_incoming(phi, block)}, &block, 1);
}

typedef struct {
  ld_program *program;
  LLVMBasicBlockRef header;
  LLVMValueRef load; /* The first that was met. All have its address. */
  ld_values *met;
  ld_table seen;
  int steps;
} tracer;

/* Is `value`, at the end of `block`, what memory holds at the address of the loads that it is from?
 */
static bool is_in_memory(tracer *t, LLVMValueRef value, LLVMBasicBlockRef block) {
  if (ld_get2(&t->seen, value, block))
    return true;
  ld_put2(t->program->arena, &t->seen, value, block, t);
  LLVMValueRef at = LLVMGetPreviousInstruction(LLVMGetBasicBlockTerminator(block));
  for (; at && !LLVMIsAPHINode(at); at = LLVMGetPreviousInstruction(at)) {
    bool is_load = LLVMIsALoadInst(at) && ld_is_plain_access(at);
    if (at == value) {
      t->load = t->load ? t->load : at;
      LD_PUSH(t->program->arena, *t->met, at);
      return is_load && LLVMGetOperand(at, 0) == LLVMGetOperand(t->load, 0);
    }
    if (!is_load && !ld_is_pure(t->program, at))
      return false;
  }
  if (block == t->header || !LLVMGetFirstUse(LLVMBasicBlockAsValue(block)) ||
      ++t->steps > MOST_STEPS)
    return false;
  bool is_own = LLVMIsAPHINode(value) && LLVMGetInstructionParent(value) == block;
  LD_EACH_USER (branch, LLVMBasicBlockAsValue(block)) {
    LLVMBasicBlockRef from = LLVMGetInstructionParent(branch);
    if (!LLVMIsABranchInst(branch) ||
        !is_in_memory(t, is_own ? ld_incoming(value, from) : value, from))
      return false;
  }
  return true;
}

/* It stands for all of `loads`, and may promise only what each does. */
static void keep_common_tags(LLVMValueRef restored, ld_values loads) {
  static const char *const TAGS[] = {"tbaa", "alias.scope", "noalias"};
  for (int k = 0; k < LD_COUNT(TAGS); k++) {
    unsigned kind =
        LLVMGetMDKindIDInContext(LLVMGetValueContext(restored), TAGS[k], (unsigned)strlen(TAGS[k]));
    LD_EACH (load, loads)
      if (LLVMGetMetadata(*load, kind) != LLVMGetMetadata(restored, kind))
        LLVMSetMetadata(restored, kind, NULL);
  }
}

/* Where an inner loop may overwrite start[i + 1], LLVM loads it again and again, and hands the last
 * value to the next iteration as its start[i]. Likewise it moves a load from the start of an
 * iteration to the end of the one before, behind the exit test. This makes each a load again. */
static void restore_load(ld_program *program, ld_ir_loop *loop, LLVMValueRef phi) {
  LLVMBasicBlockRef header = ld_ir_loop_header(loop),
                    edges[] = {ld_ir_loop_entering(loop), ld_ir_loop_latch(loop)};
  LLVMValueRef pointers[2], load = NULL, next = edges[1] ? ld_incoming(phi, edges[1]) : NULL;
  bool follows_test = LLVMIsALoadInst(next) && LLVMGetInstructionParent(next) == edges[1] &&
                      !ld_leaves_loop(loop, edges[1]);
  if (!edges[0] || !(follows_test || LLVMIsAPHINode(next)))
    return;
  ld_values met = {0};
  for (int k = 1; k >= 0; k--) {
    tracer t = {program, .header = header, .met = &met};
    if (!is_in_memory(&t, ld_incoming(phi, edges[k]), edges[k]) || !t.load)
      return;
    load = load ? load : t.load;
    pointers[k] = LLVMGetOperand(t.load, 0);
    ld_ir_loop *own_loop =
        LLVMIsAInstruction(pointers[k])
            ? ld_ir_loop_of(program->analyses, LLVMGetInstructionParent(pointers[k]))
            : NULL;
    if ((k && !follows_test ? own_loop != loop
                            : own_loop && !ld_ir_loop_contains(own_loop, header)) ||
        LLVMGetAlignment(t.load) != LLVMGetAlignment(load) ||
        LLVMTypeOf(pointers[k]) != LLVMTypeOf(pointers[1]) ||
        (follows_test && pointers[k] != pointers[1]))
      return;
  }
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(phi));
  LLVMPositionBuilderBefore(builder, phi);
  LLVMValueRef address = pointers[0];
  if (pointers[1] != address) {
    address = LLVMBuildPhi(builder, LLVMTypeOf(address), "");
    LLVMAddIncoming(address, pointers, edges, 2);
  }
  LLVMValueRef restored = LLVMInstructionClone(load);
  LLVMSetOperand(restored, 0, address);
  ld_drop_promises(restored);
  keep_common_tags(restored, met);
  LLVMPositionBuilderBefore(builder, ld_first_non_phi(header));
  LLVMSetCurrentDebugLocation2(builder, NULL);
  LLVMInsertIntoBuilder(builder, restored);
  LLVMDisposeBuilder(builder);
  LLVMReplaceAllUsesWith(phi, restored);
}

static bool restore_loads(ld_program *program, LLVMValueRef function) {
  bool changed = false;
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_loop_headed_by(program, block);
    LD_EACH_PHI (phi, block)
      if (loop && LLVMGetFirstUse(phi) && !ld_is_hinted_sum(program, loop)) {
        restore_load(program, loop, phi);
        changed |= !LLVMGetFirstUse(phi);
      }
  }
  return changed;
}

static bool may_contract(ld_program *program, LLVMValueRef instruction) {
  return ld_may_only_contract(instruction) ||
         (ld_has_spare_liberties(program, instruction) &&
          LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowContract);
}

static bool is_fusible_product(ld_program *program, LLVMValueRef product, LLVMValueRef sum) {
  return ld_opcode(product) == LLVMFMul && may_contract(program, product) &&
         LLVMGetInstructionParent(product) == LLVMGetInstructionParent(sum) &&
         !LLVMGetNextUse(LLVMGetFirstUse(product));
}

/* Fuses what the code generator would, so that no plan parts a product from its sum. */
static bool contract(ld_program *program, LLVMValueRef function, LLVMValueRef sum) {
  LLVMOpcode opcode = ld_opcode(sum);
  LLVMTypeRef type = LLVMTypeOf(sum);
  if ((opcode != LLVMFAdd && opcode != LLVMFSub) || !may_contract(program, sum))
    return false;
  unsigned side = !is_fusible_product(program, LLVMGetOperand(sum, 0), sum);
  LLVMValueRef product = LLVMGetOperand(sum, side);
  if (!is_fusible_product(program, product, sum) || !ld_fuses(program, function, type))
    return false;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(sum));
  LLVMPositionBuilderBefore(builder, sum);
  LLVMValueRef operands[] = {LLVMGetOperand(product, 0), LLVMGetOperand(product, 1),
                             LLVMGetOperand(sum, !side)};
  if (opcode == LLVMFSub)
    operands[side ? 0 : 2] = LLVMBuildFNeg(builder, operands[side ? 0 : 2], "");
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(
      LLVMGetGlobalParent(function), LLVMLookupIntrinsicID("llvm.fmuladd", strlen("llvm.fmuladd")),
      &type, 1);
  LLVMValueRef fused =
      LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, operands, 3, "");
  LLVMSetFastMathFlags(fused, LLVMGetFastMathFlags(sum) & LLVMGetFastMathFlags(product));
  LLVMDisposeBuilder(builder);
  LLVMReplaceAllUsesWith(sum, fused);
  return true;
}

static bool contract_in_loops(ld_program *program, LLVMValueRef function) {
  bool changed = false;
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
    if (loop && !ld_is_hinted_sum(program, loop))
      LD_EACH_INSTRUCTION (instruction, block)
        changed |= contract(program, function, instruction);
  }
  return changed;
}

void ld_make_canonical(ld_analyses *analyses, LLVMValueRef function) {
  ld_arena arena = {0};
  ld_program program = {.arena = &arena,
                        .analyses = analyses,
                        .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function))};
  LD_EACH_BLOCK (block, function)
    if (LLVMIsASwitchInst(LLVMGetBasicBlockTerminator(block)))
      close_switch(LLVMGetBasicBlockTerminator(block));
  ld_run_passes(analyses, function, "loop-simplify,lcssa,loop(loop-rotate),loop-simplify,lcssa");
  if (restore_loads(&program, function)) {
    ld_analyses_forget(analyses, function);
    ld_run_passes(analyses, function, "adce,loop-simplify,lcssa");
  }
  if (ld_restore_latches(&program, function)) {
    ld_analyses_forget(analyses, function);
    ld_run_passes(analyses, function, "loop-simplify,lcssa");
  }
  bool changed = contract_in_loops(&program, function);
  if (ld_restore_branches(&program, function) || changed) {
    ld_analyses_forget(analyses, function);
    ld_run_passes(analyses, function, "adce,loop-simplify,lcssa");
  }
  ld_arena_release(&arena);
}
