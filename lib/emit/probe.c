/* The guard's probe (model/probe.h): a function with the slice of one iteration and its callees. */
#include "model/probe.h"
#include "emit/outline.h"
#include "ir/checks.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct {
  ld_emitter *emitter;
  const ld_probe *probe;
  LLVMValueRef function;
  LLVMBuilderRef builder;
  LLVMBasicBlockRef passed, failed;
  LLVMValueRef *bases;
  ld_table copies, ends; /* By frame: values and blocks; and the block in which a copy ends. */
} prober;

static LLVMValueRef copy_of(const prober *p, const ld_frame *frame, LLVMValueRef value) {
  if (frame->caller && LLVMIsAArgument(value))
    return copy_of(p, frame->caller, ld_passed_for(frame, value));
  return ld_is_computed_inside(frame, value) ? ld_get2(&p->copies, frame, value) : value;
}

static void go_on_if(prober *p, LLVMValueRef condition) {
  LLVMBasicBlockRef next = ld_new_block(p->emitter, p->function, "next");
  ld_set_odds(p->emitter, LLVMBuildCondBr(p->builder, condition, next, p->failed), true);
  LLVMPositionBuilderAtEnd(p->builder, next);
}

/* An operation's read comes before its write. */
static void note_accesses(prober *p, const ld_frame *frame, LLVMValueRef instruction) {
  ld_emitter *e = p->emitter;
  LD_EACH (access, e->plan->nest->accesses) {
    const ld_operation *operation = access->operation;
    intptr_t array = (intptr_t)ld_get(&p->probe->array_of, operation) - 1;
    if (array < 0 || operation->frame != frame || operation->instruction != instruction)
      continue;
    LLVMValueRef address =
        LLVMBuildPtrToInt(p->builder, copy_of(p, frame, operation->pointer), e->i64, "");
    LLVMValueRef arguments[] = {
        ld_i64(e, array), LLVMBuildSub(p->builder, address, p->bases[array], ""),
        operation->length
            ? LLVMBuildZExtOrBitCast(p->builder, copy_of(p, frame, operation->length), e->i64, "")
            : ld_i64(e, (int64_t)operation->size)};
    const char *name = access->writes                             ? "probe_write"
                       : p->probe->arrays.items[array].is_scratch ? "probe_read"
                                                                  : "probe_extent";
    go_on_if(p, ld_add_check(e, p->builder, name, arguments, LD_COUNT(arguments)));
  }
}

static LLVMBasicBlockRef target_of(const prober *p, const ld_frame *frame,
                                   LLVMBasicBlockRef block) {
  LLVMBasicBlockRef copy = ld_get2(&p->copies, frame, block);
  return copy ? copy : p->failed;
}

static void add_clone(prober *p, const ld_frame *frame, LLVMValueRef instruction) {
  LLVMValueRef clone = LLVMInstructionClone(instruction);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, k);
    LLVMSetOperand(clone, k,
                   LLVMValueIsBasicBlock(operand)
                       ? LLVMBasicBlockAsValue(target_of(p, frame, LLVMValueAsBasicBlock(operand)))
                       : copy_of(p, frame, operand));
  }
  LLVMInsertIntoBuilder(p->builder, clone);
  LLVMInstructionSetDebugLoc(clone, NULL);
  LLVMSetMetadata(
      clone, LLVMGetMDKindIDInContext(p->emitter->context, "llvm.loop", strlen("llvm.loop")), NULL);
  if (LLVMIsALoadInst(clone))
    ld_forget_memory_facts(clone);
  ld_put2(p->emitter->arena, &p->copies, frame, instruction, clone);
}

static void copy_frame(prober *p, const ld_frame *frame, LLVMBasicBlockRef after,
                       LLVMValueRef result);

static void copy_call(prober *p, const ld_frame *callee, bool is_used) {
  ld_emitter *e = p->emitter;
  LLVMBasicBlockRef after = ld_new_block(e, p->function, "after");
  LLVMBuilderRef builder = ld_builder_at_end(e, after);
  LLVMValueRef result = is_used ? LLVMBuildPhi(builder, LLVMTypeOf(callee->call), "") : NULL;
  LLVMDisposeBuilder(builder);
  copy_frame(p, callee, after, result);
  ld_put2(e->arena, &p->copies, callee->caller, callee->call, result);
  LLVMPositionBuilderAtEnd(p->builder, after);
}

static void copy_body(prober *p, const ld_frame *frame, LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (instruction, block) {
    bool is_used = ld_get2(&p->probe->slice, frame, instruction);
    note_accesses(p, frame, instruction);
    if (ld_get(&frame->callees, instruction))
      copy_call(p, ld_get(&frame->callees, instruction), is_used);
    else if (is_used && LLVMIsAPHINode(instruction))
      ld_put2(p->emitter->arena, &p->copies, frame, instruction,
              LLVMBuildPhi(p->builder, LLVMTypeOf(instruction), ""));
    else if (is_used)
      add_clone(p, frame, instruction);
  }
  const ld_check *check = frame->caller ? NULL : ld_check_in(p->emitter->program, block);
  if (check && !check->call) {
    LLVMValueRef test = copy_of(p, frame, check->condition);
    go_on_if(p, check->passes_if ? test : LLVMBuildNot(p->builder, test, ""));
  }
  ld_put2(p->emitter->arena, &p->ends, frame, block, LLVMGetInsertBlock(p->builder));
}

static void complete_phis(const prober *p, const ld_frame *frame) {
  LD_EACH (block, frame->blocks)
    LD_EACH_PHI (phi, *block)
      for (unsigned k = 0; ld_get2(&p->copies, frame, phi) && k < LLVMCountIncoming(phi); k++) {
        LLVMBasicBlockRef from = ld_get2(&p->ends, frame, LLVMGetIncomingBlock(phi, k));
        if (from)
          ld_add_incoming(ld_get2(&p->copies, frame, phi),
                          copy_of(p, frame, LLVMGetIncomingValue(phi, k)), from);
      }
}

/* Ends the current block with a jump to it. It goes on at `after`, and `result` gets its value. */
static void copy_frame(prober *p, const ld_frame *frame, LLVMBasicBlockRef after,
                       LLVMValueRef result) {
  ld_emitter *e = p->emitter;
  ld_table live = frame->caller ? ld_find_live_blocks(e->arena, frame->function) : frame->inside;
  LD_EACH (block, frame->blocks)
    if (ld_get(&live, *block))
      ld_put2(e->arena, &p->copies, frame, *block, ld_new_block(e, p->function, "block"));
  LLVMBuildBr(p->builder, target_of(p, frame, ld_entry_of(frame)));
  LD_EACH (block, frame->blocks) {
    if (!ld_get(&live, *block))
      continue;
    LLVMValueRef last = LLVMGetBasicBlockTerminator(*block);
    LLVMPositionBuilderAtEnd(p->builder, target_of(p, frame, *block));
    copy_body(p, frame, *block);
    if (result && LLVMIsAReturnInst(last))
      ld_add_incoming(result, copy_of(p, frame, LLVMGetOperand(last, 0)),
                      LLVMGetInsertBlock(p->builder));
    if (frame->caller ? LLVMIsAReturnInst(last) != NULL
                      : *block == ld_ir_loop_latch(frame->lifter->root_loop))
      LLVMBuildBr(p->builder, after);
    else
      add_clone(p, frame, last);
  }
  complete_phis(p, frame);
}

/* It is an ld_body, which sets its partial result to say that it has passed. */
static LLVMValueRef emit_probe(ld_evaluator *checked) {
  ld_emitter *e = checked->emitter;
  const ld_nest *nest = e->plan->nest;
  prober p = {e, nest->probe, .function = ld_new_body(e, ".probe")};
  p.builder = ld_builder_at_end(e, ld_new_block(e, p.function, "entry"));
  p.passed = ld_new_block(e, p.function, "passed");
  p.failed = ld_new_block(e, p.function, "failed");
  p.bases = LD_NEW_ARRAY(e->arena, LLVMValueRef, p.probe->arrays.count);
  for (int k = 0; k < p.probe->arrays.count; k++)
    p.bases[k] = ld_evaluate(checked, p.probe->arrays.items[k].base);
  copy_frame(&p, nest->lifter->root, p.passed, NULL);
  LLVMPositionBuilderAtEnd(p.builder, p.passed);
  LLVMBuildStore(p.builder, ld_i64(e, 1), LLVMGetParam(p.function, 3));
  LLVMBuildRetVoid(p.builder);
  LLVMPositionBuilderAtEnd(p.builder, p.failed);
  LLVMBuildRetVoid(p.builder);
  LLVMDisposeBuilder(p.builder);
  return p.function;
}

LLVMValueRef ld_evaluate_probe(ld_evaluator *checked, const ld_symbol *end) {
  ld_emitter *e = checked->emitter;
  const ld_probe *probe = e->plan->nest->probe;
  LLVMBuilderRef builder = checked->builder;
  LLVMValueRef ends = ld_get(&checked->values, probe);
  if (!ends) {
    LLVMValueRef function = emit_probe(checked),
                 is_safe = ld_evaluate_condition(checked, probe->is_safe);
    is_safe = LLVMBuildAnd(builder, is_safe, LLVMBuildNot(builder, checked->failed, ""), "");
    ends = ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)),
                           LLVMArrayType2(e->i64, 2L * LD_MAX_PROBED), "ends");
    LLVMValueRef arguments[] = {function, ld_close_over_context(e, function, builder),
                                LLVMBuildZExt(builder, is_safe, e->i64, ""), ends};
    e->has_probe_passed =
        ld_call_runtime(e, builder, "probe", e->i1, arguments, LD_COUNT(arguments));
    ld_put(e->arena, &checked->values, probe, ends);
  }
  int at = 0;
  while ((at % 2 ? probe->arrays.items[at / 2].extent.high
                 : probe->arrays.items[at / 2].extent.low) != end->poly)
    at++;
  return LLVMBuildLoad2(
      builder, e->i64, LLVMBuildGEP2(builder, e->i64, ends, (LLVMValueRef[]){ld_i64(e, at)}, 1, ""),
      "");
}
