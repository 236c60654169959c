#include "ir/nests.h"

static LLVMBasicBlockRef split_back_edge(LLVMBasicBlockRef latch, LLVMBasicBlockRef header) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch);
  return ld_split_edge(branch, LLVMGetSuccessor(branch, 0) != header);
}

static bool has_plain_back_edge(ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  LLVMValueRef branch = latch ? LLVMIsABranchInst(LLVMGetBasicBlockTerminator(latch)) : NULL;
  return branch && ld_ir_loop_entering(loop) &&
         (!LLVMIsConditional(branch) || LLVMGetSuccessor(branch, 0) != LLVMGetSuccessor(branch, 1));
}

ld_ir_loop *ld_loop_at_head(ld_program *program, ld_ir_loop *outer) {
  LLVMBasicBlockRef header = ld_ir_loop_header(outer);
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(header);
  if (!LLVMIsABranchInst(branch) || LLVMIsConditional(branch))
    return NULL;
  for (LLVMValueRef each = ld_first_non_phi(header); each != branch;
       each = LLVMGetNextInstruction(each))
    if (!ld_is_pure(program, each))
      return NULL;
  ld_ir_loop *inner = ld_loop_headed_by(program, LLVMGetSuccessor(branch, 0));
  return inner && inner != outer && has_plain_back_edge(inner) && has_plain_back_edge(outer) &&
                 ld_ir_loop_latch(outer) != ld_ir_loop_latch(inner)
             ? inner
             : NULL;
}

typedef struct {
  ld_program *program;
  LLVMBuilderRef builder;
  LLVMBasicBlockRef entries[2]; /* The ways into the header: from before the nest, and the latch. */
  LLVMBasicBlockRef ends[2];    /* The ways into the latch: from the outer loop, and the inner. */
  ld_values added;
} joiner;

static LLVMValueRef add_phi(joiner *j, LLVMBasicBlockRef block, LLVMValueRef first,
                            LLVMValueRef second, LLVMBasicBlockRef *from) {
  LLVMPositionBuilderBefore(j->builder, LLVMGetFirstInstruction(block));
  LLVMValueRef phi = LLVMBuildPhi(j->builder, LLVMTypeOf(first), "");
  LLVMAddIncoming(phi, (LLVMValueRef[]){first, second}, from, 2);
  LD_PUSH(j->program->arena, j->added, phi);
  return phi;
}

/* It is `inner` after an iteration of the inner loop, and else zero. */
static LLVMValueRef carry(joiner *j, LLVMBasicBlockRef header, LLVMValueRef inner) {
  LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(inner));
  return add_phi(j, header, zero, add_phi(j, j->entries[1], zero, inner, j->ends), j->entries);
}

ld_values ld_join_loops(ld_program *program, ld_ir_loop *outer, ld_ir_loop *inner) {
  LLVMBasicBlockRef header = ld_ir_loop_header(outer), old = ld_ir_loop_header(inner);
  LLVMValueRef function = LLVMGetBasicBlockParent(header);
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  joiner j = {program,
              LLVMCreateBuilderInContext(context),
              {ld_ir_loop_entering(outer)},
              .ends = {ld_ir_loop_latch(outer), ld_ir_loop_latch(inner)}};
  j.entries[1] = split_back_edge(j.ends[0], header);
  j.ends[1] = split_back_edge(j.ends[1], old);
  LD_EACH_PHI (phi, header) {
    unsigned back = LLVMGetIncomingBlock(phi, 1) == j.entries[1];
    LLVMSetOperand(phi, back,
                   add_phi(&j, j.entries[1], LLVMGetIncomingValue(phi, back), phi, j.ends));
  }
  LLVMValueRef goes_on = carry(&j, header, LLVMConstAllOnes(LLVMInt1TypeInContext(context)));
  for (LLVMValueRef phi; (phi = LLVMIsAPHINode(LLVMGetFirstInstruction(old)));) {
    LLVMValueRef carried = carry(&j, header, ld_incoming(phi, j.ends[1]));
    LLVMPositionBuilderBefore(j.builder, LLVMGetBasicBlockTerminator(header));
    LD_PUSH(program->arena, j.added,
            LLVMBuildSelect(j.builder, goes_on, carried, ld_incoming(phi, header), ""));
    ld_replace(phi, j.added.items[j.added.count - 1]);
  }
  LLVMSetSuccessor(LLVMGetBasicBlockTerminator(j.ends[1]), 0, j.entries[1]);
  LLVMDisposeBuilder(j.builder);
  ld_forget_function(program, function);
  return j.added;
}
